// Which layers a pass's lists name: `skip`, `operators` and `overrides`.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "xquant/graph/graph_view.hpp"
#include "xquant/host/compress_options.hpp"
#include "xquant/host/glob.hpp"

namespace xq::detail {

// For reports.
inline std::string layer_name(const graph_view& g, node_id node) {
    return g.name(node).empty() ? g.name(g.result(node)) : g.name(node);
}

// A layer goes by its node's name, its first result's, and those of its constants, since exporters name either well.
inline bool names_layer(const std::string& glob, const graph_view& g, node_id node) {
    for (const value_id input : g.inputs(node)) {
        if (g.is_constant(input) && matches(glob, g.name(input))) return true;
    }
    return (!g.name(node).empty() && matches(glob, g.name(node))) || matches(glob, g.name(g.result(node)));
}

// The first glob that names the layer, or null.
inline const std::string* skipped_by(const graph_view& g, node_id node, std::span<const std::string> globs) {
    for (const std::string& glob : globs) {
        if (names_layer(glob, g, node)) return &glob;
    }
    return nullptr;
}

// An empty list selects every operator.
inline bool is_selected(const graph_view& g, node_id node, std::span<const std::string> operators) {
    return operators.empty() || std::find(operators.begin(), operators.end(), g.op(node).name()) != operators.end();
}

// That of the first override which names the layer.
inline descriptor scheme_of_layer(const graph_view& g, node_id node, std::span<const scheme_override> overrides,
                                  const descriptor& otherwise) {
    for (const scheme_override& each : overrides) {
        if (names_layer(each.glob, g, node)) return each.scheme;
    }
    return otherwise;
}

// The globs that name no layer, which a user will want to hear of.
inline std::vector<std::string> unmatched(const graph_view& g, std::span<const std::string> globs) {
    std::vector<std::string> left{globs.begin(), globs.end()};
    for (const node_id node : g.nodes())
        std::erase_if(left, [&](const std::string& glob) { return names_layer(glob, g, node); });
    return left;
}

}  // namespace xq::detail
