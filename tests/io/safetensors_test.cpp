#include <doctest/doctest.h>
#include <sys/stat.h>

#include <cstddef>
#include <random>
#include <string>
#include <vector>

#include "io/jobs.hpp"

namespace files {

TEST_CASE("safetensors data may start at any byte") {
    const folder here;
    const std::string header = R"({"w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}})";
    for (std::size_t spaces = 0; spaces < 8; ++spaces) {
        const auto file = here.write("a.SafeTensors",
                                     with_header(header + std::string(spaces, ' '), {"\0\0\x80\x3f\0\0\x20\xc0", 8}));
        const auto tensors = require_ok(xq::load_file(file));
        const auto values = tensors.at(0).as<float>();
        CHECK(std::vector(values.begin(), values.end()) == std::vector{1.0F, -2.5F});
    }
}

TEST_CASE("a header may be laid out in any way that JSON allows") {
    const folder here;
    const auto file = here.write(
        "a.safetensors", with_header("{\r\n"
                                     R"( "b" : {"data_offsets":[1, 3], "shape":[2], "note":{"x":[[]]}, "dtype":"U8"},
        "__metadata__": null, "\u0061":{"dtype":"I8","shape":[],"data_offsets":[0,1]} })",
                                     "123"));
    CHECK(bytes_by_name(file) == std::map<std::string, std::string>{{"a", "1"}, {"b", "23"}});
}

TEST_CASE("a malformed safetensors file is refused by name and cause") {
    const auto entry = [](const std::string& name, const std::string& offsets) {
        return '"' + name + R"(":{"dtype":"U8","shape":[2],"data_offsets":)" + offsets + "}";
    };
    const folder here;
    for (const auto& [bytes, cause] : refusals{
             {"", "is empty"},
             {std::string(8, '\xFF') + "{}", "over the limit"},
             {with_header("{"), "not valid JSON"},
             {with_header("{\"\xFF\":{}}"), "not valid JSON in UTF-8"},
             {with_header("\xEF\xBB\xBF{}"), "starts with a byte order mark"},
             {with_header({"{}\0x", 4}), "not valid JSON in UTF-8, at its byte 3"},
             {with_header(R"({"w":{"dtype":"U8","shape":[],"dtype":"I8"}})"), R"(names "dtype" twice in "w")"},
             {safetensors({}, R"({"k":"1","k":"2"})"), R"(names "k" twice in "__metadata__")"},
             {with_header("[]"), "is not a JSON object"},
             {with_header(R"({"w":3})"), R"(an entry "w" that is not a JSON object)"},
             {with_header(R"({"w":[{"dtype":[1]},"U8"]})"), R"(an entry "w" that is not a JSON object)"},
             {with_header(R"({"w":{"x":)" + std::string(9999, '[')), "nested too deeply"},
             {with_header(R"({"w":{}})"), R"(tensor "w": it has no dtype)"},
             {safetensors({}, R"({"k":1})"), R"(the metadata under "k" is not a string)"},
             {safetensors({{"w", "F33", "1", "1234"}}), R"(its dtype "F33" is unknown)"},
             {safetensors({{"w", "U8", "-1", ""}}), "its shape is not a list"},
             {safetensors({{"w", "U8", "1.5", "1"}}), "its shape is not a list"},
             {safetensors({{"w", "F32", "4294967296,4294967296", ""}}), "its shape is too large"},
             {safetensors({{"w", "F4", "3", "12"}}), "do not fill whole bytes"},
             {safetensors({{"w", "F32", "2", "1234"}}), "take 8 bytes, but its data_offsets span 4"},
             {safetensors({{"w", "U8", "1", "1"}, {"w", "U8", "1", "1"}}), R"(names "w" twice)"},
             {safetensors({{"w", "U8", "1", "1"}}) + "xy", "has 2 bytes after its last tensor"},
             {with_header("{" + entry("w", "[2,0]") + "}", "12"), "not a begin and an end"},
             {with_header("{" + entry("w", "[1,3]") + "}", "123"), R"(a gap before tensor "w")"},
             {with_header("{" + entry("v", "[0,2]") + "," + entry("w", "[1,3]") + "}", "123"),
              R"("w" overlaps another)"},
         }) {
        check_refused(here.write("bad.safetensors", bytes), cause);
    }
}

TEST_CASE("a file cut at any byte says so") {
    const folder here;
    const std::string data = bytes_of(noise(6));
    for (const auto& [name, whole] :
         refusals{{"a.safetensors", safetensors({{"w", "F32", "2,3", data}})}, {"a.npy", npy("'<f4'", "2, 3", data)}}) {
        for (std::size_t size = 1; size < whole.size(); ++size)
            check_refused(here.write(name, whole.substr(0, size)), "is cut short");
    }
}

TEST_CASE("a file that is something else is told what it is") {
    const folder here;
    for (const auto& [bytes, cause] : refusals{
             {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "a Git LFS pointer"},
             {"\xEF\xBB\xBFversion https://git-lfs.github.com/spec/v1\r\n", "a Git LFS pointer"},
             {"\n<!DOCTYPE html><html></html>", "a web page"},
             {"\x80\x02\x8a\x0al\xfc\x9c pickled", "a Python pickle"},
             {"PK\x03\x04 archive/data.pkl", "a zip archive"},
             {"\x1f\x8b\x08 deflated", "gzip"},
             {"Entry not found", "plain text"},
             {{"\xFF\xFE"
               "v\0e\0r\0s\0",
               10},
              "UTF-16 text"},
         }) {
        for (const char* name : {"a.safetensors", "a.npy", "a.gguf", "a.bin"})
            check_refused(here.write(name, bytes), cause);
    }
    check_refused(here.write("a.safetensors", npy("'|u1'", "1,", "1")), "give it the extension .npy");
    check_refused(here.write("a.npy", safetensors({{"w", "U8", "1", "1"}})), "give it the extension .safetensors");
    check_refused(here.write("a.safetensors", gguf({}, {})), "give it the extension .gguf");
    check_refused(here.write("a.bin", "\1\2\3"), "must be .safetensors or .npy or .gguf");
    check_refused(here / "absent.npy", "No such file");
    check_refused(here / ".", "is a folder");
    REQUIRE(::mkfifo((here / "pipe.npy").c_str(), 0600) == 0);
    check_refused(here / "pipe.npy", "is a pipe");
}

TEST_CASE("a compressed file with a changed byte is decoded or refused by name") {
    const folder here;
    const auto source =
        here.write("a.safetensors",
                   safetensors({{"w", "F32", "3,5", bytes_of(noise(15))}, {"b", "U8", "1", "1"}}, R"({"k":"v"})"));
    require_ok(xq::compress_file(source, here / "b.safetensors", as("uint3,group=4")));
    const std::string whole = read(here / "b.safetensors");
    std::minstd_rand random{3};
    std::size_t refused = 0;
    for (std::size_t at = 0; at < whole.size(); ++at) {
        std::string changed = whole;
        changed[at] = "0189-,\"x\xFF"[random() % 9];
        const auto file = here.write("c.safetensors", changed);
        const xq::error outcome = xq::decompress_file(file, here / "d.safetensors").status();
        std::filesystem::remove(here / "d.safetensors");
        if (outcome.ok()) continue;
        REQUIRE(outcome.message().starts_with(file.string() + ": "));
        ++refused;
    }
    CHECK(refused > whole.size() / 2);
}

}  // namespace files
