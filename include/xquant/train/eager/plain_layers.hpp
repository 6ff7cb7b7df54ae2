// The layers without parameters of their own: operators, pools and containers.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "xquant/ops/activations.hpp"
#include "xquant/ops/pool.hpp"
#include "xquant/ops/reshape.hpp"
#include "xquant/ops/softmax.hpp"
#include "xquant/train/eager/layer.hpp"

namespace xq::nn {

// Any operator as a layer, as in function{ops::sigmoid{}}. Its further inputs are constants.
class function : public layer {
public:
    explicit function(operation op, const std::vector<tensor>& constants = {}) : op_{std::move(op)} {
        for (const tensor& each : constants) constants_.push_back(each.owned());
    }

private:
    variable forward(variable x) override {
        std::vector inputs{x};
        for (const tensor& each : constants_) inputs.push_back(x.tape->input(each));
        return x.tape->add(op_, inputs)[0];
    }

    operation op_;
    std::vector<tensor> constants_;
};

inline function relu() { return function{ops::relu{}}; }
inline function relu6() { return function{ops::clip{}, {tensor::scalar(0.0F), tensor::scalar(6.0F)}}; }
inline function leaky_relu(float slope = 0.01F) { return function{ops::leaky_relu{slope}}; }
inline function sigmoid() { return function{ops::sigmoid{}}; }
inline function softmax() { return function{ops::softmax{}}; }
inline function flatten() { return function{ops::flatten{}}; }

// Of images, in squares.
inline function max_pool(std::int64_t size, std::int64_t stride) {
    return function{ops::max_pool{{.kernel_shape{size, size}, .strides{stride, stride}}}};
}
inline function average_pool(std::int64_t size, std::int64_t stride) {
    return function{ops::average_pool{{.kernel_shape{size, size}, .strides{stride, stride}}}};
}
inline function global_average_pool() { return function{ops::global_average_pool{}}; }

// Its children are named "0", "1" and so on. With none, it gives its input.
class sequential : public layer {
public:
    sequential() = default;
    template <std::derived_from<layer> First, std::derived_from<layer> Second, std::derived_from<layer>... More>
    sequential(First first, Second second, More... more) {
        append(std::move(first));
        append(std::move(second));
        (append(std::move(more)), ...);
    }

    template <std::derived_from<layer> Child>
    Child& append(Child child) {
        return add(std::to_string(children().size()), std::move(child));
    }

private:
    variable forward(variable x) override {
        for (const auto& child : children()) x = (*child)(x);
        return x;
    }
    error add_quantizers(const quantization_options& /*options*/) override { return {}; }
};

// main(x) + shortcut(x)
class residual : public layer {
public:
    template <std::derived_from<layer> Main, std::derived_from<layer> Shortcut>
    residual(Main main, Shortcut shortcut) {
        add("main", std::move(main));
        add("shortcut", std::move(shortcut));
    }

private:
    variable forward(variable x) override {
        const variable main = (*children()[0])(x);
        return main + (*children()[1])(x);
    }
};

}  // namespace xq::nn
