// A weight's rounding errors shift the mean of each output channel, since inputs seldom average zero. A layer is
// linear, so that shift is the layer applied to its mean input with the errors for weights. The bias takes it back.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "xquant/graph/batches.hpp"
#include "xquant/kernels/microkernels_f32.hpp"
#include "xquant/ops/matmul.hpp"
#include "xquant/passes/quantizing/frozen_weights.hpp"

namespace xq::detail {

// The layer's facts, if a FakeQuant makes its weight from a constant.
inline std::optional<weight_facts> fake_quantized_layer(const graph_view& g, node_id node) {
    const auto facts = g.weights(node);
    const node_id quantizer = facts ? g.producer(g.input(node, facts->weight)) : node_id{};
    return quantizes(g, quantizer) && g.is_constant(g.input(quantizer)) ? facts : std::nullopt;
}

inline result<tensor, error> fake_quantized(const graph_view& g, node_id quantizer, const tensor& x) {
    return fake_quantized(*g.as<ops::fake_quant>(quantizer), parameters_of(g, quantizer), x);
}

class bias_corrector {
public:
    bias_corrector(const any_graph& g, const batch_source& samples) : reading_(store_of(g).values.size()) {
        constexpr std::size_t enough_batches = 32;
        stride_ = std::max<std::size_t>(1, samples.batch_count() / enough_batches);
        for (const node_id node : g.nodes()) {
            const auto facts = fake_quantized_layer(g, node);
            const use bias = facts && facts->linear ? bias_of(g, node, *facts) : use{};
            if (!facts || !bias.node) continue;
            const value_id data = g.input(node, facts->data);
            // An input that stays in float spans a dynamic range in which the mean says nothing of the small values.
            if (!find_quantizer(g, data)) continue;
            const bool has_plain_weight = facts->result_axis == 1 || g.shape(g.input(node, facts->weight)).rank() == 2;
            reading_[data.index].push_back(layers_.size());
            layers_.push_back({node, *facts, bias, has_plain_weight && g.shape(data).rank() > 2, {}, 0});
        }
    }

    void see(std::size_t batch_number, value_id value, const tensor& made) {
        if (batch_number % stride_ != 0 || made.size() == 0 || value.index >= reading_.size()) return;
        for (const std::size_t each : reading_[value.index]) layers_[each].add(made);
    }

    // The graph may have lost or changed fake-quant nodes since the constructor saw it.
    error correct(rewriter& edit) const {
        for (const layer& each : layers_) {
            if (each.count == 0 || !fake_quantized_layer(edit.graph(), each.node)) continue;
            const result<std::vector<double>, error> shifts = shifts_of(edit.graph(), each);
            if (!shifts.ok()) return shifts.status().within(edit.graph().text(each.node));
            subtract(edit, each, shifts.value());
        }
        return {};
    }

private:
    struct layer {
        node_id node;
        weight_facts facts;
        use bias;
        bool has_batch_axis;
        tensor sum;  // of the inputs that have the first one's shape
        std::size_t count;

        void add(const tensor& made) {
            shape one = made.shape();
            if (has_batch_axis) one[0] = 1;
            if (!sum.defined()) {
                sum = tensor::allocate(element_type::float32, one);
                std::fill_n(sum.writable<float>().data(), sum.size(), 0.0F);
            }
            float* const to = sum.writable<float>().data();
            for (std::size_t at = 0; sum.shape() == one && at < made.size(); at += sum.size(), ++count)
                floating::combine(floating::arithmetic::add, to, 1, &made.values<float>()[at], 1, to, sum.size());
        }
    };

    // The layer's own input, which may be left out, or the constant of an Add along the last axis after it.
    static use bias_of(const graph_view& g, node_id node, const weight_facts& facts) {
        if (const auto* gemm = g.as<ops::gemm>(node); gemm != nullptr && gemm->beta != 1) return {};
        if (facts.bias) return {node, static_cast<std::uint32_t>(*facts.bias)};
        const node_id next = g.sole_user(g.result(node));
        if (!g.is<ops::add>(next) || facts.result_axis + 1 != g.shape(g.result(node)).rank()) return {};
        return {next, g.input(next) == g.result(node) ? 1U : 0U};
    }

    static result<std::vector<double>, error> shifts_of(const graph_view& g, const layer& at) {
        const node_id quantizer = g.producer(g.input(at.node, at.facts.weight));
        const tensor& weight = g.values(g.input(quantizer));
        const result<tensor, error> errors = fake_quantized(g, quantizer, weight);
        if (!errors.ok()) return errors.status();
        float* const to = errors.value().writable<float>().data();
        floating::combine(floating::arithmetic::subtract, to, 1, weight.values<float>().data(), 1, to, weight.size());

        std::vector<tensor> inputs(std::max(at.facts.data, at.facts.weight) + 1);
        inputs[at.facts.data] = at.sum;
        inputs[at.facts.weight] = errors.value();
        const auto made = evaluate(g.op(at.node), inputs);
        if (!made.ok()) return made.status();
        const view<const float> y = made.value()[0].values<float>();
        const std::size_t run = dims{y.shape()}.size(at.facts.result_axis + 1).size();
        std::vector<double> shifts(y.shape()[at.facts.result_axis]);
        const double share =
            static_cast<double>(shifts.size()) / static_cast<double>(y.size()) / static_cast<double>(at.count);
        for (std::size_t first = 0; first < y.size(); first += run)
            shifts[first / run % shifts.size()] += std::accumulate(&y[first], &y[first] + run, 0.0) * share;
        return shifts;
    }

    static void subtract(rewriter& edit, const layer& at, const std::vector<double>& shifts) {
        const any_graph& g = edit.graph();
        const value_id old = g.input(at.bias.node, at.bias.input);
        const std::size_t rank = std::max<std::size_t>(g.shape(old).rank(), 1);
        const std::vector<double> bias =
            old ? channel_constant(g, old, rank, rank - 1, shifts.size()) : std::vector<double>(shifts.size());
        if (bias.empty() || rank > g.shape(g.result(at.node)).rank()) return;
        const tensor made = tensor::allocate(element_type::float32, {bias.size()});
        for (std::size_t channel = 0; channel < bias.size(); ++channel) {
            if (!std::isfinite(shifts[channel])) return;
            made.writable<float>()[channel] = static_cast<float>(bias[channel] - shifts[channel]);
        }
        const std::string& weight = label_of(g, g.producer(g.input(at.node, at.facts.weight)));
        edit.set_input(at.bias.node, at.bias.input,
                       old ? edit.constant_like(old, made) : edit.constant(weight + ".bias", made));
    }

    std::size_t stride_ = 1;
    std::vector<layer> layers_;
    std::vector<std::vector<std::size_t>> reading_;  // for each value, the layers whose input it is
};

}  // namespace xq::detail
