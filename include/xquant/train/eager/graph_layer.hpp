// A graph as a layer, such as one that was saved and loaded. Its weights are parameters, under their own names, and in
// training its batch norms and observers move, except those inside a branch or a loop.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "xquant/passes/quantizing/insert_fake_quant.hpp"
#include "xquant/train/eager/layer.hpp"
#include "xquant/train/trainer.hpp"

namespace xq::nn {

class graph_layer : public layer {
public:
    explicit graph_layer(any_graph g) : g_{std::move(g)} {
        g_.fail(verify(g_));
        if (!g_.mistake().ok()) return;
        for (const value_id each : trainable_constants(g_)) keep(each, true);
        find_state();
    }

    // For a graph of several inputs or outputs; hooks are not called. An input past the end takes its default.
    std::vector<variable> call(const std::vector<variable>& inputs) {
        std::vector<variable> outputs(std::max<std::size_t>(g_.outputs().size(), 1));
        if (inputs.empty() || inputs[0].tape == nullptr) return outputs;
        tape& on = *inputs[0].tape;
        on.graph().fail(g_.mistake());
        on.graph().fail(detail::check_count(inputs.size(), {1, g_.inputs().size()}, "inputs").within("a graph layer"));
        for (variable& each : outputs) each.tape = &on;
        if (!on.graph().mistake().ok()) return outputs;

        detail::node_copier copies{g_, on.graph(), [&](value_id value) { return bring(value, on); }};
        for (std::size_t i = 0; i < inputs.size(); ++i) copies.set(g_.inputs()[i], inputs[i].id);
        for (const node_id node : g_.nodes_of()) replay(node, copies, on);
        for (std::size_t i = 0; i < g_.outputs().size(); ++i) outputs[i].id = copies[g_.outputs()[i]];
        return outputs;
    }

private:
    variable forward(variable x) override { return call({x})[0]; }

    // The passes keep the handles of what they leave, so the parameters stay those of the graph.
    error add_quantizers(const quantization_options& options) override {
        const insert_fake_quant insert{options.weights, options.activations, options.observer, coverage::layers};
        error failed = options.observes_outputs ? (insert | observe_outputs{})(g_) : insert(g_);
        if (failed.ok()) find_state();
        return failed;
    }

    void keep(value_id constant, bool trainable) {
        if (!kept_.contains(constant))
            kept_[constant] = &add_parameter(g_.name(constant), g_.values(constant), trainable);
    }

    [[nodiscard]] bool has_statistics(node_id node) const {
        return g_.is<ops::batch_normalization>(node) && g_.results(node).size() == 1 &&
               g_.is_constant(g_.input(node, 3)) && g_.is_constant(g_.input(node, 4));
    }

    void find_state() {
        for (const node_id node : g_.nodes_of()) {
            if (has_statistics(node)) keep(g_.input(node, 3), false), keep(g_.input(node, 4), false);
            const auto* op = g_.as<ops::fake_quant>(node);
            if (op == nullptr || !op->observer || g_.results(node).size() != 1 || quantizers_.contains(node)) continue;
            const auto& made = quantizers_[node] = add_quantizer(g_.name(g_.result(node)), *op);
            for (std::size_t i = 0; i < made.state.size(); ++i)
                made.state[i]->values = g_.values(g_.input(node, i + 1));
        }
    }

    value_id bring(value_id value, tape& on) const {
        if (const auto found = kept_.find(value); found != kept_.end())
            return on.use(*found->second, g_.name(value)).id;
        const tensor& values = g_.is_constant(value) ? g_.values(value) : g_.default_of(value);
        if (!values.defined()) on.graph().fail(error{"input " + detail::in_quotes(g_.name(value)) + " is not given"});
        return on.graph().constant(g_.name(value), values);
    }

    void replay(node_id node, detail::node_copier& copies, tape& on) {
        const variable x{&on, copies[g_.input(node)]};
        if (const auto found = quantizers_.find(node); found != quantizers_.end())
            return copies.set(g_.result(node), found->second(x, trains(x)).id);
        if (!g_.bodies(node).empty() || !on.runs()) return static_cast<void>(copies.copy(node));

        std::vector<variable> inputs;
        for (const value_id each : g_.inputs(node)) inputs.push_back({&on, copies[each]});
        if (has_statistics(node)) {
            const std::array running{kept_[g_.input(node, 3)], kept_[g_.input(node, 4)]};
            const auto& op = *g_.as<ops::batch_normalization>(node);
            return copies.set(g_.result(node), detail::normalize(op, inputs, running, trains(x)).id);
        }
        const std::vector<variable> made = on.add(g_.op(node), inputs, g_.results(node).size());
        for (std::size_t i = 0; i < made.size(); ++i) copies.set(g_.result(node, i), made[i].id);
    }

    any_graph g_;
    std::map<value_id, parameter*> kept_;
    std::map<node_id, detail::eager_quantizer> quantizers_;
};

}  // namespace xq::nn
