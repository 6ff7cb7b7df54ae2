// The gradients of arithmetic and of the mathematical functions. All are spelled in such operators themselves.
#pragma once

#include <cstddef>
#include <numbers>

#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/cast.hpp"
#include "xquant/ops/logic.hpp"
#include "xquant/ops/maths.hpp"
#include "xquant/train/backward_step.hpp"

namespace xq {
namespace detail {

// A value that is being built, so that a gradient reads as its formula.
struct term {
    backward_step* node;
    value_id value;

    // NOLINTNEXTLINE(google-explicit-constructor): a term is its value
    operator value_id() const { return value; }
    [[nodiscard]] term then(const operation& op) const { return {node, node->apply(op, value)}; }
    [[nodiscard]] term with(const operation& op, value_id other) const { return {node, node->apply(op, value, other)}; }
    [[nodiscard]] term number(double other) const { return {node, node->number(other)}; }
    // Of a truth.
    [[nodiscard]] term choose(value_id yes, value_id no) const {
        return {node, node->apply(ops::where{}, value, yes, no)};
    }

    term operator+(value_id other) const { return with(ops::add{}, other); }
    term operator-(value_id other) const { return with(ops::sub{}, other); }
    term operator*(value_id other) const { return with(ops::mul{}, other); }
    term operator/(value_id other) const { return with(ops::div{}, other); }
    term operator+(double other) const { return *this + node->number(other); }
    term operator*(double other) const { return other == 1 ? *this : *this * node->number(other); }
    term operator-() const { return then(ops::neg{}); }
    [[nodiscard]] term from_one() const { return number(1) - value; }
};

// A node's first input, its first result, and that result's gradient.
struct terms {
    explicit terms(backward_step& node) : x{&node, node.input()}, y{&node, node.result()}, dy{&node, node.incoming()} {}

    term x;
    term y;
    term dy;
};

// A tie goes to the last input, so Max(x, 0) has the gradient of Relu.
inline void give_to_extremum(backward_step& node) {
    auto [x, y, rest] = terms{node};
    const value_id zero = node.number(0);
    for (std::size_t i = node.input_count(); i-- > 1;) {
        const term is_it = y.with(ops::equal{}, node.input(i));
        if (node.wants(i)) node.give_summed(i, is_it.choose(rest, zero));
        rest = is_it.choose(zero, rest);
    }
    node.give_summed(0, rest);
}

inline void give_to_all(backward_step& node, value_id gradient) {
    for (std::size_t i = 0; i < node.input_count(); ++i) node.give_summed(i, gradient);
}

}  // namespace detail

inline void gradient(const ops::add& /*op*/, backward_step& node) { detail::give_to_all(node, node.incoming()); }
inline void gradient(const ops::sum& /*op*/, backward_step& node) { detail::give_to_all(node, node.incoming()); }
inline void gradient(const ops::mean& /*op*/, backward_step& node) {
    detail::give_to_all(node, detail::terms{node}.dy * (1 / static_cast<double>(node.input_count())));
}
inline void gradient(const ops::max& /*op*/, backward_step& node) { detail::give_to_extremum(node); }
inline void gradient(const ops::min& /*op*/, backward_step& node) { detail::give_to_extremum(node); }

inline void gradient(const ops::sub& /*op*/, backward_step& node) {
    const value_id dy = node.incoming();
    node.give_summed(0, dy);
    if (node.wants(1)) node.give(1, node.apply(ops::neg{}, detail::summed_like(node.graph(), dy, node.input(1))));
}

inline void gradient(const ops::mul& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    if (node.wants(0)) node.give_summed(0, dy * node.input(1));
    if (node.wants(1)) node.give_summed(1, dy * x);
}

inline void gradient(const ops::div& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    const detail::term dx = dy / node.input(1);
    node.give_summed(0, dx);
    if (node.wants(1)) node.give(1, node.apply(ops::neg{}, detail::summed_like(node.graph(), dx * y, node.input(1))));
}

// An exponent of 0 and a base of 0 would each multiply zero by infinity.
inline void gradient(const ops::pow& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    const value_id zero = node.number(0);
    const detail::term power = detail::term{&node, node.input(1)}.then(ops::cast{.to = element_type::float32});
    if (node.wants(0)) {
        const detail::term lower = power + -1;
        const detail::term slope = x.with(ops::pow{}, power.with(ops::equal{}, zero).choose(zero, lower)) * power;
        node.give_summed(0, dy * slope);
    }
    if (!node.wants(1)) return;
    const value_id one = node.number(1);
    node.give_summed(1, x.with(ops::equal{}, zero).choose(one, x).then(ops::log{}) * y * dy);
}

inline void gradient(const ops::prelu& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    const value_id zero = node.number(0);
    const detail::term is_above = x.with(ops::greater{}, zero);
    if (node.wants(0)) node.give(0, is_above.choose(dy, dy * node.input(1)));
    if (node.wants(1)) node.give_summed(1, is_above.choose(zero, dy * x));
}

inline void gradient(const ops::where& /*op*/, backward_step& node) {
    const auto [holds, y, dy] = detail::terms{node};
    if (node.wants(1)) node.give_summed(1, holds.choose(dy, node.number(0)));
    if (node.wants(2)) node.give_summed(2, holds.choose(node.number(0), dy));
}

inline void gradient(const ops::cast& /*op*/, backward_step& node) {
    const any_graph& g = node.graph();
    if (g.element(node.input()) != g.element(node.result())) return node.refuse("only float32 has gradients");
    node.give(0, node.incoming());
}

inline void gradient(const ops::neg& /*op*/, backward_step& node) { node.give(0, -detail::terms{node}.dy); }

inline void gradient(const ops::abs& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    node.give(0, dy * x.then(ops::sign{}));
}

inline void gradient(const ops::reciprocal& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    node.give(0, -(dy * y * y));
}

inline void gradient(const ops::sqrt& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    node.give(0, dy / (y + y));
}

inline void gradient(const ops::exp& /*op*/, backward_step& node) {
    node.give(0, detail::terms{node}.dy * node.result());
}

inline void gradient(const ops::log& /*op*/, backward_step& node) {
    node.give(0, detail::terms{node}.dy / node.input());
}

inline void gradient(const ops::erf& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    node.give(0, (-(x * x)).then(ops::exp{}) * (2 * std::numbers::inv_sqrtpi) * dy);
}

}  // namespace xq
