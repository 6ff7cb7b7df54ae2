// Before: an input with a default, which a caller may override and so no pass may fold. After: a constant.
// This changes what the model takes, so no ready pipeline does it, and each input is a note in the trace.
#pragma once

#include <string>
#include <vector>

#include "xquant/graph/pass.hpp"

namespace xq {

struct freeze_defaults {
    static constexpr auto name = "freeze_defaults";
    std::vector<std::string> inputs{};  // all that have a default, if none is named

    void run(rewriter& edit) const {
        const any_graph& g = edit.graph();
        std::vector<bool> chosen(detail::store_of(g).values.size(), inputs.empty());
        for (const std::string& wanted : inputs) {
            const value_id value = g.find(wanted);
            if (!g.default_of(value).defined() && !g.is_constant(value))
                return edit.fail(error{"no input with a default is called " + detail::in_quotes(wanted)});
            chosen[value.index] = true;
        }
        std::vector<value_id> frozen;
        for (const value_id input : g.inputs()) {
            if (!chosen[input.index] || !g.default_of(input).defined()) continue;
            frozen.push_back(input);
            edit.note("input " + detail::in_quotes(g.name(input)) + " is now a constant");
        }
        edit.remove_inputs(frozen);
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
