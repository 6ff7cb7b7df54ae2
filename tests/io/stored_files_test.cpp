// The files in stored/ were written by format version 1 and are never made again: every later release must read them.
// oracles/test_files.py decodes them by the manual alone.
#include <doctest/doctest.h>

#include <string>

#include "io/jobs.hpp"

namespace files {
namespace {

path stored_file(const std::string& name) { return path{XQUANT_TESTS_DIR} / "io/stored" / (name + ".safetensors"); }

TEST_CASE("files of format version 1 decode to the same values as ever") {
    const folder here;
    for (const std::string name : {"int8", "int4_group", "uint3_f16", "levels5_bf16", "int11_pow2"}) {
        CAPTURE(name);
        const auto report = require_ok(xq::decompress_file(stored_file(name), here / "a.safetensors"));
        CHECK(report.decompressed_tensors == 2);
        CHECK(report.written.metadata == xq::metadata_entries{{"format", "pt"}});
        CHECK((bytes_by_name(here / "a.safetensors") == bytes_by_name(stored_file(name + ".restored"))));
    }
}

TEST_CASE("a stored tensor of each kind of scheme decodes to the same values as ever") {
    const folder here;
    CHECK(require_ok(xq::decompress_file(stored_file("kinds"), here / "a.safetensors")).decompressed_tensors == 39);
    const auto decoded = bytes_by_name(here / "a.safetensors");
    CHECK((decoded == bytes_by_name(stored_file("kinds.values"))));
    for (const auto& [name, format] : xq::detail::named_formats()) {
        CAPTURE(name);
        CHECK(decoded.contains(std::string{name}));  // Each tensor is named by its scheme.
    }
}

TEST_CASE("a later format version, or a header that contradicts itself, is refused") {
    const folder here;
    const auto changed = [](const std::string& from, const std::string& to) {
        std::string bytes = read(stored_file("int8"));
        return bytes.replace(bytes.find(from), from.size(), to);
    };
    for (const auto& [bytes, cause] : refusals{
             {changed(R"("xquant.version":"1")", R"("xquant.version":"3")"), "format version 3"},
             {changed("int8,", "int2,"), "bytes that its scheme takes"},
             {changed("int8,", "xyz8,"), R"("xyz8" is unknown)"},
             {changed(R"(view\":[3)", R"(view\":[4)"), "its view and its shape differ"},
         }) {
        check_refused(here.write("bad.safetensors", bytes), cause);
    }
}

}  // namespace
}  // namespace files
