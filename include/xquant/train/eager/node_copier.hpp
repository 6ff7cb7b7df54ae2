// Copies nodes, with their bodies, from one graph to another.
#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "xquant/graph/any_graph.hpp"

namespace xq::detail {

// NOLINTBEGIN(misc-no-recursion): as deep as graphs are nested
class node_copier {
public:
    // `bring` makes the copy of a value that no copied node has made.
    node_copier(const graph_view& from, any_graph& to, std::function<value_id(value_id)> bring)
        : from_{&from}, to_{&to}, bring_{std::move(bring)} {}

    void set(value_id original, value_id copy) { copies_[original] = copy; }
    value_id operator[](value_id original) {
        if (original && !copies_.contains(original)) set(original, bring_(original));
        return original ? copies_[original] : value_id{};
    }

    node_id copy(node_id node) {
        node_spec spec{.op = from_->op(node), .results = {}, .name = from_->name(node)};
        for (const value_id input : from_->inputs(node)) spec.inputs.push_back((*this)[input]);
        for (const value_id result : from_->results(node)) spec.results.push_back(from_->name(result));
        for (const block_id body : from_->bodies(node)) spec.bodies.push_back(to_->body([&] { fill(body); }));
        const node_id made = to_->add(std::move(spec));
        for (std::size_t i = 0; i < from_->results(node).size(); ++i) set(from_->result(node, i), to_->result(made, i));
        return made;
    }

private:
    void fill(block_id body) {
        for (const value_id input : from_->inputs(body)) {
            tensor_type type{from_->element(input), from_->shape(input)};
            for (std::size_t axis = 0; axis < type.shape.rank(); ++axis) {
                if (!type.shape[axis].known()) type.shape[axis] = {};  // Symbols belong to their graph.
            }
            set(input, to_->input(from_->name(input), type));
        }
        for (const node_id node : from_->nodes_of(body)) copy(node);
        for (std::size_t i = 0; i < from_->outputs(body).size(); ++i)
            to_->output(from_->output_name(i, body), (*this)[from_->outputs(body)[i]]);
    }

    const graph_view* from_;
    any_graph* to_;
    std::function<value_id(value_id)> bring_;
    std::map<value_id, value_id> copies_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace xq::detail
