// Operators that take a mean away and divide by a deviation.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "xquant/codec/walk/broadcast.hpp"
#include "xquant/graph/any_graph.hpp"
#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/common/constants.hpp"
#include "xquant/ops/common/shapes.hpp"
#include "xquant/ops/floats/work.hpp"
#include "xquant/ops/maths.hpp"
#include "xquant/ops/reduce.hpp"

namespace xq::ops {

// The inputs are x, then a scale, a bias, a mean and a variance for each channel. In training mode the batch's own
// statistics normalize it, and two more results are the given ones moved towards them.
struct batch_normalization {
    static constexpr auto name = "BatchNormalization";
    static constexpr op_facts facts{.inputs{5}, .outputs{1, 5}, .alike = 1, .runs_on = detail::floating::float32_only};
    float epsilon = 1e-5F;
    float momentum = 0.9F;
    bool training_mode = false;

    void attributes(attribute_visitor& visit) {
        visit("epsilon", epsilon);
        visit("momentum", momentum);
        visit.since(14)("training_mode", training_mode);
    }
    error types(inference& node) const {
        for (std::size_t input = 1; input < 5; ++input) node.runs_on(input, facts.runs_on);
        node.output(1).element = node.output(2).element = node.element(3);
        if (training_mode && node.output_count() > 3) return error{"training mode has three results at most"};
        if (!training_mode && node.output_count() > 1) {
            node.cannot_run("training is run only as opset 14 spells it");
            node.needs_opset(1, 13);
        }
        return {};
    }
    static error shapes(inference& node) {
        const dims& x = node.shape(0);
        if (x.rank() == 0) return error{"the input needs a batch"};
        const dims channels{x.rank() > 1 ? x[1] : 1};
        for (std::size_t index = 1; index < 5; ++index) {
            if (differ(node.shape(index), channels))
                return detail::refusal("input {} needs one value for each channel", {index});
            node.output(index).shape = node.shape(index);
        }
        node.output().shape = x;
        return {};
    }
    error forward(evaluation& node) const {
        namespace floating = detail::floating;
        const auto x = node.input<float>(0);
        const auto y = node.output<float>();
        const auto scale = node.input<float>(1);
        const auto bias = node.input<float>(2);
        const auto mean = node.input<float>(3);
        const auto variance = node.input<float>(4);
        const std::size_t pixels = detail::size_between(x.shape(), 2);
        const std::size_t image = scale.size() * pixels;
        floating::shared_tasks{node, scale.size(), x.shape()[0] * pixels / 4}.run(
            [&](detail::interval channels, float* /*room*/) {
                for (std::size_t channel = channels.first; channel < channels.last; ++channel) {
                    floating::moments used{mean[channel], variance[channel]};
                    if (training_mode) used = of_batch(x, channel * pixels, pixels, image);
                    if (node.output_count() > 1) node.output<float>(1)[channel] = moved(mean[channel], used.mean);
                    if (node.output_count() > 2)
                        node.output<float>(2)[channel] = moved(variance[channel], used.variance);
                    const float factor = 1 / std::sqrt(used.variance + epsilon);
                    for (std::size_t at = channel * pixels; at < x.size(); at += image) {
                        floating::best<floating::normalize_loop>()(x.data() + at, used.mean, factor, &scale[channel],
                                                                   &bias[channel], 0, y.data() + at, pixels);
                    }
                }
            });
        return {};
    }

private:
    [[nodiscard]] float moved(float running, float batch) const {
        return detail::unfused(running * momentum) + detail::unfused(batch * (1 - momentum));
    }

    // The mean of the planes' variances, plus the variance of their means, which is taken around the first.
    static detail::floating::moments of_batch(view<const float> x, std::size_t start, std::size_t pixels,
                                              std::size_t step) {
        double origin = 0;
        double sum = 0;
        double squares = 0;
        for (std::size_t at = start; at < x.size(); at += step) {
            const auto plane = detail::floating::best<detail::floating::moments_loop>()(x.data() + at, pixels);
            if (at == start) origin = plane.mean;
            const double distance = plane.mean - origin;
            sum += distance;
            squares += plane.variance + detail::unfused(distance * distance);
        }
        const auto count = static_cast<double>(x.shape()[0]);
        const double shift = sum / count;
        return {static_cast<float>(origin + shift),
                static_cast<float>(squares / count - detail::unfused(shift * shift))};
    }
};

// Over the axes from `axis` on. The inputs are x, a scale and an optional bias; two optional results are each row's
// mean and the inverse of its deviation.
struct layer_normalization {
    static constexpr auto name = "LayerNormalization";
    static constexpr op_facts facts{
        .since = 17, .inputs{2, 3}, .outputs{1, 3}, .runs_on = detail::floating::float32_only};
    std::int64_t axis = -1;
    float epsilon = 1e-5F;
    element_type stash_type = element_type::float32;

    void attributes(attribute_visitor& visit) {
        visit("axis", axis);
        visit("epsilon", epsilon);
        visit("stash_type", stash_type);
    }
    error types(inference& node) const {
        node.runs_on(stash_type, facts.runs_on);
        node.output(1).element = node.output(2).element = stash_type;
        return {};
    }
    error shapes(inference& node) const {
        dims x = node.shape(0);
        XQUANT_TRY(detail::require_axis(node, x.rank(), axis));
        for (std::size_t input = 1; input < 3; ++input) {
            if (node.has(input) && !detail::broadcasts_to(node.shape(input), x))
                return detail::refusal("input {} does not broadcast to the first", {input});
        }
        node.output().shape = x;
        for (std::size_t at = detail::normalize_axis(axis, x.rank()); at < x.rank(); ++at) x[at] = 1;
        node.output(1).shape = node.output(2).shape = x;
        return {};
    }
    error forward(evaluation& node) const {
        namespace floating = detail::floating;
        const auto x = node.input<float>(0);
        const auto y = node.output<float>();
        const std::size_t first = detail::normalize_axis(axis, x.shape().rank());
        const std::size_t length = detail::size_between(x.shape(), first);
        const floating::shared_tasks tasks{node, detail::size_between(x.shape(), 0, first), length / 2, 2 * length};
        tasks.run([&](detail::interval rows, float* room) {
            const float* factors[2]{};
            for (std::size_t row = rows.first; row < rows.last; ++row) {
                for (std::size_t i = 0; i < 2; ++i) {
                    if (row == rows.first || varies_by_row(node.input(i + 1), x.shape().rank() - first))
                        factors[i] = row_of(node.input(i + 1), x.shape(), row * length, {room + i * length, length});
                }
                const float* const from = x.data() + row * length;
                const auto [mean, variance] = floating::best<floating::moments_loop>()(from, length);
                const float inverse = 1 / std::sqrt(variance + epsilon);
                floating::best<floating::normalize_loop>()(from, mean, inverse, factors[0], factors[1], 1,
                                                           y.data() + row * length, length);
                if (node.output_count() > 1) node.output<float>(1)[row] = mean;
                if (node.output_count() > 2) node.output<float>(2)[row] = inverse;
            }
        });
        return {};
    }
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        const value_id x = inputs[0];
        const std::size_t rank = g.shape(x).rank();
        if (g.element(x) != stash_type || !g.shape(x).axis(axis)) return {};
        std::vector<std::int64_t> axes;
        for (std::size_t at = detail::normalize_axis(axis, rank); at < rank; ++at)
            axes.push_back(static_cast<std::int64_t>(at));
        const value_id over = detail::list_constant(g, axes);
        const value_id centre = g.apply(reduce_mean{}, x, over);
        const value_id distance = g.apply(sub{}, x, centre);
        const value_id variance = g.apply(reduce_mean{}, g.apply(mul{}, distance, distance), over);
        const value_id deviation =
            g.apply(sqrt{}, g.apply(add{}, variance, detail::scalar_constant(g, stash_type, epsilon)));
        const value_id scaled = g.apply(mul{}, g.apply(div{}, distance, deviation), inputs[1]);
        const value_id y = inputs.size() > 2 && inputs[2] ? g.apply(add{}, scaled, inputs[2]) : scaled;
        return {y, centre, g.apply(reciprocal{}, deviation)};
    }

private:
    static bool varies_by_row(const tensor& given, std::size_t row_axes) {
        const std::size_t rank = given.shape().rank();
        return rank > row_axes && detail::size_between(given.shape(), 0, rank - row_axes) != 1;
    }

    // A scale or a bias for the row that starts at that element: where it lies, or else spread over the room.
    static const float* row_of(const tensor& given, const shape& whole, std::size_t start, std::span<float> room) {
        const float* const values = given.defined() ? given.values<float>().data() : nullptr;
        if (given.shape().rank() == 1 && given.size() == room.size()) return values;
        for (std::size_t i = 0; i < room.size(); ++i)
            room[i] = values != nullptr ? values[detail::floating::spread_index(start + i, given.shape(), whole)] : 0;
        return room.data();
    }
};

using normalization_ops = op_set<batch_normalization, layer_normalization>;

}  // namespace xq::ops
