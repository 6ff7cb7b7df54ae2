// Changes the scheme of each uncalibrated fake-quant node that the target's integer kernels could not serve.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "xquant/ops/pool.hpp"
#include "xquant/ops/reduce.hpp"
#include "xquant/passes/patterns/moved_values.hpp"
#include "xquant/passes/quantizing/attention_masks.hpp"
#include "xquant/passes/quantizing/bias_correction.hpp"
#include "xquant/passes/quantizing/deployment_target.hpp"

namespace xq::detail {

struct fit_quantizers {
    static constexpr auto name = "fit_quantizers";

    deployment_target target{};

    void run(rewriter& edit) const {
        const any_graph& g = edit.graph();
        edit.for_each_node([&](node_id node) {
            if (!quantizes(g, node)) return;
            ops::fake_quant op = *g.as<ops::fake_quant>(node);
            const std::vector<use> uses = find_final_uses(g, g.result(node));
            const auto has_use = [&](auto predicate) {
                return std::ranges::any_of(uses, [&](use read) { return predicate(g, read); });
            };
            // Neither ONNX Runtime's kernels nor xquant's take a scale for each column of a batch of matrices.
            if (op.scheme.granularity.kind == tiling_kind::channel && has_use(is_batched_weight))
                op.scheme.granularity = {};
            if (target == deployment_target::firmware && !g.is_constant(g.input(node)) && op.scheme.bits > 8 &&
                has_use(requires_8_bits)) {
                op.scheme = describe<firmware_activations>();
            }
            if (target == deployment_target::firmware && g.is_constant(g.input(node)) && has_use(is_mask))
                op.scheme = describe<wide_activations>();
            if (op.scheme != g.as<ops::fake_quant>(node)->scheme) edit.set_op(node, op);
        });
    }

private:
    static bool is_batched_weight(const graph_view& g, use read) {
        return g.is<ops::matmul>(read.node) && read.input == 1 && g.shape(g.input(read.node, 1)).rank() > 2;
    }

    static bool is_mask(const graph_view& g, use read) { return adds_to_scores(g, read.node); }

    // Returns whether 16-bit codes in this input have no kernel, or could overflow its int32 sums.
    static bool requires_8_bits(const graph_view& g, use read) {
        const dims& extents = g.shape(g.input(read.node, read.input));
        const auto can_exceed = [](dim count, std::size_t limit) { return !count.known() || count.size() > limit; };
        if (g.is<ops::global_average_pool>(read.node) || g.is<ops::reduce_mean>(read.node))
            return can_exceed(extents.size(2), 1U << 15U);
        const auto facts = fake_quantized_layer(g, read.node);
        if (!facts) return g.is<ops::matmul>(read.node) && (read.input == 1 || can_exceed(extents[-1], 128));

        const node_id quantizer = g.producer(g.input(read.node, facts->weight));
        const tensor& weight = g.values(g.input(quantizer));
        const auto stored = to_linear(g.as<ops::fake_quant>(quantizer)->scheme, weight);
        if (!stored.ok()) return true;
        // The zero point is not calibrated yet, so this bounds the sums for any zero point.
        const integer_layer layer{read.node, *facts, 1, 0, 65535, {}};
        const view<const float> scales = stored.value().scales.values<float>();
        std::size_t channel = 0;
        return std::ranges::any_of(find_min_scales(layer, weight), [&](const min_scales& bounds) {
            return bounds.for_sums > scales[channel++ % scales.size()];
        });
    }
};

}  // namespace xq::detail
