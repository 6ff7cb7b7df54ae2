// What the tests of the quantizing passes share.
#pragma once

#include <string>
#include <vector>

#include "passes/harness.hpp"
#include "xquant/io/onnx.hpp"
#include "xquant/passes/quantizing/calibrate.hpp"
#include "xquant/passes/quantizing/insert_fake_quant.hpp"
#include "xquant/passes/quantizing/set_threshold.hpp"

namespace quantizing {

namespace ops = xq::ops;
using harness::side;
using harness::sketch;
using xq::node_id;
using xq::tensor;
using xq::value_id;
using floats = std::vector<float>;

using paddle_tensor = xq::scheme<xq::symmetric, xq::narrow_ints<8>, xq::per_tensor, xq::conventions::paddle>;
using paddle_channels = xq::scheme<xq::symmetric, xq::narrow_ints<8>, xq::per_channel<0>, xq::conventions::paddle>;

inline xq::descriptor scheme(const std::string& text) { return xq::parse_scheme(text, {}).value(); }
inline xq::observer_settings observer(const std::string& text) { return xq::parse_observer(text).value(); }
inline tensor of(const floats& values, const xq::shape& extents) { return tensor::copy_of(values).reshaped(extents); }
inline floats list(const tensor& values) { return {values.values<float>().begin(), values.values<float>().end()}; }

inline void require_ok(const xq::error& outcome) { REQUIRE(outcome.message() == ""); }
inline void check_error_contains(const xq::error& outcome, const std::string& part) {
    CHECK_MESSAGE(outcome.message().find(part) != std::string::npos, outcome.message());
}

inline std::vector<tensor> run(const xq::any_graph& g, const std::vector<tensor>& inputs) {
    auto outputs = xq::evaluate(g, inputs);
    require_ok(outputs.status());
    return outputs.value();
}

// The inputs on which the harness compares.
inline xq::batch_list samples_for(const xq::any_graph& g) {
    return xq::batch_list{{harness::inputs_for(g, 0), harness::inputs_for(g, 1)}};
}

inline xq::any_graph calibrated(xq::any_graph g, const xq::insert_fake_quant& insert = {}) {
    const xq::batch_list samples = samples_for(g);
    require_ok((insert | xq::calibrate{samples})(g));
    return g;
}

inline xq::graph reloaded(const xq::any_graph& g) {
    const auto bytes = xq::serialize_onnx(g);
    require_ok(bytes.status());
    auto back = xq::parse_onnx(bytes.value());
    require_ok(back.status());
    return back.value();
}

template <class Op>
std::vector<node_id> nodes_of(const xq::any_graph& g) {
    std::vector<node_id> found = g.nodes();
    std::erase_if(found, [&](node_id node) { return !g.is<Op>(node); });
    return found;
}

inline node_id quantizer_of(const xq::any_graph& g, const std::string& label) {
    for (const node_id node : nodes_of<ops::fake_quant>(g)) {
        if (g.as<ops::fake_quant>(node)->label == label) return node;
    }
    return {};
}

// The operators in order, with "q" for the fake-quant of an activation and none for a constant's.
inline std::string outline(const xq::any_graph& g) {
    std::string text;
    for (const node_id node : g.nodes()) {
        if (g.is<ops::fake_quant>(node) && g.is_constant(g.input(node))) continue;
        text.append(text.empty() ? "" : " ").append(g.is<ops::fake_quant>(node) ? "q" : g.op(node).name());
    }
    return text;
}

// F22: NaN is close to nothing.
inline bool close(const tensor& found, const tensor& wanted, float tolerance = 1e-5F) {
    bool all = found.shape() == wanted.shape() && wanted.size() != 0;
    for (std::size_t i = 0; all && i < wanted.size(); ++i) {
        const float target = wanted.values<float>()[i];
        all =
            std::isfinite(target) && std::abs(found.values<float>()[i] - target) <= tolerance * (1 + std::abs(target));
    }
    return all;
}

// Paddle's residual network, on smaller images.
inline sketch residual_network() {
    sketch g;
    value_id x = g.image();
    for (int unit = 0; unit < 2; ++unit) {
        const value_id wide =
            g.batch_norm(g.apply(ops::conv{{.pads{1, 1, 1, 1}}}, x, g.weight({side, side, 3, 3}), g.weight({side})));
        const value_id narrow = g.batch_norm(g.apply(ops::conv{}, x, g.filter()));
        x = g.relu(g.plus(wide, narrow));
    }
    const value_id flat = g.apply(ops::flatten{}, x);
    g.output("y", g.apply(ops::gemm{}, flat, g.weight({side * side * side, 10}), g.weight({10})));
    return g;
}

// One layer in each way that weights are laid out, with the weight's axis of output channels.
struct layer_case {
    const char* name;
    xq::operation op;
    xq::shape input;
    xq::shape weight;
    int axis;
    bool has_bias = true;

    // Each channel is eight times as large as the one before, so that a wrong axis loses the first.
    [[nodiscard]] sketch build() const {
        sketch g;
        const tensor w = g.random(weight);
        const std::size_t run = xq::dims{weight}.size(static_cast<std::size_t>(axis) + 1).size();
        for (std::size_t i = 0; i < w.size(); ++i)
            w.writable<float>()[i] *= std::ldexp(0.01F, 3 * static_cast<int>(i / run % weight[axis]));
        const value_id x = g.input<float>("x", input);
        const value_id constant = g.constant("w", w);
        g.output("y", g.apply(op, x, constant, has_bias ? g.constant("b", g.random({side})) : value_id{}));
        return g;
    }
};

inline std::vector<layer_case> layer_cases() {
    const xq::shape image{2, side, side, side};
    return {
        {"conv", ops::conv{}, image, {side, side, 2, 2}, 0},
        {"depthwise", ops::conv{.group = side}, image, {side, 1, 2, 2}, 0},
        {"transposed", ops::conv_transpose{}, image, {side, side, 2, 2}, 1},
        {"grouped transposed", ops::conv_transpose{.group = 2}, image, {side, 2, 2, 2}, 1},
        {"gemm", ops::gemm{}, {side, side}, {side, side}, 1},
        {"gemm, transposed", ops::gemm{.alpha = 2, .trans_a = true, .trans_b = true}, {side, side}, {side, side}, 0},
        {"matmul", ops::matmul{}, image, {side, side}, 1, false},
        {"batched matmul", ops::matmul{}, image, {side, side, side}, 2, false}};
}

}  // namespace quantizing
