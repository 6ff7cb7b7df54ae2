// The gradients of convolutions. A transposed one is the same map run backwards, so its two roles change places.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "xquant/ops/common/constants.hpp"
#include "xquant/ops/depthwise_conv.hpp"
#include "xquant/ops/pad.hpp"
#include "xquant/train/backward_step.hpp"
#include "xquant/train/ops/conv_grad.hpp"

namespace xq {
namespace detail {

inline std::int64_t entry_or(const std::vector<std::int64_t>& list, std::size_t index, std::int64_t otherwise) {
    return index < list.size() ? list[index] : otherwise;
}

// The convolution that gives dx from dy and the flipped weight, if there is one. It is faster than scattering.
inline std::optional<ops::conv> undoing(const ops::conv& op, const dims& w) {
    if (!w.known() || w.rank() < 3 || op.window.auto_pad >= padding::same || is_depthwise(op, w)) return std::nullopt;
    const std::size_t axes = w.rank() - 2;
    ops::conv back{{.dilations = op.window.dilations}, op.group};
    for (std::size_t i = 0; i < 2 * axes; ++i) {
        const dim reach = (w[i % axes + 2] - 1) * entry_or(op.window.dilations, i % axes, 1);
        const dim pad = reach - entry_or(op.window.pads, i, 0);
        if (!pad.known() || pad.value() < 0 || entry_or(op.window.strides, i % axes, 1) != 1) return std::nullopt;
        back.window.pads.push_back(pad.value());
    }
    return back;
}

// What a transposed convolution crops before and after each axis. It is negative where it adds outputs.
inline std::vector<std::int64_t> crops_of(const ops::sliding& window, const dims& x, const dims& w) {
    if (!x.ranked() || !w.ranked()) return {};
    const std::size_t axes = x.rank() - 2;
    const bool are_given = window.auto_pad < padding::same && window.output_shape.empty();
    if (!are_given && (!x.size(2).known() || !w.known() || axes > max_window_axes)) return {};
    std::vector<std::int64_t> crops(2 * axes);
    for (std::size_t i = 0; i < axes; ++i) {
        crops[i] = entry_or(window.pads, i, 0);
        crops[axes + i] = entry_or(window.pads, axes + i, 0) - entry_or(window.output_padding, i, 0);
        if (are_given) continue;
        const integer::slide axis = window_over{window, x, &w, true}.along(max_window_axes - axes + i).axis;
        crops[i] = axis.before;
        crops[axes + i] = static_cast<std::int64_t>(axis.span(axis.inputs) - axis.outputs) - axis.before;
    }
    return crops;
}

// Over the batch first, which leaves long runs however small the planes are.
inline void give_to_bias(backward_step& node) {
    if (!node.wants(2)) return;
    any_graph& g = node.graph();
    if (!node.shape(1).ranked()) return node.refuse("its gradient needs a known rank");
    std::vector<std::int64_t> pixels;
    for (std::size_t axis = 2; axis < node.shape(1).rank(); ++axis)
        pixels.push_back(static_cast<std::int64_t>(axis) - 1);
    const ops::reduce_sum sum{.keep_dims = false};
    const value_id dy = node.incoming();
    const value_id image = node.apply(sum, dy, list_constant(g, {0}));
    node.give(2, node.apply(sum, image, list_constant(g, pixels)));
}

}  // namespace detail

inline void gradient(const ops::conv& op, backward_step& node) {
    const value_id x = node.input(0);
    const value_id w = node.input(1);
    const value_id dy = node.incoming();
    detail::give_to_bias(node);
    if (node.wants(1)) node.give(1, node.apply(detail::conv_grad<true>{op}, x, w, dy));
    if (!node.wants(0)) return;
    const std::optional<ops::conv> back = detail::undoing(op, node.shape(1));
    node.give(0, back ? node.apply(*back, dy, node.apply(detail::flip_weight{op.group}, w))
                      : node.apply(detail::conv_grad<false>{op}, x, w, dy));
}

inline void gradient(const ops::depthwise_conv& op, backward_step& node) { gradient(op.convolution, node); }

inline void gradient(const ops::conv_transpose& op, backward_step& node) {
    ops::conv back{{.strides = op.window.strides, .dilations = op.window.dilations}, op.group};
    back.window.pads = detail::crops_of(op.window, node.shape(0), node.shape(1));
    if (back.window.pads.empty()) return node.refuse("its gradient needs the input's size, or explicit pads");
    detail::give_to_bias(node);

    // Outputs that no input reaches are cut off.
    value_id dy = node.incoming();
    const std::size_t axes = back.window.pads.size() / 2;
    std::vector<std::int64_t> cuts(2 * (axes + 2));
    for (std::size_t i = 0; i < axes; ++i) {
        if (back.window.pads[axes + i] < 0) std::swap(back.window.pads[axes + i], cuts[axes + 4 + i]);
    }
    if (cuts != std::vector<std::int64_t>(cuts.size()))
        dy = node.apply(ops::pad{}, dy, detail::list_constant(node.graph(), cuts));
    if (node.wants(0)) node.give(0, node.apply(back, dy, node.input(1)));
    if (node.wants(1)) node.give(1, node.apply(detail::conv_grad<true>{back}, dy, node.input(1), node.input(0)));
}

}  // namespace xq
