// What firmware cannot run, each in a line that says why and what to do.
#pragma once

#include <cstddef>
#include <string>

#include "xquant/codegen/moves.hpp"
#include "xquant/passes/lower.hpp"

namespace xq::detail::firmware {

// So that all sizes and places fit the target's 32 bits.
inline constexpr std::size_t max_elements = std::size_t{1} << 26U;

inline error check_shape(const graph_view& g, value_id value) {
    const dims& extents = g.shape(value);
    const std::string type = g.text(g.type(value));
    if (!extents.ranked()) return error{"its rank is open; export the model with fixed sizes"};
    std::size_t axis = 0;
    while (axis < extents.rank() && extents[axis].known()) ++axis;
    if (axis < extents.rank()) {
        const std::string name =
            extents[axis].is_symbol() ? ", " + in_quotes(g.symbols()[extents[axis].symbol()].name) + "," : "";
        return error{"axis " + std::to_string(axis) + name + " of " + type +
                     " is open, and only the batch may be; export the model with that size fixed"};
    }
    const std::size_t count = extents.shape().size();
    if (count != 0 && count <= max_elements) return {};
    return error{"firmware takes tensors of 1 to " + std::to_string(max_elements) + " elements, not " + type};
}

inline error check_quantized(const graph_view& g) {
    for (const node_id node : g.nodes()) {
        for (const value_id value : {g.input(node), g.result(node)}) {
            if (g.element(value) != element_type::int32 && integer_type_for(g.element(value))) return {};
        }
    }
    return error{
        "its activations are not quantized, and firmware is integer only; run `xquant quantize --target firmware` on "
        "the float model"};
}

inline error has_no_kernel(const graph_view& g, node_id node) {
    return error{g.text(node) +
                 " has no kernel in firmware, which takes static Q/DQ or QLinear operators and moves codes "
                 "by constant indices; replace it, or run `xquant quantize --target firmware` on the float model"};
}

inline error before_the_codes(const graph_view& g, node_id node) {
    const bool is_layer = g.weights(node).has_value() && !g.is<ops::batch_normalization>(node);
    return error{g.text(node) + " stays in float: it reads an input that has no fixed scale yet; " +
                 (is_layer
                      ? "run `xquant quantize --target firmware` on the float model, and do not skip this layer"
                      : "quantize the float model with `--target firmware`, or prepare the input in your own code")};
}

// Fusing may have changed the operator since lowering made its notes, so a node is known by its name. What follows a
// layer that "ends in float" has that layer's reason.
inline std::string reason_for_float(const graph_view& g, node_id node, const pass_trace& trace) {
    const std::string text = g.text(node);
    const std::string start = text.substr(0, text.rfind(" (") + 2);
    const std::string words = " in float: ";
    const node_id layer = g.producer(g.input(g.producer(g.input(node))));
    const bool reads_sums = g.element(g.result(layer)) == element_type::int32;
    for (const pass_step& step : trace) {
        for (const std::string& note : step.notes) {
            const std::size_t at = note.rfind((reads_sums ? " ends" : " stays") + words);
            if (step.pass == lowering::lower_nodes::name && at != std::string::npos &&
                (reads_sums ? note.starts_with("node " + in_quotes(g.name(layer))) : note.starts_with(start))) {
                return note.substr(note.find(words, at) + words.size());
            }
        }
    }
    return reads_sums ? "the layer before it gives floats, not codes" : "it has no integer form here";
}

inline error left_in_float(const graph_view& g, node_id node, const graph_view& original, const pass_trace& trace) {
    std::string read = "TENSOR";
    for (const value_id input : g.inputs(node)) {
        if (read == "TENSOR" && !g.is_constant(input) && original.find(g.name(input))) read = in_quotes(g.name(input));
    }
    return error{g.text(node) + " stays in float: " + reason_for_float(g, node, trace) +
                 "; quantize the float model with `--target firmware`, or end the model before this node with "
                 "`xquant optimize --keep " +
                 read + "`"};
}

}  // namespace xq::detail::firmware
