// The builder. Passes, files and the executor work on this one class, whatever the set of operators.
//
// Building returns handles and no errors. The first mistake is kept, later calls do nothing, and the next pass, run
// or save reports it.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "xquant/graph/graph_view.hpp"
#include "xquant/graph/op_set.hpp"

namespace xq {

namespace detail {

// For a file's reader.
inline graph_store& store_to_annotate(any_graph& g);
// Undoes admit_any_operator for a copy of `original` that no longer holds any other operator.
inline void restore_operator_set(any_graph& copy, const any_graph& original);

}  // namespace detail

struct node_spec {
    operation op{};
    std::vector<value_id> inputs{};
    std::vector<std::string> results = std::vector<std::string>(1);  // their names; an empty one is made up
    std::vector<block_id> bodies{};
    std::string name{};
};

class any_graph : public graph_view {
public:
    // Of ONNX's own operators: what a file is saved as, unless a node needs a later one.
    std::int64_t opset = 17;
    // What passes record of the model. A file keeps them in its metadata, with "xquant." before each key.
    std::map<std::string, std::string> annotations;

    // Holds any operator.
    any_graph() : place_{store_[store_.add_block()].exit} {}

    // The same name gives the same dimension.
    dim symbol(const std::string& name) {
        const auto [found, is_new] = symbol_places_.try_emplace(name, static_cast<std::uint32_t>(symbols_.size()));
        if (is_new) symbols_.push_back({.name = name});
        return dim::symbolic(found->second);
    }
    dim symbol(const std::string& name, std::size_t least, std::size_t most) {
        const dim made = symbol(name);
        symbols_[made.symbol()] = {name, least, most};
        return made;
    }

    template <class T>
    value_id input(const std::string& name, const dims& extents) {
        return input(name, {.element = element_type_of<T>, .shape = extents});
    }
    // With a default, a run need not feed it.
    value_id input(const std::string& name, const tensor_type& type, const tensor& fallback = {}) {
        const std::string place = "input " + detail::in_quotes(name);
        const bool is_root = open_block() == detail::root_block;
        if (is_root && is_port(find(name))) fail(error{"the name is taken"}.within(place));
        for (const dim each : type.shape) {
            if (each.known() && each.value() < 0) fail(error{"a dimension is negative"}.within(place));
        }
        if (fallback.defined() &&
            (!fallback.valid() || fallback.type() != type.element || differ(fallback.shape(), type.shape))) {
            fail(error{"its default is not " + text(type)}.within(place));
        }
        if (!mistake_.ok()) return {};
        // Copies, since the arguments may be another value's, which is about to move.
        const detail::port given{name, type, {}};
        tensor values = fallback.owned();
        const value_id made = store_.add_value(detail::value_kind::input, given.name, open_block());
        if (is_root) store_.take_name(made, given.name);
        set_type(made, given.declared, given.declared);
        store_.count_constant(values);
        store_[made].fallback = std::move(values);
        store_[open_block()].inputs.push_back(made);
        ++store_.edits.changed;
        return made;
    }
    using graph_view::input;

    // A name that is taken gets a number. A view is copied.
    template <detail::dense Values>
    value_id constant(const std::string& name, const Values& values) {
        return constant(name, tensor::over(values));
    }
    value_id constant(const std::string& name, const tensor& values) {
        if (!values.valid())
            fail(error{"its size and shape do not agree"}.within("constant " + detail::in_quotes(name)));
        if (!mistake_.ok()) return {};
        detail::operand known{{.element = values.type(), .shape = values.shape()}, values.owned()};
        const value_id made = store_.add_value(detail::value_kind::constant, name.empty() ? "constant" : name, {});
        store_.count_constant(known.values);
        store_[made].known = std::move(known);
        return made;
    }

    // Gives the first result. An input that is left out is `value_id{}`.
    value_id apply(const operation& op, std::same_as<value_id> auto... inputs) {
        return result(add({.op = op, .inputs{inputs...}}));
    }
    // For names, several results or bodies.
    node_id add(node_spec spec) {
        if (!mistake_.ok()) return {};
        while (!spec.inputs.empty() && !spec.inputs.back() && spec.op.as<unknown_op>() == nullptr)
            spec.inputs.pop_back();
        const node_id made = store_.add_node(place_);
        for (const std::string& wanted : spec.results) {
            const value_id value = store_.add_value(
                detail::value_kind::result, wanted.empty() ? std::string{spec.op.name()} : wanted, open_block());
            store_[value].producer = made;
            store_[made].results.push_back(value);
        }
        store_[made].op = std::move(spec.op);
        store_[made].name = spec.name.empty() ? node_name_ : std::move(spec.name);
        store_[made].bodies = std::move(spec.bodies);
        if (const error wrong = connect(made, spec.inputs); !wrong.ok()) fail(wrong.within(text(made)));
        refresh(made);
        return mistake_.ok() ? made : node_id{};
    }

    // `build` gives the body its inputs, nodes and outputs. They may read any value made so far.
    block_id body(const std::invocable auto& build) {  // NOLINT(misc-no-recursion): `build` may nest another
        const block_id made = store_.add_block();
        const node_id outer = std::exchange(place_, store_[made].exit);
        build();
        place_ = outer;
        return made;
    }

    void output(const std::string& name, value_id value) {
        const std::string place = "output " + detail::in_quotes(name);
        const block_id block = open_block();
        const value_id holder = find(name);
        if (store_[value].kind == detail::value_kind::none) fail(error{"it has no value"}.within(place));
        if (block == detail::root_block && holder != value && is_port(holder))
            fail(error{"the name is taken"}.within(place));
        if (!mistake_.ok()) return;
        store_[block].ports.push_back({.name = name, .declared = type(value), .notes{}});
        if (block == detail::root_block && !is_port(value)) store_.take_name(value, store_[block].ports.back().name);
        store_.set_input(store_[block].exit, outputs(block).size(), value);
        ++store_.edits.changed;
    }

    // Says what inference cannot tell, as after an unknown operator.
    void declare(value_id value, const tensor_type& declared) {
        if (store_[value].kind == detail::value_kind::result) set_type(value, type(value), declared);
    }

    // From now on it holds operators beyond its set too.
    void admit_any_operator() { tags_.reset(); }

    [[nodiscard]] const error& mistake() const { return mistake_; }
    void fail(const error& cause) {
        if (mistake_.ok()) mistake_ = cause;
    }

protected:
    explicit any_graph(std::span<const char* const> tags) : any_graph{} { tags_ = tags; }

private:
    friend class rewriter;
    friend detail::graph_store& detail::store_to_annotate(any_graph& g);
    friend void detail::restore_operator_set(any_graph& copy, const any_graph& original);

    [[nodiscard]] block_id open_block() const { return block(place_); }
    // Whether the graph's caller knows the value by name.
    [[nodiscard]] bool is_port(value_id value) const {
        return store_[value].root_output_uses != 0 || (is_input(value) && store_[value].block == detail::root_block);
    }

    [[nodiscard]] error admits(const operation& op) const {
        if (detail::fields_of(op) == nullptr) return error{"it has no operator"};
        if (!tags_ || op.as<unknown_op>() != nullptr) return {};
        if (std::find(tags_->begin(), tags_->end(), detail::table_of(op).tag) != tags_->end()) return {};
        return error{"the operator is not in this graph's set"};
    }

    error connect(node_id node, std::span<const value_id> given) {
        for (const value_id each : given) {
            if (each && store_[each].kind == detail::value_kind::none) return error{"an input is not of this graph"};
        }
        store_.set_inputs(node, given);
        for (const block_id each : bodies(node)) {
            if (each <= detail::root_block || !store_[each].exit || owner(each)) return error{"a body is not its own"};
            store_[each].owner = node;
        }
        return admits(op(node));
    }

    // Infers a node's results again.
    void refresh(node_id node) {
        if (!mistake_.ok()) return;
        detail::node_operands operands{store_, node};
        inference context = operands.context();
        if (const error wrong = detail::infer(op(node), context); !wrong.ok()) {
            std::string given;
            for (const value_id each : inputs(node)) {
                if (given.size() < 1000) given += (given.empty() ? " on " : ", ") + text(type(each));
            }
            return fail(wrong.within(text(node) + given));
        }
        store_[node].stale = false;
        store_[node].needs = detail::needs_of(context);
        for (std::size_t index = 0; index < operands.outputs.size(); ++index)
            set_type(result(node, index), operands.outputs[index], type(result(node, index)));
    }

    void set_type(value_id value, tensor_type found, const tensor_type& otherwise) {
        if (found.element == element_type::undefined) found.element = otherwise.element;
        if (!found.shape.ranked()) found.shape = otherwise.shape;
        // Without a type, its readers' attributes go unchecked. A shape would tempt a pass to trust them.
        if (found.element == element_type::undefined) found.shape = tensor_type{}.shape;
        if (std::exchange(store_[value].known.type, found) == found) return;
        for (const use each : store_[value].uses) store_.make_stale(each.node);
    }

    node_id place_;          // New nodes go before this one.
    std::string node_name_;  // And have this name, if they are given none.
    std::optional<std::span<const char* const>> tags_;
    std::unordered_map<std::string, std::uint32_t> symbol_places_;
    error mistake_;
};

inline detail::graph_store& detail::store_to_annotate(any_graph& g) { return g.store_; }
inline void detail::restore_operator_set(any_graph& copy, const any_graph& original) { copy.tags_ = original.tags_; }

// A graph that holds only the operators of OpSet, and unknown ones.
template <class OpSet>
class basic_graph : public any_graph {
public:
    using operators = OpSet;

    basic_graph() : any_graph{detail::tags_of<OpSet>} {}
};

}  // namespace xq
