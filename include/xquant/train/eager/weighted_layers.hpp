// The layers that have parameters. Weights start Kaiming-uniform, within ±sqrt(6 / inputs of one output), and biases at
// 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>

#include "xquant/ops/conv.hpp"
#include "xquant/ops/matmul.hpp"
#include "xquant/passes/weights/linear_weight.hpp"
#include "xquant/train/eager/layer.hpp"

namespace xq {
namespace nn {

// Its bits are the same in every standard library, which a distribution's are not.
using generator = std::mt19937;

}  // namespace nn

namespace detail {

inline tensor filled_tensor(std::size_t count, float value) { return tensor::copy_of(std::vector(count, value)); }

class weighted_layer : public nn::layer {
public:
    [[nodiscard]] nn::parameter& weight() const { return *weight_; }
    // Its values are not `defined()` in a layer without one.
    [[nodiscard]] nn::parameter& bias() const { return *bias_; }

protected:
    weighted_layer(nn::generator& random, const shape& extents, const weight_facts& facts, std::size_t biases)
        : facts_{facts},
          weight_{&add_parameter("weight", tensor::allocate(element_type::float32, extents))},
          bias_{&add_parameter("bias", biases == 0 ? tensor{} : filled_tensor(biases, 0))} {
        const std::size_t channels = facts.channels_of(extents);
        const float bound = std::sqrt(6 * static_cast<float>(channels) / static_cast<float>(extents.size()));
        for (float& each : weight_->values.writable<float>())
            each = bound * (static_cast<float>(random() >> 8U) * 0x1p-23F - 1);
    }

    virtual nn::variable compute(nn::variable x, nn::variable weight, nn::variable bias) = 0;

    nn::variable forward(nn::variable x) final {
        nn::variable w = use(*weight_, x);
        if (input_quantizer_ && weight_quantizer_) {
            x = (*input_quantizer_)(x, trains(x));
            w = (*weight_quantizer_)(w, false);
        }
        return compute(x, w, use(*bias_, x));
    }

private:
    error add_quantizers(const nn::quantization_options& options) final {
        const descriptor scheme = scheme_for_weight(options.weights.scheme, facts_, weight_->values.shape());
        input_quantizer_ = add_quantizer("input", {options.activations.scheme, options.observer});
        weight_quantizer_ = add_quantizer("weight", {scheme});
        return layer::add_quantizers(options);
    }

    weight_facts facts_;
    nn::parameter* weight_;
    nn::parameter* bias_;
    std::optional<eager_quantizer> input_quantizer_;
    std::optional<eager_quantizer> weight_quantizer_;
};

}  // namespace detail

namespace nn {

struct conv_options {
    shape kernel{1, 1};  // of one to three axes
    std::int64_t stride = 1;
    std::int64_t padding = 0;
    std::int64_t dilation = 1;
    std::size_t groups = 1;  // as many as the inputs, for a depthwise layer
    bool bias = true;
};

}  // namespace nn

namespace detail {

template <class Op>
class convolution_layer : public weighted_layer {
public:
    convolution_layer(nn::generator& random, std::size_t inputs, std::size_t outputs,
                      const nn::conv_options& options = {})
        : weighted_layer{random, weight_shape(inputs, outputs, options), facts(options), options.bias ? outputs : 0},
          op_{operator_for(options)},
          divides_{options.groups != 0 && inputs % options.groups == 0 && outputs % options.groups == 0} {}

private:
    static Op operator_for(const nn::conv_options& options) {
        const std::size_t axes = options.kernel.rank();
        return {.window{.strides = std::vector(axes, options.stride),
                        .dilations = std::vector(axes, options.dilation),
                        .pads = std::vector(2 * axes, options.padding)},
                .group = static_cast<std::int64_t>(options.groups)};
    }
    static weight_facts facts(const nn::conv_options& options) {
        return operator_for(options).weights({{}, {}}).value_or(weight_facts{});
    }
    static shape weight_shape(std::size_t inputs, std::size_t outputs, const nn::conv_options& options) {
        const std::size_t groups = std::max<std::size_t>(options.groups, 1);
        shape made =
            facts(options).channel_axis == 0 ? shape{outputs, inputs / groups} : shape{inputs, outputs / groups};
        for (const std::size_t taps : options.kernel) made.push_back(taps);
        return made;
    }

    nn::variable compute(nn::variable x, nn::variable weight, nn::variable bias) override {
        if (!divides_) x.tape->graph().fail(error{"a convolution's groups must divide its inputs and its outputs"});
        return nn::apply(op_, x, weight, bias);
    }

    Op op_;
    bool divides_;
};

}  // namespace detail

namespace nn {

// Both take (random, inputs, outputs, options = {}).
using conv = detail::convolution_layer<ops::conv>;
using conv_transpose = detail::convolution_layer<ops::conv_transpose>;

struct linear_options {
    bool bias = true;
};

// Along the last axis. Its weight is [inputs, outputs].
class linear : public detail::weighted_layer {
public:
    linear(generator& random, std::size_t inputs, std::size_t outputs, const linear_options& options = {})
        : weighted_layer{random, {inputs, outputs}, {.channel_axis = 1, .summed_axis = 0}, options.bias ? outputs : 0} {
    }

private:
    variable compute(variable x, variable weight, variable bias) override {
        if (x.tape->graph().shape(x.id).rank() == 2) return apply(ops::gemm{}, x, weight, bias);
        const variable product = apply(ops::matmul{}, x, weight);
        return bias.id ? product + bias : product;
    }
};

class batch_norm : public layer {
public:
    explicit batch_norm(std::size_t channels, const ops::batch_normalization& op = {})
        : op_{op},
          kept_{&add_parameter("weight", detail::filled_tensor(channels, 1)),
                &add_parameter("bias", detail::filled_tensor(channels, 0)),
                &add_parameter("running_mean", detail::filled_tensor(channels, 0), false),
                &add_parameter("running_var", detail::filled_tensor(channels, 1), false)} {}

private:
    variable forward(variable x) override {
        std::vector inputs{x};
        for (parameter* each : kept_) inputs.push_back(use(*each, x));
        return detail::normalize(op_, inputs, {kept_[2], kept_[3]}, trains(x));
    }

    ops::batch_normalization op_;
    std::array<parameter*, 4> kept_;
};

}  // namespace nn
}  // namespace xq
