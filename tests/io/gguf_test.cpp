#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "io/jobs.hpp"

namespace files {
namespace {

constexpr std::uint32_t ggml_f32 = 0, ggml_q4_0 = 2, ggml_q8_0 = 8, ggml_q2_k = 10, ggml_i32 = 26;

std::string blocks_of(const std::string& scheme, const std::vector<float>& x) {
    const xq::descriptor d = as(scheme).scheme;
    std::vector<std::byte> bytes(xq::layout_of(d, xq::shape{x.size()}).value().bytes());
    REQUIRE(xq::compress_into(d, x, std::span{bytes}).ok());
    return bytes_of(bytes);
}

std::string values_of(const std::string& scheme, const std::string& blocks, std::size_t count) {
    std::vector<float> y(count);
    const xq::quantized_view<xq::descriptor> codes{as(scheme).scheme, std::as_bytes(std::span{blocks}), {count}};
    REQUIRE(xq::decompress_range(codes, 0, std::span{y}).ok());
    return bytes_of(y);
}

std::vector<std::string> keys_with(std::uint32_t file_type, std::uint32_t alignment) {
    return {gguf_key("z", 8, gguf_text({"a\0\xFF", 3})),
            gguf_key("general.file_type", file_type),
            gguf_key("nested", 9, gguf_list(9, 2, gguf_list(3, 2, "\xFF\xFF\1\1") + gguf_list(8, 0, ""))),
            gguf_key("f", 12, bytes_of_one(0.1)),
            gguf_key("split.count", 2, std::string(2, '\0')),  // as merging leaves it
            gguf_key("general.alignment", alignment)};
}

TEST_CASE("a GGUF keeps its keys, its order and its alignment, on any number of threads") {
    const folder here;
    const std::vector<float> x = noise(std::size_t{96} * 3001);
    std::vector<float> mask = x;
    mask.back() = std::numeric_limits<float>::infinity();  // met after several slabs have been written
    for (const std::uint32_t alignment : {1U, 24U, 32U, 4096U}) {
        CAPTURE(alignment);
        const auto file = [&](const std::vector<std::string>& keys, std::uint32_t type, const std::string& weights) {
            return gguf(keys,
                        {{"count", ggml_i32, {}, "1234"},
                         {"mask", ggml_f32, {96, 3001}, bytes_of(mask)},
                         {"w", type, {96, 3001}, weights},
                         {"empty", ggml_f32, {32, 0}, ""},
                         {"b", ggml_f32, {3}, bytes_of(noise(3))}},
                        alignment);
        };
        const auto with_version = [&](std::uint32_t file_type) {
            auto keys = keys_with(file_type, alignment);
            keys.push_back(gguf_key("general.quantization_version", 2));
            return keys;
        };
        const auto source = here.write("a.GGUF", file(keys_with(1, alignment), ggml_f32, bytes_of(x)));
        const auto job = on_threads(alignment % 5);
        const auto report = require_ok(xq::compress_file(source, here / "b.gguf", as("q8_0"), job));
        const std::string blocks = blocks_of("q8_0", x);
        CHECK((read(here / "b.gguf") == file(with_version(7), ggml_q8_0, blocks)));
        CHECK(require_ok(xq::compare_files(here / "b.gguf", source)).total.loss.largest() == report.loss.largest());
        require_ok(xq::decompress_file(here / "b.gguf", here / "b.gguf", {std::nullopt}, job));
        CHECK((read(here / "b.gguf") == file(with_version(0), ggml_f32, values_of("q8_0", blocks, x.size()))));
    }
}

TEST_CASE("a GGUF's keys are text in inspect and in safetensors") {
    const folder here;
    const auto source = here.write("a.gguf", gguf(keys_with(1, 32), {}));
    xq::metadata_entries entries{{"z", {"a\0\xFF", 3}}, {"general.file_type", "1"}, {"nested", "[[-1,257],[]]"},
                                 {"f", "0.1"},          {"split.count", "0"},       {"general.alignment", "32"}};
    const xq::checkpoint contents = require_ok(xq::inspect_file(source)).contents;
    CHECK(contents.metadata == entries);
    CHECK(contents.metadata_types == std::vector<std::string>{"string", "u32", "array[]", "f64", "u16", "u32"});
    require_ok(xq::compress_file(source, here / "b.safetensors", as("int8")));
    entries[0].second.replace(2, 1, "\xEF\xBF\xBD");
    CHECK(require_ok(xq::inspect_file(here / "b.safetensors")).contents.metadata == entries);

    require_ok(xq::compress_file(source, here / "b.gguf", as("q4_0")));
    CHECK(read(here / "b.gguf").contains(gguf_key("general.file_type", 1)));  // nothing became Q4_0

    here.write("a.gguf", gguf({gguf_key("\xFE", 1), gguf_key("\xFF", 2)}, {}));
    CHECK(xq::compress_file(source, here / "b.safetensors", as("int8")).status().message().ends_with("is not UTF-8"));
}

TEST_CASE("from another format a GGUF gets the tensors alone, and a row that is not whole blocks falls back") {
    const folder here;
    const std::vector<float> x = noise(1536);
    const std::vector<float> x_head = noise(1440);
    const auto source = here.write("a.safetensors", safetensors({{"a", "F32", "2,3,256", bytes_of(x)},
                                                                 {"b", "F32", "15,96", bytes_of(x_head)},
                                                                 {"c", "F32", "32,48", bytes_of(x)}},
                                                                R"({"format":"pt"})"));
    struct row {
        std::string asked, fallback;
        std::uint32_t type, fallback_type, file_type;
    };
    for (const auto& [asked, fallback, type, fallback_type, file_type] :
         {row{"q4_k", "q5_0", 12, 6, 14}, {"q5_k", "q5_1", 13, 7, 16}, {"q6_k", "q8_0", 14, 8, 18}}) {
        CAPTURE(asked);
        const auto report = require_ok(xq::compress_file(source, here / "b.gguf", as(asked)));
        CHECK(report.notes.at(0).starts_with("llama.cpp cannot run this GGUF"));
        CHECK(report.notes[0].contains("convert_hf_to_gguf.py"));
        CHECK(report.outcomes[0].why_fallback == "");
        CHECK(report.outcomes[1].why_fallback == "rows of 96 are not whole blocks of 256");
        CHECK(report.outcomes[2].why_copied == "rows of 48 are not whole blocks of 32");
        CHECK((read(here / "b.gguf") ==
               gguf({gguf_key("general.architecture", 8, gguf_text("unknown")),
                     gguf_key("general.quantization_version", 2), gguf_key("general.file_type", file_type)},
                    {{"a", type, {256, 3, 2}, blocks_of(asked, x)},
                     {"b", fallback_type, {96, 15}, blocks_of(fallback, x_head)},
                     {"c", ggml_f32, {48, 32}, bytes_of(x)}})));
        CHECK(require_ok(xq::compress_file(source, here / "b.safetensors", as(asked))).notes.empty());
        CHECK(require_ok(xq::compare_files(here / "b.gguf", here / "b.safetensors")).total.equal);
    }
}

TEST_CASE("what llama.cpp keeps as floats is copied from a GGUF, unless an override names it") {
    const folder here;
    const std::string x = bytes_of(noise(64));
    std::vector<gguf_tensor> tensors{{"one row", ggml_f32, {64, 1}, x}};
    for (const char* name :
         {"position_embd.weight", "blk.0.ssm_a", "blk.0.ffn_gate_inp.weight", "blk.0.ffn_gate.weight"})
        tensors.push_back({name, ggml_f32, {32, 2}, x});
    xq::compress_options options = as("q4_0");
    options.overrides = {{"*_inp.weight", as("q8_0").scheme}};
    require_ok(xq::compress_file(here.write("a.gguf", gguf({}, tensors)), here / "b.gguf", options));
    std::string types;
    for (const auto& stored : require_ok(xq::load_file(here / "b.gguf")))
        types.append(stored.info.type.name).push_back(' ');
    CHECK(types == "F32 F32 F32 Q8_0 Q4_0 ");
}

// The types of the tensors, and then general.file_type.
std::string compress_llama_model(const std::string& architecture, const std::vector<std::string>& names,
                                 const xq::compress_options& options, std::uint64_t row_size = 256) {
    const folder here;
    std::vector<gguf_tensor> tensors;
    tensors.reserve(names.size());
    for (const std::string& name : names)
        tensors.push_back({name, ggml_f32, {row_size, 2}, bytes_of(noise(2 * row_size))});
    const auto source =
        here.write("a.gguf", gguf({gguf_key("general.architecture", 8, gguf_text(architecture))}, tensors));
    CHECK(require_ok(xq::compress_file(source, here / "b.gguf", options)).notes.empty());
    const xq::checkpoint contents = require_ok(xq::inspect_file(here / "b.gguf")).contents;
    std::string types;
    for (const xq::tensor_info& stored : contents.tensors) types.append(stored.type.name).push_back(' ');
    return types + contents.metadata.value_or(xq::metadata_entries{{}}).back().second;
}

TEST_CASE("a llama.cpp model gets the types that llama-quantize gives it, and a file type that describes them") {
    const std::vector<std::string> tied{"token_embd.weight", "blk.0.attn_v.weight"};
    const std::vector<std::string> untied{"token_embd.weight", "blk.0.attn_v.weight", "output.weight"};
    CHECK(compress_llama_model("llama", tied, as("q4_0")) == "Q6_K Q4_0 2");
    CHECK(compress_llama_model("llama", untied, as("q4_k")) == "Q4_K Q4_K Q6_K 14");
    CHECK(compress_llama_model("llama", tied, as("q4_k"), 96) == "Q8_0 Q5_0 8");
    CHECK(compress_llama_model("llama", tied, as("q8_0")) == "Q8_0 Q8_0 7");
    CHECK(compress_llama_model("llama", tied, as("mxfp4")) == "Q8_0 MXFP4 38");
    CHECK(compress_llama_model("falcon", tied, as("q5_0")) == "Q8_0 Q5_0 8");
    CHECK(compress_llama_model("llama", tied, {.scheme = as("q4_0").scheme, .pure = true}) == "Q4_0 Q4_0 2");
    CHECK(compress_llama_model("llama", tied, {.scheme = as("q4_0").scheme, .overrides{{"*", as("q5_1").scheme}}}) ==
          "Q5_1 Q5_1 9");

    const std::vector<std::string> others{"resampler.query", "blk.0.ffn_up.scale", "v.sam.neck.0.weight",
                                          "blk.0.attn_gate.weight", "blk.0.ffn_up.weight"};
    CHECK(compress_llama_model("clip", others, as("q4_0")) == "F32 F32 F32 Q4_0 Q4_0 2");
    CHECK(compress_llama_model("limite", others, as("q4_0")) == "F32 F32 F32 F32 Q4_0 2");
}

TEST_CASE("the unit axes that pad a GGUF shape have no meaning") {
    const folder here;
    const std::string x = bytes_of(noise(128));
    const auto matrix = here.write("a.gguf", gguf({}, {{"w", ggml_f32, {32, 4}, x}}));
    const auto padded = here.write("b.gguf", gguf({}, {{"w", ggml_f32, {32, 4, 1, 1}, x}}));
    CHECK(require_ok(xq::compare_files(matrix, padded)).total.equal);
    CHECK_FALSE(xq::compare_files(matrix, here.write("c.gguf", gguf({}, {{"w", ggml_f32, {1, 32, 4}, x}}))).ok());
    require_ok(xq::compress_file(matrix, here / "a.safetensors", as("int8")));
    require_ok(xq::compress_file(padded, here / "b.safetensors", as("int8")));
    CHECK(bytes_by_name(here / "a.safetensors") == bytes_by_name(here / "b.safetensors"));
}

TEST_CASE("blocks in the input are copied, and those that xquant does not code are refused where values are needed") {
    const folder here;
    const std::vector<float> x = noise(64);
    const gguf_tensor coded{"coded", ggml_q8_0, {32, 2}, blocks_of("q8_0", x)};
    const gguf_tensor foreign{"foreign", ggml_q2_k, {256, 300}, bytes_of(noise(21 * 300))};
    const gguf_tensor floats{"w", ggml_f32, {32, 2}, bytes_of(x)};
    const std::vector<std::string> keys{gguf_key("general.file_type", 10), gguf_key("general.quantization_version", 2)};
    const auto source = here.write("a.gguf", gguf(keys, {foreign, floats, coded}));
    const xq::tensor_info listed = require_ok(xq::inspect_file(source)).contents.tensors.at(0);
    CHECK(listed.type.name == "Q2_K");
    CHECK(listed.bits_per_weight() == 2.625);

    const auto small = here / "b.gguf";
    CHECK(require_ok(xq::compress_file(source, small, as("q4_0"))).outcomes[2].why_copied == "compressed already");
    CHECK((read(small) == gguf(keys, {foreign, {"w", ggml_q4_0, {32, 2}, blocks_of("q4_0", x)}, coded})));
    CHECK(xq::compress_file(small, small, as("q4_0"))
              .status()
              .message()
              .starts_with(small.string() + ": is compressed already"));
    CHECK(xq::decompress_file(small, small).status().message() ==
          small.string() + R"(: tensor "foreign": xquant does not decode Q2_K)");
    CHECK(require_ok(xq::compare_files(source, small))
              .rows.at(0)
              .found.value_or(xq::difference{.loss = {}, .equal = false})
              .equal);
    const auto plain =
        here.write("c.gguf", gguf({}, {{"foreign", 1, {256, 300}, std::string(153600, '\0')}, floats, coded}));
    CHECK(require_ok(xq::compare_files(plain, small)).rows.at(0).why_not_compared == "xquant does not decode Q2_K");

    require_ok(xq::compress_file(plain, here / "d.safetensors", as("int8")));
    require_ok(xq::decompress_file(here / "d.safetensors", here / "d.safetensors"));
    CHECK(bytes_by_name(here / "d.safetensors").at("coded") == values_of("q8_0", coded.bytes, 64));
}

TEST_CASE("what a format cannot hold is refused by name, and the output survives") {
    const folder here;
    const std::string x = bytes_of(noise(32));
    const auto refusal = [&](const path& source, const std::string& name, const std::string& scheme) {
        const auto out = here.write(name, "precious");
        const std::string message = xq::compress_file(source, out, as(scheme)).status().message();
        CHECK(read(out) == "precious");
        return doctest::String{message.c_str()};
    };
    const auto to_gguf = [&](const tensor& given, const std::string& scheme = "q4_0") {
        return refusal(here.write("a.safetensors", safetensors({given})), "b.gguf", scheme);
    };
    using doctest::Contains;
    CHECK(to_gguf({"w", "F32", "1,32", x}, "int8") == Contains{"b.gguf: .gguf cannot hold a scheme other than ggml's"});
    CHECK(to_gguf({"m", "BOOL", "1", "\1"}) == Contains{R"(tensor "m", which is BOOL)"});
    CHECK(to_gguf({"w", "F32", "1,1,1,1,32", x}) == Contains{"more than 4 axes"});
    CHECK(to_gguf({std::string(64, 'w'), "F32", "1,32", x}) == Contains{"longer than 63 bytes"});
    CHECK(to_gguf({R"(a\u0000)", "F32", "1,32", x}) == Contains{"holds a NUL"});
    const auto from_gguf = [&](const gguf_tensor& given) {
        return refusal(here.write("a.gguf", gguf({}, {given})), "b.safetensors", "int8");
    };
    CHECK(from_gguf({"k", ggml_q2_k, {256}, std::string(84, 'x')}) == Contains{R"(tensor "k", which is Q2_K)"});
    CHECK(from_gguf({"\xFF", ggml_f32, {32}, x}) == Contains{"is not UTF-8"});
    CHECK(from_gguf({"__metadata__", ggml_f32, {32}, x}) == Contains{"is reserved"});
}

}  // namespace
}  // namespace files
