// Nodes whose inputs are all constants.
#pragma once

#include <vector>

#include "xquant/graph/graph_view.hpp"

namespace xq::detail {

inline bool reads_only_constants(const graph_view& g, node_id node) {
    bool all = true;
    for (const value_id input : g.inputs(node)) all = all && (!input || g.is_constant(input));
    return all;
}

// As `evaluate` takes them.
inline std::vector<tensor> constant_inputs(const graph_view& g, node_id node) {
    std::vector<tensor> inputs;
    for (const value_id input : g.inputs(node)) inputs.push_back(g.values(input));
    return inputs;
}

}  // namespace xq::detail
