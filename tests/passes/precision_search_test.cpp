// quantize_graph measures its outputs, and raises precision until they reach min_sqnr.
#include "xquant/passes/quantizing/precision_search.hpp"

#include <doctest/doctest.h>

#include <functional>
#include <numeric>

#include "passes/quantize_cases.hpp"
#include "xquant/ops/logic.hpp"
#include "xquant/ops/search.hpp"
#include "xquant/passes/floats/prune_to.hpp"

// NOLINTBEGIN(cppcoreguidelines-slicing): a finished sketch no longer needs its random generator
namespace quantizing::precision_search_test {

constexpr std::size_t width = 16;
constexpr auto firmware = xq::deployment_target::firmware;

value_id add_layer(sketch& g, const std::string& name, value_id x, const tensor& weight) {
    const value_id constant = g.constant(name + ".w", weight);
    return g.result(g.add({.op = ops::matmul{}, .inputs{x, constant}, .results{name + ".y"}, .name = name}));
}

// Channel 0 of "outlier.y" is `factor` times as large as the others, and the next layer gives it a small weight.
sketch make_outlier_network(float factor = 300) {
    sketch g;
    value_id x = add_layer(g, "first", g.input<float>("x", {g.symbol("n"), width}), g.random({width, width}));
    const tensor widening = g.random({width, width});
    const tensor narrowing = g.random({width, width});
    for (std::size_t i = 0; i < width; ++i) {
        widening.writable<float>()[i * width] *= factor;
        narrowing.writable<float>()[i] *= 1e-5F;
    }
    x = add_layer(g, "narrow", add_layer(g, "outlier", x, widening), narrowing);
    g.output("y", add_layer(g, "last", x, g.random({width, width})));
    return g;
}

std::string list_raised(const xq::quantize_report& report) {
    std::string text;
    for (const auto& [name, is_weight, precision] : report.raised)
        text.append(name).append(":").append(precision).append(" ");
    return text;
}

TEST_CASE("default schemes raise only the tensor that ruins the output") {
    const sketch g = make_outlier_network();
    const xq::batch_list samples = make_samples({32, width});
    const xq::batch_list held_out = make_samples({32, width}, 2, 77);
    CHECK(quantize_copy(g, samples, {.min_sqnr = -100}).get_sqnr() < 10);

    const quantize_result portable = quantize_copy(g, samples);
    CHECK(list_raised(portable.report) == "outlier.y:float32 ");
    CHECK(portable.report.warnings.empty());
    CHECK(measure_sqnr(g, portable.graph, held_out) > 25);
    const auto& narrow = *std::ranges::find(portable.report.layers, "narrow", &xq::quantize_report::layer::name);
    CHECK(narrow.activations + " " + narrow.weights == "float32 int8,narrow,channel=0");

    const quantize_result integers = quantize_copy(g, samples, {.target = firmware});
    CHECK(list_raised(integers.report) == "outlier.y:int16 ");
    CHECK(is_integer_only(integers.graph));
    CHECK(measure_sqnr(g, integers.graph, held_out) > 25);
}

TEST_CASE("a higher floor raises more, up to float weights, and the report equals an independent measurement") {
    const sketch g = make_outlier_network();
    const xq::batch_list samples = make_samples({32, width});
    std::size_t previous_count = 0;
    for (const double floor : {20, 38, 90}) {
        INFO(floor);
        const quantize_result result = quantize_copy(g, samples, {.min_sqnr = floor});
        CHECK(result.get_sqnr() >= floor);
        CHECK(result.report.raised.size() > previous_count);
        previous_count = result.report.raised.size();
        const auto float_layer_count =
            std::ranges::count(result.report.raised, true, &xq::quantize_report::raised_tensor::is_weight);
        CHECK(std::ssize(result.report.left_in_float) == float_layer_count);
        CHECK(std::ssize(result.report.layers) == 4 - float_layer_count);
        if (floor < 90)
            CHECK(measure_sqnr(g, result.graph, samples) == doctest::Approx(result.get_sqnr()).epsilon(0.01));
    }
}

TEST_CASE("a floor that is missed gives a warning with the output and both values") {
    const sketch g = make_outlier_network();
    const xq::batch_list samples = make_samples({32, width});
    const quantize_result chosen = quantize_copy(g, samples, {.activations = scheme("uint8")});
    CHECK(chosen.report.raised.empty());
    REQUIRE(chosen.report.warnings.size() == 1);
    CHECK(chosen.report.warnings[0] ==
          std::format(R"(output "y" has an SQNR of {:.1f} dB, below the minimum of 20 dB, under the chosen schemes)",
                      chosen.get_sqnr()));

    const quantize_result overridden = quantize_copy(g, samples, {.overrides{{"last", scheme("int2,channel=0")}}});
    CHECK(list_raised(overridden.report) == "outlier.y:float32 ");
    CHECK(overridden.report.warnings.size() == 1);

    const quantize_result unreachable = quantize_copy(g, samples, {.target = firmware, .min_sqnr = 90});
    CHECK(unreachable.get_sqnr() > 35);
    CHECK(unreachable.report.warnings.at(0).ends_with("even with raised precision"));
    CHECK(is_integer_only(unreachable.graph));

    xq::any_graph copy = g;
    check_error_contains(xq::quantize_graph(copy, samples, {.min_sqnr = test::nan}).status(), "min_sqnr is nan");
}

TEST_CASE("every output is measured, an integer one by the floats behind it") {
    const xq::batch_list samples = make_samples({32, width});
    sketch g = make_outlier_network();
    g.output("index", g.apply(ops::arg_max{.axis = 1}, g.outputs()[0]));
    g.output("early", g.find("first.y"));
    require_ok(xq::prune_to{{"early", "index"}}(g));
    const xq::quantize_report report = quantize_copy(g, samples).report;
    CHECK(list_raised(report) == "outlier.y:float32 ");
    CHECK(report.outputs.at(1).loss.count() == 64 * width);
    CHECK(report.outputs[1].loss.sqnr() > 25);
}

TEST_CASE("an output's error is not hidden by a mask, a data-dependent shape or a branch") {
    const xq::batch_list samples = make_samples({32, width});
    const std::function<value_id(sketch&, value_id)> endings[]{
        [](sketch& g, value_id y) {
            floats mask(width);
            mask[1] = -1e4F;
            mask[2] = -1e9F;
            return g.plus(y, g.constant("mask", mask));
        },
        [](sketch& g, value_id y) {
            const value_id values = g.apply(ops::reshape{}, y, g.list({-1}));
            const value_id indices = g.apply(ops::non_zero{}, g.apply(ops::greater{}, values, g.scalar(0.0F)));
            return g.apply(ops::gather{}, values, indices);
        },
        [](sketch& g, value_id y) {
            const auto select = [&] { return g.apply(ops::arg_max{.axis = 1}, y); };
            const value_id extent = g.apply(ops::gather{}, g.apply(ops::shape_of{}, y), g.scalar(std::int64_t{0}));
            return g.branch(g.apply(ops::greater{}, extent, g.scalar(std::int64_t{0})), select, select);
        }};
    for (const auto& ending : endings) {
        sketch g = make_outlier_network();
        g.output("z", ending(g, g.outputs()[0]));
        require_ok(xq::prune_to{{"z"}}(g));
        CHECK(quantize_copy(g, samples, {.min_sqnr = -100}).get_sqnr() < 10);
        CHECK(list_raised(quantize_copy(g, samples).report).starts_with("outlier.y:float32 "));
    }
}

TEST_CASE("the measured samples are spread over the data") {
    // Only the third quarter of the data is small enough for 8 bits to ruin its sign.
    sketch g;
    const value_id x = g.input<float>("x", {g.symbol("n"), width});
    g.output("y", g.apply(ops::sign{}, add_layer(g, "layer", x, g.random({width, width}))));
    for (const std::size_t batch_size : {1U, 400U}) {
        INFO(batch_size);
        const tensor data = g.random({400, width});
        for (std::size_t i = 220 * width; i < 300 * width; ++i) data.writable<float>()[i] *= 1e-4F;
        xq::batch_list samples;
        for (std::size_t row = 0; row < 400; row += batch_size)
            samples.add({tensor::copy_of(xq::view{&data.values<float>()[row * width], {batch_size, width}})});
        const xq::quantize_report report = quantize_copy(g, samples, {.min_sqnr = -100}).report;
        CHECK(report.measured_samples == (batch_size == 1 ? 16 : 64));
        CHECK(report.outputs[0].loss.sqnr() < 8);
    }
}

TEST_CASE("an output that only quantizing makes infinite counts as an error, and a masked one does not") {
    xq::error_meter masked;
    xq::detail::add_difference(of({1, -test::infinity}, {2}), of({1.1F, -test::infinity}, {2}), masked);
    CHECK(masked.sqnr() == doctest::Approx(20).epsilon(1e-4));
    xq::error_meter ruined;
    xq::detail::add_difference(of({1, 2}, {2}), of({1, test::nan}, {2}), ruined);
    CHECK(ruined.sqnr() < -100);
}

TEST_CASE("ranking finds the dominant sources in order, in few measurements") {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        test::random_generator random{seed};
        std::vector<double> noises(200 + random.below(100), 1e-6);
        const std::size_t offset = random.below(50);
        const std::vector<std::size_t> dominant{offset + 140, offset, offset + 71};
        for (std::size_t i = 0; i < dominant.size(); ++i) noises[dominant[i]] = 1.0 / static_cast<double>(i + 1);
        std::size_t measurement_count = 0;
        const auto measure = [&](std::size_t first, std::size_t count) -> xq::result<double, xq::error> {
            ++measurement_count;
            return std::accumulate(&noises[first], &noises[first] + count, 0.0);
        };
        const auto groups = xq::detail::rank_noise_sources(noises.size(), 2, 0.01, 1000, measure).value();
        for (std::size_t i = 0; i < dominant.size(); ++i)
            CHECK((groups[i].first == dominant[i] && groups[i].count == 1));
        CHECK(measurement_count <= 2 * 3 * 9);

        measurement_count = 0;
        std::size_t source_count = 0;
        for (const auto& group : xq::detail::rank_noise_sources(noises.size(), 2, 0, 10, measure).value())
            source_count += group.count;
        CHECK((measurement_count == 10 && source_count == noises.size()));
    }
}

}  // namespace quantizing::precision_search_test
// NOLINTEND(cppcoreguidelines-slicing)
