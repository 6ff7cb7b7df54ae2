// Finds the operands that are weights, and the constants that they come from.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "xquant/graph/graph_view.hpp"
#include "xquant/ops/cast.hpp"
#include "xquant/ops/matmul.hpp"
#include "xquant/ops/rearrange.hpp"
#include "xquant/passes/patterns/layer_choice.hpp"
#include "xquant/passes/patterns/lookups.hpp"

namespace xq::detail {

struct weight_use {
    node_id node;
    value_id weight;
    std::size_t channel_axis = 0;
    std::size_t summed_axis = 0;
    bool is_table = false;
};

// Whether `glob` names the constant or the layer that reads it.
inline bool names_weight(const std::string& glob, const graph_view& g, const weight_use& use) {
    return matches(glob, g.name(use.weight)) || names_layer(glob, g, use.node);
}

// Whether the lookup's indices also select rows of codes, whose scales or offsets its own table then holds.
inline bool reads_quantization_parameters(const graph_view& g, node_id lookup) {
    return std::ranges::any_of(g.uses(g.input(lookup, 1)), [&](use reader) {
        const tensor& codes = g.values(g.input(reader.node));
        return is_lookup(g, reader.node) && codes.shape().rank() == 2 && codes.type() != element_type::boolean &&
               bits_of(codes.type()) <= 8 && g.shape(g.input(lookup))[0] == dim{codes.shape()[0]} &&
               g.values(g.input(lookup)).size() < codes.size();
    });
}

// The operands of `node` that are weights if they are constant. Only their own ranks need to be known, so an operator
// without shape inference upstream does not hide them.
inline std::vector<weight_use> get_weight_operands(const graph_view& g, node_id node) {
    const value_id left = g.input(node, 0);
    const value_id right = g.input(node, 1);
    const std::size_t left_rank = g.shape(left).rank();
    const std::size_t right_rank = g.shape(right).rank();
    std::vector<weight_use> operands;
    if (is_lookup(g, node) || g.is<ops::embedding_bag>(node)) {
        if (left_rank == 2 && !reads_quantization_parameters(g, node)) operands.push_back({node, left, 0, 1, true});
    } else if (g.is<ops::matmul>(node)) {
        if (right_rank >= 2) operands.push_back({node, right, right_rank - 1, right_rank - 2});
        if (left_rank >= 2) operands.push_back({node, left, left_rank - 2, left_rank - 1});
    } else if (const auto facts = g.weights(node)) {
        operands.push_back({node, g.input(node, facts->weight), facts->channel_axis, facts->summed_axis});
        if (const auto* gemm = g.as<ops::gemm>(node))
            operands.push_back({node, left, gemm->trans_a ? 1U : 0U, gemm->trans_a ? 0U : 1U});
    } else if (const std::string_view name = g.op(node).name();
               g.op(node).domain().empty() && (name == "LSTM" || name == "GRU" || name == "RNN")) {
        // These have no operator struct to state facts. Both weights are [directions, gates * hidden size, inputs].
        operands = {{node, right, 1, 2}, {node, g.input(node, 2), 1, 2}};
    }
    return operands;
}

// The axis of `input` that becomes `axis` of its reshape `result`.
inline std::optional<std::size_t> find_reshaped_axis(const dims& input, const dims& result, std::size_t axis) {
    if (!input.known() || !result.known() || axis >= result.rank()) return std::nullopt;
    for (std::size_t candidate = 0; candidate < input.rank(); ++candidate) {
        if (input[candidate] == result[axis] && input.size(candidate + 1) == result.size(axis + 1)) return candidate;
    }
    return std::nullopt;
}

// Maps the axes of `use` from a reshape's `result` to its `input`. Where the reshape splits or merges one of them, the
// rows of the input serve as channels.
inline void undo_reshape(const dims& input, const dims& result, weight_use& use) {
    const auto channel_axis = find_reshaped_axis(input, result, use.channel_axis);
    const auto summed_axis = find_reshaped_axis(input, result, use.summed_axis);
    use.channel_axis = channel_axis && summed_axis ? *channel_axis : 0;
    use.summed_axis = channel_axis && summed_axis ? *summed_axis : input.rank() - 1;
}

// Follows a weight operand back through transposes, reshapes and float casts to a float constant, whose axes the result
// has. Returns nothing if the operand is computed in another way.
inline std::optional<weight_use> trace_to_constant(const graph_view& g, weight_use use) {
    while (type_sets::floats.has(g.element(use.weight))) {
        const std::size_t rank = g.shape(use.weight).rank();
        if (rank < 2 || use.channel_axis >= rank || use.summed_axis >= rank) break;
        if (g.is_constant(use.weight)) return use;

        const node_id producer = g.producer(use.weight);
        const value_id input = g.input(producer);
        if (const auto* transpose = g.as<ops::transpose>(producer)) {
            for (std::size_t* axis : {&use.channel_axis, &use.summed_axis})
                *axis = transpose->perm.empty() ? rank - 1 - *axis : static_cast<std::size_t>(transpose->perm[*axis]);
        } else if (g.facts(producer).only_reshapes) {
            undo_reshape(g.shape(input), g.shape(use.weight), use);
        } else if (!g.is<ops::cast>(producer) && !g.is<ops::cast_like>(producer)) {
            break;
        }
        use.weight = input;
    }
    return std::nullopt;
}

// In the order of the nodes. Each `weight` is a float constant with at least two axes.
inline std::vector<weight_use> find_weight_uses(const graph_view& g) {
    std::vector<weight_use> uses;
    for (const node_id node : g.nodes()) {
        for (const weight_use& operand : get_weight_operands(g, node)) {
            const std::optional<weight_use> use = trace_to_constant(g, operand);
            if (use && g.values(use->weight).size() != 0) uses.push_back(*use);
        }
    }
    return uses;
}

}  // namespace xq::detail
