// The gradients of matrix products are matrix products.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>

#include "xquant/ops/common/constants.hpp"
#include "xquant/ops/matmul.hpp"
#include "xquant/ops/rearrange.hpp"
#include "xquant/ops/reshape.hpp"
#include "xquant/train/gradients/arithmetic.hpp"

namespace xq {
namespace detail {

inline term with_last_axes_swapped(term matrices) {
    ops::transpose swap;
    swap.perm.resize(max<std::size_t>(matrices.node->graph().shape(matrices).rank(), 2));
    std::iota(swap.perm.begin(), swap.perm.end(), 0);
    std::swap(swap.perm[swap.perm.size() - 2], swap.perm.back());
    return matrices.then(swap);
}

}  // namespace detail

inline void gradient(const ops::gemm& op, backward_step& node) {
    const auto [a, y, dy] = detail::terms{node};
    const detail::term b{&node, node.input(1)};
    const auto product = [&](detail::term left, bool turns_left, detail::term right, bool turns_right) {
        return left.with(ops::gemm{.alpha = op.alpha, .trans_a = turns_left, .trans_b = turns_right}, right);
    };
    if (node.wants(0)) node.give(0, op.trans_a ? product(b, op.trans_b, dy, true) : product(dy, false, b, !op.trans_b));
    if (node.wants(1)) node.give(1, op.trans_b ? product(dy, true, a, op.trans_a) : product(a, !op.trans_a, dy, false));
    if (node.wants(2)) node.give_summed(2, dy * static_cast<double>(op.beta));
}

inline void gradient(const ops::matmul& /*op*/, backward_step& node) {
    any_graph& g = node.graph();
    auto [a, y, dy] = detail::terms{node};
    detail::term b{&node, node.input(1)};
    if (!node.shape(0).ranked() || !node.shape(1).ranked()) return node.refuse("its gradient needs known ranks");
    const auto give = [&](std::size_t input, detail::term found) {
        node.give(input, found.with(detail::reshape_like{}, node.input(input)));
    };
    if (node.shape(1).rank() == 1) {
        b = b.then(ops::flatten{1});
        dy = dy.with(ops::unsqueeze{}, detail::list_constant(g, {-1}));
    }
    if (g.shape(b).rank() == 2) {  // All the rows of the left make one matrix, so no batch is summed afterwards.
        const detail::term rows = dy.then(ops::flatten{-1});
        if (node.wants(0)) give(0, rows.with(ops::gemm{.trans_b = true}, b));
        if (node.wants(1)) give(1, a.then(ops::flatten{-1}).with(ops::gemm{.trans_a = true}, rows));
        return;
    }
    if (node.shape(0).rank() == 1) {
        a = a.then(ops::flatten{0});
        dy = dy.with(ops::unsqueeze{}, detail::list_constant(g, {-2}));
    }
    if (node.wants(0)) node.give_summed(0, dy.with(ops::matmul{}, detail::with_last_axes_swapped(b)));
    if (node.wants(1)) node.give_summed(1, detail::with_last_axes_swapped(a).with(ops::matmul{}, dy));
}

}  // namespace xq
