// Checks a node against its operator's facts, and has the operator infer its results.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "xquant/graph/operation.hpp"

namespace xq::detail {

inline error check_count(std::size_t count, arity allowed, std::string_view what) {
    if (count >= allowed.least && count <= allowed.most) return {};
    std::string takes = std::to_string(allowed.least);
    if (allowed.most != allowed.least)
        takes += allowed.most == any_number ? " or more" : " to " + std::to_string(allowed.most);
    return error{"the number of its " + std::string{what} + " is " + std::to_string(count) + ", and must be " + takes};
}

inline error check_arity(const operation& op, const inference& node) {
    const op_facts& facts = op.facts();
    if (op.as<unknown_op>() != nullptr) return {};
    XQUANT_TRY(check_count(node.input_count(), facts.inputs, "inputs"));
    XQUANT_TRY(check_count(node.output_count(), facts.outputs, "outputs"));
    // Of an open list of like inputs, none is optional.
    const bool all = facts.inputs.most == any_number && facts.alike == any_number;
    for (std::size_t input = 0; input < (all ? node.input_count() : facts.inputs.least); ++input) {
        if (!node.has(input)) return error{"input " + std::to_string(input) + " is missing"};
    }
    return check_count(node.bodies().size(), {facts.bodies.size()}, "nested graphs");
}

inline error check_alike(const op_facts& facts, const inference& node) {
    for (std::size_t input = 1; input < node.input_count() && input < facts.alike; ++input) {
        if (!node.has(input) || node.element(input) == node.element(0)) continue;
        return error{"input " + std::to_string(input) + " is " + std::string{name_of(node.element(input))} +
                     ", but input 0 is " + std::string{name_of(node.element(0))}};
    }
    return {};
}

inline error check_results(inference& node) {
    for (std::size_t index = 0; index < node.output_count(); ++index) {
        for (const dim extent : node.output(index).shape) {
            if (extent.known() && extent.value() < 0) return error{"a result would have a negative dimension"};
        }
    }
    return {};
}

// After an unknown operator, types may be unknown too; so are the results' then.
inline error infer(const operation& op, inference& node) {
    XQUANT_TRY(check_arity(op, node));
    node.needs_opset(op.facts().domain.empty() ? op.facts().since : 1);

    bool typed = true;
    bool ranked = true;
    for (std::size_t input = 0; input < node.input_count(); ++input) {
        typed = typed && (!node.has(input) || node.element(input) != element_type::undefined);
        ranked = ranked && (!node.has(input) || node.shape(input).ranked());
    }
    for (std::size_t index = 0; index < node.output_count(); ++index)
        node.output(index) = {.element = typed ? node.element(0) : element_type::undefined};
    if (!typed) return {};

    XQUANT_TRY(check_alike(op.facts(), node));
    node.runs_on(0, op.facts().runs_on);
    const op_table& table = table_of(op);
    if (table.types != nullptr) {
        XQUANT_TRY(table.types(fields_of(op), node));
    }
    if (!ranked) return {};
    if (table.shapes == nullptr) {
        node.output().shape = node.shape(0);
    } else {
        XQUANT_TRY(table.shapes(fields_of(op), node));
    }
    if (op.facts().only_reshapes) {
        if (const auto elements = node.integers(0)) node.output().contents = elements->as_dims();
    }
    return check_results(node);
}

}  // namespace xq::detail
