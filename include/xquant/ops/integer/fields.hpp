// What the integer operators share: the kernels' descriptions as attributes, their checks, and a plan's run.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/graph/op_set.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/kernels/window.hpp"

namespace xq {

// The kernels' policies of the same names, as a value.
enum class requantize_mode : std::uint8_t { single_rounding, double_rounding, float_rounding };

namespace detail {

// In the order of integer_type.
inline constexpr std::array code_elements{element_type::int8, element_type::uint8, element_type::int16,
                                          element_type::uint16, element_type::int32};

constexpr element_type element_for(integer_type type) {
    const auto place = static_cast<std::size_t>(type);
    return place < code_elements.size() ? code_elements[place] : element_type::undefined;
}

constexpr std::optional<integer_type> integer_type_for(element_type type) {
    for (std::size_t place = 0; place < code_elements.size(); ++place) {
        if (code_elements[place] == type) return static_cast<integer_type>(place);
    }
    return std::nullopt;
}

constexpr op_facts integer_facts(arity inputs, bool elementwise = false) {
    return {.domain = own_domain, .inputs = inputs, .alike = 1, .elementwise = elementwise};
}

template <class Number>
void visit_number(attribute_visitor& visit, std::string_view name, Number& field) {
    auto wide = static_cast<std::int64_t>(field);
    visit(name, wide);
    if (!std::in_range<Number>(wide)) return visit.fail(name, "is out of range");
    field = static_cast<Number>(wide);
}

inline void visit_pair(attribute_visitor& visit, std::string_view name, std::size_t (&field)[2]) {
    std::vector<std::int64_t> wide{static_cast<std::int64_t>(field[0]), static_cast<std::int64_t>(field[1])};
    visit(name, wide);
    if (wide.size() != 2 || !std::in_range<std::size_t>(wide[0]) || !std::in_range<std::size_t>(wide[1]))
        return visit.fail(name, "must be two numbers that are not negative");
    for (std::size_t axis = 0; axis < 2; ++axis) field[axis] = static_cast<std::size_t>(wide[axis]);
}

inline void visit_field(attribute_visitor& visit, const std::string& name, activation& field) {
    visit(name + "_type", field.type, {"int8", "uint8", "int16", "uint16", "int32"});
    visit(name + "_scale", field.scale);
    visit_number(visit, name + "_zero_point", field.zero_point);
    visit_number(visit, name + "_min", field.min);
    visit_number(visit, name + "_max", field.max);
}

inline void visit_field(attribute_visitor& visit, window& field) {
    visit_pair(visit, "strides", field.stride);
    visit_pair(visit, "dilations", field.dilation);
    visit_pair(visit, "pads_before", field.before);
    visit_pair(visit, "pads_after", field.after);
    visit("padding", field.padding, {"given", "valid", "same", "same_lower"});
    visit_pair(visit, "output_padding", field.output_padding);
    visit("ceil_mode", field.ceil_mode);
}

inline void visit_field(attribute_visitor& visit, requantize_mode& field) {
    visit("rounding", field, {"single", "double", "float"});
}

// Of an operator on two tensors of codes.
template <class Op>
void visit_binary_fields(attribute_visitor& visit, Op& op) {
    visit_field(visit, "a", op.a);
    visit_field(visit, "b", op.b);
    visit_field(visit, "output", op.output);
    visit_field(visit, op.rounding);
}

inline error check_codes(const inference& node, std::size_t index, const activation& codes) {
    const status given = integer::check_activation(codes);
    if (given.ok() && node.element(index) == element_for(codes.type)) return {};
    const std::string place = "input " + std::to_string(index);
    if (!given.ok()) return error{given}.within(place);
    return error{place + " is " + std::string{name_of(node.element(index))} + ", but its codes are said to be " +
                 std::string{name_of(element_for(codes.type))}};
}

// For an operator whose first input has these codes. Only one that `sums` products may give int32.
inline error infer_codes(inference& node, const activation& input, const activation& output, bool sums = false) {
    node.output().element = element_for(output.type);
    if (!sums || output.type != integer_type::int32) {
        if (const status given = integer::check_activation(output); !given.ok())
            return error{given}.within("the result");
    }
    return check_codes(node, 0, input);
}

// The input is channels-last, and `taps` has an extent for each of its middle axes.
inline error infer_slid(inference& node, const window& slide, const dims& taps, bool transposed, dim channels) {
    dims& result = node.output().shape = node.shape(0);
    if (taps.rank() == 0 || taps.rank() > 2 || result.rank() != taps.rank() + 2)
        return error{"the input must have a batch, the window's one or two axes, and channels"};
    result[-1] = channels;
    for (std::size_t axis = 0; axis < taps.rank(); ++axis) {
        const dim extent = std::exchange(result[axis + 1], dim{});
        if (!extent.known() || !taps[axis].known()) continue;
        const shape square{1, extent.value(), extent.value(), 1};
        const auto placed = integer::place(slide, square, axis, taps[axis].size(), transposed);
        if (!placed.ok()) return error{placed.status()};
        result[axis + 1] = placed.value().axis.outputs;
    }
    return {};
}

// use(policy)
template <class Use>
auto with_rounding(requantize_mode mode, const Use& use) {
    if (mode == requantize_mode::double_rounding) return use(double_rounding{});
    if (mode == requantize_mode::float_rounding) return use(float_rounding{});
    return use(single_rounding{});
}

// From these inputs to the node's result, on the caller's threads.
template <class Plan, class... Inputs>
error run_plan(evaluation& node, const result<Plan>& plan, const Inputs&... inputs) {
    if (!plan.ok()) return error{plan.status()};
    status done;
    node.in_parts(node.parts_for((inputs.size() + ...) / 2), [&](part share) {
        const status its = plan.value().run(inputs.bytes()..., node.output().writable_bytes(), share);
        if (share.index == 0) done = its;  // All parts make the same checks.
    });
    return error{done};
}

}  // namespace detail
}  // namespace xq
