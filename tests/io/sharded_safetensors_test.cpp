#include <doctest/doctest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "io/jobs.hpp"

namespace files {
namespace {

tensor matrix(const std::string& name) {
    return {name, "F32", "2,8", bytes_of(noise(16, static_cast<unsigned>(name[0])))};
}
std::string index_of(const std::string& entries) { return R"({"weight_map":{)" + entries + "}}"; }

TEST_CASE("shards give what one file gives, in every job") {
    const folder here;
    const folder elsewhere;
    here.write("1.safetensors", safetensors({matrix("b"), matrix("unlisted")}, R"({"format":"pt","part":"1"})"));
    std::filesystem::create_symlink(
        elsewhere.write("blob", safetensors({matrix("a")}, R"({"format":"pt","part":"2"})")), here / "2.safetensors");
    const auto index = here.write("model.safetensors.index.json",
                                  "\xEF\xBB\xBF{\r\n"
                                  R"("metadata": {"total_size": 192}, "note": "x", "list": [1, {"weight_map": []}],
           "weight_map": {"a": "2.safetensors", "b": "./1.safetensors"}})");
    const auto whole =
        here.write("whole.safetensors", safetensors({matrix("b"), matrix("unlisted"), matrix("a")},
                                                    R"({"format":"pt","part":"1","2.safetensors:part":"2"})"));
    CHECK(require_ok(xq::inspect_file(index)).file_bytes ==
          read(here / "1.safetensors").size() + read(elsewhere / "blob").size());
    CHECK(require_ok(xq::compare_files(whole, index)).total.equal);
    require_ok(xq::compress_file(index, here / "x.safetensors", as("int4")));
    require_ok(xq::compress_file(whole, here / "y.safetensors", as("int4")));
    CHECK(read(here / "x.safetensors") == read(here / "y.safetensors"));
    CHECK(xq::compress_file(index, index, as("int4")).status().message() ==
          index.string() + ": shards are only read; write one .safetensors file");

    for (const char* shard : {"1.safetensors", "2.safetensors"})
        require_ok(xq::compress_file(here / shard, here / shard, as("int4")));
    require_ok(xq::decompress_file(index, here / "x.safetensors"));
    require_ok(xq::decompress_file(here / "y.safetensors", here / "y.safetensors"));
    CHECK(read(here / "x.safetensors") == read(here / "y.safetensors"));
}

TEST_CASE("the output may not replace a shard or the index, under any name") {
    const folder here;
    const folder cache;
    const std::string first = safetensors({matrix("a")});
    const auto blob = cache.write("blob.safetensors", safetensors({matrix("b")}));
    here.write("1.safetensors", first);
    std::filesystem::create_symlink(blob, here / "2.safetensors");
    const auto index = here.write("index.json", index_of(R"("a":"1.safetensors","b":"2.safetensors")"));
    std::filesystem::create_symlink("1.safetensors", here / "shard_link.safetensors");
    std::filesystem::create_symlink(index, here / "index_link.safetensors");
    std::filesystem::create_directory_symlink(here / ".", cache / "directory_link");

    const auto check_outputs = [&](const auto& write_output) {
        for (const path& output :
             {here / "1.safetensors", here / "2.safetensors", blob, here / "shard_link.safetensors",
              here / "index_link.safetensors", cache / "directory_link/1.safetensors"}) {
            const std::string original = read(output);
            CHECK(write_output(output).status().message() == output.string() + ": is part of the sharded input " +
                                                                 index.string() + "; give the output another name");
            CHECK((read(output) == original));
        }
    };
    check_outputs([&](const path& output) { return xq::compress_file(index, output, as("int4")); });
    require_ok(xq::compress_file(blob, blob, as("int4")));
    check_outputs([&](const path& output) { return xq::decompress_file(index, output); });
}

TEST_CASE("a bad index or shard is refused by name and cause") {
    const folder here;
    const auto first = here.write("1", safetensors({matrix("a")}));
    here.write("2", safetensors({matrix("b"), matrix("a")}));
    here.write("3", safetensors({matrix("c")}));
    here.write("cut", read(first).substr(0, 99));
    for (const auto& [bytes, cause] : refusals{
             {index_of(R"("a":"absent")"), "absent: cannot open: No such file"},
             {index_of(R"("a":"cut")"), "cut: is cut short"},
             {index_of(R"("a":"../1")"), R"(tensor "a": its shard "../1" is outside the index's folder)"},
             {index_of(R"("a":"x/../../1")"), "is outside the index's folder"},
             {index_of(R"("a":")" + first.string() + '"'), "is outside the index's folder"},
             {index_of(R"("a":"1\u0000")"), "is not a file's name"},
             {index_of(R"("a":1)"), "is not a file's name"},
             {index_of(R"("a":"1","b":"2")"), R"(tensor "a" is in two shards, "1" and "2")"},
             {index_of(R"("b":"1")"), R"(tensor "b" is not in its shard "1")"},
             {index_of(R"("a":"1","a":"3")"), R"(names "a" twice in "weight_map")"},
             {index_of(R"("c":"1","a":"3")"), R"(tensor "c" is not in its shard "1")"},
             {R"({"model_type":"gpt2"})", "it has no weight_map"},
             {R"({"weight_map":{"a":)", "the index is not valid JSON"},
             {"[]", "the index is not a JSON object"},
             {"", "is empty"},
             {"<!DOCTYPE html>", "a web page"},
         }) {
        check_refused(here.write("bad.index.json", bytes), cause);
    }
}

}  // namespace
}  // namespace files
