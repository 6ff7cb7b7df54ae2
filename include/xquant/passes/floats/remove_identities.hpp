// Before: f(n(x)), where n changes nothing: an Identity, a Cast to x's type, a Reshape to x's shape, and so on.
// After: f(x).
// Conditions: the operator says so, from what is known before a run. An output keeps n unless x can take its name.
#pragma once

#include "xquant/graph/pass.hpp"

namespace xq {

struct remove_identities {
    static constexpr auto name = "remove_identities";

    static bool match(const any_graph& g, node_id node) {
        return g.results(node).size() == 1 && g.can_stand_for(g.input(node), g.result(node)) && g.changes_nothing(node);
    }
    static void rewrite(rewriter& edit, node_id node) { edit.replace(node, edit.graph().input(node)); }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
