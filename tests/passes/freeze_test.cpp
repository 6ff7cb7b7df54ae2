// From fake-quant to Q/DQ: freeze, convert and export.
#include "xquant/passes/quantizing/freeze.hpp"

#include <doctest/doctest.h>

#include <ranges>

#include "passes/quantizing.hpp"
#include "xquant/passes/weights/convert_weights.hpp"

// NOLINTBEGIN(cppcoreguidelines-slicing): a finished sketch no longer needs its random generator
namespace quantizing::freezing {

using codes = std::vector<std::int32_t>;

xq::insert_fake_quant on_layers(const xq::scheme_choice& weights, const xq::scheme_choice& activations) {
    return {.weights = weights, .activations = activations, .where = xq::coverage::layers};
}

xq::any_graph after(const harness::any_pass& pass, xq::any_graph g) {
    require_ok(pass(g));
    return g;
}

codes codes_of(const tensor& stored) {
    codes all(stored.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = xq::detail::code_at(stored, i);
    return all;
}
const tensor& constant(const xq::any_graph& g, const std::string& name) {
    REQUIRE(g.is_constant(g.find(name)));
    return g.values(g.find(name));
}

// The codes that the first QuantizeLinear makes.
codes input_codes(xq::any_graph g, const tensor& x) {
    g.output("codes", g.result(nodes_of<ops::quantize_linear>(g).at(0)));
    return codes_of(run(g, {x}).back());
}

sketch gemm(const floats& w, std::size_t outputs, const floats& bias = {}) {
    sketch g;
    const value_id x = g.input<float>("x", {g.symbol("n"), w.size() / outputs});
    const value_id weight = g.constant("w", of(w, {outputs, w.size() / outputs}));
    g.output("y", g.apply(ops::gemm{.trans_b = true}, x, weight,
                          bias.empty() ? value_id{} : g.constant("b", of(bias, {outputs}))));
    return g;
}

void check_each_layer(const xq::scheme_choice& weights, const xq::scheme_choice& activations) {
    for (const layer_case& each : layer_cases()) {
        INFO(std::string{each.name});
        const xq::any_graph faked = calibrated(each.build(), on_layers(weights, activations));
        const std::vector<tensor> x = harness::inputs_for(faked, 1);
        const tensor wanted = run(faked, x)[0];
        const xq::any_graph frozen = after(xq::freeze{.stored_weights = false}, faked);
        const xq::any_graph converted = after(xq::convert_weights{}, frozen);
        const xq::any_graph standard = after(xq::freeze{.standard = true}, converted);
        for (const xq::any_graph& g : {frozen, converted, standard, after(xq::freeze{}, faked)})
            CHECK(close(run(g, x)[0], wanted));
        CHECK(frozen.count<ops::quantize_linear>() == 2);
        CHECK(converted.count<ops::quantize_linear>() == 1);
        CHECK(standard.count<ops::fake_quant>() == 0);
    }
}

TEST_CASE("freeze_abs_max_keeps_outputs") { check_each_layer(paddle_tensor{}, paddle_tensor{}); }
TEST_CASE("freeze_channel_wise_keeps_outputs") { check_each_layer(paddle_channels{}, paddle_tensor{}); }

TEST_CASE("F10: freezing reads widths, mappings and formats from the graph") {
    check_each_layer(scheme("int4,group=2"), scheme("uint6"));
    check_each_layer(scheme("uint3,channel=0,mse"), scheme("int16"));
    check_each_layer(scheme("int12,channel=0,convention=tflite"), scheme("int8,asymmetric,convention=pytorch"));
    check_each_layer(scheme("fp8_e4m3,channel=0"), scheme("fp8_e5m2"));
}

TEST_CASE("Paddle's frozen product, and F5: a weight's threshold comes from the weight") {
    sketch g = gemm({0.5F, 0.25F}, 1);
    require_ok((on_layers(paddle_tensor{}, paddle_tensor{}) | xq::set_threshold{"x", {2}} | xq::freeze{})(g));
    CHECK(codes_of(constant(g, "w.codes")) == codes{127, 64});
    CHECK(input_codes(g, of({1, -0.5F}, {1, 2})) == codes{64, -32});
    CHECK(list(run(g, {of({1, -0.5F}, {1, 2})})[0])[0] == doctest::Approx(0.376961));
}

TEST_CASE("F4: Paddle's rounding goes through every pass with the same codes") {
    const floats ties{2.5F, -2.5F, 0.5F, -127};
    const tensor x = of({2.5F, -2.5F, -200, 200}, {1, 4});
    sketch g = gemm(ties, 1);
    require_ok((on_layers(paddle_tensor{}, paddle_tensor{}) | xq::set_threshold{"x", {127}})(g));
    const xq::any_graph by_hand = after(xq::set_threshold{"w", {127}}, g);
    for (const xq::any_graph& frozen : {after(xq::freeze{}, g), after(xq::freeze{}, by_hand),
                                        after(xq::freeze{.stored_weights = false} | xq::convert_weights{}, g)}) {
        const xq::graph back = reloaded(frozen);
        CHECK(codes_of(back.values(back.input(back.producer(back.input(nodes_of<ops::gemm>(back)[0], 1))))) ==
              codes{3, -3, 1, -127});
        CHECK(input_codes(back, x) == codes{3, -3, -127, 127});
        CHECK((run(back, {x})[0] == run(g, {x})[0]));
    }

    // Standard operators keep the weight's codes and the range, but not an activation's ties, and the trace says so.
    xq::pass_trace trace;
    require_ok(xq::export_qdq{}(g, &trace));
    CHECK(codes_of(constant(g, "w.codes")) == codes{3, -3, 1, -127});
    CHECK(input_codes(g, x) == codes{2, -2, -127, 127});
    CHECK(trace.at(0).notes.at(0) == "\"x\" now rounds as ONNX does, so a code may differ by one");
}

TEST_CASE("F7: a threshold becomes a scale, and a zero point is honoured") {
    sketch g;
    const ops::fake_quant op{.scheme = scheme("int8,convention=paddle_linear")};
    g.output("y", g.apply(op, g.input<float>("x", {3}), g.scalar(63.5F), g.scalar(std::int32_t{10})));
    const tensor x = of({1, -100, 100}, {3});
    const xq::any_graph exported = after(xq::export_qdq{}, g);
    CHECK(list(constant(exported, "x.scale")) == floats{0.5F});
    CHECK(input_codes(exported, x) == codes{12, -128, 127});
    CHECK((run(exported, {x})[0] == run(g, {x})[0]));
}

TEST_CASE("convert_to_int8_keeps_codes_through_save_and_load") {
    const xq::any_graph faked = calibrated(residual_network(), on_layers(paddle_channels{}, paddle_tensor{}));
    const xq::any_graph direct = after(xq::freeze{}, faked);
    const xq::any_graph frozen = after(xq::freeze{.stored_weights = false}, faked);
    const xq::graph back = reloaded(harness::check_pass(xq::convert_weights{}, frozen, {.tolerance = 0}));
    const auto weights = [](const xq::any_graph& g) {
        std::vector<tensor> all;
        for (const node_id node : g.nodes()) {
            if (g.weights(node)) all.push_back(g.values(g.input(g.producer(g.input(node, 1)))));
        }
        return all;
    };
    CHECK((weights(back) == weights(direct)));
    CHECK(weights(back).at(4).type() == xq::element_type::int8);
    for (const value_id each : back.constants())
        CHECK((back.element(each) != xq::element_type::float32 || back.shape(each).rank() < 2));
    harness::check_same_outputs(back, frozen, 0);
}

TEST_CASE("untrained_fixture_freezes_and_serialises") {
    sketch g = residual_network();
    xq::insert_fake_quant insert = on_layers(paddle_channels{}, paddle_tensor{});
    insert.observer = observer("moving-average");
    require_ok((xq::observe_outputs{} | xq::set_threshold{"*", {3}} | xq::record_thresholds{} | insert |
                xq::set_threshold{"*", {1}} | xq::freeze{})(g));
    const xq::graph back = reloaded(g);
    CHECK(back.annotations.size() == residual_network().nodes().size());
    for (const auto& [key, value] : back.annotations) CHECK(value == "3");
    for (const node_id node : nodes_of<ops::dequantize_linear>(back)) {
        for (const float scale : list(back.values(back.input(node, 1)))) CHECK(scale == 1.0F / 127);
    }
    CHECK(close(run(back, harness::inputs_for(g, 1))[0], run(g, harness::inputs_for(g, 1))[0], 0));
}

TEST_CASE("export_removes_observers_in_sub_graphs, or makes pairs of them") {
    sketch g;
    g.give({g.twice(g.image(), [&](value_id x) { return g.relu(g.matmul(x)); })});
    const xq::batch_list samples = samples_for(g);
    require_ok((on_layers(paddle_channels{}, paddle_tensor{}) | xq::observe_outputs{observer("absmax")} |
                xq::calibrate{samples})(g));
    const xq::any_graph exported = harness::check_pass(xq::export_qdq{}, g);
    CHECK(exported.count<ops::fake_quant>() == 0);
    CHECK(exported.count<ops::quantize_linear>() == 1);
    CHECK(exported.annotations.size() == 3);
    const float max_error = 4 * xq::recorded_threshold(exported, "MatMul").value_or(0) / 127;
    const xq::any_graph paired = harness::check_pass(xq::freeze{.standard = true, .quantizes_observed = true}, g,
                                                     {.absolute_tolerance = max_error});
    const float step = xq::recorded_threshold(paired, "y0").value_or(0) / 127;
    const tensor y = run(paired, harness::inputs_for(g, 1))[0];
    for (const float each : list(y)) CHECK(std::round(each / step) * step == each);
    CHECK(paired.count<ops::quantize_linear>() == 4);
    CHECK(paired.annotations == exported.annotations);
}

TEST_CASE("export_onnx_format_has_linear_ops_and_int8_weights, at the opset that they need") {
    for (const auto& [weights, opset] : {std::pair{"int8", 10}, {"int8,channel=0", 13}, {"int4,channel=0", 21}}) {
        sketch old;
        old.opset = 10;
        old.give({old.relu(old.conv(old.image()))});
        const xq::graph g = reloaded(after(xq::export_qdq{}, calibrated(old, {.weights = scheme(weights)})));
        CHECK(g.opset == opset);
        CHECK(xq::describe_onnx(g).opsets.size() == 1);
        const node_id conv = nodes_of<ops::conv>(g).at(0);
        const auto stored_type = [&](std::size_t input) {
            return g.element(g.input(g.producer(g.input(conv, input))));
        };
        CHECK(stored_type(0) == xq::element_type::uint8);
        CHECK(stored_type(1) == (opset == 21 ? xq::element_type::int4 : xq::element_type::int8));
        CHECK(stored_type(2) == xq::element_type::int32);
    }
}

TEST_CASE("F14, F20: each layout's bias is int32 at its own channel's scale, and moves by half of that at most") {
    for (const layer_case& each : layer_cases()) {
        if (!each.has_bias) continue;
        INFO(std::string{each.name});
        const xq::any_graph faked = calibrated(each.build(), {.where = xq::coverage::layers});
        const xq::any_graph g = after(xq::export_qdq{}, faked);
        const floats scales = list(constant(g, "w.scale"));
        REQUIRE(scales.size() == each.weight[each.axis]);
        for (std::size_t channel = 0; channel < side; ++channel) {
            const float step = list(constant(g, "x.scale"))[0] * scales[channel % scales.size()];
            CHECK(list(constant(g, "b.scale"))[channel] == step);
            const double stored = codes_of(constant(g, "b.codes"))[channel];
            CHECK(std::abs(stored - static_cast<double>(list(constant(faked, "b"))[channel]) / step) <= 0.5);
        }
        CHECK((constant(g, "w.codes") == constant(after(xq::freeze{}, faked), "w.codes")));
    }
}

TEST_CASE("F20: an exported model takes the batches that it declares, and no others") {
    sketch g;
    g.give({g.apply(ops::conv_transpose{}, g.input<float>("x", {g.symbol("n", 1, 4), side, 2, 2}), g.filter())});
    const xq::any_graph faked = calibrated(g);
    const xq::any_graph exported = after(xq::export_qdq{}, faked);
    for (std::size_t batch = 1; batch <= 4; ++batch) {
        const tensor x = g.random({batch, side, 2, 2});
        CHECK(close(run(exported, {x})[0], run(faked, {x})[0]));
    }
    check_error_contains(xq::evaluate(exported, {g.random({5, side, 2, 2})}).status(), "n must be at most 4");
}

TEST_CASE("a dead or nearly dead channel keeps its bias") {
    for (const char* weights : {"int8,channel=0", "uint8,channel=0", "int8,narrow,channel=0,convention=paddle"}) {
        INFO(std::string{weights});
        sketch g = gemm({1.27e-7F, -6e-8F, 0, 0, 0.5F, -1}, 3, {3, 0.0123F, 1});
        require_ok((on_layers(scheme(weights), scheme("uint8")) | xq::set_threshold{"x", {4.1F}, -1})(g));
        const xq::any_graph exported = after(xq::export_qdq{}, g);
        CHECK(list(constant(exported, "w.scale"))[0] * 1e7F == doctest::Approx(1.397).epsilon(1e-3));
        CHECK(codes_of(constant(exported, "b.codes"))[0] == doctest::Approx(0x1p30));
        const floats y = list(run(exported, {of({1, 1}, {1, 2})})[0]);
        CHECK(y[0] == doctest::Approx(3).epsilon(1e-6));
        CHECK(y[1] == doctest::Approx(0.0123).epsilon(1e-6));
        CHECK(y[2] == doctest::Approx(list(run(g, {of({1, 1}, {1, 2})})[0])[2]).epsilon(1e-4));
    }
}

TEST_CASE("a shared weight is stored once, at a scale that suits each layer's bias") {
    sketch g;
    const value_id w = g.constant("w", of({1e-7F, 1}, {1, 2}));
    const value_id b = g.constant("b", of({3, 1}, {2}));
    const value_id x = g.input<float>("x", {1, 1});
    g.give({g.apply(ops::gemm{}, x, w, b), g.apply(ops::gemm{}, g.input<float>("small", {1, 1}), w, b)});
    require_ok((xq::insert_fake_quant{.where = xq::coverage::layers} | xq::set_threshold{"x", {2.55F}, 0} |
                xq::set_threshold{"small", {0.0255F}, 0} | xq::export_qdq{})(g));
    CHECK(g.count<ops::dequantize_linear>() == 5);
    const std::vector<tensor> y = run(g, {of({1}, {1, 1}), of({0.01F}, {1, 1})});
    CHECK(close(y[0], of({3, 2}, {1, 2}), 1e-4F));
    CHECK(close(y[1], of({3, 1.01F}, {1, 2}), 1e-4F));
}

TEST_CASE("with 16-bit activations, a weight's scale makes the largest sum fit only if that costs little") {
    const auto export_row = [](std::size_t length) {
        sketch g = gemm(floats(length, 1), 1);
        require_ok((xq::insert_fake_quant{.activations = scheme("uint16")} | xq::set_threshold{"[xy]", {1}, 0} |
                    xq::export_qdq{})(g));
        return codes_of(constant(g, "w.codes"))[0];
    };
    const double largest = 280.0 * 65535 * export_row(280);
    CHECK((0x1p30 < largest && largest < 0x1p31));
    CHECK(export_row(1000) == 127);
}

TEST_CASE("a clamp holds at any zero point, and moved values get their input's parameters") {
    for (const char* activations : {"uint8", "int8"}) {
        sketch g;
        const value_id flat = g.apply(ops::flatten{}, g.relu(g.apply(ops::conv{}, g.image(), g.filter())));
        g.give({flat});
        const xq::any_graph faked = calibrated(g, {.activations = scheme(activations)});
        const xq::any_graph exported = harness::check_pass(xq::export_qdq{}, faked, {.tolerance = 1e-6F});
        const floats y = list(run(exported, harness::inputs_for(g, 1))[0]);
        CHECK(*std::min_element(y.begin(), y.end()) == 0);
        const auto pairs = nodes_of<ops::quantize_linear>(exported);
        REQUIRE(pairs.size() == 3);
        CHECK((exported.input(pairs[1], 1) == exported.input(pairs[2], 1) &&
               exported.input(pairs[1], 2) == exported.input(pairs[2], 2)));
    }
}

TEST_CASE("what Q/DQ cannot express stays fake, or fails the export by name") {
    const sketch plain = gemm({1, 2, 3, 4}, 2);
    const auto check = [&](const xq::insert_fake_quant& insert, const char* message) {
        xq::any_graph g = harness::check_pass(xq::freeze{}, calibrated(plain, insert));
        CHECK(g.count<ops::fake_quant>() == 1);
        check_error_contains(xq::export_qdq{}(g), message);
    };
    check(on_layers(scheme("nf4"), scheme("uint8")), "tensor \"w\": ONNX holds only");
    check(on_layers(scheme("int8"), scheme("uint8,convention=openvino")), "tensor \"x\": ONNX has no zero points");
    check({.activations = scheme("int8"), .observer{}, .where = xq::coverage::layers},
          "tensor \"x\": ONNX chooses parameters");

    const xq::any_graph dynamic = calibrated(plain, {.observer{}, .where = xq::coverage::layers});
    CHECK(harness::check_pass(xq::export_qdq{}, dynamic).count<ops::dynamic_quantize_linear>() == 1);

    sketch halves;
    halves.give({halves.apply(ops::fake_quant{}, halves.input<xq::f16>("x", {2}), halves.scalar(xq::f16{1.0F}))});
    check_error_contains(xq::freeze{}(halves), "tensor \"x\": only float32");

    sketch bad = gemm({1, 2}, 1, {test::infinity});
    check_error_contains(
        (on_layers(scheme("int8"), scheme("uint8")) | xq::set_threshold{"x", {1}} | xq::export_qdq{})(bad),
        "tensor \"b\": it is not finite");
}

xq::any_graph remove_biases(xq::any_graph g) {
    for (const node_id node : g.nodes()) {
        const auto facts = g.weights(node);
        if (facts && facts->bias && g.input(node, *facts->bias)) xq::rewriter{g}.set_input(node, *facts->bias, {});
    }
    return g;
}

// Exporting rounds each bias to int32, and ties as ONNX does. Where neither applies, the outputs are the same.
// Otherwise a few values move to the next code. Later layers amplify those without a bound, so the mean error is
// checked.
void check_export(const xq::any_graph& g, const xq::descriptor& activations) {
    const float step = 16 / static_cast<float>(activations.q_max - activations.q_min);
    const auto check_mean_error = [&](const tensor& actual, const tensor& expected) {
        REQUIRE(actual.shape() == expected.shape());
        if (actual == expected) return;
        float error_sum = 0;
        for (const auto [x, y] : std::views::zip(actual.values<float>(), expected.values<float>())) {
            REQUIRE(std::isfinite(x) == std::isfinite(y));
            if (std::isfinite(y)) error_sum += std::abs(x - y);
        }
        CHECK(error_sum / static_cast<float>(expected.size()) <= step / 2);
    };
    const xq::any_graph exported =
        harness::check_pass(xq::export_qdq{}, g, {.keeps_opset = false, .check_output = check_mean_error});
    CHECK(exported.count<ops::fake_quant>() == 0);
    if (activations == scheme("uint8")) harness::check_pass(xq::export_qdq{}, remove_biases(g), {.keeps_opset = false});
}

TEST_CASE("freezing on the traps and on random graphs") {
    const auto check = [](xq::any_graph g, const xq::descriptor& activations) {
        require_ok(xq::insert_fake_quant{.activations = activations}(g));
        if (g.count<ops::fake_quant>() == 0) return;
        require_ok(xq::set_threshold{"*", {8}}(g));
        harness::check_pass(xq::freeze{}, g, {.tolerance = 0, .keeps_opset = false});
        check_export(g, activations);
    };
    for (const harness::traps::trap& each : harness::traps::all) {
        INFO(std::string{each.name});
        sketch g;
        each.build(g);
        check(g, scheme("uint8"));
    }
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
        INFO(seed);
        check(harness::random_graph(seed), scheme(seed % 2 == 0 ? "uint8" : "int6,convention=tflite"));
    }
}

}  // namespace quantizing::freezing
// NOLINTEND(cppcoreguidelines-slicing)
