// Spells a Reshape's computed target as a constant, from what is known of its result.
//
// A known dimension is its number, and one that is the input's on the same axis is 0. One other may be -1, if the rest
// cannot multiply to zero: then the sizes leave it a single value. An open dimension is never taken for a number.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "xquant/graph/rewriter.hpp"
#include "xquant/ops/reshape.hpp"

namespace xq::detail {

template <class = void>
void fix_reshape_target(rewriter& edit, node_id node) {
    const any_graph& g = edit.graph();
    if (!g.is<ops::reshape>(node) || g.is_constant(g.input(node, 1))) return;
    const dims& input = g.shape(g.input(node));
    const dims& result = g.shape(g.result(node));
    const dims& asked = g.type(g.input(node, 1)).contents;
    // Short of these, the result's shape is only what a file declared.
    if (!input.ranked() || !g.shape(g.input(node, 1)).known() || !result.ranked()) return;
    const bool zero_copies = !g.as<ops::reshape>(node)->allow_zero;

    std::vector<std::int64_t> target;
    std::size_t inferred = 0;
    bool was_inferred = false;
    bool may_be_empty = false;
    for (std::size_t axis = 0; axis < result.rank(); ++axis) {
        const dim extent = result[axis];
        const dim given = axis < asked.rank() ? asked[axis] : dim{};
        const bool copies = (given == 0 && zero_copies) || same(given, input[axis]) || same(extent, input[axis]);
        if (extent.known() && extent != 0) {
            target.push_back(extent.value());
        } else if (given != -1 && axis < input.rank() && copies) {
            target.push_back(0);
            may_be_empty = may_be_empty || !extent.is_symbol() || g.symbols()[extent.symbol()].least == 0;
        } else {
            target.push_back(-1);
            was_inferred = given == -1;
            ++inferred;
        }
    }
    // A -1 that was there already failed on an empty tensor, as it will now.
    if (inferred > 1 || (inferred == 1 && may_be_empty && !was_inferred)) return;
    const value_id constant = edit.constant(g.name(g.input(node, 1)), target);
    edit.replace(node, edit.apply(ops::reshape{}, g.input(node), constant));
}

}  // namespace xq::detail
