// The fusions that a transformer needs, and the ways back to standard operators.
#include <doctest/doctest.h>

#include <numbers>

#include "passes/harness.hpp"
#include "xquant/ops/softmax.hpp"
#include "xquant/passes/pipelines.hpp"

namespace fuse_transformer_test {

namespace ops = xq::ops;
using harness::check_pass, harness::operators, harness::side, harness::sketch;
using xq::value_id;

const harness::promise later_opset{.keeps_opset = false};

value_id gate_of(sketch& g, value_id x, float root = std::numbers::sqrt2_v<float>) {
    return g.plus(g.apply(ops::erf{}, g.apply(ops::div{}, x, g.scalar(root))), g.scalar(1.0F));
}

TEST_CASE("fuse_gelu finds GELU with its half anywhere, or folded away") {
    sketch g;
    const value_id x = g.matrix();
    const value_id half = g.scalar(0.5F);
    const value_id by_product = g.plus(g.scalar(1.0F), g.apply(ops::erf{}, g.times(g.scalar(0.70710678F), x)));
    g.give({g.times(g.times(x, gate_of(g, x)), half), g.times(g.times(half, x), gate_of(g, x)),
            g.times(g.times(by_product, half), x), g.times(gate_of(g, x), x)});
    CHECK(operators(check_pass(xq::fuse_gelu{}, g, later_opset)) == "Gelu Gelu Gelu Gelu Mul");
}

TEST_CASE("fuse_gelu leaves what only looks like GELU") {
    sketch g;
    const value_id x = g.matrix();
    const value_id shared = gate_of(g, x);
    g.give({g.times(x, gate_of(g, x, 1.4F)), g.times(g.relu(x), gate_of(g, x)), g.times(x, shared), shared});
    CHECK(check_pass(xq::fuse_gelu{}, g).count<ops::gelu>() == 0);
}

value_id normalized(sketch& g, value_id x, std::int64_t axis, float power = 2) {
    const auto mean = [&](value_id of) { return g.apply(ops::reduce_mean{}, of, g.list({axis})); };
    const value_id distance = g.apply(ops::sub{}, x, mean(x));
    const value_id square = axis == 3 ? g.times(distance, distance) : g.apply(ops::pow{}, distance, g.scalar(power));
    return g.apply(ops::div{}, distance, g.apply(ops::sqrt{}, g.plus(mean(square), g.scalar(0.25F))));
}

TEST_CASE("fuse_layer_norm takes along the scale and the bias that it may") {
    sketch g;
    const value_id x = g.image();
    const value_id shared = g.times(normalized(g, x, -1), g.weight({side}));
    g.give({g.plus(g.weight({side}), g.times(normalized(g, x, -1), g.weight({side}))),
            g.plus(normalized(g, x, 3), g.weight({side})), g.times(normalized(g, x, -1), g.weight({side, 1})), shared,
            g.plus(shared, g.weight({side}))});
    const xq::any_graph after = check_pass(xq::fuse_layer_norm{}, g, later_opset);
    CHECK(after.count<ops::layer_normalization>() == 4);
    CHECK(after.nodes().size() == 6);
}

TEST_CASE("fuse_layer_norm leaves another axis or power") {
    sketch g;
    const value_id x = g.image();
    g.give({normalized(g, x, 2), normalized(g, x, -1, 4)});
    CHECK(check_pass(xq::fuse_layer_norm{}, g).count<ops::layer_normalization>() == 0);
}

TEST_CASE("a transformer's feed-forward block fuses into two nodes, and expands again") {
    sketch g;
    const value_id hidden = g.plus(g.weight({side}), g.matmul(g.image()));
    const value_id active = g.times(g.times(hidden, gate_of(g, hidden)), g.scalar(0.5F));
    g.give({g.plus(g.matmul(active), g.weight({side}))});
    const xq::any_graph optimized = check_pass(xq::optimize{}, g);
    const xq::any_graph fused = check_pass(xq::fuse{}, optimized, later_opset);
    CHECK(operators(fused) == "FusedMatMul FusedMatMul");
    CHECK(operators(check_pass(xq::expand_operators{{"FusedMatMul"}}, fused, later_opset)) ==
          "MatMul Add Gelu MatMul Add");
}

TEST_CASE("fuse_matmul takes no bias of another shape, and nothing after an activation or a second reader") {
    sketch g;
    const value_id x = g.image();
    const value_id shared = g.matmul(x);
    g.give({g.plus(g.matmul(x), g.weight({side, 1})), g.plus(g.relu(g.matmul(x)), g.weight({side})), g.relu(shared),
            shared});
    const xq::any_graph after = check_pass(xq::fuse_matmul{}, g);
    CHECK(after.count<ops::fused_matmul>() == 1);
    CHECK(after.count<ops::add>() == 2);
    CHECK(harness::check_on_traps(xq::fuse_matmul{} | xq::fuse_gelu{} | xq::fuse_layer_norm{}) != 0);
}

TEST_CASE("every fused activation expands to the same values") {
    for (int kind = 0; kind <= static_cast<int>(ops::fused_activation::gelu); ++kind) {
        sketch g;
        const value_id x = g.image();
        const ops::fused_conv op{.activation{static_cast<ops::fused_activation>(kind), 0.25F, 0.5F}};
        g.give({g.apply(op, x, g.filter(), value_id{}, x)});
        CHECK(check_pass(xq::expand_operators{{"FusedConv"}}, g, later_opset).count<ops::fused_conv>() == 0);
    }
}

TEST_CASE("a layer normalization expands with all its results") {
    sketch g;
    const xq::node_id node = g.add({.op = ops::layer_normalization{.axis = -2, .epsilon = 0.25F},
                                    .inputs{g.image(), g.weight({side}), g.weight({side, 1})},
                                    .results{"", "", ""}});
    g.give({g.result(node, 0), g.result(node, 1), g.result(node, 2)});
    CHECK(check_pass(xq::expand_operators{}, g).count<ops::layer_normalization>() == 0);
}

TEST_CASE("a softmax expands where the opset has its other meaning") {
    sketch g;
    const value_id x = g.image();
    g.give({g.apply(ops::softmax{1, true}, x), g.apply(ops::log_softmax{1, false}, x)});
    CHECK(operators(check_pass(xq::expand_operators{}, g)) == "Flatten Softmax Shape Reshape LogSoftmax");
    g.opset = 12;
    CHECK(operators(check_pass(xq::expand_operators{}, g)) == "Softmax Transpose LogSoftmax Transpose");
}

}  // namespace fuse_transformer_test
