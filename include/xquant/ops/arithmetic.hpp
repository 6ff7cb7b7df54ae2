// Arithmetic on tensors that broadcast. Integers wrap as they overflow, and dividing one by zero is an error.
#pragma once

#include "xquant/ops/common/elementwise.hpp"

namespace xq::detail {

template <formula Kind>
struct arithmetic_operator : broadcasting_operator<Kind> {
    static constexpr op_facts facts =
        broadcasting_operator<Kind>::facts.with(Kind == formula::divide ? code_role::maps : code_role::combines);

    static error shapes(inference& node) {
        if (type_sets::integers.has(node.element(0)) && bits_of(node.element(0)) < 32) node.needs_opset(14);
        return infer_broadcast(node, Kind);
    }
};

template <formula Kind>
struct extremum_operator : broadcasting_operator<Kind> {
    static constexpr op_facts facts = elementwise_facts(type_sets::numbers, {1, any_number});

    static error shapes(inference& node) {
        if (type_sets::integers.has(node.element(0))) node.needs_opset(12);
        return infer_broadcast(node, Kind);
    }
};

}  // namespace xq::detail

namespace xq::ops {

struct add : detail::arithmetic_operator<detail::formula::add> {
    static constexpr auto name = "Add";
};

struct sub : detail::arithmetic_operator<detail::formula::subtract> {
    static constexpr auto name = "Sub";
};

struct mul : detail::arithmetic_operator<detail::formula::multiply> {
    static constexpr auto name = "Mul";
};

struct div : detail::arithmetic_operator<detail::formula::divide> {
    static constexpr auto name = "Div";
};

struct pow {
    static constexpr auto name = "Pow";
    static constexpr op_facts facts{.inputs{2}, .alike = 1, .runs_on = type_sets::numbers, .elementwise = true};

    static error shapes(inference& node) {
        node.runs_on(1, type_sets::numbers);
        if (node.element(0) != node.element(1) || type_sets::integers.has(node.element(0))) node.needs_opset(12);
        if (node.element(1) == element_type::bfloat16) node.needs_opset(15);
        return detail::infer_broadcast(node, detail::formula::power);
    }
    static error forward(evaluation& node) {
        const element_type base = detail::wide_type_of(node.input(0).type());
        const element_type exponent = detail::wide_type_of(node.input(1).type());
        const bool both_whole = type_sets::integers.has(base) && type_sets::integers.has(exponent);
        detail::calculate_over(node, {detail::formula::power},
                               base == exponent || both_whole ? exponent : element_type::float64, node.output().shape(),
                               node.input(0), node.input(1), node.output());
        return {};
    }
};

struct mod {
    static constexpr auto name = "Mod";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::numbers, {2}, 10);
    bool fmod = false;  // The result has the dividend's sign, as in C, and not the divisor's.

    void attributes(attribute_visitor& visit) { visit("fmod", fmod); }
    error shapes(inference& node) const {
        if (!fmod && type_sets::floats.has(node.element(0))) return detail::refusal("floats need fmod to be 1");
        return detail::infer_broadcast(node, fmod ? detail::formula::remainder : detail::formula::modulo);
    }
    error forward(evaluation& node) const {
        return detail::fold_inputs(node, fmod ? detail::formula::remainder : detail::formula::modulo);
    }
};

struct max : detail::extremum_operator<detail::formula::larger> {
    static constexpr auto name = "Max";
};

struct min : detail::extremum_operator<detail::formula::smaller> {
    static constexpr auto name = "Min";
};

struct sum : detail::broadcasting_operator<detail::formula::add> {
    static constexpr auto name = "Sum";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::floats, {1, any_number});
};

struct mean : sum {
    static constexpr auto name = "Mean";

    static error forward(evaluation& node) {
        const auto count = static_cast<float>(node.input_count());
        error summed = sum::forward(node);
        detail::calculate_result(node, {detail::formula::divide}, node.output(),
                                 detail::tensor_at(&count, element_type::float32));
        return summed;
    }
};

struct prelu : detail::broadcasting_operator<detail::formula::prelu> {
    static constexpr auto name = "PRelu";

    static error shapes(inference& node) {
        const std::optional<dims> whole = detail::broadcast_dims(node.shape(0), node.shape(1));
        node.output().shape = node.shape(0);
        return whole && !differ(*whole, node.shape(0)) ? error{}
                                                       : detail::refusal("the slope does not broadcast to the input");
    }
};

using arithmetic_ops = op_set<add, sub, mul, div, pow, mod, max, min, sum, mean, prelu>;

}  // namespace xq::ops
