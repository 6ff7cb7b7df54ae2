// The pools' gradients.
#pragma once

#include "xquant/train/gradients/shapes.hpp"
#include "xquant/train/ops/pool_grad.hpp"

namespace xq {

inline void gradient(const ops::max_pool& op, backward_step& node) {
    node.give(0, node.apply(detail::pool_grad{op.window}, node.input(), node.result(), node.incoming()));
}

inline void gradient(const ops::average_pool& op, backward_step& node) {
    const pooling kind = op.count_include_pad ? pooling::average_with_padding : pooling::average;
    node.give(0, node.apply(detail::pool_grad{op.window, kind}, node.input(), node.result(), node.incoming()));
}

inline void gradient(const ops::global_average_pool& /*op*/, backward_step& node) {
    node.give(0, node.apply(detail::spread_like{.averages = true}, node.incoming(), node.input()));
}

inline void gradient(const ops::global_max_pool& /*op*/, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    node.give(0, detail::shared_among_peaks(x, y, dy, detail::sum_like{}, y));
}

}  // namespace xq
