// Operators that pass a tensor on.
#pragma once

#include "xquant/graph/op_set.hpp"

namespace xq::ops {

struct identity {
    static constexpr auto name = "Identity";
    static constexpr op_facts facts{.only_reshapes = true, .only_moves_values = true, .elementwise = true};
};

}  // namespace xq::ops
