// Reverse-mode differentiation. From the loss back, each node's gradient adds nodes at the end of the graph, and what
// several readers give one value is summed, always in the same order.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "xquant/graph/verify.hpp"
#include "xquant/ops/arithmetic.hpp"
#include "xquant/train/backward_step.hpp"

namespace xq {

struct gradient_options {
    estimator straight_through = estimator::unmasked;
    value_id seed{};  // the loss's own gradient; ones, if none
};

namespace detail {

// For each value, whether it changes smoothly with those. Codes count, so that a way through them is an error and not
// a gradient of zero.
inline std::vector<bool> varying_with(const graph_view& g, const std::vector<value_id>& values) {
    std::vector<bool> varies(store_of(g).values.size());
    for (const value_id value : values) varies[value.index] = true;
    for (const node_id node : g.nodes()) {
        bool reads = false;
        for (const value_id input : g.inputs(node)) reads = reads || varies[input.index];
        for (const block_id body : g.bodies(node)) {
            for (const value_id output : g.outputs(body)) reads = reads || varies[output.index];
        }
        for (const value_id made : g.results(node)) {
            const bool may_be_real =
                type_sets::floats.has(g.element(made)) || g.element(made) == element_type::undefined;
            if (reads && (may_be_real || !g.scheme(made).empty())) varies[made.index] = true;
        }
    }
    return varies;
}

class differentiator {
public:
    differentiator(any_graph& g, const gradient_rules& rules, const gradient_options& options)
        : g_{&g}, rules_{&rules}, options_{options}, gradients_(store_of(g).values.size()) {}

    error run(value_id loss, const std::vector<value_id>& values, std::vector<value_id>& found) {
        XQUANT_TRY(check(loss).within("the loss"));
        for (const value_id value : values) {
            XQUANT_TRY(check(value).within("a value to differentiate by"));
        }
        if (options_.seed && (!check(options_.seed).ok() || differ(g_->shape(options_.seed), g_->shape(loss))))
            return error{"the seed is not " + g_->text(g_->type(loss))};
        varies_ = varying_with(*g_, values);
        const std::vector<node_id> forward = g_->nodes_of();
        if (varies_[loss.index]) gradients_[loss.index] = options_.seed ? options_.seed : filled_like(*g_, 1, loss);
        for (std::size_t at = forward.size(); at-- > 0;) {
            if (const error failed = step_back(forward[at]); !failed.ok()) return failed.within(g_->text(forward[at]));
        }
        for (const value_id value : values)
            found.push_back(gradients_[value.index] ? gradients_[value.index] : filled_like(*g_, 0, value));
        return g_->mistake();
    }

private:
    [[nodiscard]] error check(value_id value) const {
        if (store_of(*g_)[value].kind == value_kind::none || g_->block(value) > root_block)
            return error{"it is not of this graph"};
        if (g_->element(value) == element_type::float32) return {};
        return error{in_quotes(g_->name(value)) + " is " + g_->text(g_->type(value)) + ", and must be float32"};
    }

    error step_back(node_id node) {
        std::vector<value_id> incoming;
        std::vector<bool> wanted;
        bool is_reached = false;
        bool is_wanted = !g_->bodies(node).empty();
        for (const value_id made : g_->results(node))
            is_reached = static_cast<bool>(incoming.emplace_back(gradients_[made.index])) || is_reached;
        for (const value_id input : g_->inputs(node)) {
            wanted.push_back(varies_[input.index]);
            is_wanted = is_wanted || wanted.back();
        }
        if (!is_reached || !is_wanted) return {};

        const operation op = g_->op(node);  // Adding nodes moves the graph's own.
        const gradient_rules::rule rule = rules_->find(op);
        if (rule == nullptr) return error{"the operator has no gradient"};
        backward_step step{*g_, node, std::move(incoming), std::move(wanted), options_.straight_through};
        rule(fields_of(op), step);
        const auto given = step.outcome();
        for (std::size_t i = 0; given.ok() && i < given.value().size(); ++i) {
            value_id& sum = gradients_[g_->input(node, i).index];
            if (const value_id more = given.value()[i]) sum = sum ? g_->apply(ops::add{}, sum, more) : more;
        }
        return given.status();
    }

    any_graph* g_;
    const gradient_rules* rules_;
    gradient_options options_;
    std::vector<value_id> gradients_;  // of each value that was there at the start
    std::vector<bool> varies_;
};

}  // namespace detail

// Gives, for each of the values, the gradient of the sum of the loss's elements. The graph then holds operators beyond
// its set. After a failure it is as it was.
inline result<std::vector<value_id>, error> add_gradients(any_graph& g, value_id loss,
                                                          const std::vector<value_id>& values,
                                                          const gradient_rules& rules,
                                                          const gradient_options& options = {}) {
    std::vector<value_id> found;
    const error failed = detail::catch_bad_alloc([&] {
        XQUANT_TRY(verify(g));
        any_graph copy = g;
        copy.admit_any_operator();
        error unmade = detail::differentiator{copy, rules, options}.run(loss, values, found);
        if (unmade.ok()) g = std::move(copy);
        return unmade;
    });
    if (!failed.ok()) return failed;
    return found;
}

}  // namespace xq
