// Before: Q(clamps(f(DQ(a), DQ(b), ...))), where f is Add, Sub, Mul, Concat or Softmax. After: the integer operator.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/integer/elementwise.hpp"
#include "xquant/ops/softmax.hpp"
#include "xquant/passes/lowering/context.hpp"

namespace xq::detail::lowering {

// Exact.
template <class = void>
coded negated(const context& at, const coded& x) {
    const ops::integer_mul op{x.meaning, {}, mirrored(x.meaning), at.rounding};
    const value_id minus_one = at.g.constant("minus_one", tensor::scalar<std::int8_t>(-1));
    return {folded(at.edit, at.g.apply(op, x.codes, minus_one)), op.output};
}

// An operand's codes. A float constant gets 16 bits, if its error, times `gain`, is within a quarter of a step.
inline std::optional<coded> operand_of(const context& at, node_id node, std::size_t index, double gain, double step) {
    if (const std::optional<coded> found = source_of(at.g, at.g.input(node, index))) return found;
    const value_id input = at.g.input(node, index);
    const node_id decoder = at.g.producer(input);
    const tensor values =
        at.g.is<ops::dequantize_linear>(decoder) ? constant_result(at.g, decoder) : at.g.values(input);
    if (values.type() != element_type::float32) return std::nullopt;
    constexpr descriptor scheme = describe<xq::scheme<symmetric, narrow_ints<16>, per_tensor>>();
    const result<linear_tensor, error> stored = to_linear(scheme, values);
    if (!stored.ok() || values.size() == 0) return std::nullopt;
    const float scale = real_at(stored.value().scales, 0);
    if (gain * scale / 2 > step / 4) return std::nullopt;
    return coded{at.g.constant(at.g.name(input) + ".codes", stored.value().codes), {integer_type::int16, scale}};
}

template <class = void>
error lower_arithmetic(const context& at, node_id node) {
    any_graph& g = at.g;
    const bool multiplies = g.is<ops::mul>(node);
    const std::size_t first = source_of(g, g.input(node)) ? 0 : 1;
    const std::optional<coded> known = source_of(g, g.input(node, first));
    const std::optional<coded> to = at.destination_of(g.result(node));
    if (!known) return not_quantized();
    if (!to) return has_no_scale();
    const double largest =
        known->meaning.scale * static_cast<double>(integer::reach_of(integer::input_codes(known->meaning)));
    const std::optional<coded> other = operand_of(at, node, 1 - first, multiplies ? largest : 1, to->meaning.scale);
    if (!other) return not_quantized();

    const coded a = first == 0 ? *known : *other;
    coded b = first == 0 ? *other : *known;
    if (multiplies) {
        const ops::integer_mul op{a.meaning, b.meaning, to->meaning, at.rounding};
        if (const status planned = op.plan<single_rounding>({}, {}).status(); !planned.ok()) return error{planned};
        at.edit.replace(to->codes, g.apply(op, a.codes, b.codes));
        return {};
    }
    // A sum's terms are rounded to this: integer-kernels.md (8).
    const bool of_bytes = integer::bytes_of(a.meaning.type) == 1 && integer::bytes_of(b.meaning.type) == 1;
    const double grain = std::ldexp(2.0 * std::max(a.meaning.scale, b.meaning.scale),
                                    of_bytes ? -integer::byte_headroom : -integer::half_headroom);
    if (grain > to->meaning.scale / 4) return error{"its result's scale is far below an input's"};
    if (g.is<ops::sub>(node)) b = negated(at, b);
    at.edit.replace(to->codes,
                    g.apply(ops::integer_add{a.meaning, b.meaning, to->meaning, at.rounding}, a.codes, b.codes));
    return {};
}

// Inputs that all have the same parameters need no Q.
template <class = void>
error lower_concat(const context& at, node_id node) {
    any_graph& g = at.g;
    const std::optional<coded> to = at.destination_of(g.result(node));
    ops::integer_concat op{.axis = g.as<ops::concat>(node)->axis, .rounding = at.rounding};
    node_spec joined;
    for (const value_id input : g.inputs(node)) {
        const std::optional<coded> x = source_of(g, input);
        if (!x) return not_quantized();
        op.inputs.push_back(x->meaning);
        op.output = to ? to->meaning : op.inputs[0];
        if (!to && !same_codes(x->meaning, op.output)) return has_no_scale();
        if (const status planned = plan_rescale({}, x->meaning, op.output).status(); !planned.ok())
            return error{planned};
        joined.inputs.push_back(x->codes);
    }
    joined.op = op;
    const value_id made = g.result(g.add(joined));
    at.edit.replace(to ? to->codes : g.result(node), to ? made : decode(g, {made, op.output}));
    return {};
}

template <class = void>
error lower_softmax(const context& at, node_id node) {
    any_graph& g = at.g;
    const ops::softmax real = *g.as<ops::softmax>(node);
    const std::optional<coded> x = source_of(g, g.input(node));
    const std::optional<coded> to = at.destination_of(g.result(node));
    if (!x) return not_quantized();
    if (!to) return has_no_scale();
    const auto rank = max<std::size_t>(g.shape(x->codes).rank(), 1);
    const std::optional<std::size_t> axis = real.axis == -1 ? rank - 1 : g.shape(x->codes).axis(real.axis);
    if (!axis || (real.flattens && *axis != rank - 1)) return error{"it is not known to run along one axis"};
    // The kernel's probabilities are good to 10^-6.
    if (to->meaning.scale < 2e-6F) return error{"its result's scale is too small"};
    const value_id made =
        g.apply(ops::integer_softmax{x->meaning, to->meaning}, move_axis(g, x->codes, rank, *axis, rank - 1));
    at.edit.replace(to->codes, move_axis(g, made, rank, rank - 1, *axis));
    return {};
}

}  // namespace xq::detail::lowering
