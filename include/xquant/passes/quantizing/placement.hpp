// Where a float graph's activations are quantized.
//
// From end to end, an operator without a weight takes part only if that saves a trip through floats: its inputs are
// codes anyway, and its result goes on as codes to a layer or an output. So what lies around a layer norm or a mask
// stays in float, where it is exact. For firmware, an operator that reads an input or leads to an output takes part
// too.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "xquant/passes/quantizing/coded_nodes.hpp"

namespace xq {

enum class coverage : std::uint8_t {
    layers,  // the inputs of operators that have a weight
    inputs,  // and of those that have none
    // Inputs and results, as integer operators need them. A matrix product that is an output gives its sums as floats,
    // since among 256 codes the highest scores often tie.
    end_to_end,
    quantized_outputs,  // the same, but every output is rounded too
    float_outputs,      // the same, but the last layers give floats, and what follows them stays in float
};

namespace detail {

class placement_plan {
public:
    using enum coded_node::kind;

    coded_nodes nodes;
    std::vector<use> inputs;        // each reads its value through a quantizer
    std::vector<value_id> results;  // every reader does

    placement_plan(const graph_view& g, coverage where, std::span<const std::string> skip,
                   std::span<const std::string> operators, deployment_target target)
        : nodes{g, skip, operators, target},
          g_{&g},
          order_{g.nodes()},
          values_(store_of(g).values.size()),
          is_firmware_{target == deployment_target::firmware} {
        find_last_values();
        if (where == coverage::layers || where == coverage::inputs) {
            for (const node_id node : order_) place_on_inputs(node, where, !operators.empty());
            return;
        }
        for (const value_id input : g.inputs()) at(input).from = origin::input;
        for (const node_id node : order_) follow_inputs(node);
        for (std::size_t i = order_.size(); i-- > 0;) follow_results(order_[i], where);
        for (const node_id node : order_) place_around(node, where);
    }

    // No layer comes after it.
    [[nodiscard]] bool is_last(value_id value) const { return values_[value.index].is_last; }

private:
    // Of a value's codes: none, the graph's inputs through no layer, or a layer.
    enum class origin : std::uint8_t { floats, input, layer };
    // The best that they reach with no float on the way: an output as they are, one that is computed from them, a
    // layer.
    enum class goal : std::uint8_t { floats, output, computed_output, layer };

    struct value_state {
        origin from = origin::floats;
        goal to = goal::floats;
        value_id argument;  // of the table whose entry this is, if it is a function of one value
        bool is_last = true;
        value_id layer_result;  // if this is one, or ends its tail
    };

    value_state& at(value_id value) { return values_[value.index]; }

    void find_last_values() {
        for (std::size_t i = order_.size(); i-- > 0;) {
            const node_id node = order_[i];
            bool is_last = nodes[node].is != layer && g_->block(node) == root_block;
            for (const value_id result : g_->results(node)) is_last = is_last && at(result).is_last;
            for (const value_id input : g_->inputs(node)) at(input).is_last = at(input).is_last && is_last;
        }
    }

    void place_on_inputs(node_id node, coverage where, bool is_named) {
        const coded_node::kind is = nodes[node].is;
        bool wanted = where == coverage::inputs && (is == computes || (is_named && is != tail));
        for (const std::uint32_t input : nodes[node].data) wanted = wanted && !g_->is_constant(g_->input(node, input));
        if (!wanted && is != layer) return;
        for (const std::uint32_t input : nodes[node].data) inputs.push_back({node, input});
    }

    [[nodiscard]] bool feeds_layer(value_id value) const {
        const std::vector<use> reads = g_->uses(value);
        return std::any_of(reads.begin(), reads.end(),
                           [&](use read) { return nodes[read.node].is == layer && nodes.takes_codes(read); });
    }

    // What comes from an input may be a mask, so it joins a layer's result only if a layer reads it too.
    void follow_inputs(node_id node) {
        if (nodes[node].is == none) return;
        bool only_inputs = nodes[node].is != layer;
        value_id stray;
        for (const std::uint32_t index : nodes[node].data) {
            const value_id input = g_->input(node, index);
            if (g_->is_constant(input)) continue;
            only_inputs = only_inputs && at(input).from == origin::input;
            const bool has_codes = is_firmware_ ? at(input).from != origin::floats : at(input).from == origin::layer;
            if (!has_codes && !feeds_layer(input)) stray = input;
        }
        if (stray && !only_inputs) return nodes.leave(node, "its input " + in_quotes(g_->name(stray)) + " is in float");
        for (const value_id result : g_->results(node)) at(result).from = only_inputs ? origin::input : origin::layer;
        at(g_->result(node)).argument = table_argument(node);
    }

    value_id table_argument(node_id node) {
        const coded_node& its = nodes[node];
        if (!g_->facts(node).elementwise || (its.is != computes && its.is != clamps)) return {};
        value_id argument;
        for (const std::uint32_t index : its.data) {
            const value_id input = g_->input(node, index);
            if (g_->is_constant(input) && g_->values(input).size() == 1) continue;
            if (its.is == clamps && !at(input).argument && fuses_into_reader(input)) return {};
            const value_id own = at(input).argument ? at(input).argument : input;
            if (g_->is_constant(input) || (argument && argument != own)) return {};
            argument = own;
        }
        return argument;
    }

    [[nodiscard]] bool fuses_into_reader(value_id value) const {
        const coded_node::kind maker = nodes[g_->producer(value)].is;
        const coded_node::kind reader = nodes[g_->sole_user(value)].is;
        return maker != none && maker != carries && (reader == tail || reader == clamps);
    }

    // Parts that are joined on the way out need not be alike, as a detector's boxes and scores are not.
    void follow_results(node_id node, coverage where) {
        if (nodes[node].is == none) return;
        goal best = goal::floats;
        for (const value_id result : g_->results(node)) {
            const bool leaves =
                where != coverage::float_outputs && g_->block(node) == root_block && g_->is_output(result);
            if (leaves) at(result).to = std::max(at(result).to, goal::output);
            if (g_->element(result) == element_type::float32) best = std::max(best, at(result).to);
        }
        const bool is_joined = g_->facts(node).on_codes == code_role::joins;
        const bool needs_layer = !is_firmware_ && (is_joined || at(g_->result(node)).from == origin::input);
        if (nodes[node].is == layer) {
            best = goal::layer;
        } else if (nodes[node].is != tail && best < (needs_layer ? goal::layer : goal::output)) {
            return nodes.leave(node, is_joined && best != goal::floats
                                         ? "it joins outputs, whose ranges may be far apart"
                                         : "no layer reads its result as codes");
        }
        if (nodes[node].is == computes || nodes[node].is == clamps) best = std::max(best, goal::computed_output);
        for (const std::uint32_t index : nodes[node].data) {
            goal& to = at(g_->input(node, index)).to;
            to = std::max(to, best);
        }
    }

    bool is_inside_table(value_id value) {
        const std::vector<use> reads = g_->uses(value);
        return at(value).argument && !g_->is_output(value) && std::all_of(reads.begin(), reads.end(), [&](use read) {
                   return nodes[read.node].is != none && at(g_->result(read.node)).argument == at(value).argument;
               });
    }

    void place_around(node_id node, coverage where) {
        const coded_node& its = nodes[node];
        if (its.is == none) return;
        const value_id result = g_->result(node);
        for (const std::uint32_t index : its.data) {
            const value_id input = g_->input(node, index);
            const bool is_in_table = g_->is_constant(input) && at(result).argument;
            if (nodes[g_->producer(input)].is == none && !is_in_table) inputs.push_back({node, index});
            if (its.is == tail) at(result).layer_result = at(input).layer_result;
        }
        if (its.is == layer) at(result).layer_result = result;
        if (its.is == carries || fuses_into_reader(result) || is_inside_table(result)) return;
        if (!may_stay_float(result, where)) results.push_back(result);
    }

    // ONNX Runtime has an integer matrix product that gives floats, but no such convolution.
    bool may_stay_float(value_id value, coverage where) {
        const value_id sums = at(value).layer_result;
        const auto facts = g_->weights(g_->producer(sums));
        if (!facts) return at(value).to == goal::floats;
        const bool is_convolution = facts->result_axis == 1 && g_->shape(sums).rank() > 2;
        if (at(value).to == goal::floats)
            return !is_convolution || (where == coverage::float_outputs && is_last(value));
        return at(value).to == goal::output && where == coverage::end_to_end &&
               (!is_convolution || g_->shape(sums).size(2) == 1);
    }

    const graph_view* g_;
    std::vector<node_id> order_;
    std::vector<value_state> values_;
    bool is_firmware_;
};

}  // namespace detail
}  // namespace xq
