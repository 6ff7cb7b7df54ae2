// What the passes around fake-quant share: how to find, add and bypass the nodes.
#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include "xquant/graph/pass.hpp"
#include "xquant/ops/quantized/fake_quant.hpp"
#include "xquant/passes/patterns/moved_values.hpp"
#include "xquant/passes/scheme_choice.hpp"

namespace xq::detail {

using default_weights = scheme<symmetric, narrow_ints<8>, per_channel<0>>;
using default_activations = scheme<asymmetric, uints<8>, per_tensor>;

inline const std::string& label_of(const graph_view& g, node_id quantizer) {
    const std::string& label = g.as<ops::fake_quant>(quantizer)->label;
    return label.empty() ? g.name(g.input(quantizer)) : label;
}

inline bool only_observes(const graph_view& g, node_id node) {
    const auto* op = g.as<ops::fake_quant>(node);
    return op != nullptr && op->only_observes;
}

inline bool quantizes(const graph_view& g, node_id node) {
    const auto* op = g.as<ops::fake_quant>(node);
    return op != nullptr && !op->only_observes;
}

// Returns the FakeQuant whose codes the value holds, though they may have moved since.
inline node_id find_quantizer(const graph_view& g, value_id value) {
    const node_id node = find_source_node(g, value);
    return quantizes(g, node) ? node : node_id{};
}

inline error check_activation_scheme(const descriptor& scheme, const std::optional<observer_settings>& observer) {
    if (const auto text = scheme_text(scheme); !text.ok()) return text.status();
    if (observer && observer->flaw() != nullptr) return error{observer->flaw()};
    if (scheme.blocks == block_kind::none && scheme.granularity.kind == tiling_kind::tensor) return {};
    return error{"activations take one scale for the whole tensor"};
}

inline value_id add_fake_quant(any_graph& g, const ops::fake_quant& op, value_id value) {
    return g.result(
        g.add({.op = op, .inputs{value}, .results{op.label + (op.only_observes ? ".observed" : ".quantized")}}));
}

inline block_parameters parameters_of(const graph_view& g, node_id quantizer) {
    return {g.values(g.input(quantizer, 1)), g.values(g.input(quantizer, 2))};
}

// Why the node has no fixed parameters to go on from, unless it needs none.
inline error check_settled(const graph_view& g, node_id quantizer) {
    const ops::fake_quant& op = *g.as<ops::fake_quant>(quantizer);
    error wrong;
    if ((op.observer || op.only_observes) && !g.input(quantizer, 1))
        wrong = error{"its range was never observed or set"};
    for (const value_id each : {g.input(quantizer, 1), g.input(quantizer, 2), g.input(quantizer, 3)}) {
        if ((each && !g.is_constant(each)) || g.results(quantizer).size() != 1)
            wrong = error{"its parameters are still being trained"};
    }
    // After an unknown operator, nothing has checked the node.
    if (g.element(g.input(quantizer)) != element_type::float32) wrong = error{"only float32 is quantized"};
    if (!g.shape(g.input(quantizer)).ranked() && g.input(quantizer, 2) &&
        g.values(g.input(quantizer, 1)).size() != g.values(g.input(quantizer, 2)).size()) {
        wrong = error{errc::parameter_count};
    }
    return about_tensor(label_of(g, quantizer), wrong);
}

inline error check_all_settled(const graph_view& g) {
    for (const node_id node : g.nodes()) {
        XQUANT_TRY(g.is<ops::fake_quant>(node) ? check_settled(g, node) : error{});
    }
    return {};
}

// What is equal already stays, so that a second run changes nothing.
inline void set_parameters(rewriter& edit, node_id quantizer, const block_parameters& chosen, const tensor& state) {
    const any_graph& g = edit.graph();
    const std::string label = label_of(g, quantizer);
    const auto set = [&](std::size_t input, const tensor& values) {
        if (g.values(g.input(quantizer, input)) == values) return;
        edit.set_input(quantizer, input,
                       values.defined() ? edit.constant(fake_quant_input_name(label, input), values) : value_id{});
    };
    set(1, chosen.firsts);
    set(2, chosen.seconds);
    set(3, state);
}

// The float graph under the fake-quant. Its nodes and values keep their handles.
inline any_graph without_fake_quant(any_graph g) {
    {
        rewriter edit{g};
        edit.for_each_node([&](node_id node) {
            if (g.is<ops::fake_quant>(node)) edit.replace(node, g.input(node));
        });
        edit.finish();
    }
    return g;
}

}  // namespace xq::detail
