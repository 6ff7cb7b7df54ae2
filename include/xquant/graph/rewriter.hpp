// The one way to change a graph's nodes. A pass adds what it wants and points readers at it; the rewriter keeps the
// outputs' names and types, infers again what changed, and erases what lost its last use. Constants and the results of
// a node that stays are never touched, so other readers see what they saw.
//
// As in building, a mistake is kept and ends the pass.
#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "xquant/graph/any_graph.hpp"
#include "xquant/graph/dce_worklist.hpp"
#include "xquant/host/file_limits.hpp"

namespace xq {

class rewriter {
public:
    explicit rewriter(any_graph& g) : g_{&g}, store_{&g.store_}, outer_place_{g.place_}, loose_{g.store_} {
        mark_new();
    }
    rewriter(const rewriter&) = delete;
    rewriter& operator=(const rewriter&) = delete;
    ~rewriter() {
        g_->place_ = outer_place_;
        g_->node_name_.clear();
    }

    // To ask, and to build on.
    [[nodiscard]] any_graph& graph() const { return *g_; }
    value_id apply(const operation& op, std::same_as<value_id> auto... inputs) { return g_->apply(op, inputs...); }
    value_id constant(const std::string& name, const auto& values) { return g_->constant(name, values); }
    // New values for a constant's one reader keep its name. For one reader of several, they get a numbered one.
    value_id constant_like(value_id old, const tensor& values) {
        const value_id made = g_->constant(g_->name(old), values);
        if (made && g_->is_constant(old) && g_->sole_user(old)) store_->take_name(made, g_->name(old));
        return made;
    }

    // Where new nodes go. Before a node they also take its name, by which patterns and reports know the layer.
    void before(node_id node) { move_to(node, g_->name(node)); }
    // As early as the value can be read, so that all its readers can share them.
    void after(value_id value) {
        const detail::value_record& record = (*store_)[value];
        const block_id block = record.block ? record.block : detail::root_block;
        move_to(record.producer ? (*store_)[record.producer].next : (*store_)[block].first, {});
    }
    void name_like(node_id node) { g_->node_name_ = g_->name(node); }

    // Every reader of `old` reads `made`, except the nodes added since the place was set.
    void replace(value_id old, value_id made) {
        if (old == made || !agrees(old, made)) return;
        const bool could_take_name = !g_->is_input(made) && !g_->is_port(made) && g_->producer(old);
        const bool was_port = g_->is_port(old);
        const std::vector<use> uses = (*store_)[old].uses;
        for (const use each : uses) {
            if (each.node.index < first_new_node_ || store_->is_exit(each.node)) set_input(each.node, each.input, made);
        }
        if (could_take_name && (was_port || (made.index >= first_new_value_ && g_->use_count(old) == 0)))
            store_->take_name(made, g_->name(old));
        loose_.suspect(old);
    }
    void replace(node_id node, value_id made) { replace(g_->result(node), made); }
    void replace(node_id node, const std::vector<value_id>& made) {
        for (std::size_t index = 0; index < made.size(); ++index) replace(g_->result(node, index), made[index]);
    }

    // These two change what the node's readers see.
    void set_input(node_id node, std::size_t index, value_id value) {
        if (!g_->exists(node) || (value && (*store_)[value].kind == detail::value_kind::none))
            fail(error{"a node or a value is not of this graph"});
        if (!g_->mistake().ok() || g_->input(node, index) == value) return;
        loose_.suspect(g_->input(node, index));
        store_->set_input(node, index, value);
        changed(node);
    }
    void set_op(node_id node, const operation& op) {
        fail(g_->exists(node) ? g_->admits(op).within(g_->text(node)) : error{"a node is not of this graph"});
        if (!g_->mistake().ok()) return;
        (*store_)[node].op = op;
        changed(node);
    }

    // Erases the value's node, or the constant, if nothing reads it when the step ends.
    void erase_if_unused(value_id value) { loose_.suspect(value); }

    // Moves the nodes of a body that has no inputs to before its owner, and gives the body's outputs.
    std::vector<value_id> inline_body(block_id body) {
        if (!g_->owner(body) || !g_->inputs(body).empty()) fail(error{"only a body without inputs can be inlined"});
        if (!g_->mistake().ok()) return {};
        for (const node_id node : g_->nodes_of(body)) store_->move_node(node, g_->owner(body));
        changed(g_->owner(body));
        return {g_->outputs(body).begin(), g_->outputs(body).end()};
    }

    // The graph's outputs become these, under their names.
    template <class = void>
    void set_outputs(const std::vector<std::string>& names) {
        const std::vector<detail::port>& old = (*store_)[detail::root_block].ports;
        std::unordered_map<std::string, std::size_t> places;
        for (std::size_t index = 0; index < old.size(); ++index) places.emplace(old[index].name, index);
        std::vector<detail::port> ports;
        std::vector<value_id> values;
        bool same_names = names.size() == old.size();
        for (const std::string& name : names) {
            const auto [place, is_new] = places.try_emplace(name);
            const std::size_t index = std::exchange(place->second, any_number);
            if (index == any_number) return fail(error{detail::in_quotes(name) + " is named twice"});
            const value_id value = is_new ? g_->find(name) : g_->outputs()[index];
            if (!value) return fail(error{"no tensor is called " + detail::in_quotes(name)});
            if ((*store_)[value].block > detail::root_block)
                return fail(error{detail::in_quotes(name) + " is inside a nested graph"});
            same_names = same_names && !is_new && index == ports.size();
            values.push_back(value);
            ports.push_back(is_new ? detail::port{name, g_->type(value), {}} : old[index]);
        }
        if (same_names) return;
        loose_.suspect(g_->outputs());
        store_->set_inputs((*store_)[detail::root_block].exit, values);
        (*store_)[detail::root_block].ports = std::move(ports);
        ++store_->edits.changed;
    }

    // Takes inputs of the graph away. One that has a default becomes a constant; nothing may read any other.
    void remove_inputs(const std::vector<value_id>& inputs) {
        for (const value_id input : inputs) {
            detail::value_record& record = (*store_)[input];
            if (!g_->is_input(input) || record.block != detail::root_block ||
                (!record.fallback.defined() && !record.uses.empty())) {
                return fail(error{detail::in_quotes(record.name) + " is not an input that is unused or has a default"});
            }
            record.kind = detail::value_kind::constant;
            record.block = {};
            record.known.values = std::exchange(record.fallback, {});
            record.known.type.shape = record.known.values.shape();
            for (const use each : record.uses) store_->make_stale(each.node);
            loose_.suspect(input);
            ++store_->edits.changed;
        }
        std::erase_if((*store_)[detail::root_block].inputs, [&](value_id each) { return !g_->is_input(each); });
    }

    // Gives numbers to dimensions that an input of the graph left open.
    void narrow_input(value_id input, const dims& extents) {
        if (!g_->is_input(input) || differ(g_->shape(input), extents))
            return fail(error{detail::in_quotes(g_->name(input)) + " is not an input that takes " + g_->text(extents)});
        if (g_->shape(input) == extents) return;
        g_->set_type(input, {.element = g_->element(input), .shape = extents}, {});
        ++store_->edits.changed;
    }

    void fail(const error& cause) { g_->fail(cause); }
    // For the trace.
    void note(std::string text) { notes_.push_back(std::move(text)); }
    [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

    // Calls visit(node) for each node that is there now, at every depth and in order, with the place set before it.
    // Each call is a step, after which what has lost its last use is gone.
    template <class Visit>
    void for_each_node(const Visit& visit) {
        store_->may_be_stale = false;
        for (const node_id node : g_->nodes()) {
            if (!arrive(node)) continue;
            const std::size_t given = store_->given_bytes;
            visit(node);
            sweep();
            check_growth(given);
        }
    }

    // Ends the last step, and brings every type up to date. A pass need not call it.
    void finish() {
        loose_.suspect_new_constants();
        sweep();
        if (store_->may_be_stale) for_each_node([](node_id /*node*/) {});
    }

private:
    // Or a small model could fill any memory, with a thousand nodes that each fold to a copy of one constant.
    void check_growth(std::size_t given) {
        store_->given_bytes = given;
        const std::size_t limit = detail::file_limits::constants.bytes_for(given);
        if (store_->constant_bytes > limit) fail(error{"the constants grow " + detail::over_limit(limit, "bytes")});
    }

    bool arrive(node_id node) {
        if (!g_->exists(node) || !g_->mistake().ok()) return false;
        if ((*store_)[node].stale) g_->refresh(node);
        before(node);
        return g_->mistake().ok();
    }

    void move_to(node_id node, const std::string& name) {
        if (!g_->exists(node)) return fail(error{"a node is not of this graph"});
        g_->place_ = node;
        g_->node_name_ = name;
        mark_new();
    }

    void mark_new() {
        first_new_node_ = store_->nodes.size();
        first_new_value_ = store_->values.size();
    }

    void changed(node_id node) {
        store_->make_stale(node);
        ++store_->edits.changed;
    }

    bool agrees(value_id old, value_id made) {
        const tensor_type& was = g_->type(old);
        const tensor_type& now = g_->type(made);
        const bool typed = was.element != element_type::undefined && now.element != element_type::undefined;
        if (!old || !made) {
            fail(error{"a replacement has no value"});
        } else if ((typed && was.element != now.element) || differ(was.shape, now.shape)) {
            fail(error{detail::in_quotes(g_->name(old)) + " is " + g_->text(was) + ", and cannot become " +
                       g_->text(now)});
        }
        return g_->mistake().ok();
    }

    void sweep() {
        if (g_->mistake().ok()) loose_.sweep();
        if (!g_->exists(g_->place_)) g_->place_ = outer_place_;
    }

    any_graph* g_;
    detail::graph_store* store_;
    node_id outer_place_;
    detail::dce_worklist loose_;
    std::size_t first_new_node_ = 0;
    std::size_t first_new_value_ = 0;
    std::vector<std::string> notes_;
};

}  // namespace xq
