// Where fake-quant and observers go.
#include <doctest/doctest.h>

#include "passes/quantizing.hpp"
#include "xquant/graph/draw.hpp"
#include "xquant/passes/quantizing/observe_outputs.hpp"

// NOLINTBEGIN(cppcoreguidelines-slicing): a finished sketch no longer needs its random generator
namespace quantizing::insertion {

xq::insert_fake_quant transform(const std::optional<xq::observer_settings>& kind) {
    return {
        .weights = paddle_tensor{}, .activations = paddle_tensor{}, .observer = kind, .where = xq::coverage::layers};
}

std::string placed(xq::any_graph g, const xq::insert_fake_quant& insert = {}) {
    require_ok(insert(g));
    return outline(g);
}

void check_residual_inputs(const xq::insert_fake_quant& insert) {
    sketch g = residual_network();
    require_ok(insert(g));
    CHECK(g.count<ops::fake_quant>() == 8);
    std::size_t layers = 0;
    for (const node_id node : g.nodes()) {
        if (!g.weights(node)) continue;
        ++layers;
        CHECK(g.as<ops::fake_quant>(g.producer(g.input(node, 0)))->observer == insert.observer);
        CHECK(!g.as<ops::fake_quant>(g.producer(g.input(node, 1)))->observer);
        CHECK((!g.input(node, 2) || g.is_constant(g.input(node, 2))));
    }
    CHECK(layers == 5);
}

TEST_CASE("transform_residual_forward_inputs_are_dequantized_abs_max") { check_residual_inputs(transform({})); }
TEST_CASE("transform_residual_forward_inputs_are_dequantized_range_abs_max") {
    check_residual_inputs(transform(observer("windowed")));
}

TEST_CASE("graph_program_round_trip_keeps_quant_ops") {
    const xq::any_graph g = calibrated(residual_network(), transform(observer("windowed=3")));
    const xq::graph back = reloaded(g);
    const auto saved = nodes_of<ops::fake_quant>(g);
    const auto loaded = nodes_of<ops::fake_quant>(back);
    REQUIRE(loaded.size() == 8);
    for (std::size_t i = 0; i < 8; ++i) {
        CHECK(back.as<ops::fake_quant>(loaded[i])->scheme == xq::describe<paddle_tensor>());
        CHECK((back.op(loaded[i]) == g.op(saved[i])));
        for (std::size_t input = 0; input < 4; ++input)
            CHECK((back.values(back.input(loaded[i], input)) == g.values(g.input(saved[i], input))));
    }
    CHECK(back.values(back.input(quantizer_of(back, "x"), 3)).shape() == xq::shape{1, 5});
    harness::check_same_outputs(back, g, 0);
}

TEST_CASE("draw_highlights_marked_quantize_ops") {
    const xq::any_graph g = calibrated(residual_network(), transform(observer("minmax")));
    const std::string before = harness::fingerprint(g);
    const std::string plain = xq::draw(g);
    const std::string marked = xq::draw(g, [&](node_id node) { return g.is<ops::fake_quant>(node); });
    const auto lines = xq::detail::split(plain, '\n');
    const auto marked_lines = xq::detail::split(marked, '\n');
    REQUIRE(lines.size() == marked_lines.size());
    std::size_t highlighted = 0;
    for (std::size_t i = 0; i < lines.size(); ++i) {
        if (lines[i] == marked_lines[i]) continue;
        CHECK(lines[i].find("FakeQuant") != std::string::npos);
        ++highlighted;
    }
    CHECK(highlighted == 8);
    CHECK(plain.find("convention=paddle") != std::string::npos);
    CHECK((harness::fingerprint(g) == before));
}

TEST_CASE("F6: a weight's fake-quant has the operator's axis of output channels") {
    for (const layer_case& each : layer_cases()) {
        INFO(std::string{each.name});
        sketch g = each.build();
        require_ok(xq::insert_fake_quant{}(g));
        CHECK(g.as<ops::fake_quant>(quantizer_of(g, "w"))->scheme.granularity ==
              xq::tiling{xq::tiling_kind::channel, each.axis});
    }
}

TEST_CASE("a shared weight gets one fake-quant for each axis, and a skipped layer keeps its floats") {
    sketch g;
    const value_id x = g.matrix();
    const value_id w = g.weight({side, side});
    const value_id exempt = g.result(g.add({.op = ops::matmul{}, .inputs{x, w}, .name = "head/skip_quant/product"}));
    g.give(
        {g.apply(ops::matmul{}, x, w), g.apply(ops::gemm{}, x, w), g.apply(ops::gemm{.trans_b = true}, x, w), exempt});
    require_ok(xq::insert_fake_quant{.where = xq::coverage::layers}(g));
    CHECK(g.count<ops::fake_quant>() == 3);
    CHECK(g.input(g.producer(g.outputs()[0]), 1) == g.input(g.producer(g.outputs()[1]), 1));
    CHECK(g.input(g.producer(g.outputs()[0]), 1) != g.input(g.producer(g.outputs()[2]), 1));
    CHECK((g.input(g.producer(exempt), 0) == x && g.input(g.producer(exempt), 1) == w));
}

TEST_CASE("F13: an operator without a weight is decided for each input") {
    sketch g;
    const value_id x = g.image();
    const value_id sum = g.plus(g.rounded(x), g.plus(g.conv(x), x));
    g.give({g.plus(sum, g.weight({side})), g.apply(ops::max_pool{{.kernel_shape{2, 2}}}, sum)});
    require_ok(xq::insert_fake_quant{.where = xq::coverage::layers}(g));
    const std::string rounded = "QuantizeLinear DequantizeLinear";
    const std::string both = placed(g, {.where = xq::coverage::inputs});
    CHECK((both == "q " + rounded + " Conv q Add q Add Add MaxPool" ||
           both == "q Conv q Add q " + rounded + " Add Add MaxPool"));
    CHECK(placed(g, {.where = xq::coverage::inputs, .operators{"MaxPool"}}).ends_with("Add q Add MaxPool"));
}

TEST_CASE("from end to end, activations are fused and moved values keep their parameters") {
    CHECK(placed(residual_network()) ==
          "q Conv BatchNormalization q Conv BatchNormalization q Add Relu q "
          "Conv BatchNormalization q Conv BatchNormalization q Add Relu q Flatten Gemm");

    sketch g;
    const value_id c = g.conv(g.apply(ops::transpose{{0, 3, 1, 2}}, g.image()));
    const value_id swish = g.times(c, g.apply(ops::sigmoid{}, c));
    const value_id pooled = g.apply(ops::max_pool{{.kernel_shape{2, 2}}}, g.conv(swish));
    g.give({g.apply(ops::softmax{}, g.relu(pooled))});
    CHECK(placed(g) == "q Transpose Conv q Sigmoid Mul q Conv q MaxPool Relu q Softmax q");
}

TEST_CASE("only scores go unrounded, unless all outputs or none are asked for") {
    sketch g;
    const value_id x = g.image();
    const value_id head = g.apply(ops::conv{}, x, g.weight({2, side, side, side}));
    g.give({g.apply(ops::flatten{}, head), g.relu(g.conv(x)), g.apply(ops::softmax{}, g.matmul(x)), g.matmul(x)});
    CHECK(placed(g) == "q Conv Flatten Conv Relu q MatMul q Softmax q MatMul");
    CHECK(placed(g, {.where = xq::coverage::quantized_outputs}) ==
          "q Conv q Flatten Conv Relu q MatMul q Softmax q MatMul q");
    CHECK(placed(g, {.where = xq::coverage::float_outputs}) == "q Conv Flatten Conv Relu MatMul Softmax MatMul");
}

TEST_CASE("a value with two readers is not fused away") {
    sketch g;
    const value_id c = g.conv(g.image());
    g.give({g.plus(c, g.relu(c))});
    CHECK(placed(g) == "q Conv q Relu Add q");
}

TEST_CASE("masks, norms and joined outputs stay in float") {
    const auto attention = [](const auto& mask_for) {
        sketch g;
        const value_id x = g.matrix();
        const value_id mask = mask_for(g);
        g.give({g.matmul(g.apply(ops::softmax{}, g.plus(g.times(g.matmul(x), g.scalar(0.5F)), mask)))});
        return placed(g);
    };
    const auto constant = [](float low) {
        return [=](sketch& g) { return g.constant("mask", of({0, low, low, low, 0, 0, low, low}, {2, 1, side})); };
    };
    CHECK(attention(constant(-1)) == "q MatMul Mul q Add q Softmax q MatMul");
    for (const float low : {-100.0F, -1e9F, -test::infinity})
        CHECK(attention(constant(low)) == "q MatMul Mul Add Softmax q MatMul");
    CHECK(attention([](sketch& g) { return g.matrix("mask"); }) == "q MatMul Mul Add Softmax q MatMul");

    sketch g;
    const value_id x = g.matrix();
    const value_id normed = g.apply(ops::layer_normalization{}, g.plus(g.matmul(x), x), g.weight({side}));
    g.give({g.matmul(normed)});
    CHECK(placed(g) == "q MatMul Add LayerNormalization q MatMul");

    sketch detector;
    const value_id c = detector.conv(detector.image());
    const value_id scores = detector.apply(ops::sigmoid{}, c);
    detector.give({detector.apply(ops::concat{1}, detector.times(c, detector.scalar(640.0F)), scores)});
    CHECK(placed(detector) == "q Conv q Sigmoid Mul Concat");
}

TEST_CASE("a loop's layers are quantized, and their weights outside it") {
    sketch g;
    g.give({g.twice(g.image(), [&](value_id x) { return g.relu(g.conv(x)); })});
    const xq::any_graph made = calibrated(g);
    CHECK(outline(made) == "q Identity Conv Relu q Loop");
    CHECK(made.block(made.producer(made.input(nodes_of<ops::conv>(made).at(0), 1))) ==
          made.block(nodes_of<ops::loop>(made)[0]));
    harness::check_same_outputs(made, g, 0.05F);
}

TEST_CASE("F15: insertion refuses a weight that is not finite, and schemes that cannot be") {
    sketch g;
    g.give({g.apply(ops::matmul{}, g.matrix(), g.constant("bad", of({1, test::nan, 3, 4}, {side, 1})))});
    check_error_contains(xq::insert_fake_quant{}(g), "tensor \"bad\": ");
    sketch good = residual_network();
    check_error_contains(xq::insert_fake_quant{.activations = paddle_channels{}}(good),
                         "one scale for the whole tensor");
    check_error_contains(xq::insert_fake_quant{.weights = scheme("int8,channel=5")}(good), "tensor \"w");
    check_error_contains(xq::insert_fake_quant{.observer = xq::observer_settings{.rate = 2}}(good), "a rate lies");
    CHECK(good.count<ops::fake_quant>() == 0);
}

TEST_CASE("F8: a pass keeps nothing from one graph to the next, and a run moves no threshold") {
    const xq::insert_fake_quant insert = transform(observer("moving-average"));
    const xq::any_graph first = calibrated(residual_network(), insert);
    static_cast<void>(calibrated(layer_cases()[0].build(), insert));
    CHECK((harness::fingerprint(calibrated(residual_network(), insert)) == harness::fingerprint(first)));

    auto opened = xq::session::open(first);
    require_ok(opened.value().run(harness::inputs_for(first, 1)));
    require_ok(opened.value().run(harness::inputs_for(first, 0)));
    CHECK((opened.value().outputs()[0] == run(first, harness::inputs_for(first, 0))[0]));
}

TEST_CASE("observers change no value, and become thresholds that a file keeps") {
    sketch g;
    const value_id x = g.input<float>("x", {2});
    const value_id inner =
        g.twice(x, [&](value_id v) { return g.result(g.add({.op = ops::relu{}, .inputs{v}, .results{"inner"}})); });
    g.output("y", g.times(inner, g.scalar(2.0F)));
    xq::any_graph watched = harness::check_pass(xq::observe_outputs{}, g, {.tolerance = 0});
    CHECK(outline(watched) == "Identity Relu q Loop q Mul q");
    check_error_contains(xq::record_thresholds{}(watched), "tensor \"inner\": its range was never observed or set");

    const xq::batch_list samples{{{of({1, -9}, {2})}, {of({2, 0}, {2})}}};
    require_ok((xq::calibrate{samples} | xq::record_thresholds{})(watched));
    const xq::graph back = reloaded(reloaded(watched));
    CHECK(outline(back) == outline(g));
    CHECK(back.annotations.size() == 3);
    CHECK(xq::recorded_threshold(back, "y").value_or(0) == doctest::Approx(2.439114));  // F9: from 1, over 2 and 4
    CHECK(xq::recorded_threshold(back, "inner") == xq::recorded_threshold(watched, "inner"));
    CHECK(!xq::recorded_threshold(back, "x"));
}

TEST_CASE("insertion and observers on the traps and on random graphs") {
    for (const xq::coverage where : {xq::coverage::inputs, xq::coverage::end_to_end}) {
        const xq::insert_fake_quant insert{
            .weights = scheme("int16,channel=0"), .activations = scheme("uint16"), .observer{}, .where = where};
        CHECK(harness::check_on_random_graphs(insert, 12, {.tolerance = 0.01F}) >= 10);
        CHECK(harness::check_on_traps(insert, {.tolerance = 0.01F}) >= 8);
    }
    CHECK(harness::check_on_traps(xq::observe_outputs{}, {.tolerance = 0}) >= 12);
}

}  // namespace quantizing::insertion
// NOLINTEND(cppcoreguidelines-slicing)
