// Before: float operators between DQ and Q, or the QLinear operators that stand for those. After: our integer
// operators, each within one code of what it replaces, with channels last between them. What cannot be done stays as it
// is, and the trace says why.
//
// Whatever builds or runs an integer operator is a template, so that a file which lowers nothing compiles no kernel.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "xquant/ops/integer/qlinear_contrib.hpp"
#include "xquant/passes/floats/expand_operators.hpp"
#include "xquant/passes/floats/fold_constants.hpp"
#include "xquant/passes/floats/remove_identities.hpp"
#include "xquant/passes/lowering/channels_last.hpp"
#include "xquant/passes/lowering/propagation.hpp"
#include "xquant/passes/lowering/tables.hpp"
#include "xquant/passes/patterns/fusion_barrier.hpp"

namespace xq {
namespace detail::lowering {

// ONNX's own run as they are, which suits parameters that change.
inline bool stands_for_qdq(const any_graph& g, node_id node) {
    if (!g.is<ops::qlinear_conv>(node) && !g.is<ops::qlinear_matmul>(node))
        return g.op(node).domain() == contrib_domain;
    for (std::size_t index = 1; index < g.inputs(node).size(); ++index) {
        const bool may_vary = index == 3 && g.is<ops::qlinear_matmul>(node);
        if (!may_vary && !g.is_constant(g.input(node, index))) return false;
    }
    return true;
}

inline bool has_codes(const any_graph& g) {
    const std::vector<node_id> nodes = g.nodes();
    return std::any_of(nodes.begin(), nodes.end(), [&](node_id node) {
        return g.is<ops::dequantize_linear>(node) || g.is<ops::quantize_linear>(node) ||
               g.is<ops::qlinear_conv>(node) || g.is<ops::qlinear_matmul>(node) || stands_for_qdq(g, node);
    });
}

// Exporters compute scales and zero points from constants, and pass them through Identity.
inline auto to_plain_qdq() {
    return remove_identities{} | remove_fusion_barriers{} | fold_constants{} |
           expand_operators{.only_if = &stands_for_qdq} | fold_constants{};
}

// The first of equal Qs, DQs or Transposes of codes serves the readers of all in its block.
inline void merge_equals(rewriter& edit, node_id node) {
    const any_graph& g = edit.graph();
    const std::optional<activation> meaning = activation_of(g, node);
    if (!meaning && !(g.is<ops::transpose>(node) && integer_type_for(g.element(g.input(node))))) return;
    if (g.is_constant(g.input(node))) return;
    for (const use each : g.uses(g.input(node))) {
        if (each.node == node || each.input != 0 || table_of(g.op(each.node)).tag != table_of(g.op(node)).tag) continue;
        const std::optional<activation> other = activation_of(g, each.node);
        const bool is_equal = meaning ? other && same_codes(*meaning, *other) : g.op(each.node) == g.op(node);
        if (!is_equal || g.block(each.node) != g.block(node)) continue;
        edit.before(each.node);
        pass_on(edit, g.result(each.node), g.result(node));
    }
}

template <class = void>
error lower_operator(const context& at, node_id node) {
    const any_graph& g = at.g;
    if (propagate_through_scale(at, node)) return {};
    if (g.is<ops::shape_of>(node) && source_of(g, g.input(node))) {
        at.edit.set_input(node, 0, g.input(g.producer(g.input(node))));
        return {};
    }
    const std::optional<pool_form> pool = pool_form_of(g, node);
    if (!pool && only_moves(g, node)) {
        const error skipped = at.exemption(node);
        return skipped.ok() ? propagate_through_move(at, node) : skipped;
    }
    XQUANT_TRY(at.refusal(node));
    if (pool) return lower_pool(at, node, *pool);
    if (g.is<ops::conv>(node) || g.is<ops::conv_transpose>(node) || g.is<ops::gemm>(node)) return lower_layer(at, node);
    if (g.is<ops::matmul>(node)) return lower_matmul(at, node);
    if (g.is<ops::batch_normalization>(node)) return lower_batch_normalization(at, node);
    if (shifts(g, node) || g.is<ops::mul>(node)) return lower_arithmetic(at, node);
    if (g.is<ops::concat>(node)) return lower_concat(at, node);
    if (g.is<ops::softmax>(node)) return lower_softmax(at, node);
    if (g.facts(node).elementwise) return error{"it is not part of a function of one value between a DQ and a Q"};
    return error{"it has no integer form"};
}

inline bool reads_decoded(const any_graph& g, node_id node) {
    const std::span<const value_id> inputs = g.inputs(node);
    return std::any_of(inputs.begin(), inputs.end(),
                       [&](value_id each) { return g.is<ops::dequantize_linear>(g.producer(each)); });
}

struct lower_nodes {
    static constexpr auto name = "lower";
    std::span<const std::string> skip;
    std::span<const std::string> operators;
    requantize_mode rounding;

    template <class = void>
    error run(rewriter& edit) const {
        any_graph& g = edit.graph();
        const context at{edit, g, skip, operators, rounding};
        std::unordered_map<std::uint32_t, error> reasons;
        const auto lower_one = [&](node_id node) {
            if (g.is<ops::quantize_linear>(node)) {
                if (!fold_result(edit, node)) lower_function(at, node);
            } else if (reads_decoded(g, node) || pool_form_of(g, node)) {
                reasons[node.index] = lower_operator(at, node);
            }
        };
        const error failed = repeat(g, [&] {
            edit.for_each_node([&](node_id node) { merge_equals(edit, node); });
            const std::vector<node_id> nodes = g.nodes();
            for (std::size_t left = nodes.size(); left-- > 0;) propagate_backward(at, nodes[left]);
            edit.for_each_node(lower_one);
            layout_keeper<> layout{edit};
            edit.for_each_node([&](node_id node) { layout.visit(node); });
            return g.mistake();
        });
        for (const node_id node : g.nodes()) {
            if (reads_decoded(g, node) && !reasons[node.index].ok())
                edit.note(g.text(node) + " stays in float: " + reasons[node.index].message());
        }
        return failed;
    }
};

}  // namespace detail::lowering

struct lower {
    std::vector<std::string> skip{};       // globs for the layers that stay in float
    std::vector<std::string> operators{};  // such as "Conv"; all, if none is named
    requantize_mode rounding = requantize_mode::single_rounding;

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
    error run_parts(auto& g, pass_trace* trace) const {
        namespace lowering = detail::lowering;
        if (!lowering::has_codes(g)) return {};
        return (lowering::to_plain_qdq() | lowering::lower_nodes{skip, operators, rounding}).run_parts(g, trace);
    }
};

}  // namespace xq
