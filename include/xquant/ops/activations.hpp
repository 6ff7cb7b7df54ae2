// Activation functions. Those that old opsets lack can spell themselves in older operators.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <vector>

#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/common/constants.hpp"
#include "xquant/ops/maths.hpp"

namespace xq::detail {

// A bound is one value of the input's type, or undefined. Where they cross, the high one wins.
inline error clip_input(const evaluation& node, const tensor& low, const tensor& high) {
    const tensor& x = node.input(0);
    if (wide_type_of(x.type()) == element_type::float32) {
        return map_curve(node, floating::curve::clip, low.defined() ? element_as<float>(low) : -INFINITY,
                         high.defined() ? element_as<float>(high) : INFINITY);
    }
    calculate_result(node, {formula::larger}, x, low.defined() ? low.reshaped({}) : x);
    if (high.defined()) calculate_result(node, {formula::smaller}, node.output(), high.reshaped({}));
    return {};
}

}  // namespace xq::detail

namespace xq::ops {

struct relu {
    static constexpr auto name = "Relu";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::numbers);

    static error types(inference& node) {
        if (type_sets::integers.has(node.element(0))) node.needs_opset(14);
        return {};
    }
    static error forward(evaluation& node) {
        return detail::clip_input(node, detail::zero_of(node.input(0).type()), {});
    }
};

// Inputs: x, and optionally the least and the greatest value.
struct clip {
    static constexpr auto name = "Clip";
    static constexpr former_attribute former[]{{"min", 1, 11}, {"max", 2, 11}};
    static constexpr op_facts facts{
        .inputs{1, 3}, .runs_on = type_sets::numbers, .elementwise = true, .former_attributes = former};

    static error types(inference& node) {
        if (type_sets::integers.has(node.element(0))) node.needs_opset(12);
        return detail::require_single_values(node, 1);
    }
    static error forward(evaluation& node) { return detail::clip_input(node, node.input(1), node.input(2)); }
};

struct leaky_relu {
    static constexpr auto name = "LeakyRelu";
    static constexpr op_facts facts = detail::facts_of_an_activation;
    float alpha = 0.01F;

    void attributes(attribute_visitor& visit) { visit("alpha", alpha); }
    error forward(evaluation& node) const {
        return detail::map_curve(node, detail::floating::curve::leaky_relu, alpha);
    }
};

struct sigmoid : detail::curve_operator<detail::floating::curve::sigmoid> {
    static constexpr auto name = "Sigmoid";
    static constexpr op_facts facts = detail::facts_of_an_activation;
};

struct tanh : detail::curve_operator<detail::floating::curve::tanh> {
    static constexpr auto name = "Tanh";
    static constexpr op_facts facts = detail::facts_of_an_activation;
};

struct hard_sigmoid {
    static constexpr auto name = "HardSigmoid";
    static constexpr op_facts facts = detail::facts_of_an_activation;
    float alpha = 0.2F;
    float beta = 0.5F;

    void attributes(attribute_visitor& visit) {
        visit("alpha", alpha);
        visit("beta", beta);
    }
    error forward(evaluation& node) const {
        return detail::map_curve(node, detail::floating::curve::hard_sigmoid, alpha, beta);
    }
};

struct hard_swish : detail::curve_operator<detail::floating::curve::hard_swish> {
    static constexpr auto name = "HardSwish";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::floats, {}, 14).with(code_role::maps);

    template <class = void>
    static std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) {
        return {g.apply(mul{}, inputs[0], g.apply(hard_sigmoid{.alpha = 1.0F / 6}, inputs[0]))};
    }
};

// x * sigmoid(alpha * x)
struct swish {
    static constexpr auto name = "Swish";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::floats, {}, 24).with(code_role::maps);
    float alpha = 1;

    void attributes(attribute_visitor& visit) { visit("alpha", alpha); }
    error forward(evaluation& node) const {
        if (alpha == 1) return detail::map_curve(node, detail::floating::curve::swish);
        return detail::map_input(node, {detail::formula::swish, {.alpha = alpha}});
    }
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        const value_id x = inputs[0];
        const value_id scaled = alpha == 1 ? x : g.apply(mul{}, x, detail::scalar_constant(g, g.element(x), alpha));
        return {g.apply(mul{}, x, g.apply(sigmoid{}, scaled))};
    }
};

struct gelu {
    enum class approximation : std::uint8_t { none, tanh };

    static constexpr auto name = "Gelu";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::floats, {}, 20).with(code_role::maps);
    approximation approximate = approximation::none;

    void attributes(attribute_visitor& visit) { visit("approximate", approximate, {"none", "tanh"}); }
    error forward(evaluation& node) const {
        using detail::floating::curve;
        return detail::map_curve(node, approximate == approximation::tanh ? curve::gelu_tanh : curve::gelu);
    }
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        const value_id x = inputs[0];
        const auto with = [&](const operation& op, value_id value, double number) {
            return g.apply(op, value, detail::scalar_constant(g, g.element(x), number));
        };
        value_id odd;
        if (approximate == approximation::tanh) {
            const value_id cubic = g.apply(add{}, x, with(mul{}, with(pow{}, x, 3), 0.044715));
            odd = g.apply(tanh{}, with(mul{}, cubic, std::numbers::sqrt2 * std::numbers::inv_sqrtpi));
        } else {
            odd = g.apply(erf{}, with(div{}, x, std::numbers::sqrt2));
        }
        return {with(mul{}, g.apply(mul{}, x, with(add{}, odd, 1)), 0.5)};
    }
};

struct elu {
    static constexpr auto name = "Elu";
    static constexpr op_facts facts = detail::facts_of_an_activation;
    float alpha = 1;

    void attributes(attribute_visitor& visit) { visit("alpha", alpha); }
    error forward(evaluation& node) const {
        return detail::map_input(node, {detail::formula::selu, {.alpha = alpha, .beta = 1}});
    }
};

struct selu {
    static constexpr auto name = "Selu";
    static constexpr op_facts facts = detail::facts_of_an_activation;
    float alpha = 1.67326319F;
    float gamma = 1.05070102F;

    void attributes(attribute_visitor& visit) {
        visit("alpha", alpha);
        visit("gamma", gamma);
    }
    error forward(evaluation& node) const {
        return detail::map_input(node, {detail::formula::selu, {.alpha = alpha, .beta = gamma}});
    }
};

struct softplus : detail::unary_operator<detail::formula::softplus> {
    static constexpr auto name = "Softplus";
    static constexpr op_facts facts = detail::facts_of_an_activation;
};

struct softsign : detail::unary_operator<detail::formula::softsign> {
    static constexpr auto name = "Softsign";
    static constexpr op_facts facts = detail::facts_of_an_activation;
};

struct mish : detail::unary_operator<detail::formula::mish> {
    static constexpr auto name = "Mish";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::floats, {}, 18).with(code_role::maps);
};

using activation_ops = op_set<relu, clip, leaky_relu, sigmoid, tanh, hard_sigmoid, hard_swish, swish, gelu, elu, selu,
                              softplus, softsign, mish>;

}  // namespace xq::ops
