// Small models: each operator alone, each part of the format, and what the passes take and make.
#pragma once

#include <cstdint>
#include <string>

#include "fuzz/operator_seeds.hpp"
#include "passes/qdq_sketch.hpp"
#include "xquant/passes/for_inference.hpp"
#include "xquant/passes/quantizing/insert_fake_quant.hpp"
#include "xquant/passes/weights/compress_weights.hpp"

namespace protos {

inline strings format_seeds() {
    const string copy = input("x") + node("Add", {"x", "w"}, {"y"}) + output("y");
    const string sparse = field(1, tensor("w", {1}, {3})) + field(2, tensor("", type::int64, {1}, number(7, 1)));
    const string branch = node("Neg", {"x"}, {"inner"}) + output("inner");
    const string function = field(1, "f") + field(7, field(4, "Relu") + scalar("a", 1)) + opset("", 17, 9);
    return {
        model(copy + field(15, sparse + number(3, 2))),
        model(copy + input("w") + weight("w", {1, 2}) + field(10, "doc"), 13, entry(14, "xquant.key", "value"), 3),
        model(copy + node("Constant", {}, {"w"}, attribute("value", 4, field(5, tensor("", {2}, {1, 2}))))),
        model(copy + node("Other", {"x"}, {"w"}, domain("d") + body("b", branch)) + value_info("w", typed({"n"})), 17,
              opset("d", 2) + field(25, function) + field(20, field(1, branch))),
        model(field(5, tensor("s", type::string, {2}, each_text(6, {"a", "b"}))) + output("s", "") +
              field(5, tensor("p", type::int4, {3}, field(5, "\1\2"))) + output("p", "") +
              field(5, tensor("d", type::float64, {1}, field(10, "12345678"))) + output("d", "")),
    };
}

// A layer between all that folds into one. Its input has `known` for a type.
inline string folding_layer(const string& op, const numbers& extents, const string& attributes, const string& known) {
    std::size_t size = 1;
    for (const std::int64_t extent : extents) size *= static_cast<std::size_t>(extent);
    return model(input("x", known) + field(5, tensor("w", extents, floats(size, 0.5F))) +
                 field(5, tensor("k", {}, {2})) + node("Mul", {"x", "k"}, {"a"}) +
                 node(op, {"a", "w"}, {"b"}, attributes) + value_info("b", typed({"1", "2", "2", "2"})) +
                 node("Mul", {"b", "k"}, {"c"}) + node("Add", {"c", "k"}, {"d"}) + node("Clip", {"d", "k"}, {"y"}) +
                 output("y", ""));
}

// Layers that cannot check their weights, as their input has no type, or no rank.
inline strings unchecked_layer_seeds() {
    strings seeds;
    for (const string& known : {string{}, field(2, field(1, number(1, 1)))}) {
        seeds.push_back(folding_layer("Conv", {2, 1, 1, 1}, integer("group", 2), known));
        seeds.push_back(folding_layer("ConvTranspose", {2, 1, 1, 1}, integer("group", 2), known));
        seeds.push_back(folding_layer("Gemm", {2, 2}, integer("transB", 1), known));
        seeds.push_back(folding_layer("MatMul", {2, 2}, "", known));
    }
    return seeds;
}

}  // namespace protos

namespace fuzz {

// Each layer between Q and DQ nodes.
inline std::vector<xq::any_graph> quantized_layers() {
    namespace ops = xq::ops;
    std::vector<xq::any_graph> graphs;
    const auto add = [&](const xq::operation& op, const xq::shape& weights, std::size_t inputs = 1) {
        lowering_test::qdq g;
        std::vector<xq::value_id> operands;
        while (operands.size() < inputs)
            operands.push_back(g.fed(weights.rank() == 2 ? xq::dims{2, 3} : xq::dims{1, 2, 3, 3}));
        if (weights.rank() != 0) operands.push_back(g.weights(weights));
        if (weights.rank() != 0) operands.push_back(g.bias_for(operands[0], operands[1], 2));
        g.give({g.encode(g.result(g.add({.op = op, .inputs = operands})), lowering_test::wider)});
        graphs.push_back(g);
    };
    add(ops::conv{{.pads{1, 1, 1, 1}}}, {2, 2, 2, 2});
    add(ops::conv{.group = 2}, {2, 1, 2, 2});
    add(ops::conv_transpose{}, {2, 2, 2, 2});
    add(ops::gemm{.trans_b = true}, {2, 3});
    for (const xq::operation& op : std::vector<xq::operation>{ops::add{}, ops::mul{}, ops::matmul{}, ops::concat{1}})
        add(op, {}, 2);
    for (const xq::operation& op :
         std::vector<xq::operation>{ops::max_pool{{.kernel_shape{2, 2}}}, ops::average_pool{{.kernel_shape{2, 2}}},
                                    ops::global_average_pool{}, ops::softmax{}, ops::sigmoid{}, ops::relu{}})
        add(op, {});
    return graphs;
}

inline strings model_seeds() {
    strings seeds = operator_seeds();
    for (const std::string& each : protos::format_seeds()) seeds.push_back(each);
    for (const std::string& each : protos::unchecked_layer_seeds()) seeds.push_back(each);
    const auto add = [&](const xq::any_graph& given, const auto& pass) {
        xq::any_graph g = given;
        seeds.push_back(xq::serialize_onnx(g).value());
        expect_ok(pass(g), "a pass");
        seeds.push_back(xq::serialize_onnx(g).value());
    };
    for (const xq::any_graph& g : quantized_layers()) add(g, xq::for_inference{});
    for (std::uint64_t seed = 0; seed < 12; ++seed) add(harness::random_graph(seed, 3), xq::for_inference{});
    harness::sketch layers;
    layers.give({layers.matmul(layers.relu(layers.conv(layers.image())))});
    add(layers, xq::compress_weights{xq::parse_scheme("int4,group=2").value()});
    add(layers, xq::insert_fake_quant{});
    return seeds;
}

}  // namespace fuzz
