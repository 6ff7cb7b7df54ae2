// What every step of lowering asks: where a value's codes come from, where a result's codes go, and which nodes it may
// take.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "xquant/graph/rewriter.hpp"
#include "xquant/ops/identity.hpp"
#include "xquant/ops/integer/fields.hpp"
#include "xquant/ops/quantized/quantize_linear.hpp"
#include "xquant/ops/rearrange.hpp"
#include "xquant/passes/patterns/clamp.hpp"
#include "xquant/passes/patterns/layer_choice.hpp"
#include "xquant/passes/weights/linear_weight.hpp"
#include "xquant/passes/weights/restore_weights.hpp"

namespace xq::detail::lowering {

// A tensor of codes, and what they stand for.
struct coded {
    value_id codes;
    activation meaning;
};

// Of a Q or a DQ between float32 and 8 or 16 bits, with one constant scale.
inline std::optional<activation> activation_of(const graph_view& g, node_id node) {
    const bool encodes = g.is<ops::quantize_linear>(node);
    if (!encodes && !g.is<ops::dequantize_linear>(node)) return std::nullopt;
    const std::optional<integer_type> type = integer_type_for(g.element(encodes ? g.result(node) : g.input(node)));
    const tensor& scale = g.values(g.input(node, 1));
    const tensor& zero_point = g.values(g.input(node, 2));
    if (!type || g.element(encodes ? g.input(node) : g.result(node)) != element_type::float32) return std::nullopt;
    if (scale.type() != element_type::float32 || scale.size() != 1) return std::nullopt;
    if (g.input(node, 2) && (!zero_point.defined() || zero_point.size() != 1)) return std::nullopt;
    const activation found{*type, real_at(scale, 0), code_at(zero_point, 0)};
    return integer::check_activation(found).ok() ? std::optional{found} : std::nullopt;
}

// The codes that a DQ decodes to this value.
inline std::optional<coded> source_of(const graph_view& g, value_id real) {
    const node_id decoder = g.producer(real);
    const auto meaning = g.is<ops::dequantize_linear>(decoder) ? activation_of(g, decoder) : std::nullopt;
    return meaning ? std::optional{coded{g.input(decoder), *meaning}} : std::nullopt;
}

inline bool same_codes(const activation& a, const activation& b) {
    return a.type == b.type && a.scale == b.scale && a.zero_point == b.zero_point;
}

// What holds -x for every x that these codes hold.
inline activation mirrored(const activation& given) {
    const std::int32_t ends = integer::lowest_of(given.type) + integer::highest_of(given.type);
    return {given.type, given.scale, ends - given.zero_point};
}

inline std::vector<std::int64_t> moving_axis(std::size_t rank, std::size_t from, std::size_t to) {
    std::vector<std::int64_t> order;
    for (std::size_t axis = 0; axis < rank; ++axis) {
        if (axis != from) order.push_back(static_cast<std::int64_t>(axis));
    }
    order.insert(order.begin() + static_cast<std::ptrdiff_t>(to), static_cast<std::int64_t>(from));
    return order;
}

// A Transpose's order of axes. Empty for another node, or where it is not known.
inline std::vector<std::int64_t> order_of(const graph_view& g, node_id node) {
    const auto* transpose = g.as<ops::transpose>(node);
    if (transpose == nullptr) return {};
    const dims& input = g.shape(g.input(node));
    std::vector<std::int64_t> order;
    for (std::size_t axis = 0; axis < input.rank(); ++axis) {
        const std::size_t reversed = input.rank() - 1 - axis;
        order.push_back(static_cast<std::int64_t>(
            axis < transpose->perm.size() ? input.axis(transpose->perm[axis]).value_or(0) : reversed));
    }
    return order;
}

inline value_id move_axis(any_graph& g, value_id value, std::size_t rank, std::size_t from, std::size_t to) {
    return from == to ? value : g.apply(ops::transpose{.perm = moving_axis(rank, from, to)}, value);
}

// Q or DQ of the value.
template <class Op>
value_id apply_coding(any_graph& g, value_id value, const activation& meaning) {
    const tensor zero_point =
        pack_codes(element_for(meaning.type), {}, [&](std::size_t) { return meaning.zero_point; });
    const std::string name = g.name(value);
    const value_id scale = g.constant(name + ".scale", tensor::scalar(meaning.scale));
    return g.apply(Op{}, value, scale, g.constant(name + ".zero_point", zero_point));
}
inline value_id decode(any_graph& g, const coded& given) {
    return apply_coding<ops::dequantize_linear>(g, given.codes, given.meaning);
}

// With a value that was there before.
inline void pass_on(rewriter& edit, value_id old, value_id equal) {
    edit.replace(old, edit.graph().can_stand_for(equal, old) ? equal : edit.apply(ops::identity{}, equal));
}

// The result of a node that was just added, or the constant that it comes to.
inline value_id folded(rewriter& edit, value_id made) {
    const any_graph& g = edit.graph();
    const tensor values = constant_result(g, g.producer(made));
    edit.erase_if_unused(made);
    return values.defined() ? edit.constant(std::string{g.name(g.input(g.producer(made)))}, values) : made;
}

// Whether the node would run if its first input had that type.
inline bool runs_with(const graph_view& g, node_id node, element_type first) {
    node_operands operands{store_of(g), node};
    operand changed{.type = g.type(g.input(node)), .values{}};
    changed.type.element = first;
    operands.inputs[0] = &changed;
    inference context = operands.context();
    return infer(g.op(node), context).ok() && obstacle(needs_of(context)).empty();
}

// A node's inputs from `first` on that decode constants become those constants.
inline void decode_constants(rewriter& edit, node_id node, std::size_t first = 0) {
    const any_graph& g = edit.graph();
    for (std::size_t index = first; index < g.inputs(node).size(); ++index) {
        const node_id decoder = g.producer(g.input(node, index));
        const tensor values = g.is<ops::dequantize_linear>(decoder) ? constant_result(g, decoder) : tensor{};
        if (values.defined())
            edit.set_input(node, index, edit.constant(std::string{g.name(g.result(decoder))}, values));
    }
}

inline error not_quantized() { return error{"an input has not one constant scale and 8 or 16 bits"}; }
inline error has_no_scale() { return error{"its result has no scale, or is also read as float"}; }

struct context {
    rewriter& edit;
    any_graph& g;
    std::span<const std::string> skip;
    std::span<const std::string> operators;
    requantize_mode rounding;

    // A layer also goes by the names of its stored weights.
    [[nodiscard]] error exemption(node_id node) const {
        const std::string* glob = skipped_by(g, node, skip);
        for (const value_id input : g.inputs(node)) {
            const node_id decoder = g.producer(input);
            if (glob == nullptr && g.is<ops::dequantize_linear>(decoder) && g.is_constant(g.input(decoder)))
                glob = skipped_by(g, decoder, skip);
        }
        return glob == nullptr ? error{} : error{"it is skipped by " + in_quotes(*glob)};
    }
    // Of a node that would become an integer operator of its own.
    [[nodiscard]] error refusal(node_id node) const {
        return is_selected(g, node, operators) ? exemption(node) : error{"its type of operator is not selected"};
    }
    // The node that may be merged into the value's producer.
    [[nodiscard]] node_id follower(value_id value) const {
        const node_id user = g.sole_user(value);
        return user && exemption(user).ok() ? user : node_id{};
    }

    // The codes that nothing but clamps and a Q make of the value, with those clamps in their meaning. A further DQ
    // and Q of the same scale only clamp and move the codes, so they count too.
    [[nodiscard]] std::optional<coded> destination_of(value_id real) const {
        std::optional<coded> found = next_codes(real);
        while (found) {
            const value_id decoded = g.result(g.sole_user(found->codes));
            const std::optional<coded> source = source_of(g, decoded);
            std::optional<coded> next = source ? next_codes(decoded) : std::nullopt;
            if (!next || !same_codes(source->meaning, found->meaning) || next->meaning.scale != found->meaning.scale)
                break;
            const integer::codes steps = integer::output_codes(found->meaning);
            const activation then = next->meaning;
            next->meaning.min = clamp(steps.low + then.zero_point, then.min, then.max);
            next->meaning.max = clamp(steps.high + then.zero_point, then.min, then.max);
            found = next;
        }
        if (found && found->meaning.min <= integer::lowest_of(found->meaning.type)) found->meaning.min = INT32_MIN;
        if (found && found->meaning.max >= integer::highest_of(found->meaning.type)) found->meaning.max = INT32_MAX;
        return found;
    }

private:
    // Q never turns two values round, so a clamp before it is a clamp to the codes of its ends, at any zero point.
    [[nodiscard]] std::optional<coded> next_codes(value_id real) const {
        range ends{-float_of(infinity_bits), float_of(infinity_bits)};
        while (const std::optional<range> next = clamp_of(g, follower(real))) {
            ends = {clamp(ends.min, next->min, next->max), clamp(ends.max, next->min, next->max)};
            real = g.result(g.sole_user(real));
        }
        const node_id encoder = g.sole_user(real);
        const auto meaning = g.is<ops::quantize_linear>(encoder) ? activation_of(g, encoder) : std::nullopt;
        return meaning ? std::optional{coded{g.result(encoder), meaning->clamped(ends.min, ends.max)}} : std::nullopt;
    }
};

}  // namespace xq::detail::lowering
