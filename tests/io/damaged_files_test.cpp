// Seeded runs of the fuzz targets, and files that are past a limit.
#include <doctest/doctest.h>

#include <cstdint>
#include <filesystem>
#include <string>

#include "fuzz/checkpoints.hpp"
#include "fuzz/scheme.hpp"
#include "fuzz/seeded_run.hpp"
#include "io/jobs.hpp"
#include "support/heap.hpp"

namespace files::damaged {

TEST_CASE("changed checkpoints and schemes keep the fuzz targets' promises") {
    for (const fuzz::target& each : fuzz::checkpoints_targets) {
        for (const std::string& seed : each.seeds()) CHECK(each.feed(seed));
        fuzz::check_changed_seeds(each, 200);
    }
    fuzz::check_changed_seeds(fuzz::scheme_targets[0], 500);
}

TEST_CASE("a large file whose header claims too much is refused before it is read") {
    constexpr std::uint64_t many = 20'000'000;
    const folder here;
    const auto check = [&](const std::string& name, const std::string& start, const std::string& cause) {
        const path file = here.write(name, start);
        std::filesystem::resize_file(file, 50 * many);  // Zeros that take no room.
        CHECK(heap::max_held_by([&] { check_refused(file, cause); }) < 1'000'000);
    };
    const std::string too_long = "over the limit of 100000000 bytes";
    check("a.gguf", gguf({}, {}).replace(8, 8, bytes_of_one(many)), "over the limit of 1000000 tensors");
    check("a.gguf", gguf({}, {}).replace(16, 8, bytes_of_one(many)), "over the limit of 1000000 keys");
    check("a.gguf", gguf({gguf_key("k", 8, bytes_of_one(40 * many))}, {}), too_long);
    check("a.gguf", gguf({gguf_key("k", 9, gguf_list(8, many, ""))}, {}), too_long);
    check("a.safetensors", bytes_of_one(40 * many) + "{", "over the limit");
    check("a.safetensors", bytes_of_one(4 * many) + "{}", "claims 80000000 bytes, and does not end there");
    check("a.json", R"({"weight_map":)", too_long);
    CHECK(xq::parse_scheme("int8" + std::string(5000, ' ')).status().message().ends_with("is too long"));
}

}  // namespace files::damaged
