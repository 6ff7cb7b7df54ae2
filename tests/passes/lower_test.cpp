#include "passes/qdq_sketch.hpp"
#include "xquant/io/onnx.hpp"
#include "xquant/passes/for_inference.hpp"
#include "xquant/passes/restore_float.hpp"

// NOLINTBEGIN(cppcoreguidelines-slicing): a finished sketch no longer needs its random generator
namespace lowering_test {
namespace {

// A residual block, a gate, a pool and a classifier. Without `rounds`, the same in float with the same weights.
qdq small_network(bool rounds = true, element_type type = element_type::int8) {
    qdq g;
    const auto round = [&](value_id x, const activation& as) { return rounds ? g.round(x, as) : x; };
    const auto convolve = [&](const std::string& name, value_id x, std::size_t inputs) {
        const value_id w = g.weights({4, inputs, 3, 3}, {.type = type});
        return g.named(name, ops::conv{{.pads{1, 1, 1, 1}}}, {x, w});
    };
    const value_id x = round(g.input<float>("x", {g.symbol("n"), 3, 6, 4}), usual);
    const value_id stem = round(g.relu(g.batch_norm(convolve("stem", x, 3))), usual);
    const value_id block = round(g.relu(g.plus(round(convolve("block", stem, 4), wider), stem)), wider);
    const value_id means = round(g.apply(ops::global_average_pool{}, block), {uint8, 0.01371F, 3});
    const value_id gated = round(g.times(block, round(g.apply(ops::sigmoid{}, means), {uint8, 0.0039F, 1})), wider);
    const value_id pooled = round(g.apply(ops::max_pool{{.kernel_shape{2, 2}, .strides{2, 2}}}, gated), wider);
    const value_id w = g.weights({5, 24}, {.type = type});
    g.output("y", g.named("head", ops::gemm{.trans_b = true}, {g.apply(ops::flatten{}, pooled), w, g.weight({5})}));
    return g;
}

xq::graph reloaded(const xq::any_graph& g) {
    const auto bytes = xq::serialize_onnx(g);
    REQUIRE_MESSAGE(bytes.ok(), bytes.status().message());
    const auto read = xq::parse_onnx(bytes.value());
    REQUIRE_MESSAGE(read.ok(), read.status().message());
    return read.value();
}

// Rounding the first layer's bias moves a few codes by one, which later layers add up.
xq::any_graph check_network(const xq::lower& pass, const xq::any_graph& g) {
    return harness::check_pass(pass, g, {.tolerance = 0.03F, .keeps_opset = false});
}

}  // namespace

TEST_CASE("lower keeps its promises on every trap and on random graphs") {
    CHECK(harness::check_on_traps(xq::lower{}, {.keeps_opset = false}) > 0);
    harness::check_on_random_graphs(xq::lower{}, 10, {.keeps_opset = false});
    CHECK(harness::check_on_traps(xq::restore_weights{}) > 0);
}

TEST_CASE("tensors stay channels-last from the first convolution to the classifier's weights") {
    for (const element_type type : {element_type::int8, element_type::int4}) {
        CHECK(operators(check_network({}, small_network(true, type))) ==
              "QuantizeLinear Transpose IntegerConv IntegerConv IntegerAdd IntegerPool IntegerTable IntegerMul "
              "IntegerPool "
              "Flatten IntegerFullyConnected DequantizeLinear Add");
    }
}

TEST_CASE("other operands of a channels-last sum are turned to meet it") {
    qdq g;
    const value_id x = g.fed({xq::dim{}, 4, 4, 4});
    const value_id sum = g.round(g.plus(x, g.round(g.layer(x, 4), wider)), wider);
    const value_id scaled = g.round(g.times(sum, g.weight({4, 1, 1})), wider);
    g.give({g.encode(g.plus(scaled, g.fed({4, 1})), wider)});
    check_steps(g, "Transpose IntegerConv IntegerAdd IntegerMul Unsqueeze Transpose IntegerAdd Transpose");
}

TEST_CASE("a reshape that mixes the batch in is not taken into a layer's weights") {
    qdq g;
    const value_id image = g.round(g.layer(g.fed({2, 2, 2, 2}), 2), wider);
    const value_id rows = g.apply(ops::reshape{}, image, g.list({4, 4}));
    g.give({g.encode(g.apply(ops::matmul{}, rows, g.weights({4, 3}, {.axis = 1})), wider)});
    check_steps(g, "Transpose IntegerConv Transpose Reshape IntegerFullyConnected");
}

TEST_CASE("qat2_apply_runs_selected_ops_in_int8_and_reloads") {
    const qdq frozen = small_network();
    const xq::any_graph some = check_network({.operators{"Conv", "MaxPool"}}, frozen);
    CHECK(some.count<ops::integer_conv>() == 2);
    CHECK(some.count<ops::integer_pool>() == 1);
    for (const char* kept : {" Add ", " GlobalAveragePool ", " Sigmoid ", " Mul ", " Gemm"})
        CHECK(operators(some).find(kept) != std::string::npos);

    const std::vector<tensor> inputs = harness::inputs_for(frozen, 1);
    for (const xq::any_graph& g : {some, check_network({.rounding = xq::requantize_mode::double_rounding}, frozen)}) {
        const xq::graph again = reloaded(g);
        REQUIRE(operators(again) == operators(g));
        for (std::size_t i = 0; i < g.nodes().size(); ++i) CHECK(again.op(again.nodes()[i]) == g.op(g.nodes()[i]));
        CHECK(outputs_of(again, inputs) == outputs_of(g, inputs));
    }
}

TEST_CASE("qat2_apply_fp32_has_no_fake_ops_and_reloads") {
    xq::any_graph g = small_network();
    REQUIRE(xq::restore_float{}(g).message() == "");
    CHECK(g.count<ops::quantize_linear>() + g.count<ops::dequantize_linear>() + g.count<ops::batch_normalization>() ==
          0);
    CHECK(g.count<ops::fused_conv>() == 2);
    const std::vector<tensor> inputs = harness::inputs_for(g, 1);
    CHECK(check_near(outputs_of(g, inputs)[0], outputs_of(small_network(false), inputs)[0], 0) == 8);
    CHECK(outputs_of(reloaded(g), inputs) == outputs_of(g, inputs));
}

TEST_CASE("the way back restores an activation that a quantizer left to the codes") {
    for (const auto& [as, top] : {std::pair{activation{uint8, 6.0F / 255}, 6.0F}, {{int8, 0.01F, -128}, INFINITY}}) {
        const auto network = [](const auto& end) {
            qdq g;
            g.give({end(g, g.apply(ops::conv{}, g.image(), g.weights({4, 4, 1, 1}, {.size = 5})))});
            return g;
        };
        xq::any_graph g = network([meaning = as](qdq& in, value_id y) {
            return in.decode(in.apply(ops::flatten{}, in.encode(y, meaning)), meaning);
        });
        REQUIRE(xq::restore_float{}(g).message() == "");
        CHECK(operators(g) == "FusedConv Flatten");
        harness::check_same_outputs(
            g, network([high = top](qdq& in, value_id y) { return in.apply(ops::flatten{}, in.clip(y, 0, high)); }),
            1e-5F);
    }
}

TEST_CASE("a skipped layer stays in float, by its node's name or its weights'") {
    xq::any_graph g = small_network();
    xq::pass_trace trace;
    REQUIRE(xq::lower{.skip{"blo*", "head"}}(g, &trace).ok());
    CHECK(g.count<ops::integer_conv>() == 1);
    CHECK(trace.back().notes ==
          std::vector<std::string>{"node \"block\" (Conv) stays in float: it is skipped by \"blo*\"",
                                   "node \"head\" (Gemm) stays in float: it is skipped by \"head\""});
    CHECK(check_network({.skip{"w.codes"}}, small_network()).count<ops::conv>() == 1);
}

TEST_CASE("lowering reaches into bodies, which may read outer codes") {
    qdq g;
    const value_id x = g.fed({xq::dim{}, 2, 3, 3});
    const value_id flag = g.input<bool>("flag", {});
    const value_id w = g.weights({2, 2, 1, 1});
    const auto step = [&](value_id codes) {
        return g.branch(
            flag, [&] { return g.encode(x, usual); },
            [&] {
                return g.encode(g.plus(g.round(g.apply(ops::conv{}, g.decode(codes, usual), w), wider), x), usual);
            });
    };
    g.give({g.twice(g.input(g.producer(x)), step)});
    const lowered made = check_lowering(g);
    CHECK(made.count<ops::integer_conv>() + made.count<ops::integer_add>() == 2);
    CHECK(made.count<ops::dequantize_linear>() == 0);
    CHECK(made.variety == 8);
}

TEST_CASE("lowering keeps an inner value that is an output or has a second reader") {
    qdq g;
    const activation half{int8, 0.5F};
    const value_id d = g.decode(g.input<std::int8_t>("x", {1, 1, 2}), half);
    const value_id c =
        g.apply(ops::conv{}, d, g.decode(g.constant("w", codes_of(element_type::int8, {1, 1, 1}, {4})), half));
    const value_id r = g.relu(c);
    g.give({d, g.encode(r, half), g.plus(c, r)});
    const lowered made = check_lowering(g, {}, 0);
    CHECK(made.count<ops::integer_conv>() == 1);
    const auto reals = [](float a, float b) { return tensor::copy_of(std::vector{a, b}).reshaped({1, 1, 2}); };
    CHECK(outputs_of(made, {codes_of(element_type::int8, {1, 1, 2}, {-4, 6})}) ==
          std::vector{reals(-2, 3), codes_of(element_type::int8, {1, 1, 2}, {0, 12}), reals(-4, 12)});
}

TEST_CASE("codes or a scale that a caller may override are not built into a layer") {
    qdq g;
    const value_id x = g.fed({2, 2});
    const tensor codes = codes_of(element_type::int8, {2, 2}, {1, 2, 3, 4});
    const value_id scale = g.with_default("scale", tensor::scalar(0.5F));
    g.give({g.apply(ops::gemm{}, x, g.decode(g.with_default("w", codes), wider)),
            g.apply(ops::gemm{}, x, g.apply(ops::dequantize_linear{}, g.constant("v", codes), scale))});
    CHECK(check_lowering(g).steps() == "Gemm Gemm");
}

TEST_CASE("lowered products of empty tensors are empty, or zero") {
    qdq g;
    const value_id x = g.fed({2, 4});
    const value_id none = g.round(g.apply(ops::matmul{}, x, g.fed({4, 0})), wider);
    g.give({g.encode(g.apply(ops::matmul{}, none, g.fed({0, 3})), wider), none,
            g.encode(g.layer(g.fed({0, 1, 2, 2}), 2), wider)});
    CHECK(check_lowering(g, {}, 0).count<ops::integer_matmul>() == 2);
}

TEST_CASE("for_inference decodes compressed weights once, and fuses what is float") {
    qdq g;
    g.give({g.relu(g.apply(ops::conv{}, g.image(), g.weights({4, 4, 1, 1}, {.type = element_type::int4})))});
    xq::any_graph made = g;
    REQUIRE(xq::for_inference{}(made).ok());
    CHECK(operators(made) == "FusedConv");
    harness::check_same_outputs(made, g, 1e-5F);
    xq::any_graph network = small_network();
    REQUIRE(xq::for_inference{}(network).ok());
    CHECK(network.count<ops::integer_conv>() == 2);
}

TEST_CASE("QLinear operators lower to what their Q/DQ forms do") {
    qdq g;
    const auto params = [&](const activation& as) {
        const value_id scale = g.scalar(as.scale);
        return std::vector{scale, g.scalar(static_cast<std::uint8_t>(as.zero_point))};
    };
    const auto apply = [&](const xq::operation& op, const std::vector<std::vector<value_id>>& parts) {
        std::vector<value_id> inputs;
        for (const std::vector<value_id>& part : parts) inputs.insert(inputs.end(), part.begin(), part.end());
        return g.named("", op, inputs);
    };
    const std::vector<value_id> p = params(usual);
    const std::vector<value_id> of_weights = params({uint8, 0.003F, 130});
    const auto filters = [&](const xq::shape& extents) {
        return g.constant("w", g.any_codes(element_type::uint8, extents));
    };
    const value_id x = g.encode(g.image(), usual);
    const value_id bias = g.constant("b", std::vector<std::int32_t>{900, -4000, 0, 77});
    const value_id c =
        apply(ops::qlinear_conv{{{.pads{1, 1, 1, 1}}}}, {{x}, p, {filters({4, 4, 3, 3})}, of_weights, p, {bias}});
    g.give({c, apply(ops::qlinear_matmul{}, {{x}, p, {filters({4, 3})}, of_weights, p})});
    CHECK(check_lowering(g).steps() == "Transpose IntegerConv Transpose IntegerFullyConnected");

    const value_id sum = apply(ops::qlinear_add{}, {{c}, p, {apply(ops::qlinear_sigmoid{}, {{c}, p, p})}, p, p});
    const value_id joined = apply(ops::qlinear_concat{{}, 1}, {p, {sum}, p, {c}, p});
    const value_id means = g.apply(ops::flatten{}, apply(ops::qlinear_global_average_pool{}, {{joined}, p, p}));
    g.give({apply(ops::qgemm{}, {{means}, p, {filters({8, 4})}, of_weights, {bias}})});
    CHECK(xq::session::open(g).status().message().find("(QGemm): it runs only once the graph is lowered") !=
          std::string::npos);
    xq::any_graph expanded = g;
    REQUIRE(xq::expand_operators{}(expanded).message() == "");
    xq::any_graph made = reloaded(g);
    REQUIRE(xq::lower{}(made).message() == "");
    CHECK(made.count<ops::dequantize_linear>() == 1);
    const std::vector<tensor> inputs = harness::inputs_for(g, 1);
    harness::check_close(outputs_of(made, inputs)[2], outputs_of(expanded, inputs)[2], 0.03F);
}

}  // namespace lowering_test
// NOLINTEND(cppcoreguidelines-slicing)
