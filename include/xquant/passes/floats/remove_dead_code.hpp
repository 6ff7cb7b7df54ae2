// Before: nodes and constants that no output depends on. After: none, at any depth. Inputs stay.
#pragma once

#include "xquant/graph/pass.hpp"

namespace xq {

struct remove_dead_code {
    static constexpr auto name = "remove_dead_code";

    static void run(rewriter& edit) {
        for (const value_id constant : edit.graph().constants()) edit.erase_if_unused(constant);
        edit.for_each_node([&](node_id node) { edit.erase_if_unused(edit.graph().result(node)); });
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
