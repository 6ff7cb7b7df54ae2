// What the tests of eager layers share.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "io/files.hpp"
#include "xquant/io/layers/save_for_inference.hpp"
#include "xquant/io/layers/state.hpp"
#include "xquant/train/cross_entropy.hpp"
#include "xquant/train/eager/graph_layer.hpp"
#include "xquant/train/eager/plain_layers.hpp"
#include "xquant/train/eager/weighted_layers.hpp"

namespace eager {

namespace nn = xq::nn;
namespace ops = xq::ops;
using xq::tensor;

template <class T>
T require_ok(xq::result<T, xq::error> made) {
    REQUIRE(made.status().message() == "");
    return std::move(made).value();
}

template <class Distribution>
tensor drawn(nn::generator& random, const xq::shape& extents, Distribution from) {
    tensor made = tensor::allocate(xq::element_type_of<typename Distribution::result_type>, extents);
    for (auto& each : made.writable<typename Distribution::result_type>()) each = from(random);
    return made;
}

inline tensor normal(nn::generator& random, const xq::shape& extents, float deviation = 1) {
    return drawn(random, extents, std::normal_distribution<float>{0, deviation});
}

// Every value is finite, too (F22).
inline void check_close(const tensor& found, const tensor& wanted, float relative = 1e-5F, float absolute = 0) {
    REQUIRE(found.shape() == wanted.shape());
    std::size_t misses = 0;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        const float expected = wanted.values<float>()[i];
        const float gap = std::abs(found.values<float>()[i] - expected);
        misses += std::isfinite(expected) && gap <= absolute + relative * std::abs(expected) ? 0U : 1U;
    }
    CHECK_MESSAGE(misses == 0, "the first values are ", found.values<float>()[0], " and ", wanted.values<float>()[0]);
}

inline tensor output_of(nn::layer& model, const tensor& x) {
    nn::tape on;
    return require_ok(on.values(model(on.input(x))));
}

inline tensor output_of(const xq::any_graph& g, const tensor& x) { return require_ok(xq::evaluate(g, {x}))[0]; }

inline bool has(const xq::any_graph& g, std::string_view name) {
    const std::vector<xq::node_id> nodes = g.nodes();
    return std::any_of(nodes.begin(), nodes.end(), [&](xq::node_id node) { return g.op(node).name() == name; });
}

}  // namespace eager
