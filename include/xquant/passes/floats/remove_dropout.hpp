// Before: f(Dropout(x)). After: f(x).
// Conditions: its training mode is absent or a constant false. It stays for the readers of its mask, and for an output
// whose name x cannot take.
#pragma once

#include "xquant/graph/pass.hpp"
#include "xquant/ops/dropout.hpp"

namespace xq {

struct remove_dropout {
    static constexpr auto name = "remove_dropout";

    static bool match(const any_graph& g, node_id node) {
        return g.is<ops::dropout>(node) && g.changes_nothing(node) && g.use_count(g.result(node)) != 0 &&
               g.can_stand_for(g.input(node), g.result(node));
    }
    static void rewrite(rewriter& edit, node_id node) { edit.replace(node, edit.graph().input(node)); }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
