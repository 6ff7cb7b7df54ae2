// Finds a graph's output layers from its structure.
#pragma once

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <vector>

#include "xquant/graph/graph_view.hpp"
#include "xquant/ops/arithmetic.hpp"
#include "xquant/passes/weights/weight_uses.hpp"

namespace xq::detail {

inline std::vector<value_id> get_inputs_and_body_outputs(const graph_view& g, node_id node) {
    std::vector<value_id> values{std::from_range, g.inputs(node)};
    for (const block_id body : g.bodies(node)) values.append_range(g.outputs(body));
    return values;
}

// The values from which a node in `layers` computes its result.
inline std::set<value_id> find_layer_dependencies(const graph_view& g, const std::set<node_id>& layers) {
    std::set<value_id> dependencies;
    const auto is_dependency = [&](value_id value) { return dependencies.contains(value); };
    const std::vector<node_id> nodes = g.nodes();
    for (const node_id node : std::views::reverse(nodes)) {
        if (layers.contains(node) || std::ranges::any_of(g.results(node), is_dependency))
            dependencies.insert_range(get_inputs_and_body_outputs(g, node));
    }
    return dependencies;
}

// The distinct entries of `last_layers` for the inputs of `node`, in input order.
inline std::vector<node_id> find_source_layers(const graph_view& g, node_id node,
                                               const std::map<value_id, node_id>& last_layers) {
    std::vector<node_id> sources;
    for (const value_id input : get_inputs_and_body_outputs(g, node)) {
        const auto entry = last_layers.find(input);
        if (entry != last_layers.end() && !std::ranges::contains(sources, entry->second))
            sources.push_back(entry->second);
    }
    return sources;
}

// An output layer follows another layer and precedes none. The last layer of a residual block is not one: its result
// is added to that of an earlier layer.
inline std::set<node_id> find_output_layers(const graph_view& g, std::span<const weight_use> uses) {
    std::set<node_id> layers;
    for (const weight_use& use : uses) layers.insert(use.node);
    const std::set<value_id> dependencies = find_layer_dependencies(g, layers);

    std::set<node_id> output_layers;
    std::map<value_id, node_id> last_layers;  // of each value that is computed from a layer's result
    for (const node_id node : g.nodes()) {
        const std::vector<node_id> sources = find_source_layers(g, node, last_layers);
        if (g.is<ops::add>(node) && sources.size() > 1) {
            for (const node_id source : sources) output_layers.erase(source);
        }
        const bool is_layer = layers.contains(node);
        const auto is_dependency = [&](value_id value) { return dependencies.contains(value); };
        if (is_layer && !sources.empty() && std::ranges::none_of(g.results(node), is_dependency))
            output_layers.insert(node);
        for (const value_id result : g.results(node)) {
            if (is_layer || (!sources.empty() && !type_sets::indices.has(g.element(result))))
                last_layers.emplace(result, is_layer ? node : sources.front());
        }
    }
    return output_layers;
}

}  // namespace xq::detail
