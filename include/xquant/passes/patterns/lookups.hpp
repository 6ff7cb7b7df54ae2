// Nodes that read rows of a table, which is their first input.
#pragma once

#include "xquant/graph/any_graph.hpp"
#include "xquant/ops/embedding.hpp"
#include "xquant/ops/gather.hpp"

namespace xq::detail {

inline bool is_lookup(const graph_view& g, node_id node) {
    const auto* gather = g.as<ops::gather>(node);
    return g.is<ops::embedding>(node) || (gather != nullptr && g.shape(g.input(node)).axis(gather->axis) == 0);
}

// The same rows of another table.
inline value_id look_up_in(any_graph& g, node_id node, value_id table) {
    return g.apply(operation{g.op(node)}, table, g.input(node, 1));
}

}  // namespace xq::detail
