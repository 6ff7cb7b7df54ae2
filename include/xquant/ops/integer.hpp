// All of our operators on codes.
#pragma once

#include "xquant/ops/integer/elementwise.hpp"
#include "xquant/ops/integer/layers.hpp"
#include "xquant/ops/integer/matmul.hpp"
#include "xquant/ops/integer/pool.hpp"

namespace xq::ops {

using integer_ops = op_set<integer_conv, integer_fully_connected, integer_matmul, integer_add, integer_mul,
                           integer_pool, integer_concat, integer_rescale, integer_table, integer_softmax>;

}  // namespace xq::ops
