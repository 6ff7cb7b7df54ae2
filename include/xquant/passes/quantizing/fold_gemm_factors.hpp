// Before: Gemm<alpha, beta>(x, w, b), with constant w and b. After: Gemm(x, alpha * w, beta * b), the only form that
// integer runtimes fuse correctly.
#pragma once

#include <cstddef>

#include "xquant/graph/pass.hpp"
#include "xquant/ops/matmul.hpp"

namespace xq::detail {

struct fold_gemm_factors {
    static constexpr auto name = "fold_gemm_factors";

    static void run(rewriter& edit) {
        const any_graph& g = edit.graph();
        edit.for_each_node([&](node_id node) {
            if (!g.is<ops::gemm>(node)) return;
            ops::gemm op = *g.as<ops::gemm>(node);
            op.alpha = fold_factor(edit, node, 1, op.alpha);
            op.beta = fold_factor(edit, node, 2, op.beta);
            if (operation{op} != g.op(node)) edit.set_op(node, op);
        });
    }

private:
    // Returns the factor that remains.
    static float fold_factor(rewriter& edit, node_id node, std::size_t index, float factor) {
        const value_id input = edit.graph().input(node, index);
        if (factor == 1 || edit.graph().values(input).type() != element_type::float32) return factor;
        const tensor scaled = edit.graph().values(input).borrowed().owned();
        for (float& value : scaled.writable<float>()) value *= factor;
        edit.set_input(node, index, edit.constant_like(input, scaled));
        return 1;
    }
};

}  // namespace xq::detail
