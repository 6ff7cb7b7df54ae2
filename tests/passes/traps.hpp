// One small graph for each way in which a rewrite can go wrong.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "passes/sketch.hpp"
#include "xquant/ops/depthwise_conv.hpp"
#include "xquant/ops/dropout.hpp"
#include "xquant/ops/fused/fused_conv.hpp"
#include "xquant/ops/logic.hpp"
#include "xquant/ops/pad.hpp"
#include "xquant/ops/softmax.hpp"

namespace harness::traps {

inline void several_consumers(sketch& g) {
    const value_id x = g.image();
    const value_id c = g.conv(x);
    const value_id twice = g.conv(g.relu(x));
    const value_id scaled = g.times(x, g.scalar(2.0F));
    g.give({g.batch_norm(c), g.relu(c), g.plus(c, g.weight({side, 1, 1})), g.plus(twice, twice), g.conv(scaled),
            g.relu(scaled)});
}

inline void graph_outputs(sketch& g) {
    const value_id x = g.image();
    const value_id c = g.conv(x);
    const value_id d = g.conv(c);
    const value_id r = g.relu(d);
    g.give({c, g.batch_norm(c), d, r, g.apply(ops::identity{}, x), g.apply(ops::identity{}, r),
            g.apply(ops::dropout{}, x), g.relu(d), g.relu(g.weight({side})), g.batch_norm(g.conv(x))});
}

inline void shared_constants(sketch& g) {
    const value_id x = g.image();
    const value_id w = g.filter();
    const value_id b = g.weight({side}, 1);
    g.give({g.batch_norm(g.apply(ops::conv{}, x, w, b), b), g.batch_norm(g.apply(ops::conv_transpose{}, x, w, b)),
            g.apply(ops::conv{}, g.relu(x), w, b), g.times(x, b)});
}

inline void defaults(sketch& g) {
    const value_id x = g.image();
    const value_id w = g.with_default("w", g.random({side, side, 1, 1}));
    const value_id gamma = g.with_default("gamma", g.random({side}));
    const value_id top = g.with_default("top", xq::tensor::scalar(0.5F));
    const value_id flag = g.with_default("flag", xq::tensor::scalar(true));
    g.give({g.batch_norm(g.apply(ops::conv{}, x, w)), g.batch_norm(g.conv(x), gamma),
            g.batch_norm(g.apply(ops::conv{}, x, g.filter(), gamma)), g.apply(ops::clip{}, g.conv(x), value_id{}, top),
            g.conv(g.apply(ops::pad{}, x, g.list({0, 0, 1, 1, 0, 0, 1, 1}), top)),
            g.branch(flag, [&] { return g.relu(x); }, [&] { return g.conv(x); })});
}

inline void captures(sketch& g) {
    const value_id x = g.image();
    const value_id flag = g.input<bool>("flag", {});
    const value_id both = g.conv(x);
    const value_id only_inside = g.conv(g.apply(ops::identity{}, x));
    const auto deep = [&](value_id carried) {
        return g.branch(
            flag, [&] { return g.plus(g.batch_norm(only_inside), carried); },
            [&] { return g.relu(g.batch_norm(g.conv(g.plus(both, carried)))); });
    };
    const auto outer = [&] { return g.apply(ops::identity{}, both); };
    g.give({g.batch_norm(both), g.twice(x, deep), g.branch(g.scalar(true), outer, [&] { return g.relu(x); })});
}

inline void dynamic_shapes(sketch& g) {
    const value_id open = g.input<float>("open", {xq::dim{}, side, side, side});
    const value_id single = g.input<float>("single", {xq::dim{}, side, side, side});
    const value_id x = g.image();
    g.give({g.plus(g.conv(single), open), g.plus(g.conv(open), single), g.reshape(x, {g.extent(x, 0), g.list({-1})}),
            g.reshape(x, {g.list({-1}), g.extent(x, 0)}),
            g.reshape(open, {g.extent(single, 0), g.list({-1, side, side})}), g.apply(ops::shape_of{}, x)});
}

inline void attribute_defaults(sketch& g) {
    const value_id x = g.image();
    const value_id m = g.matrix("m");
    const auto gemm = [&](const ops::gemm& op) { return g.apply(op, m, g.weight({side, side}), g.weight({1, side})); };
    g.give({g.batch_norm(gemm({})), g.batch_norm(gemm({.alpha = 2, .beta = 3, .trans_b = true})),
            g.batch_norm(g.apply(ops::conv_transpose{.group = 2}, x, g.weight({side, 2, 2, 2}))),
            g.plus(g.conv(x), g.weight({side})), g.plus(g.conv(x), g.weight({side, 1, 1, 1, 1})),
            g.batch_norm(g.matmul(x)), g.plus(g.matmul(x), g.weight({side})), g.plus(g.matmul(m), g.weight({side}))});
}

inline void old_opset(sketch& g) {
    g.opset = 10;
    const value_id m = g.matrix("m");
    const value_id x = g.image();
    const auto halves = g.results(g.add({.op = ops::split{1}, .inputs{x}, .results{"", ""}}));
    g.give({halves[0], halves[1]});
    const value_id square = g.input<float>("square", {side, side});
    g.give({g.times(g.matmul(m), g.scalar(2.0F)), g.apply(ops::matmul{}, g.times(m, g.scalar(3.0F)), square),
            g.apply(ops::softmax{.axis = 1, .flattens = true}, x), g.apply(ops::softmax{.axis = 1}, g.conv(x)),
            g.apply(ops::softmax{.axis = 1}, x)});
}

inline void unknown_operators(sketch& g) {
    const xq::unknown_op noise{.domain = "other", .name = "Identity"};
    const value_id w = g.filter();
    const value_id c = g.conv(g.image());
    g.give({g.plus(g.apply(noise, w), g.apply(noise, w)), g.batch_norm(g.conv(g.apply(noise, c))), g.batch_norm(c)});
}

inline void own_output(sketch& g) {
    const value_id x = g.image();
    const ops::fused_conv fused{.activation{ops::fused_activation::relu}};
    const value_id depthwise = g.apply(ops::depthwise_conv{{.group = side}}, x, g.weight({side, 1, 1, 1}));
    g.give({g.batch_norm(g.apply(fused, x, g.filter())), g.plus(g.apply(fused, x, g.filter()), x),
            g.batch_norm(g.apply(ops::fused_conv{}, x, g.filter(), value_id{}, x)), g.batch_norm(depthwise)});
}

inline void bad_constants(sketch& g) {
    const value_id x = g.image();
    const value_id never = g.with_default("never", xq::tensor::scalar(0.0F));
    const auto out_of_range = [&] {
        return g.times(x, g.apply(ops::gather{}, g.weight({side}), g.scalar(std::int64_t{9})));
    };
    const value_id tiny = g.times(x, g.scalar(1e-30F));
    g.give({g.times(g.apply(ops::conv{}, tiny, g.weight({side, side, 1, 1}, 1e20F)), g.scalar(1e30F)),
            g.branch(g.apply(ops::less{}, never, never), out_of_range, [&] { return g.relu(x); })});
}

inline void false_inverses(sketch& g) {
    const value_id x = g.rounded(g.image());
    const value_id codes =
        g.constant("codes", xq::view{std::array<std::int8_t, 4>{1, -2, 3, 4}.data(), {1, side, 1, 1}});
    const value_id w = g.apply(ops::dequantize_linear{}, codes, g.scalar(0.5F));
    const value_id coarser = g.apply(ops::quantize_linear{}, x, g.scalar(1.0F));
    g.give({g.relu(g.apply(ops::conv{}, x, w)), g.apply(ops::dequantize_linear{}, coarser, g.scalar(1.0F))});
}

// With x = {-4, 6}, the outputs are {-2, 3}, {0, 12} and {-4, 12}.
inline void fusion_loses_a_value(sketch& g) {
    const value_id half = g.scalar(0.5F);
    const value_id d = g.apply(ops::dequantize_linear{}, g.input<std::int8_t>("x", {1, 1, 2}), half);
    const value_id c = g.apply(ops::conv{}, d, g.constant("w", xq::tensor::scalar(2.0F).reshaped({1, 1, 1})));
    const value_id r = g.relu(c);
    g.output("d", d);
    g.output("q", g.apply(ops::quantize_linear{}, r, half, g.scalar(std::int8_t{0})));
    g.output("a", g.plus(c, r));
}

// With x = {1, 1}, y is {3, 5}; or {21, 41} if w = {10, 20} is fed.
inline void initializer_is_an_input(sketch& g) {
    const value_id x = g.input<float>("x", {2});
    const value_id w = g.with_default("w", xq::tensor::copy_of(std::vector<float>{1, 2}));
    g.output("y", g.plus(x, g.times(w, g.scalar(2.0F))));
}

inline void empty_tensors(sketch& g) {
    const value_id none = g.apply(ops::matmul{}, g.matrix(), g.weight({side, 0}));
    g.give({g.times(none, g.scalar(2.0F)), g.plus(g.apply(ops::matmul{}, none, g.weight({0, side})), g.weight({side})),
            g.relu(g.weight({0, side}))});
}

struct trap {
    const char* name;
    void (*build)(sketch&);
};

inline constexpr trap all[]{
    {"several consumers", several_consumers},
    {"graph outputs", graph_outputs},
    {"shared constants", shared_constants},
    {"defaults", defaults},
    {"captures", captures},
    {"dynamic shapes", dynamic_shapes},
    {"attribute defaults", attribute_defaults},
    {"old opset", old_opset},
    {"unknown operators", unknown_operators},
    {"own output", own_output},
    {"bad constants", bad_constants},
    {"false inverses", false_inverses},
    {"fusion loses a value", fusion_loses_a_value},
    {"initializer is an input", initializer_is_an_input},
    {"empty tensors", empty_tensors},
};

}  // namespace harness::traps
