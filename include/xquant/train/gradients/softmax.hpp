// The gradients of softmax and its logarithm, from their results alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "xquant/ops/common/constants.hpp"
#include "xquant/ops/softmax.hpp"
#include "xquant/train/gradients/arithmetic.hpp"

namespace xq {
namespace detail {

// That axis of the node's first input, and those after it.
inline value_id axes_from(const backward_step& node, std::int64_t axis) {
    if (axis >= 0 && !node.shape().ranked()) node.refuse("its gradient needs a known rank");
    std::vector<std::int64_t> axes;
    for (const auto end = axis < 0 ? 0 : static_cast<std::int64_t>(node.shape().rank());
         axis < end && axes.size() <= shape::max_rank; ++axis)
        axes.push_back(axis);
    return list_constant(node.graph(), axes);
}

}  // namespace detail

template <bool Logarithm>
void gradient(const detail::basic_softmax<Logarithm>& op, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    const value_id axes =
        op.flattens ? detail::axes_from(node, op.axis) : detail::list_constant(node.graph(), {op.axis});
    const detail::term sums = (Logarithm ? dy : dy * y).with(ops::reduce_sum{}, axes);
    node.give(0, Logarithm ? dy - y.then(ops::exp{}) * sums : (dy - sums) * y);
}

}  // namespace xq
