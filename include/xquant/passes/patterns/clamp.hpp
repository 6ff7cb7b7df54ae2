// Recognises a node that only holds float32 values between two constants.
#pragma once

#include <limits>
#include <optional>

#include "xquant/core/params.hpp"
#include "xquant/graph/graph_view.hpp"
#include "xquant/ops/activations.hpp"

namespace xq::detail {

// An open end is infinite.
inline std::optional<range> clamp_of(const graph_view& g, node_id node) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    if (g.element(g.input(node)) != element_type::float32) return std::nullopt;
    if (g.is<ops::relu>(node)) return range{0, infinity};
    if (!g.is<ops::clip>(node)) return std::nullopt;
    float ends[]{-infinity, infinity};
    for (std::size_t end = 0; end < 2; ++end) {
        const value_id given = g.input(node, end + 1);
        if (!given) continue;
        const tensor& bound = g.values(given);
        if (bound.type() != element_type::float32 || bound.size() != 1) return std::nullopt;
        ends[end] = bound.values<float>()[0];
    }
    if (ends[0] <= ends[1]) return range{ends[0], ends[1]};
    return std::nullopt;
}

}  // namespace xq::detail
