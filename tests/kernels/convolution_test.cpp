#include "integer_layer.hpp"

namespace integer_test {
namespace {

void fill_constants(layer& made, random_generator& rng) {
    const std::size_t channels = made.weight_shape[0];
    const int half = 1 << (made.bits - 1);
    made.codes = any_codes(rng, made.weight_shape.size(), -half, half - 1);
    if (rng.below(4) != 0) made.bias = any_codes(rng, channels, -20000, 20000);
    if (rng.below(6) == 0) made.zero_points = any_codes(rng, one_of(rng, {1, channels}), -half, half - 1);
    if (rng.below(3) == 0) return;  // The output is then the sums themselves.
    made.output = any_output(rng);
    const double depth = static_cast<double>(made.codes.size() + 1) / static_cast<double>(channels + 1);
    const double usual = 0.3 * highest(made.output.type) / highest(made.input.type) / half / std::sqrt(depth);
    for (std::size_t i = one_of(rng, {1, channels, channels}); i > 0; --i) {
        made.multipliers.push_back(xq::to_fixed_multiplier(usual * rng.between(0, 100) / 100).value());
    }
    if (made.multipliers.empty()) made.multipliers.emplace_back();
}

layer any_layer(random_generator& rng) {
    layer made;
    const bool depthwise = rng.below(3) == 0;
    made.groups = depthwise ? one_of(rng, {2, 3, 16, 21, 67}) : one_of(rng, {1, 1, 1, 2, 3});
    made.transposed = rng.below(3) == 0;
    made.input_shape = {one_of(rng, {1, 1, 1, 1, 1, 1, 2, 2, 0})};
    made.weight_shape = {made.groups *
                         (depthwise ? one_of(rng, {1, 1, 2}) : one_of(rng, {0, 1, 2, 5, 7, 16, 17, 35, 70}))};
    const std::size_t axes = one_of(rng, {1, 2, 2});
    for (std::size_t axis = 0; axis < axes; ++axis) {
        made.input_shape.push_back(rng.between(1, axes == 1 ? 20 : 5));
        made.weight_shape.push_back(one_of(rng, {1, 1, 2, 3, 3, 5}));
        made.window.stride[axis] = one_of(rng, {1, 1, 2, 3});
        made.window.dilation[axis] = one_of(rng, {1, 1, 2, 3});
        made.window.before[axis] = one_of(rng, {0, 0, 1, 2, 4});
        made.window.after[axis] = one_of(rng, {0, 0, 1, 3});
        made.window.output_padding[axis] = made.transposed ? rng.below(2) : 0;
    }
    made.weight_shape.push_back(depthwise ? 1 : one_of(rng, {0, 1, 1, 2, 3, 3, 4, 5, 9}));
    made.input_shape.push_back(made.groups * made.weight_shape[-1]);
    made.input = any_activation(rng);
    made.bits = one_of<int>(rng, {8, 8, 4});
    fill_constants(made, rng);
    return made;
}

template <class Rounding = xq::single_rounding>
void check_layer(layer& made, random_generator& rng, const xq::window& slide, std::size_t parts) {
    const auto plan = made.plan<Rounding>(slide);
    REQUIRE(plan.ok());
    REQUIRE(plan.value().output_shape() == made.output_shape());
    const numbers x = any_codes(rng, made.input_shape.size(), made.input.type);
    check_both_ways(plan.value(), stored(x, made.input.type), made.expected<Rounding>(x), made.output.type, parts);
}

}  // namespace

TEST_CASE("a convolution equals the reference for any shape, type and split") {
    for (std::uint64_t seed = 0; seed < 400; ++seed) {
        CAPTURE(seed);
        random_generator rng{seed};
        layer made = any_layer(rng);
        const xq::status planned = made.plan(made.window).status();
        if (planned.code() == errc::accumulator_overflow) {
            REQUIRE(size_of(made.input.type) == 2);
        } else if (std::min(made.outputs_along(0), made.outputs_along(1)) < (made.transposed ? 0 : 1)) {
            REQUIRE(planned.code() == errc::shape_mismatch);
        } else {
            check_layer(made, rng, made.window, one_of(rng, {1, 1, 2, 5}));
        }
    }
}

TEST_CASE("a convolution crosses bands, tiles and panels") {
    struct sample {
        xq::shape input;
        xq::shape weights;
        std::size_t groups;
        std::size_t stride;
    };
    const sample samples[]{
        {{1, 9, 9, 5}, {66, 3, 3, 5}, 1, 1},    {{1, 26, 70, 64}, {1, 3, 1, 64}, 1, 2},
        {{1, 7, 23, 72}, {72, 3, 3, 1}, 72, 1}, {{1, 2100, 48}, {1, 2, 48}, 1, 1},
        {{2, 10, 11, 8}, {48, 1, 1, 8}, 1, 1},  {{1, 500, 17}, {17, 7, 1}, 17, 1},
    };
    random_generator rng{1};
    for (const sample& next : samples) {
        layer made;
        made.input_shape = next.input;
        made.weight_shape = next.weights;
        made.groups = next.groups;
        made.input = {integer_type::int8, 1, -77};
        const std::size_t pad = next.weights[1] / 2;
        made.window = {{next.stride, next.stride}, {1, 1}, {pad, pad}, {pad, pad}};
        fill_constants(made, rng);
        check_layer(made, rng, made.window, 1);
    }
}

TEST_CASE("a 3x3 convolution of many channels is exact at odd sizes, in parts, and at the largest sums") {
    random_generator rng{4};
    const std::pair<xq::shape, std::size_t> samples[]{
        {{2, 5, 7, 17}, 5}, {{1, 1, 1, 16}, 70}, {{1, 2, 160, 16}, 2}, {{1, 19, 18, 16}, 1}, {{1, 4, 3, 35}, 33}};
    for (const auto& [input, outputs] : samples) {
        for (const std::size_t parts : {1U, 2U}) {
            layer made;
            made.input_shape = input;
            made.weight_shape = {outputs, 3, 3, input[-1]};
            made.input = {parts == 1 ? integer_type::int8 : integer_type::uint8, 1, 100};
            made.window = {{1, 1}, {1, 1}, {1, parts}, {parts, 1}};
            fill_constants(made, rng);
            check_layer(made, rng, made.window, parts);
        }
    }
    // On both sides of the depth up to which fewer products are taken.
    for (const std::size_t depth : {917U, 918U, 1827U, 1828U}) {
        layer made;
        made.input_shape = made.weight_shape = {1, 3, 3, depth};
        made.input = {integer_type::uint8};
        made.codes.assign(9 * depth, -128);
        if (depth < 1000) made.zero_points = {127};
        const numbers x(9 * depth, 255);
        check_both_ways(made.plan({}).value(), stored(x, made.input.type), made.expected(x), made.output.type);
    }
}

TEST_CASE("the matrix of 4x4 convolutions gives exact sums") {
    struct sample {
        xq::padding padding;
        std::size_t before, after, groups, side, transposed_side;
    };
    random_generator rng{2};
    for (const sample& next :
         {sample{xq::padding::given, 1, 1, 1, 13, 15}, sample{xq::padding::valid, 0, 0, 1, 11, 17},
          sample{xq::padding::same, 1, 2, 1, 14, 14}, sample{xq::padding::given, 1, 1, 4, 13, 15}}) {
        for (const bool transposed : {false, true}) {
            layer made;
            made.input_shape = {1, 14, 14, 4};
            made.weight_shape = {64, 4, 4, 4 / next.groups};
            made.groups = next.groups;
            made.transposed = transposed;
            made.window = {{1, 1}, {1, 1}, {next.before, next.before}, {next.after, next.after}};
            made.input = {integer_type::int8, 1.0F / 127};
            made.codes = any_codes(rng, made.weight_shape.size(), -127, 127);
            const std::size_t side = transposed ? next.transposed_side : next.side;
            REQUIRE(made.output_shape() == xq::shape{1, side, side, 64});
            check_layer(made, rng,
                        next.padding == xq::padding::given ? made.window : xq::window{.padding = next.padding}, 1);
        }
    }
}

TEST_CASE("a packed plan is resized to other batches and sizes") {
    random_generator rng{3};
    layer made;
    made.input_shape = {1, 14, 14, 4};
    made.weight_shape = {64, 4, 4, 4};
    made.window = {{1, 1}, {1, 1}, {1, 1}, {1, 1}};
    made.codes = any_codes(rng, made.weight_shape.size(), -127, 127);
    auto first = made.plan(made.window).value();
    bytes packed(first.packed_bytes());
    REQUIRE(first.pack(packed).ok());
    for (const xq::shape& size :
         {xq::shape{2, 14, 14, 4}, {3, 14, 14, 4}, {4, 14, 14, 4}, {1, 2, 9, 4}, {1, 0, 5, 4}}) {
        made.input_shape = size;
        const auto plan = first.resized(size).value();
        const numbers x = any_codes(rng, size.size(), integer_type::int8);
        numbers y(plan.output_shape().size());
        bytes scratch(plan.scratch_bytes());
        REQUIRE(plan.run(stored(x, integer_type::int8), y, scratch).ok());
        CHECK(y == made.expected(x));
    }
    CHECK(first.resized({1, 14, 14, 5}).status().code() == errc::shape_mismatch);
}

TEST_CASE("SAME padding is shared out as ONNX does it") {
    struct sample {
        xq::padding padding;
        bool transposed;
        std::size_t length, taps, stride, dilation, before, after, more;
    };
    constexpr auto same = xq::padding::same;
    constexpr auto lower = xq::padding::same_lower;
    random_generator rng{4};
    for (const sample& next : {sample{same, false, 6, 3, 2, 1, 0, 1, 0}, sample{lower, false, 6, 3, 2, 1, 1, 0, 0},
                               sample{same, false, 7, 3, 2, 2, 2, 2, 0}, sample{same, false, 6, 1, 3, 1, 0, 0, 0},
                               sample{same, true, 5, 3, 2, 1, 0, 1, 0}, sample{lower, true, 5, 3, 2, 1, 1, 0, 0},
                               sample{same, true, 4, 1, 2, 1, 0, 0, 1}}) {
        layer made;
        made.input_shape = {1, next.length, 2};
        made.weight_shape = {3, next.taps, 2};
        made.transposed = next.transposed;
        made.window = {{next.stride}, {next.dilation}, {next.before}, {next.after}, xq::padding::given, {next.more}};
        fill_constants(made, rng);
        check_layer(made, rng, {.stride = {next.stride}, .dilation = {next.dilation}, .padding = next.padding}, 1);
    }
}

TEST_CASE("padding is a real zero whatever the zero point") {
    for (const xq::activation input : {xq::activation{integer_type::int8, 1, -128},
                                       {integer_type::uint8, 1, 255},
                                       {integer_type::int16, 1, 32767},
                                       {integer_type::uint16, 1, 3}}) {
        for (const std::size_t groups : {1U, 2U}) {
            const std::vector<std::int8_t> ones(2 * 9 * 2 / groups, 1);
            const auto plan = xq::plan_convolution({1, 2, 2, 2}, input, {ones, {2, 3, 3, 2 / groups}, 8, groups},
                                                   {integer_type::int32}, {.padding = xq::padding::same});
            check_both_ways(plan.value(), stored(numbers(8, input.zero_point), input.type), numbers(8, 0),
                            integer_type::int32);
        }
    }
}

TEST_CASE_TEMPLATE("each lane requantizes as the policy does", Rounding, xq::single_rounding, xq::double_rounding,
                   xq::float_rounding, rounding_down) {
    // With no inputs, a layer's sums are its biases.
    random_generator rng{5};
    for (int trial = 0; trial < 124; ++trial) {
        layer made;
        made.input_shape = {1, 1, 0};
        made.weight_shape = {37, 1, 0};
        made.output = any_output(rng);
        for (int channel = 0; channel < 37; ++channel) {
            const int shift = trial < 62 ? trial - 31 : rng.between(-31, trial - 93);
            const int reach = 1 << std::clamp(8 * static_cast<int>(size_of(made.output.type)) - 1 - shift, 1, 29);
            const int half_step = 1 << std::clamp(-shift, 0, 24);
            const int near_tie = rng.between(-50, 50) * half_step + rng.between(-1, 1);
            made.multipliers.push_back(
                {one_of<int>(rng, {1 << 30, 1 << 30, INT32_MAX, 0, rng.between(1 << 30, INT32_MAX)}), shift});
            made.bias.push_back(
                one_of<int>(rng, {near_tie, near_tie, rng.between(-reach, reach), INT32_MIN, INT32_MAX}));
        }
        check_layer<Rounding>(made, rng, {}, 1);
    }
}

}  // namespace integer_test
