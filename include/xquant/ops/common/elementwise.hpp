// Runs a formula over tensors that broadcast, and gives the operators that are no more than a formula their members.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/graph/op_set.hpp"
#include "xquant/ops/common/calculate.hpp"
#include "xquant/ops/common/convert.hpp"
#include "xquant/ops/common/copy.hpp"
#include "xquant/ops/common/shapes.hpp"

namespace xq::detail {

// The tensor's own bytes if they are of the wide type.
inline const void* as_wide(const tensor& values, stride_run at, std::size_t count, target_elements room) {
    const source_elements own{values.type(), values.bytes().data(), at.first};
    if (own.type == room.type) return own.start();
    convert_elements(own, room, at.step == 0 ? 1 : count);
    return room.bytes;
}

// y = f(a, b) over `extents`, to which all three broadcast. A y that is smaller gathers: it is then a, and wide.
inline void calculate_over(const evaluation& node, const calculation& f, element_type wide, const shape& extents,
                           const tensor& a, const tensor& b, const tensor& y) {
    const std::size_t rank = extents.rank();
    const strided_walk walk{
        extents, {placement_of(y.shape(), rank), placement_of(a.shape(), rank), placement_of(b.shape(), rank)}};
    const bool converts = a.type() != wide || b.type() != wide || y.type() != wide;
    node.in_parts(node.parts_for(walk.size() / (f.kind <= formula::less_or_equal ? 2 : 1)), [&](part share) {
        wide_block blocks[3];
        for (strided_walk::cursor run{walk, share}; run.next(converts ? wide_block::size : SIZE_MAX);) {
            const target_elements to{y.type(), y.writable_bytes().data(), run.at[0]};
            const void* left = as_wide(a, {run.at[1], walk.step(1)}, run.count, {wide, blocks[1].bytes});
            const void* right =
                &b == &a ? left : as_wide(b, {run.at[2], walk.step(2)}, run.count, {wide, blocks[2].bytes});
            std::byte* const result = to.type == wide ? to.start() : blocks[0].bytes;
            calculate(f, wide, {result, left, right, walk.step(0), walk.step(1), walk.step(2), run.count});
            if (to.type != wide) convert_elements({wide, result}, to, run.count);
        }
    });
}

// Into the node's result, in a's wide type.
inline void calculate_result(const evaluation& node, const calculation& f, const tensor& a, const tensor& b) {
    calculate_over(node, f, wide_type_of(a.type()), node.output().shape(), a, b, node.output());
}

inline error map_input(const evaluation& node, const calculation& f) {
    calculate_result(node, f, node.input(0), node.input(0));
    return {};
}

inline error map_curve(const evaluation& node, floating::curve kind, float alpha = 0, float beta = 0) {
    return map_input(node, {formula::curve, {kind, alpha, beta}});
}

inline bool holds_a_zero(const tensor& integers) {
    const std::size_t size = bits_of(integers.type()) / 8;
    const tensor zero = zero_of(integers.type());
    for (std::size_t at = 0; at < integers.bytes().size(); at += size) {
        if (std::memcmp(&integers.bytes()[at], zero.bytes().data(), size) == 0) return true;
    }
    return false;
}

// f(f(x0, x1), x2) and so on.
inline error fold_inputs(const evaluation& node, formula kind) {
    const bool divides = kind == formula::divide || kind == formula::remainder || kind == formula::modulo;
    if (divides && type_sets::integers.has(node.input(1).type()) && holds_a_zero(node.input(1)))
        return refusal("an integer is divided by zero");
    if (node.input_count() == 1) copy_broadcast(node, node.input(0), node.output());
    for (std::size_t input = 1; input < node.input_count(); ++input)
        calculate_result(node, {kind}, input == 1 ? node.input(0) : node.output(), node.input(input));
    return {};
}

// As far as shapes are computed with it. A symbol is a size, and so is not negative.
inline dim symbolic_value(formula kind, dim a, dim b) {
    if (kind == formula::add) return a + b;
    if (kind == formula::subtract) return a - b;
    if (kind == formula::multiply) return a * b;
    if (kind == formula::divide) return a / b;
    if (kind == formula::equal && a.is_symbol() && (a == b || (b.known() && b.value() < 0))) return a == b ? 1 : 0;
    if (!a.known() || !b.known() || ((kind == formula::remainder || kind == formula::modulo) && b == 0)) return {};
    return formulas::whole_at(kind, a.value(), b.value());
}

inline error infer_broadcast(inference& node, formula kind) {
    XQUANT_TRY(broadcast_inputs(node));
    const std::size_t count = type_sets::indices.has(node.element(0)) ? followed_count(node) : 0;
    if (count == 0 || node.input_count() != 2) return {};
    const dims a = contents_of(node, 0);
    const dims b = contents_of(node, 1);
    dims values;
    for (std::size_t i = 0; i < count; ++i)
        values.push_back(symbolic_value(kind, content_at(a, i, count), content_at(b, i, count)));
    give_contents(node, values);
    return {};
}

constexpr op_facts elementwise_facts(type_set types, arity inputs = {}, std::int64_t since = 1) {
    return {.since = since, .inputs = inputs, .runs_on = types, .elementwise = true};
}

inline constexpr op_facts facts_of_a_real_function = elementwise_facts(type_sets::floats);
inline constexpr op_facts facts_of_an_activation = facts_of_a_real_function.with(code_role::maps);

template <formula Kind>
struct unary_operator {
    static constexpr op_facts facts = facts_of_a_real_function;
    static error forward(evaluation& node) { return map_input(node, {Kind}); }
};

template <floating::curve Kind>
struct curve_operator {
    static constexpr op_facts facts = facts_of_a_real_function;
    static error forward(evaluation& node) { return map_curve(node, Kind); }
};

template <formula Kind>
struct broadcasting_operator {
    static constexpr op_facts facts = elementwise_facts(type_sets::numbers, {2});
    static error shapes(inference& node) { return infer_broadcast(node, Kind); }
    static error forward(evaluation& node) { return fold_inputs(node, Kind); }
};

}  // namespace xq::detail
