#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "io/jobs.hpp"

namespace files::sensitive_tensors_test {
namespace {

using outcomes = std::map<std::string, std::string>;

tensor make_tensor(const std::string& name, const std::vector<std::size_t>& extents, const std::string& type = "F32") {
    const std::size_t byte_count =
        xq::shape{extents}.size() * xq::detail::find_dtype(&xq::dtype::name, type).value_or(xq::dtype{}).bits / 8;
    return {name, type, xq::detail::join_numbers(extents, ","), bytes_of(noise(byte_count)).substr(0, byte_count)};
}

// Each tensor's scheme, or the reason why it was copied.
outcomes compress_tensors(const std::vector<tensor>& tensors, const xq::compress_options& options) {
    const folder here;
    const auto source = here.write("a.safetensors", safetensors(tensors));
    const auto report = require_ok(xq::compress_file(source, here / "b.safetensors", options));
    const auto stored = require_ok(xq::load_file(here / "b.safetensors"));
    outcomes result;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        const auto& encoding = stored[i].info.encoding;
        result[tensors[i].name] = encoding ? xq::scheme_text(encoding->scheme).value() : report.outcomes[i].why_copied;
        if (!encoding) CHECK((bytes_of(stored[i].bytes) == tensors[i].bytes));
    }
    return result;
}

TEST_CASE("output layers, embeddings and small parameters get 8 bits in the common model families") {
    struct family {
        std::vector<std::string> sensitive;
        std::vector<std::string> hidden;
    };
    for (const auto& [sensitive, hidden] : std::vector<family>{
             {{"model.embed_tokens.weight", "lm_head.weight", "model.layers.0.mlp.gate.weight"},
              {"model.layers.0.mlp.gate_proj.weight", "model.layers.0.self_attn.o_proj.weight"}},
             {{"tok_embeddings.weight", "output.weight"}, {"layers.0.attention.wo.weight"}},
             {{"transformer.wte.weight", "transformer.wpe.weight", "score.weight"}, {"h.0.attn.out.weight"}},
             {{"bert.embeddings.word_embeddings.weight", "bert.embeddings.token_type_embeddings.weight",
               "cls.predictions.decoder.weight", "classifier.weight", "qa_outputs.weight"},
              {"bert.encoder.layer.0.output.dense.weight", "bert.pooler.dense.weight"}},
             {{"shared.weight", "encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight"},
              {"encoder.block.0.layer.0.SelfAttention.o.weight"}},
             {{"model.decoder.embed_positions.weight", "proj_out.weight"},
              {"model.decoder.layers.0.fc1.weight", "model.encoder.conv1.weight", "blocks.0.proj_out.weight"}},
             {{"cls_token", "pos_embed", "patch_embed.proj.weight", "head.weight"}, {"blocks.0.heads.0.key.weight"}},
             {{"fc.weight"}, {"layer1.0.conv1.weight", "layer1.0.se.fc.weight"}},
             {{"classifier.6.weight"}, {"classifier.0.weight", "features.0.weight"}},
         }) {
        std::vector<tensor> tensors;
        outcomes expected;
        outcomes expected_pure;
        for (const auto* names : {&sensitive, &hidden}) {
            for (const std::string& name : *names) {
                tensors.push_back(make_tensor(name, {2 + tensors.size(), 32}));
                expected[name] = names == &sensitive ? "int8,group=32" : "int4,group=32";
                expected_pure[name] = "int4,group=32";
            }
        }
        CAPTURE(sensitive[0]);
        CHECK(compress_tensors(tensors, as("int4,group=32")) == expected);
        CHECK(compress_tensors(tensors, {.scheme = as("int4,group=32").scheme, .pure = true}) == expected_pure);
    }
}

TEST_CASE("a matrix of the embedding's shape outside the layer stack is an output layer") {
    const outcomes actual = compress_tensors(
        {make_tensor("emb.weight", {9, 4}), make_tensor("predict.weight", {9, 4}), make_tensor("l.0.weight", {9, 4})},
        as("int4"));
    CHECK(actual.at("predict.weight") == "int8,channel=0");
    CHECK(actual.at("l.0.weight") == "int4,channel=0");
}

TEST_CASE("a raised scheme keeps its granularity; 8 bits and overrides are not raised") {
    const std::vector<tensor> tensors{make_tensor("lm_head.weight", {2, 256})};
    for (const auto& [scheme, expected] : outcomes{{"uint3,group=64,scale=f16", "int8,group=64,scale=f16"},
                                                   {"nf4,tensor", "int8,tensor"},
                                                   {"ternary", "int8,channel=0"},
                                                   {"q4_1", "q6_k"},
                                                   {"q8_0", "q8_0"},
                                                   {"uint8", "uint8,channel=0"},
                                                   {"fp8_e4m3", "fp8_e4m3,channel=0"}}) {
        CHECK(compress_tensors(tensors, as(scheme)).at("lm_head.weight") == expected);
    }
    CHECK(compress_tensors(tensors, {.scheme = as("q4_0").scheme, .overrides{{"lm*", as("q5_0").scheme}}})
              .at("lm_head.weight") == "q5_0");
}

TEST_CASE("masks are copied, by their names or their values") {
    const auto make_mask = [](const std::string& name, float fill_value) {
        return tensor{name, "F32", "2,2", bytes_of(std::vector{0.0F, fill_value, 0.0F, 0.0F})};
    };
    const outcomes actual =
        compress_tensors({make_tensor("h.0.attn.bias", {1, 1, 4, 4}), make_tensor("layers.0.attn_mask", {3, 4}),
                          make_mask("a.causal", -1e4F), make_mask("a.keep", 1), make_mask("a.weight", 1),
                          make_tensor("mask_decoder.0.weight", {4, 4})},
                         {.scheme = as("int4").scheme, .overrides{{"*attn*", as("int8").scheme}}, .pure = true});
    CHECK(actual == outcomes{{"h.0.attn.bias", "a mask"},
                             {"layers.0.attn_mask", "a mask"},
                             {"a.causal", "a mask"},
                             {"a.keep", "a mask"},
                             {"a.weight", "int4,channel=0"},
                             {"mask_decoder.0.weight", "int4,channel=0"}});
}

TEST_CASE("the parameters of a weight that is quantized already are copied") {
    struct convention {
        std::string codes, code_type, parameter;
    };
    for (const auto& [codes, code_type, parameter] :
         std::vector<convention>{{"l.0.qweight", "I32", "l.0.scales"},                    // GPTQ, AWQ
                                 {"l.0.weight", "F8_E4M3", "l.0.weight_scale_inv"},       // FP8 blocks
                                 {"l.0.weight_packed", "I32", "l.0.weight_scale"},        // compressed-tensors
                                 {"l.0.weight", "U8", "l.0.weight.absmax"},               // bitsandbytes
                                 {"l.0.down_proj_blocks", "U8", "l.0.down_proj_scales"},  // MXFP4
                                 {"l.0.weight", "U32", "l.0.biases"},                     // MLX
                                 {"l.0.codes", "I16", "l.0.codebooks"},                   // AQLM
                                 {"w_codes", "I8", "w_scale"},                            // without modules
                                 {"position_ids", "I64", "l.0.weight_scale"}}) {  // the codes are in another shard
        CAPTURE(parameter);
        const outcomes actual = compress_tensors(
            {make_tensor(codes, {4, 8}, code_type), make_tensor(parameter, {4, 2}), make_tensor("l.1.weight", {4, 8})},
            as("int4"));
        CHECK(actual.at(parameter) == "a parameter of a quantized weight");
        CHECK(actual.at("l.1.weight") == "int4,channel=0");
    }
}

TEST_CASE("groups and channels follow the summed axis of a weight that is [inputs, outputs]") {
    const std::vector<tensor> tensors{make_tensor("gpt2.attn.c_attn.weight", {4, 12}),
                                      make_tensor("gpt2.attn.c_proj.weight", {4, 4}),
                                      make_tensor("neo.0.c_fc.weight", {16, 4}),
                                      make_tensor("neo.0.c_proj.weight", {4, 16}),
                                      make_tensor("any.0.weight", {4, 8}),
                                      make_tensor("any.0.bias", {8}),
                                      make_tensor("linear.0.weight", {4, 8}),
                                      make_tensor("linear.0.bias", {4}),
                                      make_tensor("dense_0/kernel", {4, 4})};
    const outcomes by_channel = compress_tensors(tensors, as("int8"));
    const outcomes by_group = compress_tensors(tensors, as("int4,group=2"));
    for (const char* name : {"gpt2.attn.c_attn.weight", "gpt2.attn.c_proj.weight", "any.0.weight", "dense_0/kernel"}) {
        CHECK(by_channel.at(name) == "int8,channel=1");
        CHECK(by_group.at(name) == "int4,group=2,axis=0");
    }
    for (const char* name : {"neo.0.c_fc.weight", "neo.0.c_proj.weight", "linear.0.weight"}) {
        CHECK(by_channel.at(name) == "int8,channel=0");
        CHECK(by_group.at(name) == "int4,group=2");
    }
    CHECK(compress_tensors(tensors, as("int4,group=2,axis=1")).at("any.0.weight") == "int4,group=2,axis=1");
}

std::vector<float> transpose_values(const std::vector<float>& values, std::size_t column_count) {
    std::vector<float> result(values.size());
    const std::size_t row_count = values.size() / column_count;
    for (std::size_t i = 0; i < values.size(); ++i) result[i % column_count * row_count + i / column_count] = values[i];
    return result;
}

TEST_CASE("ggml's blocks follow the summed axis too, and the weight comes back in its own layout") {
    const folder here;
    const std::vector<float> x = noise(std::size_t{96} * 1501);  // several slabs, and a partial last tile
    const std::vector<float> columns = transpose_values(x, 1501);
    std::vector<float> rounded(x.size());
    const auto blocks = xq::compress(as("q4_0").scheme, columns);
    REQUIRE(xq::decompress_range(blocks.value(), 0, std::span{rounded}).ok());
    const std::string expected = bytes_of(transpose_values(rounded, 96));

    const std::vector<double> wide{x.begin(), x.end()};
    const auto source = here.write("a.safetensors", safetensors({{"a.c_fc.weight", "F32", "96,1501", bytes_of(x)},
                                                                 {"b.c_fc.weight", "F64", "96,1501", bytes_of(wide)}}));
    for (const std::string name : {"b.safetensors", "b.gguf"}) {
        CAPTURE(name);
        const auto report = require_ok(xq::compress_file(source, here / name, as("q4_0"), on_threads(3)));
        CHECK(require_ok(xq::compare_files(source, here / name)).total.loss.sqnr() ==
              doctest::Approx{report.loss.sqnr()});
        require_ok(xq::decompress_file(here / name, here / "c.safetensors", {}, on_threads(3)));
        for (const xq::loaded_tensor& restored : require_ok(xq::load_file(here / "c.safetensors"))) {
            CHECK(restored.info.name.ends_with(".c_fc.weight"));
            CHECK(restored.info.shape == std::vector<std::uint64_t>{96, 1501});
            CHECK((bytes_of(restored.bytes) == expected));
        }
    }

    // A reader of version 1 refuses the one file, and sees other names in the other.
    std::string stored = read(here / "b.safetensors");
    CHECK(stored.contains(R"("xquant.version":"2")"));
    CHECK(read(here / "b.gguf").contains("a.c_fc.weight.xq_T"));
    require_ok(xq::compress_file(source, here / "c.safetensors", as("int4,group=32")));
    CHECK(read(here / "c.safetensors").contains(R"("xquant.version":"1")"));

    check_refused(here.write("c.safetensors", std::string{stored}.replace(stored.find("[1501,96]"), 9, "[96,1501]")),
                  "its view [96, 1501] is not the transpose of its shape [96, 1501]");
    check_refused(here.write("c.safetensors", stored.replace(stored.find("column_"), 1, "k")),
                  R"(its order is "kolumn_major")");
}

TEST_CASE("a GGUF refuses a transposed tensor that it cannot store unambiguously") {
    const folder here;
    const auto get_message = [&](const tensor& weight) {
        const auto source = here.write("a.safetensors", safetensors({weight}));
        return xq::compress_file(source, here / "b.gguf", as("q4_0")).status().message();
    };
    CHECK(get_message(make_tensor("w.xq_T", {2, 32})).ends_with(R"(ends in ".xq_T", which is reserved)"));
    const std::vector<float> infinities(std::size_t{32} * 64, std::numeric_limits<float>::infinity());
    CHECK(get_message({"c_fc.weight", "F32", "32,64", bytes_of(infinities)}).contains("is not a finite float32"));
    CHECK(here.entries() == 1);
}

}  // namespace
}  // namespace files::sensitive_tensors_test
