#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "cli/program.hpp"

namespace program {
namespace {

using doctest::Contains;
using nlohmann::json;

// The weights' scale is 1 under int8, so one value is off by a half.
std::string small_model(const std::string& name = "w", const std::string& metadata = R"({"format":"pt"})") {
    return files::safetensors({{name, "F32", "1,4", files::bytes_of(std::vector{127.0F, 0.5F, -3.0F, 0.0F})},
                               {"b", "F32", "1", files::bytes_of(std::vector{1.0F})}},
                              metadata);
}

TEST_CASE("each command prints its tensors and totals") {
    const files::folder here;
    here.write("a.safetensors", small_model());
    CHECK(output_of(here, {"compress", "a.safetensors", "b.safetensors", "--scheme", "int8"})
              .starts_with("tensor  type  shape   bits/weight  SQNR dB  note\n"
                           "w       F32   [1, 4]        16.00    48.10\n"
                           "b       F32   [1]           32.00        -  copied: fewer than 2 axes\n\n"
                           "compressed 1 of 2 tensors: 16.00 bits/weight, SQNR 48.10 dB, RMSE 0.25, largest error 0.5\n"
                           "total: 5 weights, 19.20 bits/weight, "));
    CHECK(output_of(here, {"inspect", "b.safetensors"})
              .starts_with("tensor  type  shape   size  bits/weight  scheme\n"
                           "w       F32   [1, 4]   8 B        16.00  int8,channel=0\n"
                           "b       F32   [1]      4 B        32.00  -\n\n"
                           "metadata\n  format: \"pt\"\n\ntotal: 2 tensors (1 compressed), 5 weights"));
    CHECK(output_of(here, {"decompress", "b.safetensors", "c.safetensors"}).starts_with("decompressed 1 of 2 tensors"));
    for (const char* other : {"b.safetensors", "c.safetensors"}) {
        CHECK(output_of(here, {"compare", "a.safetensors", other})
                  .starts_with("tensor  type  shape   largest error  RMSE  SQNR dB  note\n"
                               "w       F32   [1, 4]            0.5  0.25    48.10\n"
                               "b       F32   [1]                 0     0    exact  equal\n\n"
                               "compared 2 of 2 tensors, 1 with differences\n"));
    }
}

TEST_CASE("each command takes --json and --threads") {
    const files::folder here;
    here.write("a.safetensors", small_model());
    const auto report_of = [&](std::vector<std::string> words) {
        words.insert(words.end(), {"--json", "--threads", "3"});
        return json::parse(output_of(here, words));
    };
    json report = report_of({"compress", "--scheme=int8", "--skip", "b", "a.safetensors", "b.safetensors"});
    CHECK(report["tensors"][0]["sqnr_db"].get<double>() == doctest::Approx{48.0991});
    CHECK(report["tensors"][1]["why_copied"] == R"(skipped by "b")");
    CHECK(report["total"]["output_bytes"] == files::read(here / "b.safetensors").size());
    report = report_of({"inspect", "b.safetensors"});
    CHECK(
        report["tensors"][0] ==
        json::parse(
            R"({"name":"w","dtype":"F32","shape":[1,4],"view":[1,4],"bytes":8,"bits_per_weight":16,"scheme":"int8,channel=0"})"));
    CHECK(report["metadata"]["format"] == "pt");
    CHECK(report_of({"decompress", "b.safetensors", "c.safetensors", "--dtype", "BF16"})["tensors"][0]["dtype"] ==
          "BF16");
    report = report_of({"compare", "a.safetensors", "c.safetensors"});
    CHECK(report["total"]["largest_error"] == 0.5);
    CHECK(report["tensors"][1]["equal"] == true);
    CHECK(report["tensors"][1]["sqnr_db"].is_null());
}

TEST_CASE("a GGUF's report names raised tensors and fallbacks, and its keys have their types") {
    using namespace files;  // NOLINT(google-build-using-namespace)
    const folder here;
    const std::string values = bytes_of(noise(512));
    here.write("a.gguf",
               gguf({gguf_key("z", 9, gguf_list(8, 2, gguf_text("\xC4\xA0\x7F\"") + gguf_text("\xFF"))),
                     gguf_key("a", 9, gguf_list(0, 99, std::string(99, '\7'))), gguf_key("m", 8, gguf_text("1"))},
                    {{"token_embd.weight", 0, {32, 16}, values}, {"w", 0, {256, 2}, values}}));
    const std::string text = output_of(here, {"compress", "a.gguf", "b.gguf", "--scheme", "q4_k"});
    for (const char* part : {"raised to q8_0: output layer\n", "  q4_k\n", "compressed 2 of 2 tensors (1 raised):"})
        CHECK(text.c_str() == Contains{part});
    const std::string pure_text = output_of(here, {"compress", "a.gguf", "b.gguf", "--scheme", "q4_k", "--pure"});
    for (const char* part : {"fell back to q5_0: rows of 32 are not whole blocks of 256\n", "2 tensors (1 fell back):"})
        CHECK(pure_text.c_str() == Contains{part});
    const json report = json::parse(output_of(here, {"compress", "a.gguf", "b.gguf", "--scheme=q4_k", "--json"}));
    CHECK(report["tensors"][0]["scheme"] == "q8_0");
    CHECK(report["tensors"][0]["why_raised"] == "output layer");
    CHECK(report["tensors"][0]["why_fallback"] == "rows of 32 are not whole blocks of 256");

    const std::string listing = output_of(here, {"inspect", "b.gguf"});
    for (const char* part : {"Q4_K  [2, 256]", "  general.file_type (u32): 14\n", "  a (u8[]): [7,7,", "7,...\n"}) {
        CHECK(listing.c_str() == Contains{part});
    }
    const std::string document = output_of(here, {"inspect", "b.gguf", "--json"});
    CHECK(document.c_str() == Contains{R"("metadata":{"z":["\u0120\u007f\"","\ufffd"],"a":[7,7,)"});
    CHECK(json::parse(document)["metadata"]["m"] == "1");
    CHECK(json::parse(document)["metadata_types"]["z"] == "string[]");
}

TEST_CASE("names and metadata stay text") {
    const files::folder here;
    const std::string name = R"(\u001b[2J\n\"\u009b\u007f\u202e)";
    here.write("a.safetensors", small_model(name, "{\"" + name + "\":\"" + name + "\"}"));
    const auto is_plain = [](const std::string& text) {
        return std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); });
    };
    for (std::vector<std::string> words :
         {std::vector<std::string>{"compress", "a.safetensors", "b.safetensors", "--scheme", "int8"},
          {"inspect", "b.safetensors"},
          {"compare", "a.safetensors", "b.safetensors"}}) {
        const std::string text = output_of(here, words);
        CHECK(is_plain(text));
        CHECK(text.c_str() == Contains{R"("\u001b[2J\u000a\"\u009b\u007f\u202e")"});
        words.emplace_back("--json");
        const std::string document = output_of(here, words);
        CHECK(is_plain(document));
        CHECK(json::parse(document)["tensors"][0]["name"] == json::parse('"' + name + '"'));
    }
    CHECK(run(here, {"inspect", "\x1B\n\xFF.npy"}).failed_with(1, R"(\u001b\u000a\xff.npy: cannot open)"));
    CHECK(run(here, {"\x1B\n"}).failed_with(2, R"(\u001b\u000a)"));
}

TEST_CASE("every command's help has an example") {
    const files::folder here;
    for (const std::string command :
         {"compress", "decompress", "compare", "inspect", "run", "eval", "optimize", "quantize", "finetune", "emit"}) {
        CHECK(output_of(here, {"--help"}).c_str() == Contains{command.c_str()});
        const std::string help = output_of(here, {command, "--help"});
        for (const std::string& part :
             {"Example:\n  xquant " + command, std::string{"--json"}, std::string{"--threads"}}) {
            CHECK(help.c_str() == Contains{part.c_str()});
        }
    }
}

TEST_CASE("a wrong call is one line and status 2") {
    const files::folder here;
    using wrong_calls = std::vector<std::pair<std::vector<std::string>, std::string>>;
    for (const auto& [words, cause] : wrong_calls{
             {{}, "a command is required"},
             {{"squeeze"}, "squeeze"},
             {{"inspect"}, "FILE is required"},
             {{"inspect", "a.npy", "b.npy"}, "b.npy"},
             {{"inspect", "a.npy", "--threads", "0"}, "from 1 to 1024"},
             {{"inspect", "a.npy", "--threads", "-1"}, "from 1 to 1024"},
             {{"compress", "a.npy", "b.safetensors"}, "--scheme is required; see `xquant compress --help`"},
             {{"compress", "a.npy", "b.safetensors", "--scheme", "int99"}, "write int2 to int16"},
             {{"compress", "a.npy", "b.gguf", "--scheme", "q4_0", "--override", "q8_0"}, "write GLOB=SCHEME"},
             {{"compress", "a.npy", "b.gguf", "--scheme", "q4_0", "--override", "w=q9"}, R"("q9" is unknown)"},
             {{"decompress", "a.safetensors", "b.npy", "--dtype", "u8"}, "is not f32"},
         }) {
        const outcome ended = run(here, words);
        CHECK_MESSAGE(ended.failed_with(2, cause), ended.err);
    }
}

TEST_CASE("a glob that matches nothing is an error, and the input survives") {
    const files::folder here;
    here.write("a.safetensors", small_model());
    for (const std::string option : {"--skip=x*", "--override=x*=int4"}) {
        CHECK(run(here, {"compress", "a.safetensors", "a.safetensors", "--scheme", "int8", option})
                  .failed_with(1, R"(glob "x*" matches no tensor's whole name)"));
    }
    CHECK((files::read(here / "a.safetensors") == small_model()));
}

TEST_CASE("a GGUF that is written from safetensors comes with a note that names the converter") {
    const files::folder here;
    here.write("a.safetensors", files::safetensors({{"w", "F32", "1,32", files::bytes_of(files::noise(32))}}));
    const Contains note{"\nnote: llama.cpp cannot run this GGUF"};
    CHECK(output_of(here, {"compress", "a.safetensors", "b.gguf", "--scheme", "q8_0"}).c_str() == note);
    output_of(here, {"compress", "a.safetensors", "b.safetensors", "--scheme", "q8_0"});
    CHECK(output_of(here, {"decompress", "b.safetensors", "c.gguf"}).c_str() == note);
    const json report = json::parse(output_of(here, {"decompress", "b.safetensors", "c.gguf", "--json"}));
    CHECK(report["total"]["notes"][0].get<std::string>().contains("convert_hf_to_gguf.py"));
}

}  // namespace
}  // namespace program
