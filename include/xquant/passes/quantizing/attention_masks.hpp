// Constant attention masks: constants that are added to the input of a Softmax, and that suppress some of its entries.
// An exporter may have folded a position bias into the mask, so neither its fill value nor its other values are known.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "xquant/graph/pass.hpp"
#include "xquant/ops/softmax.hpp"
#include "xquant/passes/patterns/channel_affine.hpp"
#include "xquant/passes/patterns/moved_values.hpp"
#include "xquant/passes/quantizing/quantizers.hpp"

namespace xq::detail {

// A mask is clamped to this distance below its maximum, which suppresses any score that a trained model has.
inline constexpr float max_mask_spread = 128;

// NOLINTNEXTLINE(misc-no-recursion): as deep as a chain of additions and multiplications is long, up to `depth`
inline bool feeds_softmax(const graph_view& g, value_id value, int depth = 3) {
    bool has_softmax = false;
    for (const use read : find_final_uses(g, value)) {
        const bool is_affine = depth > 0 && (shifts(g, read.node) || scales(g, read.node));
        has_softmax = has_softmax || g.is<ops::softmax>(read.node) ||
                      (is_affine && feeds_softmax(g, g.result(read.node), depth - 1));
    }
    return has_softmax;
}

// Returns whether the node is an Add or Sub whose result, quantized or not, goes to a Softmax.
inline bool adds_to_scores(const graph_view& g, node_id node) {
    const node_id next = g.sole_user(g.result(node));
    return shifts(g, node) && feeds_softmax(g, g.result(quantizes(g, next) ? next : node));
}

// Returns the index of the node's input that is a mask.
inline std::optional<std::uint32_t> find_mask_input(const graph_view& g, node_id node) {
    constexpr float min_mask_spread = 16;  // exp(-16) is 1e-7.
    if (!adds_to_scores(g, node)) return std::nullopt;
    for (const std::uint32_t index : {0U, 1U}) {
        const tensor& constant = g.values(g.input(node, index));
        if (constant.type() != element_type::float32 || constant.size() == 0) continue;
        const auto [min, max] = std::ranges::minmax(constant.values<float>());
        if (max - min >= min_mask_spread) return index;
    }
    return std::nullopt;
}

// Before: Softmax(x + mask). After: the same, with the mask clamped to a range that 16-bit codes resolve.
inline void clamp_masks(rewriter& edit) {
    const any_graph& g = edit.graph();
    edit.for_each_node([&](node_id node) {
        const std::optional<std::uint32_t> index = find_mask_input(g, node);
        if (!index) return;
        const value_id mask = g.input(node, *index);
        const tensor clamped = g.values(mask).borrowed().owned();
        const auto [min, max] = std::ranges::minmax(clamped.values<float>());
        const bool is_subtracted = g.is<ops::sub>(node) && *index == 1;
        for (float& value : clamped.writable<float>())
            value = is_subtracted ? std::min(value, min + max_mask_spread) : std::max(value, max - max_mask_spread);
        if (clamped != g.values(mask)) edit.set_input(node, *index, edit.constant_like(mask, clamped));
    });
}

}  // namespace xq::detail
