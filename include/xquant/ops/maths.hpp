// The mathematical functions of one element.
#pragma once

#include "xquant/ops/common/elementwise.hpp"

namespace xq::ops {

struct neg : detail::unary_operator<detail::formula::negate> {
    static constexpr auto name = "Neg";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::numbers);
};

struct abs : detail::unary_operator<detail::formula::magnitude> {
    static constexpr auto name = "Abs";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::numbers);
};

struct sign : detail::unary_operator<detail::formula::sign> {
    static constexpr auto name = "Sign";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::numbers);
};

struct reciprocal : detail::unary_operator<detail::formula::reciprocal> {
    static constexpr auto name = "Reciprocal";
};

struct sqrt : detail::unary_operator<detail::formula::sqrt> {
    static constexpr auto name = "Sqrt";
};

struct exp : detail::curve_operator<detail::floating::curve::exp> {
    static constexpr auto name = "Exp";
};

struct log : detail::unary_operator<detail::formula::log> {
    static constexpr auto name = "Log";
};

struct erf : detail::curve_operator<detail::floating::curve::erf> {
    static constexpr auto name = "Erf";
    static constexpr op_facts facts = detail::facts_of_an_activation;
};

struct floor : detail::unary_operator<detail::formula::floor> {
    static constexpr auto name = "Floor";
};

struct ceil : detail::unary_operator<detail::formula::ceil> {
    static constexpr auto name = "Ceil";
};

// Ties go to even.
struct round : detail::unary_operator<detail::formula::round> {
    static constexpr auto name = "Round";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::floats, {}, 11);
};

struct sin : detail::unary_operator<detail::formula::sin> {
    static constexpr auto name = "Sin";
};

struct cos : detail::unary_operator<detail::formula::cos> {
    static constexpr auto name = "Cos";
};

using maths_ops = op_set<neg, abs, sign, reciprocal, sqrt, exp, log, erf, floor, ceil, round, sin, cos>;

}  // namespace xq::ops
