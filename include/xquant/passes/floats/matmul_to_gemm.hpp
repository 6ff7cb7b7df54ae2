// Before: MatMul(x, w) + c, or a Sub. After: Gemm(x, w, c).
// Conditions: fold_affine's, and x and w are matrices.
#pragma once

#include "xquant/passes/floats/fold_affine.hpp"

namespace xq {

struct matmul_to_gemm : fold_affine {
    static constexpr auto name = "matmul_to_gemm";

    template <class = void>
    static std::optional<detail::folded_layer> match(const any_graph& g, node_id node) {
        const bool wanted = detail::shifts(g, node) && g.is<ops::matmul>(g.producer(detail::varying_input(g, node)));
        return wanted ? fold_affine::match(g, node) : std::nullopt;
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
