// Before: Q(pool(DQ(x))), where a mean over the spatial axes is a pool too. After: one integer pool between Transposes.
// A maximum needs no Q, and one that is on codes already needs no DQ.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "xquant/ops/integer/pool.hpp"
#include "xquant/ops/pool.hpp"
#include "xquant/ops/reduce.hpp"
#include "xquant/ops/reshape.hpp"
#include "xquant/passes/lowering/layers.hpp"

namespace xq::detail::lowering {

struct pool_form {
    ops::integer_pool op;
    std::size_t channel_axis = 1;
    bool keeps_axes = true;
};

// Of a reduction over all the axes but the batch and the channels, which come second or last.
inline std::optional<pool_form> reduction_as_pool(const graph_view& g, node_id node, pooling kind, bool keeps_axes) {
    const dims& x = g.shape(g.input(node));
    const tensor& axes = g.values(g.input(node, 1));
    if (axes.type() != element_type::int64 || axes.size() + 2 != x.rank()) return std::nullopt;
    std::vector<std::int64_t> kept = moving_axis(x.rank(), 0, 0);
    for (const std::int64_t axis : axes.values<std::int64_t>())
        std::erase(kept, static_cast<std::int64_t>(x.axis(axis).value_or(0)));
    if (kept.size() != 2 || kept[0] != 0) return std::nullopt;
    return pool_form{{.kind = kind}, static_cast<std::size_t>(kept[1]), keeps_axes};
}

inline std::optional<pool_form> pool_form_of(const graph_view& g, node_id node) {
    const auto windowed = [](pooling kind, const ops::sliding& slide) {
        return pool_form{{.kind = kind, .size = slide.kernel_shape, .window = window_of(slide)}};
    };
    if (const auto* op = g.as<ops::max_pool>(node)) return windowed(pooling::max, op->window);
    if (const auto* op = g.as<ops::average_pool>(node))
        return windowed(op->count_include_pad ? pooling::average_with_padding : pooling::average, op->window);
    if (g.is<ops::global_max_pool>(node)) return windowed(pooling::max, {});
    if (g.is<ops::global_average_pool>(node)) return windowed(pooling::average, {});
    if (const auto* op = g.as<ops::reduce_mean>(node))
        return reduction_as_pool(g, node, pooling::average, op->keep_dims);
    if (const auto* op = g.as<ops::reduce_max>(node)) return reduction_as_pool(g, node, pooling::max, op->keep_dims);
    return std::nullopt;
}

inline error check_pool(const pool_form& form, const dims& x) {
    const ops::integer_pool& op = form.op;
    dims first{x[0], x[form.channel_axis]};
    for (std::size_t axis = 1; axis < x.rank(); ++axis) {
        if (axis != form.channel_axis) first.push_back(x[axis]);
    }
    // Bytes pass int32 only after 8 million pixels, which an open size is trusted not to reach.
    if (op.size.empty() && op.kind != pooling::max && !first.size(2).known() && integer::bytes_of(op.input.type) != 1)
        return error{errc::accumulator_overflow};
    const shape taps = op.size.empty() ? dims::filled(x.rank() - 2, 1).shape() : shape{op.size};
    for (std::size_t axis = 0; axis < taps.rank(); ++axis) {
        if (max(op.window.before[axis], op.window.after[axis]) > (taps[axis] - 1) * op.window.dilation[axis])
            return error{"a window holds only padding"};
    }
    return error{op.plan<single_rounding>(probe_shape(first, op.window, taps, 1)).status()};
}

template <class = void>
error lower_pool(const context& at, node_id node, pool_form form) {
    any_graph& g = at.g;
    const value_id input = g.input(node);
    const std::size_t rank = g.shape(input).rank();
    const bool takes_max = form.op.kind == pooling::max;
    std::optional<coded> x = source_of(g, input);
    std::optional<coded> to = at.destination_of(g.result(node));
    if (const std::optional<integer_type> type = integer_type_for(g.element(input)); type && takes_max) {
        x = {input, {*type}};
        to = {g.result(node), {*type}};
    }
    if (!x) return not_quantized();
    if (!to && !takes_max) return has_no_scale();
    if (g.use_count(g.result(node, 1)) != 0) return error{"its indices are read"};
    if (rank != 3 && rank != 4) return error{"its input is not known to be a sequence or an image"};

    form.op.input = x->meaning;
    form.op.output = to ? to->meaning : x->meaning;
    form.op.rounding = at.rounding;
    XQUANT_TRY(check_pool(form, g.shape(input)));
    value_id made = g.apply(form.op, move_axis(g, x->codes, rank, form.channel_axis, rank - 1));
    made = form.keeps_axes ? move_axis(g, made, rank, rank - 1, form.channel_axis) : g.apply(ops::flatten{}, made);
    at.edit.replace(to ? to->codes : g.result(node), to ? made : decode(g, {made, x->meaning}));
    return {};
}

}  // namespace xq::detail::lowering
