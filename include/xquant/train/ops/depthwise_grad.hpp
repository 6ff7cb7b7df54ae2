// Both gradients of a convolution that has one filter for each channel. A few channels at a time are turned into the
// lanes, which they fill whatever the stride and however small the planes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "xquant/ops/floats/scatter.hpp"
#include "xquant/train/ops/like.hpp"

namespace xq::detail::floating {

// The window of the transposed convolution that undoes this one.
inline staging reversed(staging form) {
    for (integer::slide& axis : form.axes) std::swap(axis.inputs, axis.outputs);
    return form;
}

// A node's state. Its inputs are x, w and dy.
class depthwise_backward {
public:
    void for_input(evaluation& node, const staging& form) {
        plan(node, form);
        const std::size_t blocks = divide_up(channels_, block);
        const shared_tasks all{node, images_ * blocks, outputs_ * taps_ * 4, (inputs_ + outputs_ + taps_) * block};
        all.run([&](interval tasks, float* dx) {
            float* const dy = dx + inputs_ * block;
            float* const w = dy + outputs_ * block;
            for (std::size_t task = tasks.first; task < tasks.last; ++task) {
                const std::size_t first = task % blocks * block;
                const std::size_t count = min(block, channels_ - first);
                const std::size_t plane = task / blocks * channels_ + first;
                into_lanes(values_of(node, 1) + first * taps_, count, taps_, w);
                into_lanes(values_of(node, 2) + plane * outputs_, count, outputs_, dy);
                clear({dx, {inputs_ * block}});
                for (const stretch& each : stretches_) send_back(each, w + each.tap * block, dy, dx);
                transpose(dx, block, node.output<float>().data() + plane * inputs_, inputs_, inputs_, count);
            }
        });
    }

    void for_weight(evaluation& node, const staging& form) {
        plan(node, form);
        const shared_tasks all{node, divide_up(channels_, block), images_ * outputs_ * taps_ * 4,
                               (inputs_ + outputs_ + taps_) * block};
        all.run([&](interval blocks, float* x) {
            float* const dy = x + inputs_ * block;
            float* const dw = dy + outputs_ * block;
            for (std::size_t first = blocks.first * block; first < blocks.last * block; first += block) {
                const std::size_t count = min(block, channels_ - first);
                clear({dw, {taps_ * block}});
                for (std::size_t plane = first; plane < images_ * channels_; plane += channels_) {
                    into_lanes(values_of(node, 0) + plane * inputs_, count, inputs_, x);
                    into_lanes(values_of(node, 2) + plane * outputs_, count, outputs_, dy);
                    for (const stretch& each : stretches_) correlate(each, x, dy, dw + each.tap * block);
                }
                transpose(dw, block, node.output<float>().data() + first * taps_, taps_, taps_, count);
            }
        });
    }

private:
    static constexpr std::size_t block = widest_register;
    static constexpr std::size_t registers = block / width<narrow_floats>;

    // The outputs of one row whose tap meets an input.
    struct stretch {
        std::size_t tap;
        std::size_t input;
        std::size_t output;
        std::size_t count;
    };

    void plan(const evaluation& node, const staging& form) {
        if (node.input(0).shape() == x_ && node.input(1).shape() == w_) return;
        x_ = {};
        images_ = node.input(0).shape()[0];
        channels_ = node.input(0).shape()[1];
        inputs_ = form.inputs();
        outputs_ = form.outputs();
        taps_ = taps_of(form);
        const auto& [deep, down, along] = form.axes;
        stride_ = along.stride;
        stretches_.clear();
        for (std::size_t row = 0; row < deep.outputs * down.outputs; ++row) {
            for (std::size_t tap = 0; tap < taps_; ++tap) {
                const auto z =
                    static_cast<std::size_t>(deep.input_at(row / down.outputs, tap / along.taps / down.taps));
                const auto y =
                    static_cast<std::size_t>(down.input_at(row % down.outputs, tap / along.taps % down.taps));
                const auto [first, last] = senders(reversed(form).axes[2], tap % along.taps);
                if (z >= deep.inputs || y >= down.inputs || first >= last) continue;
                const auto x = static_cast<std::size_t>(along.input_at(first, tap % along.taps));
                stretches_.push_back(
                    {tap, (z * down.inputs + y) * along.inputs + x, row * along.outputs + first, last - first});
            }
        }
        x_ = node.input(0).shape();
        w_ = node.input(1).shape();
    }

    static void into_lanes(const float* planes, std::size_t count, std::size_t pixels, float* to) {
        if (count != block) clear({to, {pixels * block}});
        transpose(planes, pixels, to, block, count, pixels);
    }

    void send_back(const stretch& at, const float* w, const float* dy, float* dx) const {
        narrow_floats weights[registers];
#pragma GCC unroll 16
        for (std::size_t j = 0; j < registers; ++j) weights[j] = load<narrow_floats>(w + j * width<narrow_floats>);
        const std::size_t step = stride_ * block;
        for (std::size_t left = at.count, from = at.output * block, to = at.input * block; left != 0; --left) {
#pragma GCC unroll 16
            for (std::size_t j = 0; j < registers; ++j) {
                float* const sum = dx + to + j * width<narrow_floats>;
                store(sum, multiply_add<narrow_floats>(load<narrow_floats>(dy + from + j * width<narrow_floats>),
                                                       weights[j], load<narrow_floats>(sum)));
            }
            from += block;
            to += step;
        }
    }

    void correlate(const stretch& at, const float* x, const float* dy, float* dw) const {
        narrow_floats sums[registers];
#pragma GCC unroll 16
        for (narrow_floats& sum : sums) sum = 0.0F;
        const std::size_t step = stride_ * block;
        for (std::size_t left = at.count, output = at.output * block, input = at.input * block; left != 0; --left) {
#pragma GCC unroll 16
            for (std::size_t j = 0; j < registers; ++j) {
                sums[j] =
                    multiply_add<narrow_floats>(load<narrow_floats>(x + input + j * width<narrow_floats>),
                                                load<narrow_floats>(dy + output + j * width<narrow_floats>), sums[j]);
            }
            output += block;
            input += step;
        }
#pragma GCC unroll 16
        for (std::size_t j = 0; j < registers; ++j)
            store(dw + j * width<narrow_floats>, load<narrow_floats>(dw + j * width<narrow_floats>) + sums[j]);
    }

    shape x_;  // what the rest was planned for
    shape w_;
    std::size_t images_ = 0;
    std::size_t channels_ = 0;
    std::size_t inputs_ = 0;  // these three are of one plane
    std::size_t outputs_ = 0;
    std::size_t taps_ = 0;
    std::size_t stride_ = 1;
    std::vector<stretch> stretches_;
};

}  // namespace xq::detail::floating
