// Checks a graph's gradients against finite differences of its own forward run.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "xquant/graph/session.hpp"
#include "xquant/train/standard_gradients.hpp"

namespace slopes {

// Evenly spaced between the two and shuffled, so that no value is near another, or near a round number.
inline xq::tensor spread(const xq::shape& extents, float low = -2, float high = 2, std::uint32_t seed = 1) {
    const xq::tensor made = xq::tensor::allocate(xq::element_type::float32, extents);
    const auto values = made.writable<float>();
    for (std::size_t i = 0; i < values.size(); ++i) {
        seed = seed * 1664525U + 1013904223U;
        values[i] = low + (high - low) * (static_cast<float>(i) + 0.4F) / static_cast<float>(values.size());
        std::swap(values[i], values[(seed >> 8U) % (i + 1)]);
    }
    return made;
}

inline xq::tensor floats(const std::vector<float>& values) { return xq::tensor::copy_of(values); }
inline xq::tensor integers(const std::vector<std::int64_t>& values) { return xq::tensor::copy_of(values); }
inline std::vector<float> list_of(const xq::tensor& made) {
    return {made.values<float>().begin(), made.values<float>().end()};
}

inline std::vector<xq::tensor> run(const xq::any_graph& g, const std::vector<xq::tensor>& inputs) {
    const auto made = xq::evaluate(g, inputs);
    REQUIRE(made.status().message() == "");
    return made.value();
}

// One node. Its float inputs are the graph's, but for those from `first_fixed` on, and the others are constants.
struct one_node {
    one_node(const xq::operation& op, const std::vector<xq::tensor>& given, std::size_t first_fixed = xq::any_number,
             std::size_t results = 1) {
        xq::node_spec node{.op = op, .results = std::vector<std::string>(results)};
        for (const xq::tensor& each : given) {
            if (each.type() != xq::element_type::float32 || node.inputs.size() >= first_fixed) {
                node.inputs.push_back(each.defined() ? g.constant("", each) : xq::value_id{});
                continue;
            }
            node.inputs.push_back(g.input<float>("x" + std::to_string(inputs.size()), each.shape()));
            inputs.push_back(each.borrowed().owned());
        }
        g.output("y", g.result(g.add(node)));
    }

    xq::any_graph g;
    std::vector<xq::tensor> inputs;
};

// Of each input, where the first output's is `dy`.
inline xq::any_graph backward(xq::any_graph g, const xq::tensor& dy, xq::estimator kind = xq::estimator::unmasked) {
    const xq::value_id seed = g.constant("dy", dy);
    const auto found = xq::add_gradients(g, g.outputs()[0], {g.inputs().begin(), g.inputs().end()}, {kind, seed});
    REQUIRE(found.status().message() == "");
    for (std::size_t i = 0; i < found.value().size(); ++i) g.output("d" + std::to_string(i), found.value()[i]);
    return g;
}

inline double weighted_sum(xq::session& model, const std::vector<xq::tensor>& inputs, const xq::tensor& weights) {
    REQUIRE(model.run(inputs).ok());
    const auto y = model.outputs()[0].values<float>();
    const auto by = weights.values<float>();
    double sum = 0;
    for (std::size_t i = 0; i < y.size(); ++i) sum += static_cast<double>(y[i]) * by[i];
    return sum;
}

// At every element of a small input, and at some 40 of a large one.
inline void check(const xq::any_graph& g, const std::vector<xq::tensor>& inputs, float step = 0x1p-8F) {
    const xq::tensor dy = spread(run(g, inputs)[0].shape(), -1, 2.25F, 7);
    const std::vector<xq::tensor> found = run(backward(g, dy), inputs);
    auto model = xq::session::open(g);
    for (std::size_t input = 0; input < inputs.size(); ++input) {
        REQUIRE(found[1 + input].shape() == inputs[input].shape());
        const auto x = inputs[input].writable<float>();
        for (std::size_t i = 0; i < x.size(); i += (x.size() / 40) | 1U) {
            const float own = x[i];
            x[i] = own + step;
            const double above = weighted_sum(model.value(), inputs, dy);
            x[i] = own - step;
            const double slope = (above - weighted_sum(model.value(), inputs, dy)) / (2 * step);
            x[i] = own;
            INFO(g.text(g.producer(g.outputs()[0])), ", input ", input, ", element ", i);
            REQUIRE(found[1 + input].values<float>()[i] == doctest::Approx(slope).epsilon(1e-3));
        }
    }
}

inline void check(const xq::operation& op, const std::vector<xq::tensor>& inputs,
                  std::size_t first_fixed = xq::any_number) {
    const one_node made{op, inputs, first_fixed};
    check(made.g, made.inputs);
}

// For an operator that is linear in each input, where a long step loses less to rounding.
inline void check_linear(const xq::operation& op, const std::vector<xq::tensor>& inputs) {
    const one_node made{op, inputs};
    check(made.g, made.inputs, 1);
}

}  // namespace slopes
