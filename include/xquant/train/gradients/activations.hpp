// The activations' gradients. At a corner they take PyTorch's side. Where the result tells as much as the input they
// read the result, which the next layer keeps alive anyway.
#pragma once

#include <numbers>

#include "xquant/ops/activations.hpp"
#include "xquant/train/gradients/arithmetic.hpp"
#include "xquant/train/ops/activation_grad.hpp"

namespace xq {
namespace detail {

inline term by_sign(activation_grad slopes, term dy, value_id x) {
    return {dy.node, dy.node->apply(slopes, dy.value, x, dy.node->number(0))};
}

inline term between(activation_grad slopes, term dy, value_id x, double low, double high) {
    const value_id least = dy.node->number(low);
    return {dy.node, dy.node->apply(slopes, dy.value, x, least, dy.node->number(high))};
}

inline void give_selu(backward_step& node, float alpha, float gamma) {
    const auto [x, y, dy] = terms{node};
    const term below = by_sign({0, 1}, (y + static_cast<double>(alpha * gamma)) * dy, x);
    node.give(0, below + by_sign({gamma, 0}, dy, x));
}

// Of x * sigmoid(u), given x * du/dx.
inline term slope_of_gated(term u, term x_times_du) {
    const term gate = u.then(ops::sigmoid{});
    return (gate.from_one() * x_times_du + 1) * gate;
}

}  // namespace detail

inline void gradient(const ops::relu& /*op*/, backward_step& node) {
    node.give(0, detail::by_sign({}, detail::terms{node}.dy, node.result()));
}

inline void gradient(const ops::leaky_relu& op, backward_step& node) {
    node.give(0, detail::by_sign({1, op.alpha}, detail::terms{node}.dy, node.input()));
}

inline void gradient(const ops::clip& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    if (node.wants(0))
        node.give(0, node.apply(detail::activation_grad{}, dy.value, y.value, node.input(1), node.input(2)));
    for (const std::size_t bound : {1U, 2U}) {
        if (!node.wants(bound)) continue;
        const detail::term is_there = y.with(ops::equal{}, node.input(bound));
        node.give_summed(bound, is_there.choose(dy, node.number(0)));
    }
}

inline void gradient(const ops::hard_sigmoid& op, backward_step& node) {
    node.give(0, detail::between({op.alpha, 0}, detail::terms{node}.dy, node.result(), 0, 1));
}

inline void gradient(const ops::hard_swish& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    const detail::term gate = x.then(ops::hard_sigmoid{.alpha = 1.0F / 6});
    node.give(0, (gate + detail::between({1.0F / 6, 0}, x, x, -3, 3)) * dy);
}

inline void gradient(const ops::sigmoid& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    node.give(0, y.from_one() * y * dy);
}

inline void gradient(const ops::tanh& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    node.give(0, (y * y).from_one() * dy);
}

inline void gradient(const ops::swish& op, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    const detail::term u = x * static_cast<double>(op.alpha);
    node.give(0, detail::slope_of_gated(u, u) * dy);
}

inline void gradient(const ops::gelu& op, backward_step& node) {
    using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
    const auto [x, y, dy] = detail::terms{node};
    const detail::term square = x * x;
    if (op.approximate == ops::gelu::approximation::tanh) {
        const detail::term linear = x * (2 * sqrt2 * inv_sqrtpi);
        const detail::term cubic = square * 0.044715 * linear;
        const detail::term u = linear + cubic;
        return node.give(0, detail::slope_of_gated(u, cubic * 2 + u) * dy);
    }
    const detail::term share_below = ((x * (1 / sqrt2)).then(ops::erf{}) + 1) * 0.5;
    const detail::term density = (square * -0.5).then(ops::exp{}) * (inv_sqrtpi / sqrt2);
    node.give(0, (density * x + share_below) * dy);
}

inline void gradient(const ops::elu& op, backward_step& node) { detail::give_selu(node, op.alpha, 1); }
inline void gradient(const ops::selu& op, backward_step& node) { detail::give_selu(node, op.alpha, op.gamma); }

inline void gradient(const ops::softplus& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    node.give(0, x.then(ops::sigmoid{}) * dy);
}

inline void gradient(const ops::softsign& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    const detail::term divisor = x.then(ops::abs{}) + 1;
    node.give(0, dy / divisor / divisor);
}

inline void gradient(const ops::mish& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    const detail::term gate = x.then(ops::softplus{}).then(ops::tanh{});
    const detail::term inner = x.then(ops::sigmoid{}) * x;
    node.give(0, ((gate * gate).from_one() * inner + gate) * dy);
}

}  // namespace xq
