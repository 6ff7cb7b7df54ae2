// Operators of the tests' own, so that the graph is tested apart from the library's.
#pragma once

#include <doctest/doctest.h>

#include <string_view>
#include <vector>

#include "xquant/graph/pass.hpp"
#include "xquant/graph/session.hpp"
#include "xquant/ops/identity.hpp"

namespace small_ops {

inline constexpr xq::type_set floats{xq::element_type::float32};

struct times {
    static constexpr auto name = "Times";
    static constexpr xq::op_facts facts{.domain = "test", .runs_on = floats};
    float factor = 1;

    void attributes(xq::attribute_visitor& visit) { visit("factor", factor); }
    xq::error forward(xq::evaluation& node) const {
        const auto x = node.input<float>(0);
        const auto y = node.output<float>();
        node.in_parts(node.parts_for(x.size()), [&](xq::part share) {
            for (std::size_t i = share.index; i < x.size(); i += share.count) y[i] = x[i] * factor;
        });
        return {};
    }
};

struct plus {
    static constexpr auto name = "Plus";
    static constexpr xq::op_facts facts{.domain = "test", .inputs{2}, .runs_on = floats};

    static xq::error shapes(xq::inference& node) {
        node.output().shape = node.shape(0);
        return differ(node.shape(0), node.shape(1)) ? xq::error{"the shapes differ"} : xq::error{};
    }
    static xq::error forward(xq::evaluation& node) {
        const auto a = node.input<float>(0);
        const auto b = node.input<float>(1);
        const auto y = node.output<float>();
        for (std::size_t i = 0; i < y.size(); ++i) y[i] = a[i] + b[i];
        return {};
    }
};

// Its result's size depends on the values.
struct positives {
    static constexpr auto name = "Positives";
    static constexpr xq::op_facts facts{.domain = "test", .runs_on = floats};

    static xq::error shapes(xq::inference& node) {
        node.output().shape = {xq::dim{}};
        return {};
    }
    static xq::error forward(xq::evaluation& node) {
        const auto x = node.input<float>(0);
        const auto is_positive = [](float value) { return value > 0; };
        node.resize(0, xq::element_type::float32, {std::count_if(x.begin(), x.end(), is_positive)});
        std::copy_if(x.begin(), x.end(), node.output<float>().begin(), is_positive);
        return {};
    }
};

// body(body(x)), through its own result.
struct twice {
    static constexpr auto name = "Twice";
    static constexpr std::string_view bodies[]{"body"};
    static constexpr xq::op_facts facts{.domain = "test", .bodies = bodies};

    static xq::error forward(xq::evaluation& node) {
        xq::tensor x = node.input(0).borrowed();
        for (int round = 0; round < 2; ++round) {
            if (xq::error failed = node.run_body(0, {&x, 1}); !failed.ok()) return failed;
            const xq::tensor y = node.body_output(0, 0);
            x = node.output().borrowed();
            std::copy(y.bytes().begin(), y.bytes().end(), x.writable_bytes().begin());
        }
        return {};
    }
};

using graph = xq::basic_graph<xq::op_set<times, plus, positives, twice, xq::ops::identity>>;

inline xq::tensor tensor_of(const std::vector<float>& values) { return xq::tensor::copy_of(values); }

inline std::vector<float> floats_of(const xq::tensor& values) {
    return {values.values<float>().begin(), values.values<float>().end()};
}

inline std::vector<float> output_for(const xq::any_graph& g, const std::vector<float>& x, std::size_t index = 0) {
    const auto outputs = xq::evaluate(g, {tensor_of(x)});
    REQUIRE_MESSAGE(outputs.ok(), outputs.status().message());
    return floats_of(outputs.value()[index]);
}

}  // namespace small_ops
