// The sums of ONNX's integer operators, whose tensors are channels-first and whose zero points may change in each run.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "xquant/ops/common/window.hpp"
#include "xquant/ops/integer/matrix_products.hpp"
#include "xquant/ops/quantized/linear_codec.hpp"

namespace xq::detail {

// Which input of the node is which. The data are input 0.
struct sum_inputs {
    std::size_t zero_point;
    std::size_t weight;
    std::size_t weight_zero_point;
    std::size_t bias = any_number;

    [[nodiscard]] bool has_constant_weights(const evaluation& node) const {
        const auto lasts = [&](std::size_t index) { return !node.has(index) || node.is_constant(index); };
        return lasts(weight) && lasts(weight_zero_point) && lasts(bias);
    }
    void read_weight_zero_points(const evaluation& node, std::vector<std::int32_t>& to) const {
        to.resize(node.has(weight_zero_point) ? node.input(weight_zero_point).size() : 1);
        for (std::size_t i = 0; i < to.size(); ++i)
            to[i] = code_at(node.input(weight_zero_point), i) + sign_offset(node.input(weight).type());
    }
};

// The kernels' form of a window of one or two axes.
inline window window_of(const ops::sliding& given) {
    window made{.padding = given.auto_pad, .ceil_mode = given.ceil_mode};
    const auto copy = [](std::span<const std::int64_t> from, std::size_t (&to)[2]) {
        for (std::size_t axis = 0; axis < from.size() && axis < 2; ++axis)
            to[axis] = static_cast<std::size_t>(from[axis]);
    };
    copy(given.strides, made.stride);
    copy(given.dilations, made.dilation);
    copy(std::span{given.pads}.first(given.pads.size() / 2), made.before);
    copy(std::span{given.pads}.last(given.pads.size() / 2), made.after);
    copy(given.output_padding, made.output_padding);
    return made;
}

inline shape with_channels_last(const shape& extents) {
    shape moved{extents[0]};
    for (std::size_t axis = 2; axis < extents.rank(); ++axis) moved.push_back(extents[axis]);
    moved.push_back(extents[1]);
    return moved;
}

template <class = void>
class convolution_sums {
public:
    // In the order of the node's result.
    status run(evaluation& node, const sum_inputs& inputs, const ops::sliding& slide, std::size_t groups,
               std::span<std::int32_t> sums) {
        const tensor& x = node.input(0);
        const shape extents = with_channels_last(x.shape());
        const std::int32_t zero_point = code_at(node.input(inputs.zero_point), 0) + sign_offset(x.type());
        if (!layer_.is_packed() || zero_point != zero_point_ || !inputs.has_constant_weights(node)) {
            const tensor& w = node.input(inputs.weight);
            move_channels_last(w, weights_);
            inputs.read_weight_zero_points(node, zero_points_);
            integer_weights filters{.codes = weights_,
                                    .shape = with_channels_last(w.shape()),
                                    .groups = groups,
                                    .zero_points = zero_points_};
            if (node.has(inputs.bias)) filters.bias = {node.input<std::int32_t>(inputs.bias).data(), w.shape()[0]};
            zero_point_ = zero_point;
            const auto plan = plan_convolution<single_rounding>(extents, {integer_type::int8, 1, zero_point}, filters,
                                                                {integer_type::int32}, window_of(slide));
            if (const status done = layer_.pack(plan, extents, w.size() / w.shape()[0]); !done.ok()) return done;
        }
        move_channels_last(x, x_);
        y_.resize(sums.size());
        const status done =
            layer_.run(node, extents, std::as_bytes(std::span{x_}), std::as_writable_bytes(std::span{y_}));

        const std::size_t channels = node.output().shape()[1];
        const std::size_t pixels = sums.size() / channels / extents[0];
        for (std::size_t plane = 0; plane < extents[0] * channels; ++plane) {
            const std::int32_t* from = y_.data() + plane / channels * channels * pixels + plane % channels;
            for (std::size_t pixel = 0; pixel < pixels; ++pixel) sums[plane * pixels + pixel] = from[pixel * channels];
        }
        return done;
    }

private:
    static void move_channels_last(const tensor& from, std::vector<std::int8_t>& to) {
        const shape& extents = from.shape();
        to.resize(from.size());
        arrange_weights(from.bytes().data(),
                        {.outputs = extents[0], .inputs = extents[1], .taps = dims{extents}.size(2).size()},
                        sign_offset(from.type()), to.data());
    }

    std::vector<std::int8_t> weights_;
    std::vector<std::int32_t> zero_points_;
    std::int32_t zero_point_ = 0;
    std::vector<std::int8_t> x_;
    std::vector<std::int32_t> y_;
    packed_layer<single_rounding> layer_;
};

// The left's zero points are taken off afterwards, so that the weights stay packed when those change.
template <class = void>
class product_sums {
public:
    status run(evaluation& node, const sum_inputs& inputs, std::span<std::int32_t> sums) {
        inputs.read_weight_zero_points(node, zero_points_);
        const tensor& left = node.input(0);
        const tensor& right = node.input(inputs.weight);
        const bool is_constant = inputs.has_constant_weights(node);
        const bool is_one = right.shape().rank() <= 2;
        const activation input{left.type() == element_type::int8 ? integer_type::int8 : integer_type::uint8};
        const product_args job{&left, input, &right, zero_points_, {}, {integer_type::int32}, is_constant};
        return products_.run(
            node, job, std::as_writable_bytes(sums), [&](const integer_weights& weights, std::span<std::byte> results) {
                if (!node.has(inputs.zero_point)) return;
                if (column_sums_.empty() || !is_constant || !is_one) sum_columns(weights);
                take_off(node.input(inputs.zero_point),
                         {reinterpret_cast<std::int32_t*>(results.data()), results.size() / sizeof(std::int32_t)});
            });
    }

private:
    void sum_columns(const integer_weights& weights) {
        column_sums_.resize(weights.shape[0]);
        for (std::size_t column = 0; column < column_sums_.size(); ++column) {
            const integer::channel_sums its{weights, column};
            column_sums_[column] = static_cast<std::int32_t>(its.positive + its.negative);
        }
    }

    void take_off(const tensor& zero_points, std::span<std::int32_t> sums) const {
        const std::size_t columns = column_sums_.size();
        for (std::size_t row = 0; row < sums.size() / columns; ++row) {
            const std::int32_t factor = -code_at(zero_points, row % zero_points.size());
            for (std::size_t column = 0; column < columns; ++column) {
                std::int32_t& sum = sums[row * columns + column];
                sum = wrapping_add(sum, wrapping_multiply(factor, column_sums_[column]));
            }
        }
    }

    std::vector<std::int32_t> zero_points_;
    std::vector<std::int32_t> column_sums_;
    matrix_products<single_rounding> products_;
};

}  // namespace xq::detail
