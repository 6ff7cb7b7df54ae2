// Where a window's inputs lie in a staged plane, worked out once for each shape.
#pragma once

#include <cstddef>
#include <vector>

#include "xquant/ops/common/window.hpp"
#include "xquant/ops/floats/work.hpp"

namespace xq::detail::floating {

// Only the axes.
inline staging axes_of(const window_over& window) {
    staging form;
    for (std::size_t axis = 0; axis < max_window_axes; ++axis) {
        form.axes[axis] = window.along(axis).axis;
        if (form.axes[axis].outputs == 1 && form.axes[axis].inputs == 1) form.axes[axis].stride = 1;
    }
    return form;
}

inline std::size_t taps_of(const staging& form) {
    return capped_product(capped_product(form.axes[0].taps, form.axes[1].taps), form.axes[2].taps);
}

inline bool reads_padding(const staging& form) {
    bool reads = false;
    for (const integer::slide& axis : form.axes)
        reads = reads || axis.before != 0 || axis.span(axis.outputs) > axis.inputs;
    return reads;
}

enum class plane_layout : std::uint8_t { as_given, padded, dealt };

inline error lay_out(staging& form, plane_layout layout) {
    const auto extent = [&](const integer::slide& axis) {
        return layout == plane_layout::as_given ? axis.inputs : axis.span(axis.outputs);
    };
    form.phases = layout == plane_layout::dealt && form.axes[2].outputs > 1 ? form.axes[2].stride : 1;
    form.line = divide_up(extent(form.axes[2]), form.phases);
    if (layout == plane_layout::dealt) form.line = whole_registers(form.line);
    form.row = capped_product(form.line, form.phases);
    form.layer = capped_product(form.row, extent(form.axes[1]));
    form.plane = capped_product(form.layer, extent(form.axes[0]));
    // A few bytes of a file could otherwise ask for all the memory there is.
    constexpr std::size_t generous = std::size_t{1} << 14U;
    if (form.plane / 256 > form.inputs() + form.outputs() + generous) return error{"the padding is too wide to run"};
    return {};
}

// Of each tap of the first output, over so many planes, in the order of a weight's elements.
inline void list_taps(const staging& form, std::size_t planes, std::vector<std::size_t>& offsets) {
    const auto& [deep, down, along] = form.axes;
    const std::size_t taps = taps_of(form);
    offsets.resize(planes * taps);
    for (std::size_t i = 0; i < offsets.size(); ++i) {
        offsets[i] = i >= taps
                         ? offsets[i - taps] + form.plane
                         : form.offset(i / along.taps / down.taps * deep.dilation,
                                       i / along.taps % down.taps * down.dilation, i % along.taps * along.dilation);
    }
}

// Of the first tap of each output.
inline void list_corners(const staging& form, std::vector<std::size_t>& offsets) {
    const auto& [deep, down, along] = form.axes;
    offsets.resize(form.outputs());
    std::size_t* next = offsets.data();
    for (std::size_t row = 0; row < deep.outputs * down.outputs; ++row) {
        const std::size_t start = form.offset(row / down.outputs * deep.stride, row % down.outputs * down.stride, 0);
        for (std::size_t x = 0; x < along.outputs; ++x) *next++ = start + x * along.stride;
    }
}

}  // namespace xq::detail::floating
