// Everything that can be asked of a graph. A question about "none" has an empty answer, so that a match can follow
// edges without checking each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "xquant/graph/infer.hpp"
#include "xquant/graph/store.hpp"

namespace xq {

// A named dimension, with the sizes that a run may give it.
struct symbol {
    std::string name;
    std::size_t least = 0;
    std::size_t most = any_number;
};

class graph_view;

namespace detail {

// What an `inference` refers to.
struct node_operands {
    std::vector<const operand*> inputs;
    std::vector<tensor_type> outputs;
    std::vector<std::vector<const tensor_type*>> body_lists;
    std::vector<inference::body_types> bodies;

    node_operands(const graph_store& store, node_id id) : outputs(store[id].results.size()) {
        inputs.reserve(store[id].inputs.size());
        for (const value_id input : store[id].inputs) inputs.push_back(input ? &store[input].known : nullptr);
        for (const block_id body : store[id].bodies)
            bodies.push_back(
                {list_types(store, store[body].inputs), list_types(store, store[store[body].exit].inputs)});
    }

    [[nodiscard]] inference context() { return {span_of(inputs), span_of(outputs), span_of(bodies)}; }

private:
    std::span<const tensor_type* const> list_types(const graph_store& store, std::span<const value_id> ids) {
        std::vector<const tensor_type*>& types = body_lists.emplace_back();
        for (const value_id id : ids) types.push_back(&store[id].known.type);
        return span_of(types);
    }
};

// An operator checks its weight only once it knows every input's type and rank.
inline bool suits(const weight_facts& stated, const dims& weight) {
    if (!weight.ranked()) return true;
    if (stated.channel_axis >= weight.rank() || stated.summed_axis >= weight.rank()) return false;
    const dim summed = weight[stated.summed_axis];
    const std::size_t groups = stated.stacked_groups;
    return groups == 1 || !summed.known() || (groups != 0 && groups <= summed.size() && summed.size() % groups == 0);
}

inline const graph_store& store_of(const graph_view& g);

}  // namespace detail

// References and spans that it returns are good until the next edit.
class graph_view {
public:
    // The graph's own, unless a body is named.
    [[nodiscard]] std::span<const value_id> inputs(block_id block = detail::root_block) const {
        return store_[block].inputs;
    }
    [[nodiscard]] std::span<const value_id> outputs(block_id block = detail::root_block) const {
        return store_[store_[block].exit].inputs;
    }
    [[nodiscard]] const std::string& output_name(std::size_t index, block_id block = detail::root_block) const {
        return index < store_[block].ports.size() ? store_[block].ports[index].name : store_[value_id{}].name;
    }
    // In an order in which they can run.
    [[nodiscard]] std::vector<node_id> nodes_of(block_id block = detail::root_block) const {
        std::vector<node_id> found;
        for (node_id at = store_[block].first; at != store_[block].exit; at = store_[at].next) found.push_back(at);
        return found;
    }
    // At every depth. A node follows its bodies.
    [[nodiscard]] std::vector<node_id> nodes() const {
        std::vector<node_id> found;
        collect(detail::root_block, found);
        return found;
    }
    template <class Op>
    [[nodiscard]] std::size_t count() const {
        std::size_t found = 0;
        for (const detail::node_record& node : store_.nodes) found += node.op.as<Op>() != nullptr ? 1U : 0U;
        return found;
    }
    [[nodiscard]] std::vector<value_id> constants() const {
        std::vector<value_id> found;
        for (value_id id{1}; id.index < store_.values.size(); ++id.index) {
            if (is_constant(id)) found.push_back(id);
        }
        return found;
    }
    [[nodiscard]] std::span<const xq::symbol> symbols() const { return detail::span_of(symbols_); }

    // Of a node.
    [[nodiscard]] bool exists(node_id node) const { return static_cast<bool>(store_[node].block); }
    [[nodiscard]] const operation& op(node_id node) const { return store_[node].op; }
    [[nodiscard]] const op_facts& facts(node_id node) const { return op(node).facts(); }
    template <class Op>
    [[nodiscard]] const Op* as(node_id node) const {
        return op(node).as<Op>();
    }
    template <class Op>
    [[nodiscard]] bool is(node_id node) const {
        return as<Op>(node) != nullptr;
    }
    [[nodiscard]] const std::string& name(node_id node) const { return store_[node].name; }
    [[nodiscard]] std::span<const value_id> inputs(node_id node) const { return store_[node].inputs; }
    [[nodiscard]] std::span<const value_id> results(node_id node) const { return store_[node].results; }
    [[nodiscard]] value_id input(node_id node, std::size_t index = 0) const { return at(inputs(node), index); }
    [[nodiscard]] value_id result(node_id node, std::size_t index = 0) const { return at(results(node), index); }
    [[nodiscard]] std::span<const block_id> bodies(node_id node) const { return detail::span_of(store_[node].bodies); }
    [[nodiscard]] block_id block(node_id node) const { return store_[node].block; }
    [[nodiscard]] node_id owner(block_id body) const { return store_[body].owner; }
    [[nodiscard]] std::optional<weight_facts> weights(node_id node) const {
        if (detail::table_of(op(node)).weights == nullptr) return std::nullopt;
        detail::node_operands operands{store_, node};
        const auto stated = detail::table_of(op(node)).weights(detail::fields_of(op(node)), operands.context());
        return stated && detail::suits(*stated, shape(input(node, stated->weight))) ? stated : std::nullopt;
    }
    [[nodiscard]] bool changes_nothing(node_id node) const {
        if (facts(node).only_reshapes && same(shape(input(node)), shape(result(node)))) return true;
        if (detail::table_of(op(node)).changes_nothing == nullptr) return false;
        detail::node_operands operands{store_, node};
        return detail::table_of(op(node)).changes_nothing(detail::fields_of(op(node)), operands.context());
    }

    // Of a value.
    [[nodiscard]] value_id find(const std::string& name) const { return store_.find(name); }
    [[nodiscard]] const std::string& name(value_id value) const { return store_[value].name; }
    [[nodiscard]] const tensor_type& type(value_id value) const { return store_[value].known.type; }
    [[nodiscard]] element_type element(value_id value) const { return type(value).element; }
    [[nodiscard]] const dims& shape(value_id value) const { return type(value).shape; }
    [[nodiscard]] node_id producer(value_id value) const { return store_[value].producer; }
    // None for a constant, which every block may read.
    [[nodiscard]] block_id block(value_id value) const { return store_[value].block; }
    // How it is quantized, if its producer says.
    [[nodiscard]] std::string scheme(value_id value) const {
        const node_id node = producer(value);
        if (detail::table_of(op(node)).result_scheme == nullptr || result(node) != value) return {};
        detail::node_operands operands{store_, node};
        return detail::table_of(op(node)).result_scheme(detail::fields_of(op(node)), operands.context());
    }
    [[nodiscard]] bool is_input(value_id value) const { return store_[value].kind == detail::value_kind::input; }
    // Of the graph or of a body.
    [[nodiscard]] bool is_output(value_id value) const { return store_[value].output_uses != 0; }
    // An input with a default is none: a caller may feed another value.
    [[nodiscard]] bool is_constant(value_id value) const { return store_[value].kind == detail::value_kind::constant; }
    // Not `defined()` unless it is a constant.
    [[nodiscard]] const tensor& values(value_id value) const { return store_[value].known.values; }
    [[nodiscard]] const tensor& default_of(value_id input) const { return store_[input].fallback; }
    // Counts outputs, each input of a node apart, and what bodies read.
    [[nodiscard]] std::size_t use_count(value_id value) const { return store_[value].uses.size(); }
    // By nodes, in no particular order.
    [[nodiscard]] std::vector<use> uses(value_id value) const {
        std::vector<use> found = store_[value].uses;
        std::erase_if(found, [&](use each) { return store_.is_exit(each.node); });
        return found;
    }
    // The node that may absorb this value: its only use of any kind, in the block that makes it.
    [[nodiscard]] node_id sole_user(value_id value) const {
        if (use_count(value) != 1 || is_output(value)) return {};
        const node_id user = store_[value].uses.front().node;
        return is_constant(value) || block(user) == store_[value].block ? user : node_id{};
    }
    // Whether an equal value can take the place of `old` with no node between. An output needs one that can take its
    // name.
    [[nodiscard]] bool can_stand_for(value_id value, value_id old) const {
        return !is_output(old) || (producer(value) && store_[value].block == store_[old].block && !is_output(value));
    }

    // For messages: `node "conv1" (Conv)`, `float32[batch, 3]`.
    [[nodiscard]] std::string text(node_id node) const {
        const std::string kind = " (" + std::string{op(node).name()} + ")";
        if (!name(node).empty() || !result(node)) return "node " + detail::in_quotes(name(node)) + kind;
        return "the node that makes " + detail::in_quotes(name(result(node))) + kind;
    }
    [[nodiscard]] std::string text(const dims& extents) const {
        if (!extents.ranked()) return "[...]";
        std::string list;
        for (const dim each : extents) {
            if (!list.empty()) list += ", ";
            if (each.known()) {
                list += std::to_string(each.value());
            } else {
                list += each.is_symbol() && each.symbol() < symbols_.size() ? symbols_[each.symbol()].name : "?";
            }
        }
        return "[" + list + "]";
    }
    [[nodiscard]] std::string text(const tensor_type& of) const {
        return std::string{name_of(of.element)} + text(of.shape);
    }

protected:
    detail::graph_store store_;
    std::vector<xq::symbol> symbols_;

private:
    friend const detail::graph_store& detail::store_of(const graph_view& g);

    static value_id at(std::span<const value_id> list, std::size_t index) {
        return index < list.size() ? list[index] : value_id{};
    }

    // NOLINTNEXTLINE(misc-no-recursion): as deep as graphs are nested
    void collect(block_id block, std::vector<node_id>& found) const {
        for (node_id at = store_[block].first; at != store_[block].exit; at = store_[at].next) {
            for (const block_id body : store_[at].bodies) collect(body, found);
            found.push_back(at);
        }
    }
};

inline const detail::graph_store& detail::store_of(const graph_view& g) { return g.store_; }

}  // namespace xq
