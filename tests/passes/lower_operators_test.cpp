#include <numbers>

#include "passes/qdq_sketch.hpp"
#include "xquant/ops/maths.hpp"

namespace lowering_test {

TEST_CASE("add, subtract and multiply lower with broadcasting, constants and any types") {
    const std::pair<xq::operation, std::string> kinds[]{
        {ops::add{}, "IntegerAdd"}, {ops::sub{}, "IntegerMul IntegerAdd"}, {ops::mul{}, "IntegerMul"}};
    for (const auto& [op, steps] : kinds) {
        for (int variant = 0; variant < 4; ++variant) {
            INFO(steps, variant);
            qdq g;
            const value_id x = g.fed({xq::dim{}, 3, 1, 5});
            const value_id other = variant < 2 ? g.fed({4, 1}, variant == 0 ? wider : fine) : g.weight({5});
            const value_id y = variant == 3 ? g.apply(op, other, x) : g.apply(op, x, other);
            g.give({g.encode(g.clip(y, -1, 2), variant == 1 ? fine : wider)});
            const lowered made = check_lowering(g);
            CHECK(made.steps() ==
                  (variant == 2 ? steps.substr(steps.size() - 10) : steps));  // A constant is negated at once.
            CHECK(made.count<ops::dequantize_linear>() == 0);
            CHECK(made.variety == 8);
        }
    }
}

TEST_CASE("a sum stays in float where the kernel could miss by more than a code") {
    qdq g;
    const value_id x = g.fed({8}, {int16, 1});
    g.give({g.encode(g.plus(x, g.fed({8})), fine)});
    CHECK(check_lowering(g, {}, 0).has_note("its result's scale is far below an input's"));
}

TEST_CASE("every kind of pool lowers") {
    const ops::sliding slide{.kernel_shape{3, 2}, .strides{2, 2}, .pads{1, 0, 1, 1}, .ceil_mode = true};
    for (const xq::operation& op : std::vector<xq::operation>{
             ops::max_pool{slide}, ops::average_pool{slide}, ops::average_pool{slide, true}, ops::global_average_pool{},
             ops::global_max_pool{}, ops::max_pool{{.kernel_shape{7, 7}, .strides{3, 3}, .ceil_mode = true}}}) {
        for (const activation& input : {usual, fine}) {
            INFO(op.name());
            qdq g;
            g.give({g.encode(g.relu(g.apply(op, g.fed({xq::dim{}, 9, 6, 5}, input))), {int8, 0.011F, -100})});
            check_steps(g, "Transpose IntegerPool Transpose");
        }
    }
}

TEST_CASE("a spatial mean is a pool, in either layout") {
    const auto steps_of = [](const xq::dims& extents, const integers& axes, bool keeps) {
        qdq g;
        const value_id x = g.fed(extents);
        g.give({g.encode(g.apply(ops::reduce_mean{.keep_dims = keeps}, x, g.list(axes)), fine)});
        return check_lowering(g).steps();
    };
    CHECK(steps_of({2, 3, 3, 3}, {-1, -2}, true) == "Transpose IntegerPool Transpose");
    CHECK(steps_of({2, 3, 3, 3}, {2, 3}, false) == "Transpose IntegerPool Flatten");
    CHECK(steps_of({2, 3, 3, 3}, {1, 2}, true) == "IntegerPool");
    CHECK(steps_of({2, 3, 3}, {1}, false) == "IntegerPool Flatten");
    CHECK(steps_of({2, 3, 3, 3}, {0, 2}, true) == "ReduceMean");
}

TEST_CASE("a maximum needs a scale on one side only, and an average on both") {
    const ops::sliding slide{.kernel_shape{2}};
    qdq before;
    before.give({before.apply(ops::max_pool{slide}, before.fed({1, 3, 6}))});
    check_steps(before, "Transpose IntegerPool Transpose");
    qdq after;
    after.give({after.encode(after.apply(ops::max_pool{slide}, after.input<float>("x", {1, 3, 6})), fine)});
    check_steps(after, "Transpose IntegerPool Transpose", 0);
    qdq codes;
    codes.give({codes.apply(ops::max_pool{slide}, codes.encode(codes.input<float>("x", {1, 3, 6}), wider))});
    check_steps(codes, "Transpose IntegerPool Transpose", 0);
    qdq average;
    average.give({average.apply(ops::average_pool{slide}, average.fed({1, 3, 6}))});
    CHECK(check_lowering(average).has_note("(AveragePool) stays in float: its result has no scale"));
}

TEST_CASE("a concatenation rescales its inputs, and gives its scale to those that have none") {
    qdq g;
    const value_id x = g.fed({xq::dim{}, 2, 3, 3});
    const value_id y = g.layer(x, 3);
    g.give({g.encode(g.apply(ops::concat{-3}, g.round(g.layer(x, 1), fine), y, x), wider)});
    check_steps(g, "Transpose IntegerConv IntegerConv IntegerConcat Transpose");

    qdq alike;
    const value_id first = alike.fed({2, 3});
    alike.give({alike.apply(ops::concat{1}, first, alike.fed({2, 4}))});
    check_steps(alike, "IntegerConcat");
}

TEST_CASE("softmax lowers along any one axis") {
    for (const std::int64_t axis : {-1, 1}) {
        qdq g;
        g.give({g.encode(g.apply(ops::softmax{.axis = axis}, g.fed({xq::dim{}, 4, 4})), {uint8, 1.0F / 256})});
        check_steps(g, axis == 1 ? "Transpose IntegerSoftmax Transpose" : "IntegerSoftmax");
    }
    qdq old;
    old.give({old.encode(old.apply(ops::softmax{.axis = 1, .flattens = true}, old.fed({1, 4, 4})), usual)});
    CHECK(check_lowering(old).steps() == "Softmax");
}

TEST_CASE("any function of one value becomes one table") {
    const auto spelled_gelu = [](qdq& g, value_id x) {
        const value_id curve = g.apply(ops::erf{}, g.apply(ops::div{}, x, g.scalar(std::numbers::sqrt2_v<float>)));
        return g.times(g.times(x, g.plus(curve, g.scalar(1.0F))), g.scalar(0.5F));
    };
    qdq gelu;
    gelu.give({gelu.encode(spelled_gelu(gelu, gelu.fed({xq::dim{}, 40})), wider)});
    check_steps(gelu, "IntegerTable", 0);

    qdq roots;  // NaN below zero
    roots.give({roots.encode(roots.apply(ops::sqrt{}, roots.fed({40}, wider)), fine)});
    check_steps(roots, "IntegerTable", 0);

    qdq two;
    const value_id gate = two.apply(ops::sigmoid{}, two.fed({40}));
    two.give({two.encode(two.times(gate, two.apply(ops::tanh{}, two.fed({40}))), wider)});
    CHECK(check_lowering(two, {}, 0).steps() == "Sigmoid Tanh Mul");

    qdq widened;
    widened.give(
        {widened.encode(widened.plus(widened.apply(ops::tanh{}, widened.fed({9})), widened.weight({1, 1})), wider)});
    CHECK(check_lowering(widened, {}, 0).steps() == "Tanh Add");
}

TEST_CASE("a table for 16 bits is short where lines between its entries will do") {
    for (const auto& [op, entries] :
         {std::pair<xq::operation, std::size_t>{ops::sigmoid{}, 513}, {ops::floor{}, 65536}}) {
        qdq g;
        g.give({g.encode(g.apply(op, g.fed({200}, fine)), fine)});
        const lowered made = check_lowering(g);
        CHECK(made.values(made.input(made.nodes()[1], 1)).size() == entries);
    }
}

TEST_CASE("only a DQ and a Q that agree in everything cancel") {
    const auto operators_with = [](const activation& second) {
        qdq g;
        g.give({g.round(g.fed({50}), second)});
        return operators(check_lowering(g, {}, 0));
    };
    CHECK(operators_with(usual) == "QuantizeLinear DequantizeLinear");
    for (const activation& other : {activation{uint8, 0.0213F, 118}, {int8, 0.0213F, 119}, {uint8, 0.0313F, 119}})
        CHECK(operators_with(other) == "QuantizeLinear IntegerRescale DequantizeLinear");
}

TEST_CASE("a requantization joins its producer only if no rounding is lost") {
    for (const float scale : {wider.scale, 0.02F}) {
        qdq g;
        g.give({g.encode(g.relu(g.round(g.layer(g.fed({1, 2, 4, 4}), 2), wider)), {uint8, scale, 200})});
        check_steps(
            g,
            scale == wider.scale ? "Transpose IntegerConv Transpose" : "Transpose IntegerConv IntegerRescale Transpose",
            0);
    }
}

TEST_CASE("equal Qs of one tensor merge, so that its producer can give codes") {
    qdq g;
    const value_id y = g.relu(g.layer(g.fed({1, 2, 4, 4}), 2));
    g.give({g.encode(y, wider), g.round(y, wider), g.encode(y, wider)});
    const lowered made = check_lowering(g, {}, 0);
    CHECK(made.count<ops::relu>() == 0);
    CHECK(made.count<ops::quantize_linear>() == 1);
}

TEST_CASE("parameters pass both ways through operators that only move values") {
    qdq g;
    const value_id rows = g.apply(ops::reshape{}, g.apply(ops::transpose{}, g.fed({2, 3, 4})), g.list({6, 4}));
    const xq::node_id halves = g.add({.op = ops::split{.num_outputs = 2}, .inputs{rows}, .results{"", ""}});
    const value_id y = g.apply(ops::matmul{}, g.result(halves, 1), g.weights({4, 5}, {.axis = 1}));
    g.give({g.encode(g.relu(g.apply(ops::flatten{0}, g.apply(ops::transpose{}, y))), wider)});
    const lowered made = check_lowering(g);
    CHECK(operators(made) ==
          "QuantizeLinear Transpose Reshape Split IntegerFullyConnected Transpose Flatten IntegerRescale");
}

TEST_CASE("codes are padded with their zero point and resized to the nearest, but not interpolated") {
    const auto network = [](float filler, ops::resize_mode mode) {
        qdq g;
        const value_id x = g.fed({xq::dim{}, 2, 3, 3});
        const value_id pads = g.list({0, 0, 1, 0, 0, 0, 2, 1});
        const value_id padded = g.apply(ops::pad{}, x, pads, g.scalar(filler));
        const value_id factors = g.constant("factors", std::vector<float>{1, 1, 2, 2});
        g.give({g.encode(g.apply(ops::resize{.mode = mode}, padded, value_id{}, factors), usual)});
        return operators(check_lowering(g, {}, 0));
    };
    CHECK(network(0, ops::resize_mode::nearest) == "QuantizeLinear Pad Resize");
    CHECK(network(0, ops::resize_mode::linear) == "QuantizeLinear Pad DequantizeLinear Resize QuantizeLinear");
    CHECK(network(0.3F, ops::resize_mode::nearest) == "QuantizeLinear DequantizeLinear Pad QuantizeLinear Resize");
}

TEST_CASE("F12: a constant factor scales the parameters by its magnitude, and only if it has no bias") {
    const auto network = [](float before, float after, float bias) {
        qdq g;
        value_id x = g.times(g.fed({xq::dim{}, 4}), g.scalar(before));
        if (bias != 0) x = g.plus(x, g.scalar(bias));
        const value_id y = g.apply(ops::matmul{}, x, g.weights({4, 6}, {.axis = 1}));
        g.give({g.encode(g.apply(ops::div{}, g.apply(ops::flatten{}, g.apply(ops::transpose{}, y)), g.scalar(after)),
                         wider)});
        return check_lowering(g);
    };
    const auto layer_of = [](const lowered& made, std::size_t place) {
        return *made.as<ops::integer_fully_connected>(made.nodes()[place]);
    };
    const lowered plain = network(0.5F, 2, 0);
    REQUIRE(plain.steps() == "IntegerFullyConnected Transpose");
    CHECK(layer_of(plain, 1).input.scale == usual.scale / 2);
    CHECK(layer_of(plain, 1).output.scale == wider.scale * 2);

    const lowered negative = network(-0.5F, -2, 0);
    REQUIRE(negative.steps() == "IntegerMul IntegerFullyConnected Transpose IntegerTable");
    CHECK(layer_of(negative, 2).input.scale == usual.scale / 2);
    CHECK(layer_of(negative, 2).output.scale == wider.scale * 2);

    CHECK(network(0.5F, 2, 0.3F).count<ops::matmul>() == 1);
}

}  // namespace lowering_test
