// Runs one operator as a model would, and checks on the way what must hold of every operator.
#pragma once

#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "support/heap.hpp"
#include "xquant/graph/session.hpp"
#include "xquant/ops/common/convert.hpp"

namespace general_ops {

using numbers = std::vector<double>;
using integers = std::vector<std::int64_t>;
using tensors = std::vector<xq::tensor>;
using type = xq::element_type;

inline xq::tensor of(type element, const xq::shape& extents, const numbers& values) {
    REQUIRE(values.size() == extents.size());
    return xq::detail::converted(xq::tensor::over(values).reshaped(extents), element);
}
inline xq::tensor of(type element, const numbers& values) { return of(element, {values.size()}, values); }
inline xq::tensor floats(const xq::shape& extents, const numbers& values) { return of(type::float32, extents, values); }
inline xq::tensor floats(const numbers& values) { return of(type::float32, values); }
inline xq::tensor list(const integers& values) { return xq::tensor::copy_of(values); }
inline xq::tensor whole(std::int64_t value) { return xq::tensor::scalar(value); }

// 0, 1, 2, ...
inline xq::tensor ramp(const xq::shape& extents, type element = type::float32) {
    numbers values(extents.size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i);
    return of(element, extents, values);
}

inline numbers numbers_of(const xq::tensor& values) {
    const xq::tensor wide = xq::detail::converted(values, type::float64);
    return {wide.values<double>().begin(), wide.values<double>().end()};
}

inline void check_close(const numbers& got, const numbers& wanted, double tolerance = 1e-6) {
    REQUIRE(got.size() == wanted.size());
    for (std::size_t i = 0; i < got.size(); ++i) CHECK(got[i] == doctest::Approx(wanted[i]).epsilon(tolerance));
}

// A second run must allocate nothing, and give the same. Work is split as for three threads.
inline xq::result<tensors, xq::error> run_twice(const xq::any_graph& g, const tensors& inputs) {
    auto opened = xq::session::open(g, {.threads = 3, .run_on_threads = [](std::size_t, const auto& work) { work(); }});
    if (!opened.ok()) return opened.status();
    xq::session& runner = opened.value();
    if (xq::error failed = runner.run(inputs); !failed.ok()) return failed;
    tensors first;
    for (const xq::tensor& each : runner.outputs()) first.push_back(each.borrowed().owned());
    CHECK(heap::allocations_of([&] { CHECK(runner.run(inputs).ok()); }) == 0);
    for (std::size_t i = 0; i < first.size(); ++i) {
        CHECK(first[i] == runner.outputs()[i]);
        CHECK(first[i].type() == g.element(g.outputs()[i]));
        CHECK(!differ(g.shape(g.outputs()[i]), first[i].shape()));
    }
    return first;
}

// The first input is fed, with a symbol for each extent, and so are the others unless `constants`.
inline xq::result<tensors, xq::error> attempt(const xq::operation& op, const tensors& inputs, std::size_t results = 1,
                                              bool constants = true) {
    xq::any_graph g;
    xq::node_spec node{.op = op, .results = std::vector<std::string>(results)};
    tensors fed;
    for (const xq::tensor& each : inputs) {
        if (!each.defined() || (constants && !node.inputs.empty())) {
            node.inputs.push_back(each.defined() ? g.constant("", each) : xq::value_id{});
            continue;
        }
        xq::dims extents;
        for (const std::size_t extent : each.shape()) extents.push_back(g.symbol("n" + std::to_string(extent)));
        node.inputs.push_back(g.input(std::to_string(fed.size()), {.element = each.type(), .shape = extents}));
        fed.push_back(each);
    }
    const xq::node_id made = g.add(node);
    for (std::size_t i = 0; i < results; ++i) g.output("y" + std::to_string(i), g.result(made, i));
    return run_twice(g, fed);
}

inline tensors results_of(const xq::result<tensors, xq::error>& outcome) {
    REQUIRE_MESSAGE(outcome.ok(), outcome.status().message());
    return outcome.value();
}

inline xq::tensor run(const xq::operation& op, const tensors& inputs) { return results_of(attempt(op, inputs))[0]; }

inline void check_refused(const xq::result<tensors, xq::error>& outcome, const char* why) {
    CHECK_MESSAGE(outcome.status().message().find(why) != std::string::npos, outcome.status().message(), " lacks ",
                  std::string{why});
}

// What `expand` builds for those inputs gives.
inline xq::tensor run_expanded(const xq::operation& op, const tensors& inputs) {
    xq::any_graph g;
    std::vector<xq::value_id> given;
    for (const xq::tensor& each : inputs) given.push_back(each.defined() ? g.constant("", each) : xq::value_id{});
    g.output("y", xq::detail::table_of(op).expand(xq::detail::fields_of(op), g, given).at(0));
    for (const xq::node_id node : g.nodes()) CHECK(g.op(node).domain().empty());
    return results_of(xq::evaluate(g))[0];
}

class rng {
public:
    explicit rng(unsigned seed) : bits_{seed} {}

    // Both ends included.
    std::int64_t between(std::int64_t low, std::int64_t high) {
        return low + static_cast<std::int64_t>(bits_() % static_cast<std::uint64_t>(high - low + 1));
    }
    std::size_t below(std::size_t count) { return bits_() % count; }
    template <class T>
    T among(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }
    xq::shape extents(std::size_t rank, std::int64_t least = 1, std::int64_t most = 4) {
        xq::shape made;
        for (std::size_t axis = 0; axis < rank; ++axis) made.push_back(between(least, most));
        return made;
    }
    xq::tensor values(type element, const xq::shape& extents, std::int64_t low, std::int64_t high) {
        numbers made(extents.size());
        for (double& each : made) each = static_cast<double>(between(low, high));
        return of(element, extents, made);
    }

private:
    std::mt19937 bits_;
};

// The naive way between an element's number and its index on each axis.
inline integers index_of(std::size_t number, const xq::shape& extents) {
    integers index(extents.rank());
    for (std::size_t axis = extents.rank(); axis-- > 0; number /= extents[axis])
        index[axis] = static_cast<std::int64_t>(number % extents[axis]);
    return index;
}

// Broadcasts.
inline std::size_t number_of(const integers& index, const xq::shape& extents) {
    std::size_t number = 0;
    for (std::size_t axis = 0; axis < extents.rank(); ++axis) {
        const auto place = static_cast<std::size_t>(index[index.size() - extents.rank() + axis]);
        number = number * extents[axis] + (extents[axis] == 1 ? 0 : place);
    }
    return number;
}

}  // namespace general_ops
