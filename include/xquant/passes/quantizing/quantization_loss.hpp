// The loss of each layer by itself: its float input and its weight are quantized, and its result is compared with the
// float result.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "xquant/ops/identity.hpp"
#include "xquant/passes/quantizing/bias_correction.hpp"
#include "xquant/passes/quantizing/output_meter.hpp"

namespace xq::detail {

class layer_meter {
public:
    std::map<node_id, error_meter> losses;

    // `faked` was made from `float_graph`.
    error measure(const any_graph& float_graph, const any_graph& faked, std::span<const batch> batches,
                  const job_options& job) {
        auto opened = session::open(disable_weight_packing(float_graph, faked), job);
        if (!opened.ok()) return opened.status();
        // A node's inputs are still live when the watcher receives its result.
        std::vector<tensor> values(store_of(opened.value().graph()).values.size());
        for (const value_id constant : float_graph.constants()) values[constant.index] = float_graph.values(constant);
        const watcher watch = [&](value_id value, const tensor& computed) {
            values[value.index] = computed.borrowed();
            const node_id node = float_graph.producer(value);
            const auto facts = fake_quantized_layer(faked, node);
            if (!facts || float_graph.result(node) != value) return error{};
            std::vector<tensor> inputs;
            for (const value_id input : float_graph.inputs(node)) inputs.push_back(values[input.index]);
            return measure_layer(faked, node, *facts, std::move(inputs), computed);
        };
        for (const batch& input : batches) {
            XQUANT_TRY(opened.value().run(input.inputs, watch));
        }
        return {};
    }

private:
    // A session caches a packed copy of each constant weight, which is not worth its memory for two runs.
    static any_graph disable_weight_packing(any_graph g, const graph_view& faked) {
        {
            rewriter edit{g};
            edit.for_each_node([&](node_id node) {
                const auto facts = fake_quantized_layer(faked, node);
                if (facts)
                    edit.set_input(node, facts->weight, edit.apply(ops::identity{}, g.input(node, facts->weight)));
            });
            edit.finish();
        }
        return g;
    }

    error measure_layer(const any_graph& faked, node_id node, const weight_facts& facts, std::vector<tensor> inputs,
                        const tensor& expected) {
        for (const std::size_t index : {facts.data, facts.weight}) {
            const node_id quantizer = find_quantizer(faked, faked.input(node, index));
            const auto rounded = quantizer ? fake_quantized(faked, quantizer, inputs[index]) : inputs[index];
            if (!rounded.ok()) return rounded.status();
            inputs[index] = rounded.value();
        }
        if (facts.bias && faked.is_constant(faked.input(node, *facts.bias))) {
            inputs.resize(std::max(inputs.size(), *facts.bias + 1));
            inputs[*facts.bias] = faked.values(faked.input(node, *facts.bias));
        }
        const auto actual = evaluate(faked.op(node), inputs);
        if (actual.ok()) add_difference(expected, actual.value()[0], losses[node]);
        return actual.status();
    }
};

}  // namespace xq::detail
