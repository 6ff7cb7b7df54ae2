// Before: BatchNormalization(layer(x, w, b)), of a convolution, a transposed one, a Gemm or a MatMul of matrices.
// After: layer(x, w * k, (b - mean) * k + beta), where k = gamma / sqrt(variance + epsilon).
// Conditions: fold_affine's, and the batch norm is not training.
#pragma once

#include "xquant/passes/floats/fold_affine.hpp"

namespace xq {

struct fold_batch_norm : fold_affine {
    static constexpr auto name = "fold_batch_norm";

    template <class = void>
    static std::optional<detail::folded_layer> match(const any_graph& g, node_id node) {
        return g.is<ops::batch_normalization>(node) ? fold_affine::match(g, node) : std::nullopt;
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
