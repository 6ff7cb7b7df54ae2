// Follows a value through the operators that only move or reshape it.
#pragma once

#include <vector>

#include "xquant/graph/graph_view.hpp"

namespace xq::detail {

inline bool moves_values(const graph_view& g, node_id node) {
    return g.facts(node).only_moves_values || g.facts(node).only_reshapes;
}

// Returns the first producer upstream of `value` that does more than move values.
inline node_id find_source_node(const graph_view& g, value_id value) {
    node_id node = g.producer(value);
    while (moves_values(g, node)) node = g.producer(g.input(node));
    return node;
}

// Returns the uses downstream of `value` that do more than move values. A graph or body output is a use without a node.
inline std::vector<use> find_final_uses(const graph_view& g, value_id value) {
    std::vector<use> final_uses;
    for (std::vector<value_id> pending{value}; !pending.empty();) {
        const value_id next = pending.back();
        pending.pop_back();
        if (g.is_output(next)) final_uses.emplace_back();
        for (const use read : g.uses(next)) {
            if (read.input == 0 && moves_values(g, read.node)) {
                pending.insert(pending.end(), g.results(read.node).begin(), g.results(read.node).end());
            } else {
                final_uses.push_back(read);
            }
        }
    }
    return final_uses;
}

}  // namespace xq::detail
