// Before: layer(x, w, b) * k, or a Div. After: layer(x, w * k, b * k).
// Conditions: fold_affine's.
#pragma once

#include "xquant/passes/floats/fold_affine.hpp"

namespace xq {

struct fold_scale : fold_affine {
    static constexpr auto name = "fold_scale";

    template <class = void>
    static std::optional<detail::folded_layer> match(const any_graph& g, node_id node) {
        return detail::scales(g, node) ? fold_affine::match(g, node) : std::nullopt;
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
