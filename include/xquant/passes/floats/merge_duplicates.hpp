// Before: equal constants, or equal operations on the same inputs in one block. After: the first of each.
// Conditions: the operator `folds`, so it gives the same results each time. An operator that does not, such as one that
// quantizes, also keeps its own constants: they may be set or trained apart.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <map>
#include <tuple>
#include <vector>

#include "xquant/graph/pass.hpp"

namespace xq {

struct merge_duplicates {
    static constexpr auto name = "merge_duplicates";

    template <class = void>
    static void run(rewriter& edit) {
        merge_constants(edit);
        merge_nodes(edit);
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    struct tensor_order {
        bool operator()(const tensor* a, const tensor* b) const {
            const auto sizes = [](const tensor* of) { return std::tuple{of->type(), of->bytes().size()}; };
            if (sizes(a) != sizes(b)) return sizes(a) < sizes(b);
            if (a->shape() != b->shape())
                return std::lexicographical_compare(a->shape().begin(), a->shape().end(), b->shape().begin(),
                                                    b->shape().end());
            return !a->bytes().empty() && std::memcmp(a->bytes().data(), b->bytes().data(), a->bytes().size()) < 0;
        }
    };

    template <class = void>
    static void merge_constants(rewriter& edit) {
        const any_graph& g = edit.graph();
        std::map<const tensor*, value_id, tensor_order> seen;  // No value is added, so the pointers stay good.
        for (const value_id constant : g.constants()) {
            bool shareable = !g.is_output(constant) && g.use_count(constant) != 0;
            for (const use each : g.uses(constant)) shareable = shareable && g.facts(each.node).folds;
            if (shareable) edit.replace(constant, seen.try_emplace(&g.values(constant), constant).first->second);
        }
    }

    // Only so many of one operator's nodes on the same inputs are compared, which keeps the time linear.
    static constexpr std::size_t max_compared = 16;

    template <class = void>
    static void merge_nodes(rewriter& edit) {
        const any_graph& g = edit.graph();
        std::map<std::vector<std::size_t>, std::vector<node_id>> seen;
        edit.for_each_node([&](node_id node) {
            if (!g.facts(node).folds || !g.bodies(node).empty()) return;
            std::vector<std::size_t> key{g.block(node).index, g.results(node).size(),
                                         std::hash<std::string_view>{}(g.op(node).name())};
            for (const value_id input : g.inputs(node)) key.push_back(input.index);
            std::vector<node_id>& alike = seen[std::move(key)];
            for (const node_id first : alike) {
                if (can_merge(g, first, node))
                    return edit.replace(node, std::vector<value_id>{g.results(first).begin(), g.results(first).end()});
            }
            if (alike.size() < max_compared) alike.push_back(node);
        });
    }

    static bool can_merge(const any_graph& g, node_id first, node_id later) {
        bool can = g.op(first) == g.op(later);
        for (std::size_t i = 0; can && i < g.results(later).size(); ++i)
            can = g.can_stand_for(g.result(first, i), g.result(later, i));
        return can;
    }
};

}  // namespace xq
