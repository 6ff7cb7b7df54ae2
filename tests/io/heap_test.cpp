// What the jobs hold in memory.
#include "support/heap.hpp"

#include <doctest/doctest.h>

#include <cstddef>
#include <string>
#include <vector>

#include "io/jobs.hpp"

namespace files {

// The promise allows 64 MB for threads and headers. One thread on a short header needs far less, so small files show
// it.
TEST_CASE("a job holds twice the largest tensor at most, however many there are") {
    constexpr std::size_t tensor_bytes = std::size_t{1} << 21U;
    constexpr std::size_t bound = 2 * tensor_bytes + (std::size_t{1} << 20U);
    const folder here;
    std::vector<tensor> tensors(5, {"", "F16", "1024,1024", std::string(tensor_bytes, '\x3C')});
    for (std::size_t i = 0; i < tensors.size(); ++i) tensors[i].name = std::to_string(i);
    const auto source = here.write("a.safetensors", safetensors(tensors));
    const auto small = here / "b.safetensors";
    for (const std::string scheme : {"int8,tensor", "int4,group=32"}) {
        CAPTURE(scheme);
        CHECK(heap::max_held_by([&] { require_ok(xq::compress_file(source, small, as(scheme))); }) < bound);
        CHECK(heap::max_held_by([&] { require_ok(xq::decompress_file(small, here / "c.safetensors")); }) < bound);
        CHECK(heap::max_held_by([&] { require_ok(xq::compare_files(source, small)); }) < bound);
    }
    CHECK(heap::max_held_by([&] { require_ok(xq::load_file(source)); }) > 2 * bound);  // the count does see the heap
}

TEST_CASE("a GGUF's metadata is not held, however large") {
    constexpr std::size_t bound = std::size_t{1} << 21U;
    const folder here;
    const auto source = here.write("a.gguf", gguf({gguf_key("tokenizer", 8, gguf_text(std::string(2 * bound, 'x')))},
                                                  {{"w", 1, {1024, 1024}, std::string(bound, '\x3C')}}));
    CHECK(heap::max_held_by([&] { require_ok(xq::compress_file(source, here / "b.gguf", as("q4_0"))); }) < bound);
    CHECK(heap::max_held_by([&] { require_ok(xq::decompress_file(here / "b.gguf", here / "c.gguf")); }) < bound);
    CHECK(heap::max_held_by([&] { require_ok(xq::compare_files(source, here / "b.gguf")); }) < bound);
    CHECK(std::filesystem::file_size(here / "c.gguf") > 4 * bound);
}

}  // namespace files
