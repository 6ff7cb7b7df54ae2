// Before: layer(x, w, b) + c, or a Sub, of a layer that takes a bias. After: layer(x, w, b + c).
// Conditions: fold_affine's.
#pragma once

#include "xquant/passes/floats/fold_affine.hpp"

namespace xq {

struct fold_bias : fold_affine {
    static constexpr auto name = "fold_bias";

    template <class = void>
    static std::optional<detail::folded_layer> match(const any_graph& g, node_id node) {
        const bool wanted = detail::shifts(g, node) && !g.is<ops::matmul>(g.producer(detail::varying_input(g, node)));
        return wanted ? fold_affine::match(g, node) : std::nullopt;
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
