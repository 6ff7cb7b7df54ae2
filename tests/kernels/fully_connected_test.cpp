#include <array>

#include "integer_layer.hpp"
#include "xquant/kernels/emitted.hpp"

namespace integer_test {
namespace {

constexpr xq::activation plain_sums{integer_type::int32};

// As firmware has it: planned, and checked for overflow, while compiling.
constexpr std::int8_t flash_codes[]{1, 2, 3, -4, 5, -6};
constexpr std::int32_t flash_bias[]{10, -10};
constexpr xq::activation flash_input{integer_type::int8, 0.5F, 1};
constexpr xq::activation flash_output = xq::activation{integer_type::int8, 0.25F, -128}.clamped(0, 6);
constexpr xq::fixed_multiplier flash_factor[]{xq::to_fixed_multiplier(0.5F, 0.25F, 0.25F).value()};
constexpr xq::integer_weights flash_weights{
    .codes = flash_codes, .shape = {2, 3}, .multipliers = flash_factor, .bias = flash_bias};
constexpr auto flash_layer = xq::plan_fully_connected({2, 3}, flash_input, flash_weights, flash_output).value();
static_assert(flash_layer.output_shape() == xq::shape{2, 2});
static_assert(flash_output.min == -128 && flash_output.max == -104);
static_assert([] {
    std::int32_t folded[2]{};
    return xq::fold_zero_point(flash_weights, -3, folded).ok() && folded[0] == 28 && folded[1] == -25;
}());

}  // namespace

TEST_CASE("a constexpr plan runs on arrays and views") {
    const std::int8_t x[]{2, 3, 4, 11, 21, 1};
    std::array<std::int8_t, 4> y{};
    REQUIRE(flash_layer.run(xq::view{x, {2, 3}}, y).ok());
    CHECK(y == std::array<std::int8_t, 4>{-116, -128, -104, -104});  // sums of 24, -22, 60 and 50

    std::array<std::int8_t, 4> again{};
    for (const std::size_t index : {0U, 1U})
        REQUIRE(xq::run_static<flash_layer>(x, again, std::span<std::byte>{}, xq::part{index, 2}).ok());
    CHECK(again == y);
    CHECK(xq::run_static<flash_layer>(xq::view{x, {3, 2}}, again).code() == xq::errc::shape_mismatch);
}

TEST_CASE("a fully connected layer equals the reference for any shape and split") {
    random_generator rng{1};
    for (const std::size_t rows : {0U, 1U, 2U, 7U, 9U}) {
        for (const std::size_t depth : {0U, 1U, 3U, 67U}) {
            for (const std::size_t outputs : {0U, 1U, 33U, 129U}) {
                layer made;
                made.input_shape = {1, rows, depth};
                made.weight_shape = {outputs, 1, depth};
                made.input = any_activation(rng);
                made.codes = any_codes(rng, outputs * depth, -128, 127);
                xq::integer_weights weights = made.weights();
                weights.shape = {outputs, depth};
                const auto plan = xq::plan_fully_connected({rows, depth}, made.input, weights, plain_sums).value();
                REQUIRE(plan.output_shape() == xq::shape{rows, outputs});
                const numbers x = any_codes(rng, rows * depth, made.input.type);
                check_both_ways(plan, stored(x, made.input.type), made.expected(x), integer_type::int32,
                                1 + rng.below(3));
            }
        }
    }
}

TEST_CASE("pairs of large products do not saturate") {
    const std::vector<std::int8_t> codes(64, 120);
    const auto plan = xq::plan_fully_connected({1, 64}, {integer_type::uint8}, {codes, {1, 64}}, plain_sums);
    check_both_ways(plan.value(), bytes(64, std::byte{250}), {1'920'000}, integer_type::int32);
}

TEST_CASE("rows of 4-bit weights may start in the middle of a byte") {
    const bytes codes = stored({0xE1, 0xC3, 0xA5, 0x87, 0x0F}, integer_type::uint8);
    const auto plan = xq::plan_fully_connected({3}, {}, {codes, {3, 3}, 4}, plain_sums);
    check_both_ways(plan.value(), stored({100, 10, 1}, integer_type::int8), {83, -356, 619}, integer_type::int32);
}

TEST_CASE("a layer is refused exactly when some input would overflow it") {
    // Inputs reach from -32868 to 32667, and the second channel's weights sum to 300 * 127 and 200 * -128.
    const xq::activation input{integer_type::int16, 1, 100};
    std::vector<std::int8_t> codes(1000, 0);
    std::fill_n(codes.begin() + 500, 300, 127);
    std::fill_n(codes.begin() + 800, 200, -128);
    for (const bool upwards : {true, false}) {
        numbers x(500, upwards ? -32768 : 32767);
        std::fill_n(x.begin(), 300, upwards ? 32767 : -32768);
        const std::int32_t end = upwards ? INT32_MAX : INT32_MIN;
        const std::int32_t sum = upwards ? 38100 * 32667 + 25600 * 32868 : -38100 * 32868 - 25600 * 32667;
        numbers bias{0, end - sum};
        const xq::integer_weights weights{.codes = codes, .shape = {2, 500}, .bias = bias};
        check_both_ways(xq::plan_fully_connected({500}, input, weights, plain_sums).value(), stored(x, input.type),
                        {0, end}, integer_type::int32);
        bias[1] += upwards ? 1 : -1;
        CHECK(xq::check_accumulators(weights, input).index() == 1);
        xq::integer_weights emitted = weights;
        emitted.codes = xq::emitted::checked(codes);
        CHECK(xq::plan_fully_connected({500}, input, emitted, plain_sums).ok());
        CHECK(xq::plan_fully_connected({500}, input, weights, plain_sums).status().code() ==
              errc::accumulator_overflow);
    }

    const numbers huge{INT32_MAX - 100, 0};
    numbers folded{7, 7};
    const xq::integer_weights biased{.codes = flash_codes, .shape = {2, 3}, .bias = huge};
    CHECK(xq::check_accumulators(biased, {}).code() == errc::accumulator_overflow);
    CHECK(xq::fold_zero_point(biased, -128, folded).code() == errc::accumulator_overflow);
    CHECK(folded == numbers{7, 7});
}

TEST_CASE("a run with wrong buffers writes nothing") {
    auto plan = flash_layer;
    bytes packed(plan.packed_bytes());
    bytes scratch(plan.scratch_bytes());
    if (!packed.empty()) CHECK(plan.pack(std::span{packed}.subspan(1)).code() == errc::buffer_too_small);
    REQUIRE(plan.pack(packed).ok());

    std::vector<std::int8_t> x(6, 9);
    std::vector<std::int8_t> y(4, 9);
    CHECK(plan.run(std::span{x}.first(5), y, scratch).code() == errc::shape_mismatch);
    CHECK(plan.run(x, std::span{y}.first(3), scratch).code() == errc::shape_mismatch);
    CHECK(plan.run(xq::view{x, {3, 2}}, y, scratch).code() == errc::shape_mismatch);
    CHECK(plan.run(std::vector<std::uint8_t>(6), y, scratch).code() == errc::type_mismatch);
    CHECK(plan.run(x, y, scratch, {2, 2}).code() == errc::out_of_range);
    CHECK(plan.run(x, std::span{x}.last(4), scratch).code() == errc::overlapping_buffers);
    if (!scratch.empty()) {
        CHECK(plan.run(x, y, std::span{scratch}.subspan(1)).code() == errc::buffer_too_small);
        CHECK(plan.run(std::span{scratch}.last(6), y, scratch).code() == errc::overlapping_buffers);
    }
    CHECK(x == std::vector<std::int8_t>(6, 9));
    CHECK(y == std::vector<std::int8_t>(4, 9));
}

}  // namespace integer_test
