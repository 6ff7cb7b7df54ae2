// Before: layer(x * k, w, b), or a Div, for a constant scalar k. After: layer(x, w * k, b).
// Where w is no constant, either operand of a Gemm or of a MatMul of matrices may be scaled, and k goes into Gemm's
// alpha. Conditions: the layer is linear, nothing else reads x * k, the new numbers are finite, and no operand is
// quantized.
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "xquant/ops/activations.hpp"
#include "xquant/ops/maths.hpp"
#include "xquant/passes/floats/fold_affine.hpp"

namespace xq {

struct fold_input_scale {
    static constexpr auto name = "fold_input_scale";

    struct found {
        operation op;
        std::vector<value_id> inputs;
        std::size_t weight_input = 0;
        tensor weight;  // not `defined()` if it stays
    };

    template <class = void>
    static std::optional<found> match(const any_graph& g, node_id node) {
        const auto facts = g.weights(node);
        if (!facts || !facts->linear || g.results(node).size() != 1) return std::nullopt;
        found made{g.op(node), {g.inputs(node).begin(), g.inputs(node).end()}, facts->weight, {}};
        value_id& data = made.inputs[facts->data];
        value_id& weight = made.inputs[facts->weight];
        const double factor = peel_scales(g, node, data) * peel_scales(g, node, weight);
        if (data == g.input(node, facts->data) && weight == g.input(node, facts->weight)) return std::nullopt;

        if (detail::foldable_weights(g, node)) {
            const std::vector<double> factors(facts->channels_of(g.values(weight).shape()), factor);
            made.weight = detail::scale_channels(g.values(weight), *facts, factors);
            if (!made.weight.defined()) return std::nullopt;
            return made;
        }
        const bool matrices = g.shape(data).rank() == 2 && g.shape(weight).rank() == 2;
        if (!g.is<ops::gemm>(node) && !(g.is<ops::matmul>(node) && matrices && g.opset >= 11)) return std::nullopt;
        ops::gemm gemm = g.is<ops::gemm>(node) ? *g.as<ops::gemm>(node) : ops::gemm{};
        gemm.alpha = static_cast<float>(gemm.alpha * factor);
        if (!std::isnormal(gemm.alpha) || is_quantized(g, data) || is_quantized(g, weight)) return std::nullopt;
        made.op = gemm;
        return made;
    }
    template <class = void>
    static void rewrite(rewriter& edit, node_id node, const found& fold) {
        std::vector<value_id> inputs = fold.inputs;
        if (fold.weight.defined())
            inputs[fold.weight_input] = edit.constant_like(inputs[fold.weight_input], fold.weight);
        edit.replace(node, edit.graph().result(edit.graph().add({.op = fold.op, .inputs = inputs})));
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    static bool is_quantized(const any_graph& g, value_id value) {
        return g.producer(value) && !g.facts(g.producer(value)).folds;
    }

    // Runtimes know a GELU that is spelled x * (1 + erf) * 0.5 by its whole pattern, so its half must stay.
    static bool is_gelu(const any_graph& g, value_id value) {
        const node_id product = g.producer(value);
        const auto is_gate = [&](std::size_t side) {
            const node_id sum = g.producer(g.input(product, side));
            const node_id curve = g.producer(detail::varying_input(g, sum));
            return g.is<ops::add>(sum) && (g.is<ops::erf>(curve) || g.is<ops::tanh>(curve));
        };
        return g.is<ops::mul>(product) && !g.is_constant(g.input(product, 0)) && !g.is_constant(g.input(product, 1)) &&
               (is_gate(0) || is_gate(1));
    }

    // Moves `value` back past the scalings that only `reader` needs, and gives their product.
    static double peel_scales(const any_graph& g, node_id reader, value_id& value) {
        double factor = 1;
        while (g.sole_user(value) == reader && detail::scales(g, g.producer(value))) {
            reader = g.producer(value);
            const value_id source = detail::varying_input(g, reader);
            const auto step = detail::affine_after(g, reader, source, 0, 1);
            if (!step || is_gelu(g, source)) break;
            factor *= step->scale[0];
            value = source;
        }
        return factor;
    }
};

}  // namespace xq
