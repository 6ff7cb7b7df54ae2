#include "passes/qdq_sketch.hpp"

// NOLINTBEGIN(cppcoreguidelines-slicing): a finished sketch no longer needs its random generator
namespace lowering_test {
namespace {

constexpr auto one_convolution = "Transpose IntegerConv Transpose";

template <class T>
T pick(qdq& g, std::initializer_list<T> choices) {
    return choices.begin()[g.rng.below(choices.size())];
}

activation any_activation(qdq& g, float reach) {
    const xq::integer_type type = pick(g, {int8, uint8, int8, uint8, int16, uint16});
    const std::int32_t lowest = xq::detail::integer::lowest_of(type);
    const std::int32_t span = xq::detail::integer::highest_of(type) - lowest;
    return {type, reach / static_cast<float>(span), lowest + span * g.rng.between(0, 6) / 10};
}

value_id any_convolution(qdq& g, const activation& as, weight_form form) {
    const bool transposed = g.rng.below(3) == 0;
    const auto groups = pick<std::size_t>(g, {1, 1, 2, 3});
    const auto inputs = pick<std::size_t>(g, {1, 2, 3});
    const auto outputs = pick<std::size_t>(g, {1, 2, 3});
    xq::dims image{xq::dim{}, groups * inputs};
    xq::shape filters = transposed ? xq::shape{groups * inputs, outputs} : xq::shape{groups * outputs, inputs};
    ops::sliding slide{
        .auto_pad = pick(g, {xq::padding::given, xq::padding::given, xq::padding::same, xq::padding::same_lower})};
    for (auto axes = pick(g, {1, 2}); axes > 0; --axes) {
        image.push_back(g.rng.between(5, 6));
        filters.push_back(g.rng.between(1, 3));
        slide.strides.push_back(g.rng.between(1, 2));
        slide.dilations.push_back(g.rng.between(1, 2));
        for (int end = 0; end < 2 && slide.auto_pad == xq::padding::given; ++end)
            slide.pads.push_back(g.rng.between(0, 2));
        if (transposed) slide.output_padding.push_back(slide.strides.back() - 1);
    }
    if (form.axis) form.axis = transposed ? 1 : 0;
    const value_id x = g.fed(image, as);
    const value_id w = g.weights(filters, form);
    const value_id bias = g.rng.below(4) != 0 ? g.bias_for(x, w, groups * outputs) : value_id{};
    const auto group = static_cast<std::int64_t>(groups);
    return transposed ? g.apply(ops::conv_transpose{slide, group}, x, w, bias)
                      : g.apply(ops::conv{slide, group}, x, w, bias);
}

value_id any_product(qdq& g, const activation& as, weight_form form) {
    const ops::gemm gemm{
        .alpha = pick(g, {1.0F, -0.7F}), .beta = 0.5F, .trans_a = g.rng.below(2) == 0, .trans_b = g.rng.below(2) == 0};
    const bool is_gemm = g.rng.below(2) == 0;
    if (form.axis) form.axis = is_gemm && gemm.trans_b ? 0 : -1;
    const value_id x = g.fed(is_gemm ? xq::dims{5, 5} : xq::dims{xq::dim{}, 2, 5}, as);
    const value_id w = g.weights({5, 5}, form);  // Square, so that no shape check can notice a wrong axis.
    return is_gemm ? g.apply(gemm, x, w, g.weight({1, 5})) : g.plus(g.apply(ops::matmul{}, x, w), g.weight({5}));
}

// The network of Paddle's int8 convolution tests, frozen.
qdq matrix_network(bool transposed, const ops::sliding& slide, std::int64_t groups, std::int64_t count,
                   bool is_open = false) {
    qdq g;
    const xq::dim batch = is_open ? g.symbol("batch", 1, 4) : xq::dim{1};
    const value_id image = g.apply(ops::reshape{}, g.input<float>("x", {batch, 28, 28}), g.list({-1, 4, 14, 14}));
    const value_id x = g.round(image, {int8, 1.0F / 127});
    const value_id y = transposed
                           ? g.apply(ops::conv_transpose{slide, groups}, x,
                                     g.weights({4, 64 / groups, 4, 4}, {.axis = 1, .size = 0.4F}))
                           : g.apply(ops::conv{slide, groups}, x, g.weights({64, 4 / groups, 4, 4}, {.size = 0.4F}));
    g.output("y", g.relu(g.apply(ops::reshape{}, y, g.list({-1, 1, count}))));
    return g;
}

tensor uniform_images(std::size_t batch) {
    test::random_generator rng{batch};
    tensor made = tensor::allocate(element_type::float32, {batch, 28, 28});
    for (float& each : made.writable<float>()) each = static_cast<float>(rng.below(1000)) / 1000;
    return made;
}

xq::session check_matrix_row(const qdq& frozen, std::size_t batches = 1) {
    xq::any_graph g = frozen;
    REQUIRE(xq::lower{}(g).message() == "");
    CHECK(g.count<ops::integer_conv>() == 1);
    CHECK(g.count<ops::conv>() + g.count<ops::conv_transpose>() == 0);
    xq::session engine = xq::session::open(g).value();
    for (std::size_t batch = 1; batch <= batches; ++batch) {
        REQUIRE(engine.run({uniform_images(batch)}).message() == "");
        CHECK(engine.outputs()[0].shape()[0] == batch);
        CHECK(check_near(engine.outputs()[0], outputs_of(frozen, {uniform_images(batch)})[0], 0) == 8);
    }
    return engine;
}

ops::sliding padded() { return {.pads{1, 1, 1, 1}}; }
ops::sliding padded(xq::padding kind) { return {.auto_pad = kind}; }

}  // namespace

TEST_CASE("int8_conv_pad1_matches_frozen_graph") { check_matrix_row(matrix_network(false, padded(), 1, 10816)); }
TEST_CASE("int8_conv_valid_matches_frozen_graph") {
    check_matrix_row(matrix_network(false, padded(xq::padding::valid), 1, 7744));
}
TEST_CASE("int8_conv_same_matches_frozen_graph") {
    check_matrix_row(matrix_network(false, padded(xq::padding::same), 1, 12544));
}
TEST_CASE("int8_conv_groups4_matches_frozen_graph") { check_matrix_row(matrix_network(false, padded(), 4, 10816)); }
TEST_CASE("int8_conv_transpose_pad1_matches_frozen_graph") {
    check_matrix_row(matrix_network(true, padded(), 1, 14400));
}
TEST_CASE("int8_conv_transpose_valid_matches_frozen_graph") {
    check_matrix_row(matrix_network(true, padded(xq::padding::valid), 1, 18496));
}
TEST_CASE("int8_conv_transpose_same_matches_frozen_graph") {
    check_matrix_row(matrix_network(true, padded(xq::padding::same), 1, 12544));
}
TEST_CASE("int8_conv_transpose_groups4_matches_frozen_graph") {
    check_matrix_row(matrix_network(true, padded(), 4, 14400));
}
TEST_CASE("int8_conv_dynamic_batch_matches_frozen_graph") {
    check_matrix_row(matrix_network(false, padded(), 1, 10816, true), 4);
}

TEST_CASE("F20: a transposed convolution is lowered, and a batch outside its declared range is refused") {
    xq::session engine = check_matrix_row(matrix_network(true, padded(), 4, 14400, true), 2);
    CHECK(engine.run({uniform_images(5)}).message() ==
          "input \"x\" is float32[5, 28, 28], but batch must be at most 4");
    CHECK(engine.run({uniform_images(0)}).message() ==
          "input \"x\" is float32[0, 28, 28], but batch must be at least 1");
}

TEST_CASE("F14: channel c of a grouped transposed convolution has scale c mod (channels / groups)") {
    qdq g;
    const value_id x = g.decode(g.input<std::int8_t>("x", {1, 2, 1}), {int8, 1});
    const value_id w = g.apply(ops::dequantize_linear{.axis = 1},
                               g.constant("w", codes_of(element_type::int8, {2, 2, 1}, {1, 2, 3, 4})),
                               g.constant("scales", std::vector{1.0F, 10.0F}));
    g.give({g.apply(ops::conv_transpose{.group = 2}, x, w)});
    const lowered made = check_lowering(g);
    CHECK(made.steps() == one_convolution);
    CHECK(outputs_of(made, {codes_of(element_type::int8, {1, 2, 1}, {1, -1})})[0] ==
          tensor::copy_of(std::vector<float>{1, 20, -3, -40}).reshaped({1, 4, 1}));
}

TEST_CASE("any lowered layer is within one code of its Q/DQ form") {
    std::size_t whole = 0;
    std::size_t varied = 0;
    constexpr std::uint64_t count = 120;
    for (std::uint64_t seed = 0; seed < count; ++seed) {
        CAPTURE(seed);
        qdq g{seed};
        const weight_form form{
            pick(g, {element_type::int8, element_type::uint8, element_type::int4, element_type::uint4}),
            pick<std::optional<std::int64_t>>(g, {0, 0, std::nullopt}), g.rng.below(3) == 0};
        const activation input = any_activation(g, 5);
        value_id y = seed % 3 == 0 ? any_product(g, input, form) : any_convolution(g, input, form);
        if (g.rng.below(2) == 0) y = g.relu(y);
        if (g.rng.below(3) == 0) y = g.clip(y, -0.4F, 1.1F);
        g.give({seed % 5 == 0 ? y : g.encode(y, any_activation(g, 6))});
        const auto mode = static_cast<xq::requantize_mode>(seed % 7 % 3);
        const lowered made = check_lowering(g, {.rounding = mode});
        CHECK(made.count<ops::integer_conv>() + made.count<ops::integer_fully_connected>() == 1);
        whole += made.count<ops::dequantize_linear>() == 0 ? 1U : 0U;
        varied += made.variety >= 4 ? 1U : 0U;
    }
    CHECK(whole > count * 2 / 3);
    CHECK(varied > count * 9 / 10);
}

TEST_CASE("a clamp is fused at any zero point, and only the codes that it rules out are lost") {
    for (const std::int32_t zero_point : {-128, -40, 0, 90}) {
        qdq g;
        g.give({g.encode(g.clip(g.relu(g.layer(g.fed({1, 2, 4, 4}), 3)), -1, 0.6F), {int8, 0.02F, zero_point})});
        const lowered made = check_lowering(g);
        REQUIRE(made.steps() == one_convolution);
        const activation output = made.as<ops::integer_conv>(made.nodes()[2])->output;
        CHECK(output.min == (zero_point == -128 ? INT32_MIN : zero_point));
        CHECK(output.max == zero_point + 30);
    }
}

TEST_CASE("a layer absorbs batch normalization and constants, whatever their signs") {
    for (const element_type type : {element_type::int8, element_type::int4}) {
        qdq g;
        const value_id gamma = g.constant("gamma", std::vector{-1.2F, 0.0F, 0.7F, -0.3F});
        const value_id y = g.batch_norm(g.layer(g.fed({xq::dim{}, 8, 3, 3}), 4, {.type = type}), gamma);
        g.give({g.encode(g.relu(g.apply(ops::sub{}, g.weight({4, 1, 1}), y)), wider)});
        check_steps(g, one_convolution);
    }
    qdq alone;
    alone.give({alone.encode(alone.batch_norm(alone.fed({xq::dim{}, 4, 5})), wider)});
    check_steps(alone, one_convolution);
}

TEST_CASE("a dead channel keeps a bias that its scale cannot hold") {
    // The second scale is the one that ONNX Runtime gives a row of zeros.
    for (const auto& [scale, code] : {std::pair{1e-9F, 127}, std::pair{1.0F, 0}}) {
        qdq g;
        const value_id w =
            g.decode(g.constant("w", codes_of(element_type::int8, {2, 1}, {code, -code / 2})), {int8, scale});
        const value_id y = g.apply(ops::gemm{}, g.fed({1, 2}, {int8, 0.02F}), w, g.constant("b", std::vector{3.007F}));
        g.give({g.encode(y, {uint8, 0.0125F})});
        const lowered made = check_lowering(g);
        CHECK(operators(made) == "QuantizeLinear IntegerFullyConnected");
        const tensor ones = tensor::copy_of(std::vector{1.0F, 1.0F}).reshaped({1, 2});
        CHECK(outputs_of(made, {ones})[0].values<std::uint8_t>()[0] == 241);
    }
}

TEST_CASE("a bias that leaves int32 no room for the products doubles its channel's scale") {
    qdq g;
    const value_id x = g.fed({9, 2}, {int8, 0.02F});
    const value_id w = g.decode(g.constant("w", codes_of(element_type::int8, {2, 1}, {127, -101})), {int8, 1e-7F});
    const value_id bias =
        g.apply(ops::dequantize_linear{}, g.constant("b", std::vector{INT32_MAX - 200}), g.scalar(2e-9F));
    g.give({g.encode(g.apply(ops::gemm{}, x, w, bias), {uint16, 7e-5F})});
    CHECK(operators(check_lowering(g)) == "QuantizeLinear IntegerFullyConnected");
}

TEST_CASE("a bias that is finer than the sums is added in float") {
    qdq g;
    const value_id y =
        g.apply(ops::gemm{}, g.fed({4, 3}), g.weights({3, 3}, {.type = element_type::int4, .axis = 1}), g.weight({3}));
    g.give({g.encode(y, fine)});
    const lowered made = check_lowering(g);
    CHECK(made.steps() == "IntegerFullyConnected Add");
    CHECK(made.has_note("(Gemm) ends in float"));
}

TEST_CASE("a shared weight serves operators that keep their channels on different axes") {
    qdq g;
    const value_id x = g.fed({xq::dim{}, 4});
    const value_id whole = g.weights({4, 4}, {.axis{}});
    const value_id by_row = g.weights({4, 4});
    const value_id turned = g.apply(ops::transpose{}, by_row);
    for (const value_id y :
         {g.apply(ops::gemm{.trans_b = true}, x, whole), g.apply(ops::matmul{}, x, whole),
          g.apply(ops::matmul{}, x, g.apply(ops::transpose{}, whole)), g.apply(ops::gemm{.trans_b = true}, x, by_row),
          g.apply(ops::matmul{}, x, turned), g.named("across", ops::matmul{}, {x, by_row})}) {
        g.give({g.encode(y, wider)});
    }
    const lowered made = check_lowering(g);
    CHECK(made.count<ops::integer_fully_connected>() == 5);
    CHECK(made.notes == "node \"across\" (MatMul) stays in float: an output channel has more than one scale\n");
}

TEST_CASE("a transposed convolution lowers with an output_shape, or a scale for each depthwise input") {
    for (const integers& wanted : {integers{6, 9}, integers{8, 7}}) {
        qdq g;
        const ops::conv_transpose op{{.strides{2, 2}, .output_shape = wanted}, 3};
        g.give({g.encode(g.apply(op, g.fed({xq::dim{}, 3, 3, 4}), g.weights({3, 1, 3, 3})), wider)});
        check_steps(g, one_convolution);
    }
}

TEST_CASE("a product of two activations lowers, with broadcast batches and vectors") {
    const std::pair<xq::dims, xq::dims> shapes[]{
        {{2, 1, 3, 5}, {3, 5, 4}}, {{5}, {2, 5, 4}}, {{2, 3, 5}, {5}}, {{xq::dim{}, 3, 5}, {1, 5, 4}}};
    for (const auto& [left, right] : shapes) {
        for (const bool has_scale : {true, false}) {
            qdq g;
            const value_id a = g.fed(left, has_scale ? fine : wider);
            const value_id y = g.apply(ops::matmul{}, a, g.fed(right));
            g.give({has_scale ? g.encode(y, wider) : y});
            check_steps(g, "IntegerMatMul");
        }
    }
}

TEST_CASE("a layer that the kernels cannot do stays in float, and says why") {
    const auto check = [](const std::string& reason, const auto& build) {
        qdq g;
        g.give({g.encode(build(g), wider)});
        const lowered made = check_lowering(g, {}, 0);
        INFO(made.notes);
        CHECK(made.has_note("stays in float: " + reason));
    };
    const std::string overflow = xq::status{xq::errc::accumulator_overflow}.message();
    const auto product = [](qdq& g, value_id x, value_id w) { return g.apply(ops::matmul{}, x, w); };
    check(overflow, [&](qdq& g) { return product(g, g.fed({1, 3000}, fine), g.weights({3000, 1}, {.axis = 1})); });
    check(overflow, [&](qdq& g) { return product(g, g.fed({1, 600}, fine), g.fed({600, 1})); });
    check(overflow, [](qdq& g) {
        const value_id x = g.fed({3000, 1}, fine);
        return g.apply(ops::gemm{.trans_a = true}, x, g.weights({3000, 1}, {.axis = 1}));
    });
    check("its right operand has 16 bits", [&](qdq& g) { return product(g, g.fed({2, 2}), g.fed({2, 2}, fine)); });
    check("its weights are int16",
          [](qdq& g) { return g.layer(g.fed({1, 1, 2, 2}), 1, {.type = element_type::int16}); });
    check("its weights are not constant codes", [](qdq& g) { return g.conv(g.fed({1, 4, 2, 2})); });
    check("an input has not one constant scale",
          [&](qdq& g) { return product(g, g.matrix(), g.weights({4, 4}, {.axis = 1})); });
    check("its window has over two axes",
          [](qdq& g) { return g.apply(ops::conv{}, g.fed({1, 1, 2, 2, 2}), g.weights({1, 1, 1, 1, 1})); });
    check("its bias is not",
          [](qdq& g) { return g.apply(ops::gemm{}, g.fed({2, 2}), g.weights({2, 2}, {.axis = 1}), g.weight({2, 2})); });
}

}  // namespace lowering_test
// NOLINTEND(cppcoreguidelines-slicing)
