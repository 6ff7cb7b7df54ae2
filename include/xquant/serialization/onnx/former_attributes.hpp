// Between an operator's newest form, which the graph holds, and an older opset's, where some inputs were attributes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "xquant/graph/any_graph.hpp"

namespace xq::detail::onnx {

// A number takes the type of the operator's data.
inline tensor as_input(const attribute& former, element_type data) {
    if (former.holds == attribute::kind::integers) return tensor::copy_of(former.integers);
    const float number = former.reals.front();
    if (data == element_type::float16) return tensor::scalar(f16{number});
    if (data == element_type::float64) return tensor::scalar(double{number});
    return tensor::scalar(number);
}

// Nothing if no attribute says the same as those values.
inline std::optional<attribute> as_attribute(const former_attribute& former, const tensor& values) {
    attribute made{.name = std::string{former.name}};
    if (former.name.empty()) return std::nullopt;
    if (former.is_list) {
        if (values.type() != element_type::int64 || values.shape().rank() > 1) return std::nullopt;
        made.holds = attribute::kind::integers;
        made.integers.assign(values.values<std::int64_t>().begin(), values.values<std::int64_t>().end());
        return made;
    }
    if (!values.defined() || values.size() != 1) return std::nullopt;
    made.holds = attribute::kind::real;
    if (values.type() == element_type::float32) made.reals = {values.values<float>()[0]};
    if (values.type() == element_type::float16) made.reals = {static_cast<float>(values.values<f16>()[0])};
    if (values.type() == element_type::float64) made.reals = {static_cast<float>(values.values<double>()[0])};
    if (made.reals.empty() || as_input(made, values.type()) != values.reshaped({})) return std::nullopt;
    return made;
}

struct former_input {
    std::size_t input;
    attribute values;
};

// Takes out of the attributes those that are inputs now.
inline std::vector<former_input> take_former_attributes(const op_facts& facts, std::int64_t opset,
                                                        std::vector<attribute>& attributes) {
    std::vector<former_input> taken;
    for (const former_attribute& former : facts.former_attributes) {
        const auto kind = former.is_list ? attribute::kind::integers : attribute::kind::real;
        for (auto each = attributes.begin(); opset < former.since && each != attributes.end(); ++each) {
            if (former.name.empty() || each->name != former.name || each->holds != kind) continue;
            taken.push_back({former.input, std::move(*each)});
            attributes.erase(each);
            break;
        }
    }
    return taken;
}

inline void to_newest_form(any_graph& g, std::int64_t opset, const std::vector<former_input>& taken, node_spec& node) {
    for (const former_attribute& former : node.op.facts().former_attributes) {
        if (opset >= former.since || !former.name.empty() || former.input >= node.inputs.size()) continue;
        node.inputs.insert(node.inputs.begin() + static_cast<std::ptrdiff_t>(former.input), value_id{});
    }
    for (const auto& [input, values] : taken) {
        node.inputs.resize(std::max(node.inputs.size(), input + 1));
        const std::string stem = node.results.empty() ? node.name : node.results.front();
        node.inputs[input] = g.constant(stem + "_" + values.name, as_input(values, g.element(node.inputs.front())));
    }
}

// Whether the node's operator has had no say in its results: it is unknown, or the type of an input is.
inline bool is_blind(const graph_view& g, node_id node) {
    bool blind = g.is<unknown_op>(node);
    for (const value_id input : g.inputs(node)) blind = blind || (input && g.element(input) == element_type::undefined);
    return blind;
}

// A node as an opset spells it, or else a later opset that it needs.
struct spelling {
    std::vector<value_id> inputs;
    std::vector<attribute> attributes;
    std::int64_t needs = 0;

    spelling(const graph_view& g, node_id node, std::int64_t opset)
        : inputs(g.inputs(node).begin(), g.inputs(node).end()), attributes{g.op(node).attributes(opset)} {
        for (const attribute& each : attributes) needs = std::max(needs, each.since);
        const op_facts& facts = g.facts(node);
        std::size_t removed = 0;
        for (const former_attribute& former : facts.former_attributes) {
            if (opset >= former.since || former.input >= g.inputs(node).size()) continue;
            if (former.input - removed < inputs.size()) {
                inputs.erase(inputs.begin() + static_cast<std::ptrdiff_t>(former.input - removed++));
            }
            const value_id input = g.input(node, former.input);
            const tensor& values = g.values(input);
            if (!input || (values.defined() && values.size() == 0 && former.input >= facts.inputs.least)) continue;
            if (auto made = as_attribute(former, values)) {
                attributes.push_back(std::move(*made));
            } else {
                needs = std::max(needs, former.since);
            }
        }
        while (!inputs.empty() && !inputs.back() && !g.is<unknown_op>(node)) inputs.pop_back();
        // An input that is newer still would slide into an attribute's place. A blind node has not said so itself.
        for (const former_attribute& former : facts.former_attributes) {
            if (!former.name.empty() && opset < former.since && former.input < inputs.size())
                needs = std::max(needs, former.since);
        }
    }
};

}  // namespace xq::detail::onnx
