// The gradients of a batch norm. With z for the normalized x, and sums and means over a channel:
//
//   dbias = sum(dy)    dscale = sum(dy z)    dx = scale / deviation * (dy - mean(dy) - z mean(dy z))
//
// In inference mode the statistics do not depend on x, and the two means drop out.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "xquant/ops/normalization.hpp"
#include "xquant/train/ops/like.hpp"

namespace xq::detail {

// Inputs: the forward node's five, and dy. Results: dx, dscale and dbias.
struct batch_normalization_grad {
    static constexpr auto name = "BatchNormalizationGrad";
    static constexpr op_facts facts = backward_facts({6}, {3});
    ops::batch_normalization of;

    static error shapes(inference& node) {
        XQUANT_TRY(ops::batch_normalization::shapes(node));
        return require_gradient_shape(node.shape(5), node.shape(0));
    }
    error forward(evaluation& node) const {
        const std::size_t channels = node.input(1).size();
        const std::size_t count = node.input(0).size() / channels;
        if (count == 0) return clear(node.output<float>(1)), clear(node.output<float>(2)), error{};
        floating::shared_tasks{node, channels, count, 3 * count}.run([&](interval own, float* room) {
            for (std::size_t channel = own.first; channel < own.last; ++channel)
                one_channel(node, channel, count, room);
        });
        return {};
    }

private:
    // The channel's planes are first put side by side, since they may be too short to fill the lanes.
    void one_channel(const evaluation& node, std::size_t channel, std::size_t count, float* room) const {
        using floating::arithmetic;
        const std::size_t pixels = size_between(node.input(0).shape(), 2);
        const std::size_t image = node.input(1).size() * pixels;
        float* const z = room;
        float* const dy = room + count;
        float* const spare = room + 2 * count;
        for (std::size_t to = 0, from = channel * pixels; to < count; to += pixels, from += image) {
            std::copy_n(floating::values_of(node, 0) + from, pixels, z + to);
            std::copy_n(floating::values_of(node, 5) + from, pixels, dy + to);
        }
        floating::moments used{node.input<float>(3)[channel], node.input<float>(4)[channel]};
        if (of.training_mode) used = floating::best<floating::moments_loop>()(z, count);
        const float inverse = 1 / std::sqrt(used.variance + of.epsilon);
        const float one = 1;
        const float zero = 0;
        floating::best<floating::normalize_loop>()(z, used.mean, inverse, &one, &zero, 0, z, count);

        float& dscale = node.output<float>(1)[channel];
        float& dbias = node.output<float>(2)[channel];
        combine(arithmetic::multiply, dy, 1, z, 1, spare, count);
        floating::sum_rows(spare, 1, count, &dscale);
        floating::sum_rows(dy, 1, count, &dbias);
        if (of.training_mode) {
            const float slope = dscale / static_cast<float>(count);
            const float mean = dbias / static_cast<float>(count);
            floating::best<floating::normalize_loop>()(z, 0, 1, &slope, &mean, 0, z, count);
            combine(arithmetic::subtract, dy, 1, z, 1, dy, count);
        }
        const float factor = node.input<float>(1)[channel] * inverse;
        for (std::size_t from = 0, to = channel * pixels; from < count; from += pixels, to += image)
            combine(arithmetic::multiply, dy + from, 1, &factor, 0, node.output<float>().data() + to, pixels);
    }
};

}  // namespace xq::detail
