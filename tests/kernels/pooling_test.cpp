#include "integer_layer.hpp"

namespace integer_test {
namespace {

// The real value of each output, from the links of a convolution with the same window.
std::vector<double> pooled(xq::pooling kind, const layer& made, const numbers& x) {
    const auto channels = static_cast<long>(made.input_shape[-1]);
    std::vector<std::vector<double>> windows(made.output_shape().size());
    for (long plane = 0; plane < static_cast<long>(made.input_shape[0]) * channels; ++plane) {
        made.for_each_link(0, [&](long in_row, long out_row, long /*tap*/) {
            made.for_each_link(1, [&](long in_column, long out_column, long /*tap*/) {
                const long image = plane / channels;
                const long from =
                    (image * layer::along(made.input_shape, 0) + in_row) * layer::along(made.input_shape, 1) +
                    in_column;
                const long to = (image * made.outputs_along(0) + out_row) * made.outputs_along(1) + out_column;
                windows[static_cast<std::size_t>(to * channels + plane % channels)].push_back(
                    real(x[static_cast<std::size_t>(from * channels + plane % channels)], made.input));
            });
        });
    }
    std::vector<double> values;
    for (std::vector<double>& window : windows) {
        if (kind == xq::pooling::average_with_padding) window.resize(made.weight_shape.size() / made.weight_shape[0]);
        if (window.empty()) window.push_back(0);
        double mean = 0;
        for (const double value : window) mean += value / static_cast<double>(window.size());
        values.push_back(kind == xq::pooling::max ? *std::ranges::max_element(window) : mean);
    }
    return values;
}

double worst_error(const numbers& codes, const std::vector<double>& values, const xq::activation& output) {
    REQUIRE(codes.size() == values.size());
    double worst = 0;
    for (std::size_t i = 0; i < codes.size(); ++i)
        worst = std::max(worst, std::abs(codes[i] - clamped(values[i] / output.scale, output)));
    return worst;
}

template <class Plan>
numbers run_unary(const Plan& plan, const numbers& x, integer_type input, integer_type output, std::size_t parts = 1) {
    const bytes codes = stored(x, input);
    return in_parts(plan.output_shape().size(), output, parts,
                    [&](bytes& y, xq::part share) { return plan.run(codes, y, share); });
}

}  // namespace

TEST_CASE("pooling gives the nearest code for any window") {
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        CAPTURE(seed);
        random_generator rng{seed};
        layer made;
        made.input_shape = {one_of(rng, {1, 1, 1, 2, 0})};
        made.weight_shape = {one_of(rng, {1, 3, 16, 19, 83})};
        xq::shape size;
        for (std::size_t axis = 0; axis < 1 + seed % 2; ++axis) {
            made.input_shape.push_back(rng.between(1, 7));
            size.push_back(rng.between(1, 3));
            made.weight_shape.push_back(size[axis]);
            made.window.stride[axis] = 1 + rng.below(3);
            made.window.dilation[axis] = 1 + rng.below(2);
            made.window.before[axis] = rng.below(3);
            made.window.after[axis] = rng.below(3);
        }
        made.input_shape.push_back(made.weight_shape[0]);
        made.weight_shape.push_back(1);
        made.input = any_activation(rng);
        const xq::activation output = rng.below(2) == 0 ? made.input : any_output(rng);
        const auto kind = static_cast<xq::pooling>(rng.below(3));
        const auto plan = xq::plan_pool(kind, made.input_shape, made.input, size, output, made.window);
        if (made.outputs_along(0) * made.outputs_along(1) == 0) {
            REQUIRE(plan.status().code() == errc::shape_mismatch);
            continue;
        }
        REQUIRE(plan.value().output_shape() == made.output_shape());
        const numbers x = any_codes(rng, made.input_shape.size(), made.input.type);
        const numbers y = run_unary(plan.value(), x, made.input.type, output.type, 1 + rng.below(3));
        REQUIRE(worst_error(y, pooled(kind, made, x), output) <= 0.5 + 0x1p-14);  // two roundings of a multiplier
    }
}

TEST_CASE("a maximum of many bytes keeps their sign, and leaves the padding out") {
    random_generator rng{1};
    for (const integer_type type : {integer_type::int8, integer_type::uint8}) {
        layer made;
        made.input_shape = {1, 3, 3, 150};
        made.weight_shape = {150, 2, 2, 1};
        made.window = {{1, 1}, {1, 1}, {1, 2}, {1, 0}};
        made.input = {type, 1, 100};
        const numbers x = any_codes(rng, made.input_shape.size(), type);
        const auto plan =
            xq::plan_pool(xq::pooling::max, made.input_shape, made.input, {2, 2}, made.input, made.window);
        CHECK(worst_error(run_unary(plan.value(), x, type, type, 3), pooled(xq::pooling::max, made, x), made.input) ==
              0);
    }
}

TEST_CASE("in ceil mode the last window may hang over, but must start before the padding") {
    constexpr xq::activation codes{integer_type::int8, 1, 2};
    const auto pool = [&](xq::pooling kind, const numbers& x, std::size_t size) {
        const xq::window slide{.stride = {2}, .before = {1}, .after = {1}, .ceil_mode = true};
        return run_unary(xq::plan_pool(kind, {1, x.size(), 1}, codes, {size}, codes, slide).value(), x, codes.type,
                         codes.type);
    };
    CHECK(pool(xq::pooling::average_with_padding, {8, 14, 20, 26}, 3) == numbers{8, 20, 14});
    CHECK(pool(xq::pooling::average, {8, 14, 20, 26}, 3) == numbers{11, 20, 26});
    CHECK(pool(xq::pooling::max, {-8, -14, -20}, 2) == numbers{-8, -14});

    constexpr xq::activation wide{integer_type::uint16};
    CHECK(xq::plan_pool(xq::pooling::average, {1, 200, 200, 1}, wide, {200, 200}, wide).status().code() ==
          errc::accumulator_overflow);
    CHECK(xq::plan_pool(xq::pooling::max, {1, 2, 2, 1}, wide, {2, 0}, wide).status().code() == errc::invalid_window);
    CHECK(xq::plan_pool(xq::pooling::max, {1, 2, 2, 1}, wide, {2}, wide).status().code() == errc::shape_mismatch);
}

TEST_CASE("a full table gives the function's code, and a short one stays near it") {
    const auto check = []<class Entry>(Entry /*entry*/, const xq::activation& input, const xq::activation& output,
                                       std::size_t entries, double allowed) {
        std::vector<Entry> table(entries);
        REQUIRE(xq::fill_table([](float x) { return std::tanh(double{x}); }, input, output, table).ok());
        numbers x;
        std::vector<double> values;
        for (int code = lowest(input.type); code <= highest(input.type); code += size_of(input.type) == 1 ? 1 : 51)
            x.push_back(code);
        x.insert(x.begin(), 7, highest(input.type));
        for (const std::int32_t code : x) values.push_back(std::tanh(real(code, input)));
        const auto plan = xq::plan_table({x.size()}, input, table, output).value();
        CHECK(worst_error(run_unary(plan, x, input.type, output.type, 2), values, output) <= allowed);
    };
    check(std::int8_t{}, {integer_type::int8, 0.03F, 5}, {integer_type::int8, 0x1p-7F}, 256, 0.501);
    check(std::uint8_t{}, {integer_type::uint8, 0.02F, 99}, {integer_type::uint8, 0.01F, 120, 60, 200}, 256, 0.501);
    check(std::int16_t{}, {integer_type::int8, 0.03F}, {integer_type::int16, 0x1p-15F}, 256, 0.51);
    check(std::int8_t{}, {integer_type::uint16, 0x1p-13F, 30000}, {integer_type::int8, 0x1p-7F}, 65536, 0.501);
    // Two roundings, and the chord's h^2 / 8 * max|tanh''| = 0.77 codes.
    check(std::int16_t{}, {integer_type::int16, 0x1p-13F}, {integer_type::int16, 0x1p-15F}, 513, 1.78);

    std::int8_t table[256]{};
    REQUIRE(xq::fill_table([](float x) { return x < 0 ? test::nan : x * test::infinity; }, {},
                           {integer_type::int8, 1, 3}, table)
                .ok());
    CHECK(table[0] == 3);
    CHECK(table[255] == 127);
    CHECK(xq::plan_table({4}, {}, std::span{table}.first(255), {}).status().code() == errc::parameter_count);
    CHECK(xq::plan_table({4}, {}, table, {integer_type::uint8}).status().code() == errc::type_mismatch);
}

TEST_CASE("softmax gives the nearest code, or one next to a tie") {
    std::uint32_t digest = 0;
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
        CAPTURE(seed);
        random_generator rng{seed};
        const xq::shape extents{rng.below(4), one_of(rng, {0, 1, 2, 10, 16, 35, 600})};
        xq::activation input = any_activation(rng);
        input.scale *= one_of<float>(rng, {1e-9F, 0.1F, 1, 1, 1, 8, 1e6F});
        const auto type = static_cast<integer_type>(rng.below(4));
        const xq::activation output{type, size_of(type) == 1 ? 0x1p-8F : 0x1p-16F, lowest(type)};
        const numbers x = any_codes(rng, extents.size(), input.type);
        std::vector<double> values;
        for (std::size_t start = 0; start < x.size(); start += extents[1]) {
            const auto row = std::span{x}.subspan(start, extents[1]);
            const double peak = real(*std::ranges::max_element(row), input);
            double total = 0;
            for (const std::int32_t code : row) total += std::exp(real(code, input) - peak);
            for (const std::int32_t code : row) values.push_back(std::exp(real(code, input) - peak) / total);
        }
        const numbers y =
            run_unary(xq::plan_softmax(extents, input, output).value(), x, input.type, type, 1 + rng.below(3));
        REQUIRE(worst_error(y, values, output) <= 0.5 + 1e-6 / output.scale);
        for (const std::int32_t code : y) digest = digest * 31 + static_cast<std::uint32_t>(code);
    }
    CHECK(digest == 409938551);  // Every instruction set gives the same codes.
    CHECK(xq::plan_softmax({}, {}, {}).status().code() == errc::invalid_axis);
}

}  // namespace integer_test
