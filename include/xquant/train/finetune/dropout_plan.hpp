// Carries a model's Dropout nodes around folding and quantizer placement, which must not see them, into the graph that
// is trained. A Dropout is restored on each edge that read it, so it follows that edge's quantizer, whose range its
// gain would exceed.
#pragma once

#include <cstdint>
#include <format>
#include <string>
#include <vector>

#include "xquant/passes/pipelines.hpp"
#include "xquant/passes/quantizing/quantizers.hpp"
#include "xquant/train/ops/seeded_dropout.hpp"

namespace xq::detail {

class dropout_plan {
public:
    // Records the Dropout nodes of `g`, whatever their training_mode, and removes them.
    error extract(any_graph& g) {
        if (g.count<ops::dropout>() == 0) return {};
        // In training mode they survive `optimize`, after which their readers are nearly all final.
        XQUANT_TRY((set_training_mode{true} | optimize{})(g));
        recorded_ = g;
        return (set_training_mode{false} | remove_dropout{})(g);
    }

    // Adds a seeded_dropout for each to `g`, which derives from the graph that `extract` left. `key` is their second
    // input. A Dropout that cannot be restored gets a note.
    error insert(any_graph& g, value_id key, std::vector<std::string>& notes) const {
        rewriter edit{g};
        std::uint64_t stream = 0;
        for (const node_id node : recorded_.nodes()) {
            if (!recorded_.is<ops::dropout>(node)) continue;
            const auto ratio = get_ratio(node);
            if (!ratio.ok()) return ratio.status().within(recorded_.text(node));
            if (ratio.value() == 0) continue;
            const seeded_dropout op{ratio.value(), stream++};
            std::vector<use> edges;
            if (!find_edges(g, node, edges)) {
                notes.push_back(recorded_.text(node) +
                                " is not applied to a reader that is folded, merged, nested or not float32");
            }
            for (const use edge : edges) {
                edit.before(edge.node);
                edit.set_input(edge.node, edge.input, edit.apply(op, g.input(edge.node, edge.input), key));
            }
        }
        edit.finish();
        return g.mistake();
    }

    // Undoes `insert`. No value is renamed.
    static void remove(rewriter& edit) {
        const any_graph& g = edit.graph();
        edit.for_each_node([&](node_id node) {
            if (!g.is<seeded_dropout>(node)) return;
            for (const use edge : get_all_uses(g, g.result(node))) edit.set_input(edge.node, edge.input, g.input(node));
        });
    }

private:
    struct set_training_mode {
        static constexpr auto name = "set_training_mode";
        bool is_training = false;

        void run(rewriter& edit) const {
            edit.for_each_node([&](node_id node) {
                if (edit.graph().is<ops::dropout>(node))
                    edit.set_input(node, 2, is_training ? edit.constant("", tensor::scalar(true)) : value_id{});
            });
        }
    };

    // Unlike graph_view::uses, it includes the graph's outputs.
    static std::vector<use> get_all_uses(const graph_view& g, value_id value) { return store_of(g)[value].uses; }

    [[nodiscard]] result<float, error> get_ratio(node_id dropout) const {
        const value_id input = recorded_.input(dropout, 1);
        if (!input) return 0.5F;  // ONNX's default
        if (!recorded_.is_constant(input))
            return error{std::format("ratio {} is not a constant", in_quotes(recorded_.name(input)))};
        const auto ratio = element_as<float>(recorded_.values(input));
        if (ratio >= 0 && ratio < 1) return ratio;
        return error{std::format("ratio is {}, expected at least 0 and below 1", ratio)};
    }

    // Whether the recorded node can be folded into the layer before it.
    [[nodiscard]] bool is_affine(node_id node) const {
        return recorded_.is<ops::batch_normalization>(node) || shifts(recorded_, node) || scales(recorded_, node);
    }

    // The node of `g` that computes what the recorded node did, or null. A rewrite keeps the name of its last result.
    [[nodiscard]] node_id find_successor(const graph_view& g, node_id node) const {
        if (g.exists(node)) return node;
        value_id value = recorded_.result(node);
        while (!g.find(recorded_.name(value))) {
            const node_id reader = recorded_.sole_user(value);
            if (!recorded_.is<ops::dropout>(reader) && !is_affine(reader)) return {};
            value = recorded_.result(reader);
        }
        const node_id producer = g.producer(g.find(recorded_.name(value)));
        return quantizes(g, producer) ? g.producer(g.input(producer)) : producer;
    }

    // Appends the edges of `g` that stand for the uses of a recorded Dropout's result. False if one has none.
    // NOLINTNEXTLINE(misc-no-recursion): as deep as Dropout nodes are chained
    bool find_edges(const graph_view& g, node_id dropout, std::vector<use>& edges) const {
        const value_id dropped = recorded_.result(dropout);
        if (recorded_.element(dropped) != element_type::float32 || recorded_.block(dropout) != root_block) return false;
        bool is_complete = true;
        for (const use edge : get_all_uses(recorded_, dropped)) {
            if (recorded_.is<ops::dropout>(edge.node)) {
                is_complete &= find_edges(g, edge.node, edges);
                continue;
            }
            const node_id reader = find_successor(g, edge.node);
            if (!reader) {
                is_complete = false;
            } else if (is_affine(edge.node) && g.weights(reader)) {
                // The reader is folded into the layer before the Dropout, which then follows both.
                const node_id user = g.sole_user(g.result(reader));
                edges.append_range(get_all_uses(g, g.result(quantizes(g, user) ? user : reader)));
            } else {
                edges.push_back({reader, edge.input});
            }
        }
        return is_complete;
    }

    any_graph recorded_;
};

}  // namespace xq::detail
