// Runs a transposed convolution. For a few output channels at a time, a product gives what each pixel sends through
// each tap, and those are added to the output in the order of the taps.
#pragma once

#include <cstddef>

#include "xquant/ops/floats/staged_window.hpp"

namespace xq::detail::floating {

// The inputs that a tap sends inside the output. In a transposed window, the tap of input i meets `input_at(i, tap)`.
inline interval senders(const integer::slide& axis, std::size_t tap) {
    const std::ptrdiff_t start = axis.input_at(0, tap);
    const auto inputs_before = [&](std::ptrdiff_t place) {
        return place <= start ? 0 : min(divide_up(static_cast<std::size_t>(place - start), axis.stride), axis.inputs);
    };
    return {inputs_before(0), inputs_before(static_cast<std::ptrdiff_t>(axis.outputs))};
}

inline void scatter_tap(const staging& form, std::size_t tap, const float* sent, float* plane) {
    const auto& [deep, down, along] = form.axes;
    const std::size_t taps[]{tap / along.taps / down.taps, tap / along.taps % down.taps, tap % along.taps};
    const auto meets = [&](std::size_t axis, std::size_t input) {
        return static_cast<std::size_t>(form.axes[axis].input_at(input, taps[axis]));
    };
    const interval layers = senders(deep, taps[0]);
    const interval rows = senders(down, taps[1]);
    const interval row = senders(along, taps[2]);
    const std::size_t count = row.last - row.first;
    for (std::size_t z = layers.first; z < layers.last && count != 0; ++z) {
        for (std::size_t y = rows.first; y < rows.last; ++y) {
            const float* const from = sent + (z * down.inputs + y) * along.inputs + row.first;
            float* const to = plane + (meets(0, z) * down.outputs + meets(1, y)) * along.outputs + meets(2, row.first);
            if (along.stride == 1) {
                combine(arithmetic::add, to, 1, from, 1, to, count);
            } else {
                for (std::size_t x = 0; x < count; ++x) to[x * along.stride] += from[x];
            }
        }
    }
}

// The weight is the node's input 1. The biases may be null.
inline void scatter_products(evaluation& node, const staging& form, std::size_t groups, view<const float> x,
                             const float* biases) {
    const dims weight{node.input(1).shape()};
    const std::size_t taps = taps_of(form);
    const std::size_t planes = weight[0].size() / groups;
    const std::size_t filters = weight[1].size();
    const std::size_t at_once = min(filters, divide_up(96, taps));
    const std::size_t pieces = divide_up(filters, at_once);
    const std::size_t sent_floats = capped_product(at_once * taps, form.inputs());
    const shared_tasks all{node, x.shape()[0] * groups * pieces, capped_product(sent_floats, planes / 8 + 1),
                           product_floats + sent_floats};
    all.run([&](interval tasks, float* room) {
        float* const sent = room + product_floats;
        for (std::size_t task = tasks.first; task < tasks.last; ++task) {
            const std::size_t unit = task / pieces;
            const std::size_t first = task % pieces * at_once;
            const std::size_t count = min(at_once, filters - first);
            product job;
            job.rows = count * taps;
            job.columns = form.inputs();
            job.depth = planes;
            job.left = {
                advanced(values_of(node, 1), (unit % groups * planes * filters + (planes != 0 ? first : 0)) * taps), 1,
                filters * taps};
            job.right = {x.data() + unit * planes * job.columns, job.columns, 1};
            job.output = {sent, job.columns, {}};
            best<product_loop>()(job, 0, job.blocks(), get_product_workspace(room));
            for (std::size_t filter = 0; filter < count; ++filter) {
                float* const plane = node.output<float>().data() + (unit * filters + first + filter) * form.outputs();
                const float bias = biases != nullptr ? biases[unit % groups * filters + first + filter] : 0;
                best<fill_loop>()(bias, plane, form.outputs());
                for (std::size_t tap = 0; tap < taps; ++tap)
                    scatter_tap(form, tap, sent + (filter * taps + tap) * job.columns, plane);
            }
        }
    });
}

inline void convolve_transposed(evaluation& node, const ops::sliding& window, std::size_t groups) {
    const dims weight{node.input(1).shape()};
    scatter_products(node, axes_of({window, node.input(0).shape(), &weight, true}), groups, node.input<float>(0),
                     values_of(node, 2));
}

}  // namespace xq::detail::floating
