// The straight-through estimator, and learned step sizes. Parameters that a node chooses or observes count as given.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "xquant/train/backward_step.hpp"
#include "xquant/train/ops/fake_quant_grad.hpp"

namespace xq {
namespace detail {

inline bool has_even_steps(const descriptor& scheme) {
    return scheme.blocks == block_kind::none && scheme.format == format_kind::integer;
}

}  // namespace detail

inline void gradient(const ops::fake_quant& op, backward_step& node) {
    const value_id dy = node.incoming();
    const bool observes = node.result_count() > 1;
    const value_id firsts = observes ? node.result(1) : node.input(1);
    const value_id seconds = observes ? node.result(2) : node.input(2);
    const bool learns = node.wants(1) && !observes && !op.only_observes;
    const bool masks = node.straight_through() == estimator::masked && firsts && !op.only_observes;
    node.give(0, dy);
    node.give(1, {});
    if (!learns && !masks) return;

    if (!detail::has_even_steps(op.scheme)) return node.refuse("only integer formats are masked or learn their steps");
    if (learns && detail::param_kind_of(op.scheme) == detail::param_kind::limits)
        return node.refuse("limits cannot be learned");
    any_graph& g = node.graph();
    const node_id made = g.add({.op = detail::fake_quant_grad{op.scheme},
                                .inputs{dy, node.input(), node.result(), firsts, seconds},
                                .results = std::vector<std::string>(learns ? 2 : 1)});
    if (masks) node.give(0, g.result(made));
    node.give(1, g.result(made, 1));
}

}  // namespace xq
