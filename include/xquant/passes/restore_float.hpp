// The way back. Before: a model with Q and DQ, or QLinear operators. After: a fused float model whose weights are what
// the codes stood for. Codes that enter or leave the model keep their DQ or Q.
#pragma once

#include <cmath>
#include <optional>

#include "xquant/passes/lower.hpp"
#include "xquant/passes/pipelines.hpp"
#include "xquant/passes/weights/restore_weights.hpp"

namespace xq {
namespace detail::lowering {

// Before: DQ(Q(x)) with the same parameters. After: x.
struct remove_qdq {
    static constexpr auto name = "remove_qdq";

    static bool match(const any_graph& g, node_id node) {
        const node_id encoder = g.producer(g.input(node));
        const auto* decode = g.as<ops::dequantize_linear>(node);
        const auto* encode = g.as<ops::quantize_linear>(encoder);
        if (decode == nullptr || encode == nullptr || g.element(g.input(encoder)) != g.element(g.result(node)))
            return false;
        if (const auto meaning = activation_of(g, node), before = activation_of(g, encoder); meaning && before)
            return same_codes(*meaning, *before);
        const auto agrees = [&](std::size_t index) {
            const value_id a = g.input(node, index);
            const value_id b = g.input(encoder, index);
            return a == b || (g.is_constant(a) && g.values(a) == g.values(b));
        };
        return agrees(1) && agrees(2) && decode->axis == encode->axis && decode->block_size == encode->block_size;
    }

    // Quantizers drop a Relu or ReLU6 after a layer if the codes begin at zero, so there it must come back.
    static void rewrite(rewriter& edit, node_id node) {
        any_graph& g = edit.graph();
        const value_id real = g.input(g.producer(g.input(node)));
        const node_id maker = g.producer(real);
        const std::optional<activation> meaning = activation_of(g, node);
        const bool may_be_negative = g.weights(maker) || shifts(g, maker) || scales(g, maker) ||
                                     g.is<ops::batch_normalization>(maker) || g.is<ops::concat>(maker);
        if (!may_be_negative || !meaning || meaning->zero_point != integer::lowest_of(meaning->type))
            return pass_on(edit, g.result(node), real);
        if (meaning->code_near(6) != integer::highest_of(meaning->type))
            return edit.replace(node, g.apply(ops::relu{}, real));
        const value_id zero = g.constant("zero", tensor::scalar(0.0F));
        edit.replace(node, g.apply(ops::clip{}, real, zero, g.constant("six", tensor::scalar(6.0F))));
    }
};

// Before: DQ(f(codes)), where f only moves values. After: f(DQ(codes)), so that the DQ meets its Q.
struct decode_before_moves {
    static constexpr auto name = "decode_before_moves";

    static void run(rewriter& edit) {
        any_graph& g = edit.graph();
        edit.for_each_node([&](node_id node) {
            const std::optional<coded> x = source_of(g, g.result(node));
            std::vector<value_id> chain{g.input(node)};
            while (g.facts(g.producer(chain.back())).only_moves_values)
                chain.push_back(g.input(g.producer(chain.back())));
            if (!x || chain.size() == 1 || !g.is<ops::quantize_linear>(g.producer(chain.back()))) return;
            value_id real = decode(g, {chain.back(), x->meaning});
            for (chain.pop_back(); !chain.empty(); chain.pop_back()) {
                const node_id mover = g.producer(chain.back());
                const std::span<const value_id> results = g.results(mover);
                const auto place = std::find(results.begin(), results.end(), chain.back()) - results.begin();
                real = g.result(copy_onto(g, mover, real), static_cast<std::size_t>(place));
            }
            edit.replace(node, real);
        });
    }
};

}  // namespace detail::lowering

struct restore_float {
    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
    static error run_parts(any_graph& g, pass_trace* trace) {
        namespace lowering = detail::lowering;
        const auto all = lowering::to_plain_qdq() | restore_weights{} | lowering::decode_before_moves{} |
                         lowering::remove_qdq{} | optimize{} | fuse{};
        return all.run_parts(g, trace);
    }
};

}  // namespace xq
