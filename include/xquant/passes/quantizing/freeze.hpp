// From fake-quant to the one frozen form, Q/DQ. Widths, axes and roundings are read from the nodes.
#pragma once

#include "xquant/passes/quantizing/frozen_activations.hpp"
#include "xquant/passes/quantizing/frozen_weights.hpp"
#include "xquant/passes/quantizing/observe_outputs.hpp"

namespace xq {

// As it is by default, it changes no code.
struct freeze {
    static constexpr auto name = "freeze";

    bool stored_weights = true;       // or floats with a QuantizeLinear, until convert_weights
    bool integer_sums = false;        // int32 biases, and weight scales under which every sum fits
    bool standard = false;            // leaves no FakeQuant, or fails
    bool quantizes_observed = false;  // observe_outputs' nodes become pairs, as well as annotations

    error run(rewriter& edit) const {
        const any_graph& g = edit.graph();
        XQUANT_TRY(detail::check_all_settled(g));
        if (quantizes_observed) edit.for_each_node([&](node_id node) { stop_only_observing(edit, node); });
        XQUANT_TRY(record_thresholds::run(edit));

        // A weight's scales depend on those of all its layers' inputs.
        detail::activation_freezer activations{edit, standard};
        edit.for_each_node([&](node_id node) {
            if (!g.is<ops::fake_quant>(node)) return activations.propagate_through(node);
            const std::string label = detail::label_of(g, node);
            if (!g.is_constant(g.input(node))) edit.fail(detail::about_tensor(label, activations.freeze(node)));
        });
        edit.for_each_node([&](node_id node) {
            if (!g.is<ops::fake_quant>(node) || !g.is_constant(g.input(node))) return;
            const std::string label = detail::label_of(g, node);
            edit.fail(detail::about_tensor(label, freeze_weight(edit, node)));
        });
        return g.mistake();
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    // One that a quantizer follows would round twice.
    static void stop_only_observing(rewriter& edit, node_id node) {
        const any_graph& g = edit.graph();
        if (!detail::only_observes(g, node) || detail::quantizes(g, g.sole_user(g.result(node)))) return;
        edit.fail(detail::record_threshold(edit, node));
        ops::fake_quant op = *g.as<ops::fake_quant>(node);
        op.only_observes = false;
        edit.set_op(node, op);
    }

    error freeze_weight(rewriter& edit, node_id node) const {
        const any_graph& g = edit.graph();
        const char* obstacle = detail::get_linear_incompatibility(g.as<ops::fake_quant>(node)->scheme);
        if (obstacle != nullptr) return standard ? error{obstacle} : error{};
        return detail::weight_freezer{edit, node}.freeze(stored_weights, integer_sums);
    }
};

// Freezes to ONNX's own operators, in the form that integer back ends take.
struct export_qdq {
    static constexpr auto name = "export_qdq";

    static error run(rewriter& edit) { return freeze{.integer_sums = true, .standard = true}.run(edit); }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
