// Sends each window's gradient back to its first largest input, or to all of its inputs.
#pragma once

#include <cstddef>
#include <vector>

#include "xquant/ops/pool.hpp"
#include "xquant/train/ops/like.hpp"

namespace xq::detail {

// The inputs under each window of a plane, in order and less the padding.
struct window_lists {
    shape input;  // what they were listed for
    std::vector<std::size_t> places;
    std::vector<std::size_t> starts;  // of each window's places, and their end
    std::vector<float> counts;        // what an average divides by

    void list(const ops::sliding& window, const shape& x, pooling kind) {
        const window_over over{window, x, nullptr};
        const floating::staging form = floating::axes_of(over);
        const auto& [deep, down, along] = form.axes;
        *this = {{}, {}, {0}, floating::window_counts(over, kind)};
        for (std::size_t output = 0; output < form.outputs(); ++output) {
            const integer::taps_inside layers{deep, output / along.outputs / down.outputs};
            const integer::taps_inside rows{down, output / along.outputs % down.outputs};
            const integer::taps_inside row{along, output % along.outputs};
            for (std::size_t line = 0; line < layers.count * rows.count; ++line) {
                const std::size_t z = layers.input + line / rows.count * deep.dilation;
                const std::size_t y = rows.input + line % rows.count * down.dilation;
                for (std::size_t tap = 0; tap < row.count; ++tap)
                    places.push_back((z * down.inputs + y) * along.inputs + row.input + tap * along.dilation);
            }
            starts.push_back(places.size());
        }
        input = x;
    }

    void to_largest(const float* x, const float* y, const float* dy, float* dx) const {
        for (std::size_t output = 0; output < counts.size(); ++output) {
            if (starts[output] == starts[output + 1]) continue;
            std::size_t found = places[starts[output + 1] - 1];
            // Backwards and without a branch, which the processor could not predict.
            for (std::size_t at = starts[output + 1] - 1; at-- > starts[output];)
                found -= (found - places[at]) * static_cast<std::size_t>(x[places[at]] >= y[output]);
            dx[found] += dy[output];
        }
    }

    void to_all(const float* dy, float* dx) const {
        for (std::size_t output = 0; output < counts.size(); ++output) {
            const float share = dy[output] / counts[output];
            for (std::size_t at = starts[output]; at < starts[output + 1]; ++at) dx[places[at]] += share;
        }
    }
};

// Inputs: x, y and dy.
struct pool_grad {
    static constexpr auto name = "PoolGrad";
    static constexpr op_facts facts = backward_facts({3});
    ops::sliding window;
    pooling kind = pooling::max;

    error shapes(inference& node) const {
        error wrong = pool_shapes(node, window);
        for (std::size_t i = 1; wrong.ok() && i < 3; ++i)
            wrong = require_gradient_shape(node.shape(i), node.output().shape);
        node.output().shape = node.shape(0);
        return wrong;
    }
    error forward(evaluation& node) const {
        const auto dx = node.output<float>();
        auto& windows = node.state<window_lists>();
        if (windows.input != dx.shape()) windows.list(window, dx.shape(), kind);
        const std::size_t inputs = size_between(dx.shape(), 2);
        const std::size_t outputs = windows.counts.size();
        floating::shared_tasks{node, dx.size() / inputs, windows.places.size()}.run(
            [&](interval planes, float* /*room*/) {
                for (std::size_t plane = planes.first; plane < planes.last; ++plane) {
                    float* const to = dx.data() + plane * inputs;
                    const float* const dy = floating::values_of(node, 2) + plane * outputs;
                    clear({to, {inputs}});
                    if (kind == pooling::max) {
                        windows.to_largest(floating::values_of(node, 0) + plane * inputs,
                                           floating::values_of(node, 1) + plane * outputs, dy, to);
                    } else {
                        windows.to_all(dy, to);
                    }
                }
            });
        return {};
    }
};

}  // namespace xq::detail
