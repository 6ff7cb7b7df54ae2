// A graph with short ways to add the layers that passes look for, with seeded weights.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/values.hpp"
#include "xquant/graph/any_graph.hpp"
#include "xquant/ops/activations.hpp"
#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/control.hpp"
#include "xquant/ops/conv.hpp"
#include "xquant/ops/gather.hpp"
#include "xquant/ops/generate.hpp"
#include "xquant/ops/identity.hpp"
#include "xquant/ops/matmul.hpp"
#include "xquant/ops/normalization.hpp"
#include "xquant/ops/quantized/quantize_linear.hpp"
#include "xquant/ops/reshape.hpp"
#include "xquant/ops/slice.hpp"

namespace harness {

namespace ops = xq::ops;
using xq::value_id;
using integers = std::vector<std::int64_t>;

// Every axis but the batch has this size, so that no shape check can notice a wrong axis.
inline constexpr std::size_t side = 4;

class sketch : public xq::any_graph {
public:
    explicit sketch(std::uint64_t seed = 1) : rng{seed} {}

    test::random_generator rng;

    value_id image(const std::string& name = "x") { return input<float>(name, {symbol("n"), side, side, side}); }
    value_id matrix(const std::string& name = "x") { return input<float>(name, {symbol("n"), side}); }

    // Within `centre` ± 0.8.
    xq::tensor random(const xq::shape& extents, float centre = 0) {
        xq::tensor made = xq::tensor::allocate(xq::element_type::float32, extents);
        for (float& each : made.writable<float>()) each = centre + rng.next_normal() / 5;
        return made;
    }
    value_id weight(const xq::shape& extents, float centre = 0) { return constant("w", random(extents, centre)); }
    value_id filter() { return weight({side, side, 1, 1}); }
    value_id with_default(const std::string& name, const xq::tensor& values) {
        return input(name, {.element = values.type(), .shape = values.shape()}, values);
    }
    template <class T>
    value_id scalar(T value) {
        return constant("k", xq::tensor::scalar(value));
    }
    value_id list(const integers& values) { return constant("list", values); }

    value_id conv(value_id x) { return apply(ops::conv{}, x, filter(), weight({side})); }
    value_id matmul(value_id x) { return apply(ops::matmul{}, x, weight({side, side})); }
    value_id relu(value_id x) { return apply(ops::relu{}, x); }
    value_id plus(value_id a, value_id b) { return apply(ops::add{}, a, b); }
    value_id times(value_id a, value_id b) { return apply(ops::mul{}, a, b); }
    value_id batch_norm(value_id x, value_id gamma = {}) {
        const std::vector inputs{x, gamma ? gamma : weight({side}, 1), weight({side}), weight({side}),
                                 weight({side}, 1)};
        return result(add({.op = ops::batch_normalization{.epsilon = 0.01F}, .inputs = inputs}));
    }
    value_id rounded(value_id x) {
        const value_id scale = scalar(0.25F);
        const value_id zero_point = scalar(std::int8_t{3});
        return apply(ops::dequantize_linear{}, apply(ops::quantize_linear{}, x, scale, zero_point), scale, zero_point);
    }

    // One dimension of x, as a list, computed as exporters do.
    value_id extent(value_id x, std::int64_t axis) {
        const value_id one = apply(ops::gather{}, apply(ops::shape_of{}, x), scalar(axis));
        return apply(ops::unsqueeze{}, one, list({0}));
    }
    value_id reshape(value_id x, const std::vector<value_id>& parts) {
        return apply(ops::reshape{}, x, result(add({.op = ops::concat{0}, .inputs = parts})));
    }

    // NOLINTBEGIN(misc-no-recursion): bodies nest
    value_id branch(value_id condition, const auto& then, const auto& otherwise) {
        const xq::block_id first = body([&] { output("then", then()); });
        const xq::block_id second = body([&] { output("else", otherwise()); });
        return result(add({.op = ops::if_else{}, .inputs{condition}, .bodies{first, second}}));
    }
    // step(step(x))
    value_id twice(value_id x, const auto& step) {
        const xq::block_id each = body([&] {
            input<std::int64_t>("round", {});
            output("again", apply(ops::identity{}, input<bool>("going", {})));
            output("next", step(input("carried", xq::tensor_type{type(x)})));
        });
        return result(add({.op = ops::loop{}, .inputs{scalar(std::int64_t{2}), scalar(true), x}, .bodies{each}}));
    }
    // NOLINTEND(misc-no-recursion)

    // Names them y0, y1 and so on.
    void give(const std::vector<value_id>& values) {
        for (const value_id value : values) output("y" + std::to_string(outputs().size()), value);
    }
};

}  // namespace harness
