// Before: a DQ, a Q or a Cast of constants. After: the constant that it gives, so that no run decodes it again.
#pragma once

#include "xquant/graph/pass.hpp"
#include "xquant/graph/session.hpp"
#include "xquant/ops/cast.hpp"
#include "xquant/ops/quantized/quantize_linear.hpp"
#include "xquant/passes/patterns/constant_inputs.hpp"

namespace xq {
namespace detail {

// The only result of a node whose inputs are all constants. Otherwise, or if the node fails, not `defined()`.
inline tensor constant_result(const graph_view& g, node_id node) {
    if (g.results(node).size() != 1 || !reads_only_constants(g, node)) return {};
    const auto results = evaluate(g.op(node), constant_inputs(g, node));
    return results.ok() ? results.value()[0] : tensor{};
}

inline bool fold_result(rewriter& edit, node_id node) {
    const tensor values = constant_result(edit.graph(), node);
    if (values.defined()) edit.replace(node, edit.constant("", values));
    return values.defined();
}

}  // namespace detail

struct restore_weights {
    static constexpr auto name = "restore_weights";

    static void run(rewriter& edit) {
        const any_graph& g = edit.graph();
        edit.for_each_node([&](node_id node) {
            if (g.is<ops::dequantize_linear>(node) || g.is<ops::quantize_linear>(node) || g.is<ops::cast>(node))
                detail::fold_result(edit, node);
        });
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
