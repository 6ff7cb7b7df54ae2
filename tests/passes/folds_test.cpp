// What each fold into a layer, and each fusion, makes and declines.
#include "passes/harness.hpp"
#include "xquant/ops/maths.hpp"
#include "xquant/passes/pipelines.hpp"

namespace folds_test {
namespace {

using namespace harness;  // NOLINT(google-build-using-namespace)

// The operators left of y = build(g, x), with the pass's promises checked.
std::string after(const any_pass& pass, value_id (*build)(sketch&)) {
    sketch g;
    g.give({build(g)});
    return operators(check_pass(pass, g));
}

xq::tensor floats(const std::vector<float>& values) { return xq::tensor::copy_of(values); }

TEST_CASE("a batch norm folds by its formula, and names last") {
    sketch g;
    const value_id x = g.input<float>("x", {1, 1, 1});
    const value_id w = g.constant("weight", floats({1, -2}).reshaped({2, 1, 1}));
    const value_id c =
        g.result(g.add({.op = ops::conv{}, .inputs{x, w, g.constant("bias", floats({3, 4}))}, .name = "layer"}));
    const auto pair = [&](float a, float b) { return g.constant("", floats({a, b})); };
    const std::vector inputs{c, pair(6, 1), pair(10, 20), pair(1, 2), pair(3, 15)};
    const xq::node_id norm =
        g.add({.op = ops::batch_normalization{.epsilon = 1}, .inputs = inputs, .results{"normal"}});
    g.give({g.relu(g.result(norm))});

    const xq::any_graph folded = check_pass(xq::fold_batch_norm{}, g);
    CHECK(folded.values(folded.find("weight")) == floats({3, -0.5F}).reshaped({2, 1, 1}));
    CHECK(folded.values(folded.find("bias")) == floats({16, 20.5F}));
    CHECK(folded.name(folded.producer(folded.find("normal"))) == "layer");
    CHECK(folded.constants().size() == 2);
}

TEST_CASE("a batch norm folds into each kind of layer") {
    sketch g;
    const value_id x = g.input<float>("x", {2, 6, 3, 3});
    for (const std::size_t taps : {1U, 2U}) {
        g.give({g.batch_norm(g.apply(ops::conv{.group = 2}, x, g.weight({side, 3, taps, taps}))),
                g.batch_norm(g.apply(ops::conv_transpose{}, x, g.weight({6, side, taps, taps}), g.weight({side}))),
                g.batch_norm(g.apply(ops::conv_transpose{.group = 2}, x, g.weight({6, 2, taps, taps})))});
    }
    const value_id m = g.input<float>("m", {3, 3});
    g.give({g.batch_norm(g.apply(ops::matmul{}, m, g.weight({3, side}))),
            g.batch_norm(g.apply(ops::gemm{.alpha = 3, .beta = 0.5F, .trans_a = true, .trans_b = true}, m,
                                 g.weight({side, 3}), g.scalar(2.0F)))});
    CHECK(check_pass(xq::fold_batch_norm{}, g).count<ops::batch_normalization>() == 0);
}

TEST_CASE("a batch norm stays where it cannot fold") {
    sketch g;
    const value_id x = g.image();
    const auto norm = [&](const ops::batch_normalization& op, value_id of, float variance) {
        return g.apply(op, of, g.weight({side}), g.weight({side}), g.weight({side}), g.weight({side}, variance));
    };
    const value_id rows = g.input<float>("m", {side, side});
    g.give({norm({.training_mode = true}, g.conv(x), 1), norm({}, g.conv(x), -1), norm({}, g.matmul(x), 1),
            norm({}, g.apply(ops::gemm{}, rows, g.weight({side, side}), g.weight({side, 1})), 1),
            norm({}, g.apply(ops::conv{}, x, g.rounded(g.filter())), 1)});
    CHECK(check_pass(xq::fold_batch_norm{}, g).count<ops::batch_normalization>() == 5);
}

TEST_CASE("a bias folds along the channels only") {
    const xq::fold_bias pass;
    CHECK(after(pass, [](sketch& g) { return g.plus(g.weight({1, side, 1, 1}), g.conv(g.image())); }) == "Conv");
    CHECK(after(pass, [](sketch& g) { return g.apply(ops::sub{}, g.weight({side, 1, 1}), g.conv(g.image())); }) ==
          "Conv");
    CHECK(after(pass, [](sketch& g) {
              return g.plus(g.apply(ops::conv_transpose{.group = 2}, g.image(), g.weight({side, 2, 1, 1})),
                            g.weight({side, 1, 1}));
          }) == "ConvTranspose");
    CHECK(after(pass, [](sketch& g) { return g.plus(g.conv(g.image()), g.weight({side})); }) == "Conv Add");
    CHECK(after(pass, [](sketch& g) {
              return g.plus(g.apply(ops::conv{}, g.image(), g.weight({1, side, 1, 1})), g.weight({side, 1, 1}));
          }) == "Conv Add");
    CHECK(after(xq::optimize{}, [](sketch& g) { return g.batch_norm(g.plus(g.conv(g.image()), g.scalar(1.0F))); }) ==
          "Conv");
}

TEST_CASE("a product of matrices and a bias become a Gemm") {
    const auto dense = [](sketch& g) { return g.plus(g.matmul(g.matrix()), g.weight({side})); };
    CHECK(after(xq::matmul_to_gemm{}, dense) == "Gemm");
    CHECK(after(xq::fold_bias{}, dense) == "MatMul Add");
    CHECK(after(xq::matmul_to_gemm{}, [](sketch& g) { return g.plus(g.matmul(g.image()), g.weight({side})); }) ==
          "MatMul Add");
}

TEST_CASE("a scale folds from either side of a layer") {
    CHECK(after(xq::fold_scale{},
                [](sketch& g) { return g.apply(ops::div{}, g.matmul(g.image()), g.weight({side}, 1)); }) == "MatMul");
    CHECK(after(xq::fold_scale{}, [](sketch& g) { return g.apply(ops::div{}, g.scalar(1.0F), g.conv(g.image())); }) ==
          "Conv Div");
    CHECK(after(xq::fold_scale{}, [](sketch& g) { return g.apply(ops::div{}, g.conv(g.image()), g.scalar(0.0F)); }) ==
          "Conv Div");

    const xq::fold_input_scale pass;
    CHECK(after(pass, [](sketch& g) { return g.matmul(g.times(g.scalar(3.0F), g.image())); }) == "MatMul");
    CHECK(after(pass, [](sketch& g) { return g.conv(g.apply(ops::div{}, g.image(), g.scalar(3.0F))); }) == "Conv");
    CHECK(after(pass, [](sketch& g) { return g.matmul(g.times(g.matrix(), g.weight({side}))); }) == "Mul MatMul");
    CHECK(after(pass, [](sketch& g) { return g.matmul(g.times(g.matrix(), g.weight({1, 1, 1}))); }) == "Mul MatMul");
    CHECK(after(pass, [](sketch& g) {
              const value_id left = g.times(g.matrix(), g.scalar(3.0F));
              return g.apply(ops::matmul{}, left, g.times(g.input<float>("right", {side, 2}), g.scalar(5.0F)));
          }) == "Gemm");
    CHECK(after(pass, [](sketch& g) {
              const value_id left = g.times(g.matrix(), g.scalar(3.0F));
              return g.apply(ops::matmul{}, left, g.rounded(g.weight({side, 2})));
          }) == "Mul QuantizeLinear DequantizeLinear MatMul");
}

TEST_CASE("a spelled-out GELU keeps its half") {
    CHECK(after(xq::fold_input_scale{}, [](sketch& g) {
              const value_id x = g.matrix();
              const value_id gate = g.plus(g.apply(ops::erf{}, x), g.scalar(1.0F));
              return g.matmul(g.times(g.times(x, gate), g.scalar(0.5F)));
          }) == "Erf Add Mul Mul MatMul");
}

TEST_CASE("a scale folds after a Swish of a sum, which is no GELU") {
    CHECK(after(xq::fold_input_scale{}, [](sketch& g) {
              const value_id x = g.plus(g.matrix(), g.scalar(1.0F));
              const value_id swish = g.times(x, g.apply(ops::sigmoid{}, x));
              return g.matmul(g.times(swish, g.scalar(0.5F)));
          }) == "Add Sigmoid Mul MatMul");
}

TEST_CASE("a Pad of zeros around an image folds into a Conv") {
    const auto padded = [](const ops::pad& pad, const integers& amounts, const ops::sliding& window,
                           const integers& axes = {}) {
        sketch g;
        const value_id x =
            g.apply(pad, g.image(), g.list(amounts), g.scalar(0.0F), axes.empty() ? value_id{} : g.list(axes));
        g.give({g.apply(ops::conv{window}, x, g.weight({2, g.shape(x)[1].size(), 2, 3}))});
        return operators(check_pass(xq::fold_pad{}, g));
    };
    const integers around{0, 0, 1, 2, 0, 0, 3, 0};
    CHECK(padded({}, around, {.strides{2, 2}, .pads{1, 0, 0, 2}}) == "Conv");
    CHECK(padded({}, around, {.auto_pad = xq::padding::valid}) == "Conv");
    CHECK(padded({}, {1, 2, 0, 3}, {}, {-1, 2}) == "Conv");
    CHECK(padded({}, around, {.strides{2, 2}, .auto_pad = xq::padding::same}) == "Pad Conv");
    CHECK(padded({ops::pad_mode::edge}, around, {}) == "Pad Conv");
    CHECK(padded({}, {0, 1, 1, 1, 0, 0, 1, 1}, {}) == "Pad Conv");
    CHECK(padded({}, {0, 0, -1, 1, 0, 0, 1, 1}, {}) == "Pad Conv");
}

TEST_CASE("a convolution takes in a residual, then an activation") {
    for (const xq::operation& activation :
         std::vector<xq::operation>{ops::relu{}, ops::clip{}, ops::leaky_relu{0.3F}, ops::hard_sigmoid{0.3F, 0.4F},
                                    ops::hard_swish{}, ops::sigmoid{}, ops::swish{}, ops::tanh{}, ops::gelu{}}) {
        INFO(activation.name());
        sketch g;
        const value_id x = g.image();
        g.give({g.apply(activation, g.conv(x)), g.apply(activation, g.plus(x, g.apply(ops::conv{}, x, g.filter())))});
        const xq::any_graph fused = check_pass(xq::fuse_conv{}, g);
        CHECK(operators(fused) == "FusedConv FusedConv");
        CHECK(check_pass(xq::optimize{}, fused, {.keeps_opset = false}).count<ops::conv>() == 2);
    }
    const xq::fuse_conv pass;
    CHECK(after(pass, [](sketch& g) {
              return g.apply(ops::clip{}, g.conv(g.image()), g.scalar(0.0F), g.scalar(0.6F));
          }) == "FusedConv");
    CHECK(after(pass, [](sketch& g) {
              const value_id x = g.image();
              return g.plus(g.relu(g.conv(x)), x);
          }) == "FusedConv Add");
    CHECK(after(pass, [](sketch& g) { return g.plus(g.conv(g.image()), g.weight({side, side})); }) == "Conv Add");
}

TEST_CASE("a convolution takes in x * gate(x)") {
    const auto gated = [](const xq::operation& gate, bool shown = false) {
        sketch g;
        const value_id c = g.conv(g.image());
        g.give({g.times(g.apply(gate, c), c)});
        if (shown) g.give({c});
        return operators(check_pass(xq::fuse_conv{}, g));
    };
    CHECK(gated(ops::sigmoid{}) == "FusedConv");
    CHECK(gated(ops::hard_sigmoid{1.0F / 6, 0.5F}) == "FusedConv");
    CHECK(gated(ops::hard_sigmoid{}) == "Conv HardSigmoid Mul");
    CHECK(gated(ops::sigmoid{}, true) == "Conv Sigmoid Mul");
}

TEST_CASE("depthwise_to_conv_keeps_outputs") {
    sketch g;
    const ops::conv grouped{{.strides{2, 1}, .pads{1, 1, 1, 1}}, side};
    const value_id x = g.image();
    g.give({g.apply(ops::depthwise_conv{grouped}, x, g.weight({2 * side, 1, 3, 3}), g.weight({2 * side}))});
    const xq::any_graph plain = check_pass(xq::depthwise_to_conv{}, g, {.tolerance = 0});
    CHECK((plain.op(plain.nodes()[0]) == grouped));

    g.apply(ops::depthwise_conv{}, x, g.filter());
    CHECK(g.mistake().message().ends_with("group is not the number of input channels"));
}

}  // namespace
}  // namespace folds_test
