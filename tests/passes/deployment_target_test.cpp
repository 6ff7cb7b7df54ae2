// The patterns that each target gets. tests/oracles/test_portable.py runs them in the other runtimes.
#include "xquant/passes/quantizing/deployment_target.hpp"

#include <doctest/doctest.h>

#include "passes/quantize_cases.hpp"

// NOLINTBEGIN(cppcoreguidelines-slicing): a finished sketch no longer needs its random generator
namespace quantizing::deployment_target_test {

constexpr auto firmware = xq::deployment_target::firmware;

const tensor& get_weight_codes(const xq::any_graph& g, node_id layer) {
    return g.values(g.input(g.producer(g.input(layer, 1))));
}

int get_max_magnitude(const tensor& codes) {
    int magnitude = 0;
    for (const std::int8_t code : codes.values<std::int8_t>()) magnitude = std::max(magnitude, std::abs(int{code}));
    return magnitude;
}

TEST_CASE("portable weights cannot saturate a 16-bit sum of two products, and firmware's have the full range") {
    const sketch g = residual_network();
    const xq::batch_list samples = samples_for(g);
    const xq::any_graph portable = quantize_copy(g, samples).graph;
    const xq::any_graph integers = quantize_copy(g, samples, {.target = firmware}).graph;
    const xq::any_graph chosen = quantize_copy(g, samples, {.weights = scheme("int8,narrow,channel=0")}).graph;
    for (const node_id layer : nodes_of<ops::conv>(portable)) {
        CHECK(get_max_magnitude(get_weight_codes(portable, layer)) == 63);
        CHECK(get_max_magnitude(get_weight_codes(integers, layer)) == 127);
        CHECK(get_weight_codes(chosen, layer).type() == xq::element_type::uint8);
    }
    CHECK(portable.element(portable.find("x.codes")) == xq::element_type::uint8);
    CHECK(integers.element(integers.find("x.codes")) == xq::element_type::int8);
    const node_id after_relu = integers.sole_user(integers.result(nodes_of<ops::relu>(integers)[0]));
    CHECK((integers.values(integers.input(after_relu, 2)) == tensor::scalar<std::int8_t>(-128)));
    CHECK((is_integer_only(portable) && is_integer_only(integers) && is_integer_only(chosen)));
    harness::check_same_outputs(chosen, integers, 1e-6F);
}

TEST_CASE("a float layer between a DQ and a Q gets a barrier, which optimize keeps and lowering removes") {
    sketch g;
    const value_id skipped =
        g.result(g.add({.op = ops::conv{}, .inputs{g.conv(g.image()), g.filter()}, .name = "skipped"}));
    g.give({g.conv(skipped)});
    xq::any_graph quantized = quantize_copy(g, samples_for(g), {.skip{"skipped"}}).graph;
    require_ok(xq::optimize{}(quantized));
    REQUIRE(quantized.count<ops::sum>() == 1);
    CHECK(quantized.name(quantized.producer(quantized.input(nodes_of<ops::sum>(quantized)[0]))) == "skipped");
    require_ok(xq::for_inference{}(quantized));
    CHECK(quantized.count<ops::sum>() == 0);
}

TEST_CASE("a layer with a wide input has a barrier on its weight, and a float reduction keeps its axes") {
    sketch g;
    const value_id pooled = g.apply(ops::reduce_max{.keep_dims = false}, g.matmul(g.image()), g.list({1}));
    g.give({g.matmul(pooled), g.apply(ops::transpose{{0, 3, 2, 1}}, g.conv(g.inputs()[0]))});
    xq::any_graph quantized =
        quantize_copy(g, samples_for(g), {.activations = scheme("int16"), .where = xq::coverage::float_outputs}).graph;
    for (const node_id layer : nodes_of<ops::matmul>(quantized))
        CHECK(quantized.is<ops::sum>(quantized.producer(quantized.input(layer, 1))));
    CHECK(quantized.is<ops::max>(quantized.producer(quantized.input(nodes_of<ops::conv>(quantized).at(0), 1))));
    CHECK(quantized.as<ops::reduce_max>(nodes_of<ops::reduce_max>(quantized).at(0))->keep_dims);
    const std::string fingerprint = harness::fingerprint(quantized);
    require_ok(xq::make_portable{}(quantized));
    CHECK((harness::fingerprint(quantized) == fingerprint));
    require_ok(xq::for_inference{}(quantized));
    CHECK(quantized.count<ops::integer_fully_connected>() + quantized.count<ops::integer_conv>() == 3);
    harness::check_same_outputs(quantized, g, 0.01F);
}

TEST_CASE("a portable average pool counts no padding by itself, and gives the same values, for any window") {
    test::random_generator random{3};
    std::size_t rewritten_count = 0;
    for (int round = 0; round < 60; ++round) {
        const std::int64_t taps = random.between(2, 4);
        const auto make_pad = [&] -> std::int64_t { return random.between(0, static_cast<int>(taps) - 1); };
        ops::average_pool pool{{.kernel_shape{taps, taps}, .strides{random.between(1, 3), 2}}, true};
        if (round % 4 == 0) {
            pool.window.auto_pad = xq::padding::same;
        } else {
            pool.window.pads = {make_pad(), make_pad(), make_pad(), make_pad()};
            pool.window.ceil_mode = round % 2 == 0;
        }
        sketch g;
        g.give({g.rounded(g.apply(pool, g.rounded(g.input<float>("x", {1, 2, 5 + random.below(4), 7}))))});
        const xq::any_graph portable = harness::check_pass(xq::make_portable{}, g, {.tolerance = 0});
        CHECK(is_integer_only(portable));
        const bool is_rewritten =
            !portable.as<ops::average_pool>(nodes_of<ops::average_pool>(portable)[0])->count_include_pad;
        CHECK((is_rewritten || portable.count<ops::sum>() == 1));
        rewritten_count += is_rewritten ? 1 : 0;
    }
    CHECK(rewritten_count > 45);
}

TEST_CASE("a batched weight has one scale, and a Gemm has no alpha or beta") {
    sketch g;
    const value_id products = g.apply(ops::matmul{}, g.image(), g.weight({side, side, side}));
    const value_id rows = g.apply(ops::flatten{}, products);
    g.give({g.apply(ops::gemm{.alpha = 0.25F, .beta = -2}, rows, g.weight({side * side * side, 8}), g.weight({8}))});
    const quantize_result result = quantize_copy(g, samples_for(g));
    const xq::any_graph& quantized = result.graph;
    CHECK(quantized
              .values(quantized.input(quantized.producer(quantized.input(nodes_of<ops::matmul>(quantized)[0], 1)), 1))
              .size() == 1);
    const ops::gemm gemm = *quantized.as<ops::gemm>(nodes_of<ops::gemm>(quantized)[0]);
    CHECK((gemm.alpha == 1 && gemm.beta == 1));
    CHECK(measure_sqnr(g, quantized, samples_for(g)) > 30);
    CHECK(is_integer_only(quantized));
}

TEST_CASE("a float16 weight behind a Cast is quantized, and firmware folds the transpose of a tied weight") {
    sketch g;
    const value_id half = g.constant("half", xq::detail::converted(g.random({256, 256}), xq::element_type::float16));
    const value_id tied = g.weight({256, 8});
    const value_id x = g.input<float>("x", {4, 256});
    const value_id hidden = g.apply(ops::matmul{}, x, g.apply(ops::cast{.to = xq::element_type::float32}, half));
    const value_id code = g.apply(ops::matmul{}, hidden, tied);
    g.give({g.apply(ops::matmul{}, code, g.apply(ops::transpose{}, tied))});
    const xq::batch_list samples = make_samples({4, 256});
    const quantize_result integers = quantize_copy(g, samples, {.target = firmware});
    CHECK(integers.report.layers.size() == 3);
    CHECK(is_integer_only(integers.graph));
    CHECK(measure_sqnr(g, quantize_copy(g, samples).graph, samples) > 25);
}

TEST_CASE("the bias that an Add gives a nearly dead channel would fit the int32 sums") {
    sketch g;
    const value_id products =
        g.apply(ops::matmul{}, g.image(), g.constant("w", of({1e-9F, 1, 0, 1, 0, 1, 0, 1}, {side, 2})));
    g.give({g.plus(products, g.constant("b", floats{3, 3}))});
    const xq::any_graph quantized = quantize_copy(g, samples_for(g)).graph;
    const auto get_scale = [&](const char* name) { return list(quantized.values(quantized.find(name)))[0]; };
    CHECK(3 / (get_scale("x.scale") * get_scale("w.scale")) < 0x1p31F);
}

TEST_CASE("16-bit activations are no less accurate than 8-bit ones, for any row length and target") {
    for (const std::size_t length : {64U, 1024U, 4096U, 16384U}) {
        sketch g;
        g.give({g.apply(ops::gemm{}, g.input<float>("x", {8, length}), g.weight({length, 8}), g.weight({8}))});
        const xq::batch_list samples = make_samples({8, length}, 1);
        for (const auto target : {xq::deployment_target::portable, firmware}) {
            INFO(length, target == firmware ? " firmware" : " portable");
            const xq::any_graph narrow = quantize_copy(g, samples, {.target = target}).graph;
            const xq::any_graph wide =
                quantize_copy(g, samples, {.activations = scheme("int16"), .target = target}).graph;
            CHECK(measure_sqnr(g, wide, samples) >= measure_sqnr(g, narrow, samples) + (length == 64 ? 1 : 0));
            if (target == firmware) CHECK(is_integer_only(wide));
        }
    }
}

TEST_CASE("firmware keeps on integers what the portable target leaves in float, or warns") {
    sketch g;
    const value_id first = g.matmul(g.plus(g.matmul(g.matrix()), g.matrix("offset")));
    g.give({g.apply(ops::concat{1}, first, g.apply(ops::sigmoid{}, first))});
    CHECK(!is_integer_only(quantize_copy(g, samples_for(g)).graph));
    const quantize_result integers = quantize_copy(g, samples_for(g), {.target = firmware});
    CHECK(is_integer_only(integers.graph));
    CHECK(integers.report.warnings.empty());
    CHECK(measure_sqnr(g, integers.graph, samples_for(g)) > 30);

    g.output("wave", g.apply(ops::sin{}, first));
    CHECK(quantize_copy(g, samples_for(g), {.target = firmware}).report.warnings ==
          std::vector<std::string>{
              R"(emit will refuse this model, because the node that makes "wave" (Sin) stays in float)"});
}

}  // namespace quantizing::deployment_target_test
// NOLINTEND(cppcoreguidelines-slicing)
