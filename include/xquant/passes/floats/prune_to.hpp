// Before: any graph. After: its outputs are the named tensors, in that order, and it has only the nodes, constants and
// inputs that they need.
// Conditions: each name is that of an output, or of a tensor outside any body.
#pragma once

#include <string>
#include <vector>

#include "xquant/passes/floats/remove_dead_code.hpp"

namespace xq {

struct prune_to {
    static constexpr auto name = "prune_to";
    std::vector<std::string> outputs;

    void run(rewriter& edit) const {
        const any_graph& g = edit.graph();
        if (outputs.empty()) return edit.fail(error{"no output is named"});
        edit.set_outputs(outputs);
        remove_dead_code::run(edit);
        std::vector<value_id> unused;
        for (const value_id input : g.inputs()) {
            if (g.use_count(input) != 0) continue;
            unused.push_back(input);
            edit.note("input " + detail::in_quotes(g.name(input)) + " is no longer needed");
        }
        edit.remove_inputs(unused);
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
