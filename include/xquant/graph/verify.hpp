// Whether a graph is whole: built without a mistake, each value made before it is read and where its reader can see
// it, and each output still of its type. Types and shapes are checked as nodes are added and changed.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "xquant/graph/any_graph.hpp"

namespace xq {
namespace detail {

class verifier {
public:
    explicit verifier(const any_graph& g) : g_{&g}, visible_(store_of(g).values.size()) {}

    // NOLINTNEXTLINE(misc-no-recursion): as deep as graphs are nested
    error check(block_id block) {
        const std::vector<node_id> nodes = g_->nodes_of(block);
        show(g_->inputs(block), true);
        for (const node_id node : nodes) {
            if (const error wrong = check_reads(g_->inputs(node)); !wrong.ok()) return wrong.within(g_->text(node));
            for (const block_id body : g_->bodies(node)) {
                XQUANT_TRY(check(body));
            }
            show(g_->results(node), true);
        }
        if (const error wrong = check_reads(g_->outputs(block)); !wrong.ok()) return wrong.within("an output");
        show(g_->inputs(block), false);
        for (const node_id node : nodes) show(g_->results(node), false);
        return check_ports(block);
    }

private:
    void show(std::span<const value_id> values, bool visible) {
        for (const value_id value : values) visible_[value.index] = visible;
    }

    [[nodiscard]] error check_reads(std::span<const value_id> values) const {
        for (const value_id value : values) {
            if (!value || g_->is_constant(value) || visible_[value.index]) continue;
            return error{"it reads " + in_quotes(g_->name(value)) + ", which is made later or in another body"};
        }
        return {};
    }

    [[nodiscard]] error check_ports(block_id block) const {
        std::unordered_map<std::string_view, value_id> named;
        for (std::size_t index = 0; index < g_->outputs(block).size(); ++index) {
            const port& each = store_of(*g_)[block].ports[index];
            // The builder misses this where an output's value has another name, as an input does.
            const value_id value = g_->outputs(block)[index];
            if (block == root_block && named.try_emplace(each.name, value).first->second != value)
                return error{"output " + in_quotes(each.name) + ": the name is taken"};
            const element_type now = g_->element(value);
            const element_type was = each.declared.element;
            if (now == was || now == element_type::undefined || was == element_type::undefined) continue;
            return error{"output " + in_quotes(each.name) + " is " + std::string{name_of(now)} + ", and must be " +
                         std::string{name_of(was)}};
        }
        return {};
    }

    const any_graph* g_;
    std::vector<bool> visible_;
};

}  // namespace detail

inline error verify(const any_graph& g) {
    return g.mistake().ok() ? detail::verifier{g}.check(detail::root_block) : g.mistake();
}

}  // namespace xq
