#include "xquant/passes/weights/compress_level_weights.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <optional>
#include <vector>

#include "xquant/passes/floats/fold_constants.hpp"

namespace compress_level_weights_test {
namespace {

using xq::element_type;
using xq::tensor;
using floats = std::vector<float>;

struct level_case {
    std::optional<std::int64_t> levels;
    float low;
    float high;
    floats weights;
    std::vector<std::uint8_t> codes;
    floats faked;
    element_type stored;
};

constexpr float e = 0x1p-23F;

const std::vector<level_case>& cases() {
    using enum element_type;
    static const std::vector<level_case> all{
        {5, -1.5F, 3, {-1.5F, -0.5F, 0.5F, 3}, {0, 1, 2, 4}, {-1.5F, -0.375F, 0.75F, 3}, int4},
        {122,
         17.3F,
         256.1F,
         {17.3F, 100, 200, 256.1F},
         {0, 42, 93, 121},
         {17.3F, 100.189255F, 200.8405F, 256.1F},
         uint8},
        {202,
         -2.573F,
         -0.42F,
         {-2.573F, -2, -1, -0.42F},
         {0, 53, 147, 201},
         {-2.573F, -2.0052936F, -0.998418F, -0.42000008F},
         int8},
        {256, 1, 4, {1, 2, 3, 4}, {0, 85, 170, 255}, {1, 2, 3, 4}, uint8},
        {256,
         -1.5F,
         2.8F,
         {-1.5F, -0.32F, 0.167F, 2.8F},
         {0, 70, 99, 255},
         {-1.5F, -0.31960773F, 0.1694119F, 2.8000002F},
         int8},
        {256,
         -2.586F,
         4.414F,
         {-2.586F, -1.338F, 2.773F, 4.414F},
         {0, 45, 195, 255},
         {-2.586F, -1.3507059F, 2.7669415F, 4.414F},
         int8},
        {256,
         1,
         1 + 3 * e,
         {1, 1 + e, 1 + 2 * e, 1 + 3 * e},
         {0, 85, 170, 255},
         {1, 1 + e, 1 + 2 * e, 1 + 3 * e},
         uint8},
    };
    return all;
}

xq::value_id faked(xq::any_graph& g, const level_case& given, float out_low, float out_high) {
    const auto limit = [&](float value) { return g.constant("limit", tensor::scalar(value)); };
    return g.apply(xq::ops::level_quantize{given.levels}, g.constant("w", given.weights), limit(given.low),
                   limit(given.high), limit(out_low), limit(out_high));
}

xq::any_graph graph_of(const level_case& given) {
    xq::any_graph g;
    g.output("y", faked(g, given, given.low, given.high));
    return g;
}

floats values_of(const xq::any_graph& g) {
    const auto outputs = xq::evaluate(g);
    REQUIRE_MESSAGE(outputs.ok(), outputs.status().message());
    return {outputs.value()[0].values<float>().begin(), outputs.value()[0].values<float>().end()};
}

bool changes(xq::any_graph& g) {
    xq::pass_trace trace;
    REQUIRE(xq::compress_level_weights{}(g, &trace).ok());
    return !trace.empty();
}

TEST_CASE("compress_leaves_graph_unchanged: no FakeQuantize, 2 levels, 257 levels, missing levels") {
    xq::any_graph plain;
    plain.output("y",
                 plain.apply(xq::ops::mul{}, plain.input<float>("x", {4}), plain.constant("w", cases()[0].weights)));
    CHECK_FALSE(changes(plain));
    for (const std::optional<std::int64_t> levels : std::vector<std::optional<std::int64_t>>{2, 257, std::nullopt}) {
        level_case given = cases()[0];
        given.levels = levels;
        xq::any_graph g = graph_of(given);
        CHECK_FALSE(changes(g));
    }
}

TEST_CASE("compress_builds_form_a: the codes are the levels themselves (F18), and the values keep their bits") {
    for (const level_case& given : cases()) {
        CAPTURE(given.high);
        xq::any_graph g = graph_of(given);
        CHECK(values_of(g) == given.faked);
        REQUIRE((xq::compress_level_weights{.form = xq::level_form::levels} | xq::fold_constants{})(g).ok());
        CHECK(g.values(g.find("w.codes")) == tensor::over(given.codes));
        CHECK_FALSE(g.find("w"));
        CHECK(g.count<xq::ops::level_quantize>() == 1);
        CHECK(values_of(g) == given.faked);
        CHECK_FALSE(changes(g));
    }
}

TEST_CASE("compress_keeps_values: the affine form, after the pass has run (F19)") {
    for (const level_case& given : cases()) {
        CAPTURE(given.high);
        xq::any_graph g = graph_of(given);
        REQUIRE(changes(g));
        CHECK(g.element(g.find("w.codes")) == given.stored);
        CHECK(g.count<xq::ops::level_quantize>() == 0);
        CHECK(g.count<xq::ops::sub>() == 1);
        const floats after = values_of(g);
        const float bound = &given == &cases().back() ? 0 : 4 * e * std::max(std::abs(given.low), std::abs(given.high));
        for (std::size_t i = 0; i < after.size(); ++i) CHECK(std::abs(after[i] - given.faked[i]) <= bound);
    }
}

TEST_CASE("equal output limits stay a constant (F16), and equal input limits a step (F17)") {
    for (const xq::level_form form : {xq::level_form::affine, xq::level_form::levels}) {
        xq::any_graph constant;
        constant.output("y", faked(constant, {256, 0, 2, {0, 1, 2}, {}, {}, {}}, 3, 3));
        xq::any_graph step;
        step.output("y", faked(step, {7, 1, 1, {0, 1, 2}, {}, {}, {}}, -1, 5));
        REQUIRE(xq::compress_level_weights{form}(constant).ok());
        REQUIRE(xq::compress_level_weights{form}(step).ok());
        CHECK(values_of(constant) == floats{3, 3, 3});
        CHECK(values_of(step) == floats{-1, -1, 5});
    }
}

TEST_CASE("where a model decodes the codes itself, only they are folded") {
    xq::any_graph g;
    const auto codes = g.apply(xq::ops::cast{.to = element_type::int8}, faked(g, cases()[0], -2, 2));
    const auto step = g.constant("step", tensor::scalar(0.5F));
    g.output("y", g.apply(xq::ops::mul{}, g.apply(xq::ops::cast{.to = element_type::float32}, codes), step));
    REQUIRE(changes(g));
    CHECK(g.nodes().size() == 2);
    CHECK(g.element(g.find("w.codes")) == element_type::int8);
    CHECK(values_of(g) == floats{-1, -0.5F, 0, 1});
}

TEST_CASE("a weight that is not finite stops the compression of levels") {
    xq::any_graph g = graph_of({5, 0, 1, {0, NAN}, {}, {}, {}});
    CHECK(xq::compress_level_weights{}(g).message().ends_with(R"(tensor "w": a value is NaN or infinite (element 1))"));
}

}  // namespace
}  // namespace compress_level_weights_test
