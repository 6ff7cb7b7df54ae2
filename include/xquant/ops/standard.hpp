// Every operator of the library, and the graph that holds them.
#pragma once

#include "xquant/graph/any_graph.hpp"
#include "xquant/ops/activations.hpp"
#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/cast.hpp"
#include "xquant/ops/control.hpp"
#include "xquant/ops/conv.hpp"
#include "xquant/ops/depthwise_conv.hpp"
#include "xquant/ops/dropout.hpp"
#include "xquant/ops/embedding.hpp"
#include "xquant/ops/fused/fused_conv.hpp"
#include "xquant/ops/fused/fused_matmul.hpp"
#include "xquant/ops/gather.hpp"
#include "xquant/ops/generate.hpp"
#include "xquant/ops/identity.hpp"
#include "xquant/ops/integer.hpp"
#include "xquant/ops/integer/qlinear_contrib.hpp"
#include "xquant/ops/logic.hpp"
#include "xquant/ops/maths.hpp"
#include "xquant/ops/matmul.hpp"
#include "xquant/ops/normalization.hpp"
#include "xquant/ops/pad.hpp"
#include "xquant/ops/pool.hpp"
#include "xquant/ops/quantized/fake_quant.hpp"
#include "xquant/ops/quantized/level_quantize.hpp"
#include "xquant/ops/quantized/quantize_linear.hpp"
#include "xquant/ops/rearrange.hpp"
#include "xquant/ops/reduce.hpp"
#include "xquant/ops/reshape.hpp"
#include "xquant/ops/resize.hpp"
#include "xquant/ops/search.hpp"
#include "xquant/ops/slice.hpp"
#include "xquant/ops/softmax.hpp"

namespace xq {

// clang-format off
using standard_ops = op_set<>::with<
    ops::activation_ops,
    ops::arithmetic_ops,
    ops::maths_ops,
    ops::logic_ops,
    ops::cast_ops,
    ops::reshape_ops,
    ops::generate_ops,
    ops::rearrange_ops,
    ops::slice_ops,
    ops::pad,
    ops::gather_ops,
    ops::reduce_ops,
    ops::dropout,
    ops::control_ops,
    ops::search_ops,
    ops::resize,
    ops::embedding_ops,
    ops::conv_ops,
    ops::depthwise_conv,
    ops::fused_conv,
    ops::fused_matmul,
    ops::matmul_ops,
    ops::normalization_ops,
    ops::pool_ops,
    ops::softmax_ops,
    ops::quantize_linear_ops,
    ops::fake_quant,
    ops::integer_ops,
    ops::qlinear_ops,
    ops::qlinear_contrib_ops,
    ops::level_quantize,
    ops::identity
>;
// clang-format on

using graph = basic_graph<standard_ops>;

}  // namespace xq
