// Every gradient of the library.
#pragma once

#include <vector>

#include "xquant/train/cross_entropy.hpp"
#include "xquant/train/gradients.hpp"
#include "xquant/train/gradients/activations.hpp"
#include "xquant/train/gradients/arithmetic.hpp"
#include "xquant/train/gradients/conv.hpp"
#include "xquant/train/gradients/fake_quant.hpp"
#include "xquant/train/gradients/matmul.hpp"
#include "xquant/train/gradients/normalization.hpp"
#include "xquant/train/gradients/pool.hpp"
#include "xquant/train/gradients/shapes.hpp"
#include "xquant/train/gradients/softmax.hpp"

namespace xq {

// clang-format off
using trainable_ops = op_set<>::with<
    ops::add, ops::sub, ops::mul, ops::div, ops::pow, ops::max, ops::min, ops::sum, ops::mean, ops::prelu, ops::where,
    ops::cast, ops::neg, ops::abs, ops::reciprocal, ops::sqrt, ops::exp, ops::log, ops::erf,
    ops::activation_ops,
    ops::conv_ops, ops::depthwise_conv, ops::matmul_ops, ops::normalization_ops, ops::pool_ops, ops::softmax_ops,
    ops::reshape_ops, ops::identity, ops::dropout, ops::expand, ops::slice, ops::tile, ops::gather,
    ops::gather_elements, ops::pad, ops::transpose, ops::split, ops::concat,
    ops::reduce_sum, ops::reduce_mean, ops::reduce_max,
    ops::fake_quant, ops::cross_entropy
>;
// clang-format on

inline gradient_rules standard_gradients() { return gradient_rules::of<trainable_ops>(); }

inline result<std::vector<value_id>, error> add_gradients(any_graph& g, value_id loss,
                                                          const std::vector<value_id>& values,
                                                          const gradient_options& options = {}) {
    return add_gradients(g, loss, values, standard_gradients(), options);
}

}  // namespace xq
