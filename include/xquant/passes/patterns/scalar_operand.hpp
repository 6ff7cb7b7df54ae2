// Recognises a node of two inputs, one of which is a single constant float.
#pragma once

#include <cstddef>
#include <optional>

#include "xquant/graph/graph_view.hpp"
#include "xquant/ops/arithmetic.hpp"

namespace xq::detail {

struct with_scalar {
    value_id source;  // whose shape the result has
    float number;
};

// The constant may come first only in a sum or a product.
template <class Op>
std::optional<with_scalar> scalar_operand(const graph_view& g, node_id node) {
    const std::size_t sides = g.is<ops::add>(node) || g.is<ops::mul>(node) ? 2 : 1;
    for (std::size_t side = 0; side < sides && g.is<Op>(node); ++side) {
        const value_id source = g.input(node, side);
        const tensor& other = g.values(g.input(node, 1 - side));
        if (other.type() == element_type::float32 && other.size() == 1 &&
            other.shape().rank() <= g.shape(source).rank())
            return with_scalar{source, other.values<float>()[0]};
    }
    return std::nullopt;
}

}  // namespace xq::detail
