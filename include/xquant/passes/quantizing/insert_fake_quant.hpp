// Before: op(x, w). After: op(FakeQuant(x), FakeQuant(w)), and as placement.hpp says around other operators.
//
// A tensor gets one node, which its quantized readers share; a weight one for each axis that its layers use. An input
// that is quantized already is left alone, whatever the node's other inputs are.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "xquant/host/compress_options.hpp"
#include "xquant/passes/quantizing/placement.hpp"
#include "xquant/passes/quantizing/quantizers.hpp"
#include "xquant/passes/weights/linear_weight.hpp"

namespace xq {
namespace detail {

class inserter {
public:
    explicit inserter(rewriter& edit) : edit_{&edit}, g_{&edit.graph()} {}

    void before_input(use read, const ops::fake_quant& op) {
        const value_id value = g_->input(read.node, read.input);
        value_id source = value;
        while (only_observes(*g_, g_->producer(source))) source = g_->input(g_->producer(source));
        if (quantizes(*g_, g_->producer(source)) || g_->is<ops::dequantize_linear>(g_->producer(source))) return;
        edit_->set_input(read.node, read.input,
                         g_->is_constant(value) ? of_constant(value, op, read.node) : of(value, op));
    }

    void after_result(value_id value, const ops::fake_quant& op) {
        while (only_observes(*g_, g_->sole_user(value))) value = g_->result(g_->sole_user(value));
        if (quantizes(*g_, g_->sole_user(value)) || g_->is<ops::quantize_linear>(g_->sole_user(value))) return;
        const value_id quantized = of(value, op);
        edit_->replace(value, quantized);
        edit_->set_input(g_->producer(quantized), 0, value);  // An older node counted as a reader too.
    }

private:
    [[nodiscard]] bool has_scheme(node_id node, const descriptor& scheme) const {
        return quantizes(*g_, node) && g_->as<ops::fake_quant>(node)->scheme == scheme;
    }

    value_id of(value_id value, const ops::fake_quant& op) {
        edit_->after(value);
        for (const use read : g_->uses(value)) {
            const bool is_beside = g_->block(read.node) == g_->block(value);
            if (read.input == 0 && is_beside && has_scheme(read.node, op.scheme)) return g_->result(read.node);
        }
        return add_fake_quant(*g_, op, value);
    }

    // As late as its first reader allows, so that a run holds few at once, but outside any loop.
    value_id of_constant(value_id value, const ops::fake_quant& op, node_id reader) {
        std::vector<value_id>& made = of_constants_[value];
        for (const value_id each : made) {
            if (has_scheme(g_->producer(each), op.scheme)) return each;
        }
        status fits = layout_of(op.scheme, g_->values(value).shape()).status();
        if (fits.ok()) fits = min_max(g_->values(value).values<float>()).status();
        edit_->fail(about_tensor(op.label, error{fits}));
        while (g_->block(reader) != root_block) reader = g_->owner(g_->block(reader));
        edit_->before(reader);
        edit_->name_like({});
        return made.emplace_back(add_fake_quant(*g_, op, value));
    }

    rewriter* edit_;
    any_graph* g_;
    std::map<value_id, std::vector<value_id>> of_constants_;
};

}  // namespace detail

struct insert_fake_quant {
    static constexpr auto name = "insert_fake_quant";

    scheme_choice weights =
        detail::default_weights{};  // axis 0 is the output channel, and the last the one summed over
    scheme_choice activations = detail::default_activations{};
    // Of activations. With none, each run chooses their parameters anew.
    std::optional<observer_settings> observer = observer_settings{};
    coverage where = coverage::end_to_end;
    std::vector<std::string> skip{"*skip_quant*"};
    std::vector<scheme_override> overrides{};  // of `weights`; the first whose glob names a layer counts
    std::vector<std::string> operators{};      // such as "Conv"; all, if none is named
    deployment_target target = deployment_target::portable;

    error run(rewriter& edit) const {
        if (const auto text = scheme_text(weights.scheme); !text.ok()) return text.status();
        for (const scheme_override& each : overrides) {
            if (const auto text = scheme_text(each.scheme); !text.ok()) return text.status();
        }
        XQUANT_TRY(detail::check_activation_scheme(activations.scheme, observer));
        if (target == deployment_target::firmware) detail::clamp_masks(edit);
        const any_graph plain = detail::without_fake_quant(edit.graph());
        const detail::placement_plan plan{plain, where, skip, operators, target};
        detail::inserter insert{edit};
        for (const value_id result : plan.results) insert.after_result(result, for_activation(plain, plan, result));

        auto next = plan.inputs.begin();
        for (const node_id node : plain.nodes()) {
            for (; next != plan.inputs.end() && next->node == node; ++next)
                insert.before_input(*next, for_activation(plain, plan, plain.input(node, next->input)));
            const auto facts = plain.weights(node);
            if (!facts || plan.nodes[node].is != detail::coded_node::kind::layer) continue;
            const value_id weight = plain.input(node, facts->weight);
            const descriptor scheme = detail::scheme_of_layer(plain, node, overrides, weights.scheme);
            insert.before_input({node, static_cast<std::uint32_t>(facts->weight)},
                                {.scheme = detail::scheme_for_weight(scheme, *facts, plain.values(weight).shape()),
                                 .label = plain.name(weight)});
        }
        return {};
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    // The largest scores matter most, so an observer that clips has no say after the last layer.
    [[nodiscard]] ops::fake_quant for_activation(const any_graph& g, const detail::placement_plan& plan,
                                                 value_id value) const {
        ops::fake_quant op{.scheme = activations.scheme, .label = g.name(value)};
        if (!observer || g.is_constant(value)) return op;
        op.observer =
            plan.is_last(value) && !detail::observed_state::holds(observer->kind) ? observer_settings{} : *observer;
        return op;
    }
};

}  // namespace xq
