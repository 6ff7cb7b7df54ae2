// Before: a node whose operator has `expand`. After: the plainer nodes that it builds, expanded in turn.
// An `expand` that gives no values leaves its node as it is.
#pragma once

#include <string>
#include <vector>

#include "xquant/graph/pass.hpp"
#include "xquant/passes/patterns/layer_choice.hpp"

namespace xq {

struct expand_operators {
    static constexpr auto name = "expand_operators";
    std::vector<std::string> operators{};  // all, if none is named
    bool (*only_if)(const any_graph&, node_id) = nullptr;

    [[nodiscard]] bool match(const any_graph& g, node_id node) const {
        if (detail::table_of(g.op(node)).expand == nullptr || (only_if != nullptr && !only_if(g, node))) return false;
        return detail::is_selected(g, node, operators);
    }
    static void rewrite(rewriter& edit, node_id node) {
        any_graph& g = edit.graph();
        const operation op = g.op(node);
        const std::vector<value_id> inputs{g.inputs(node).begin(), g.inputs(node).end()};
        std::vector<value_id> made = detail::table_of(op).expand(detail::fields_of(op), g, inputs);
        if (made.empty()) return;
        if (made.size() < g.results(node).size()) return edit.fail(error{"its expansion has too few results"});
        for (const value_id each : made) edit.erase_if_unused(each);
        made.resize(g.results(node).size());
        edit.replace(node, made);
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
