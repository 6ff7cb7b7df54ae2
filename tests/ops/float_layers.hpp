// Seeded float tensors, and their comparison with plain loops in double.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "support/threads.hpp"
#include "support/values.hpp"
#include "xquant/graph/session.hpp"

namespace float_layers {

using std::size_t;
using doubles = std::vector<double>;

inline xq::tensor next_normal(const xq::shape& extents, std::uint64_t seed = 1) {
    return xq::tensor::copy_of(test::make_normal_values(extents.size(), seed)).reshaped(extents);
}

inline double at(const xq::tensor& values, size_t index) { return values.values<float>()[index]; }

inline std::vector<xq::tensor> results_of(const xq::operation& op, const std::vector<xq::tensor>& inputs,
                                          size_t count = 1) {
    auto found = xq::evaluate(op, inputs, count);
    REQUIRE_MESSAGE(found.ok(), found.status().message());
    return found.value();
}

// With inputs that are no constants, so that nothing is packed ahead, in the second run of a session on three threads.
inline xq::tensor result_on_threads(const xq::operation& op, const std::vector<xq::tensor>& inputs) {
    xq::any_graph g;
    xq::node_spec node{.op = op};
    std::vector<xq::tensor> fed;
    for (const xq::tensor& each : inputs) {
        node.inputs.push_back(each.defined() ? g.input<float>(std::to_string(fed.size()), each.shape())
                                             : xq::value_id{});
        if (each.defined()) fed.push_back(each);
    }
    g.output("y", g.result(g.add(node)));
    auto opened = xq::session::open(g, {.threads = 3, .run_on_threads = test::run_on_threads});
    REQUIRE(opened.ok());
    for (int run = 0; run < 2; ++run) REQUIRE(opened.value().run(fed).ok());
    return opened.value().outputs()[0];
}

inline void check_close(const xq::tensor& found, const doubles& wanted, double allowed = 1e-4) {
    REQUIRE(found.size() == wanted.size());
    const auto values = found.values<float>();
    for (size_t i = 0; i < wanted.size(); ++i) {
        if (values[i] != wanted[i] && !(std::abs(values[i] - wanted[i]) <= allowed))
            FAIL("element ", i, " is ", values[i], ", not ", wanted[i]);
    }
}

// The first result, whose bits depend neither on threads nor on which inputs are constant.
inline xq::tensor result_of(const xq::operation& op, const std::vector<xq::tensor>& inputs) {
    xq::tensor found = results_of(op, inputs)[0];
    REQUIRE(found == result_on_threads(op, inputs));
    return found;
}

inline bool is_refused(const xq::operation& op, const std::vector<xq::tensor>& inputs, const std::string& words) {
    const auto found = xq::evaluate(op, inputs);
    return !found.ok() && found.status().message().contains(words);
}

}  // namespace float_layers
