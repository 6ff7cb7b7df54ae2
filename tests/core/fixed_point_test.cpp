#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <string>
#include <xquant/core/fixed_point.hpp>

#include "support/values.hpp"

namespace fixed_point_test {
namespace {

using xq::fixed_multiplier;
using three = std::array<std::int32_t, 3>;

constexpr fixed_multiplier fixed(double factor) { return xq::to_fixed_multiplier(factor).value(); }

template <class Rounding>
constexpr three quarters() {
    return {xq::requantize<Rounding>(5, fixed(0.25)), xq::requantize<Rounding>(10, fixed(0.25)),
            xq::requantize<Rounding>(-6, fixed(0.25))};
}

}  // namespace

TEST_CASE("each rounding has its own ties, and none overflows on the way") {
    static_assert(quarters<xq::double_rounding>() == three{2, 3, -2});
    static_assert(quarters<xq::single_rounding>() == three{1, 3, -1});
    static_assert(quarters<xq::float_rounding>() == three{1, 2, -2});
    CHECK(xq::requantize<xq::double_rounding>(2'000'000'000, fixed(0.75)) == 1'500'000'000);
    CHECK(xq::requantize<xq::single_rounding>(2'000'000'000, fixed(0.75)) == 1'500'000'000);
    CHECK(xq::requantize<xq::float_rounding>(2'000'000'000, fixed(0.75)) == 1'500'000'000);
    CHECK(xq::requantize(INT32_MIN, fixed(1e9)) == INT32_MIN);
    CHECK(xq::requantize(INT32_MAX, fixed(1e9)) == INT32_MAX);
}

TEST_CASE("double rounding gives what gemmlowp gave") {
    std::ifstream file{XQUANT_TESTS_DIR "/oracles/recorded/fixed_point/gemmlowp.txt"};
    std::string heading;
    std::getline(file, heading);
    int cases = 0;
    fixed_multiplier factor;
    for (std::int32_t sum = 0, wanted = 0; file >> sum >> factor.value >> factor.shift >> wanted; ++cases) {
        CAPTURE(cases);
        CHECK(xq::requantize<xq::double_rounding>(sum, factor) == wanted);
    }
    CHECK(cases == 400);
}

TEST_CASE("single and float rounding follow their formulas") {
    test::random_generator rng{1};
    for (int trial = 0; trial < 5000; ++trial) {
        const std::int32_t sum = rng.between(-(1 << 21), 1 << 21) >> rng.below(20);
        const fixed_multiplier factor{rng.between(1 << 30, INT32_MAX) & (-1 << rng.below(31)), rng.between(-24, 8)};
        const double real = std::ldexp(factor.value, factor.shift - 31);
        REQUIRE(xq::requantize(sum, factor) == std::floor(sum * real + 0.5));  // The product is exact.
        REQUIRE(xq::requantize<xq::float_rounding>(sum, factor) ==
                std::lrint(static_cast<float>(sum) * static_cast<float>(real)));
    }
}

TEST_CASE("a factor becomes the nearest multiplier") {
    static_assert(fixed(0.25) == fixed_multiplier{1 << 30, -1});
    static_assert(fixed(1 - 0x1p-33) == fixed_multiplier{1 << 30, 1});
    static_assert(fixed(0x1p-32) == fixed_multiplier{1 << 30, -31});
    static_assert(fixed(0x1.fp-33) == fixed_multiplier{} && fixed(0) == fixed_multiplier{} &&
                  fixed(5e-324) == fixed_multiplier{});
    test::random_generator rng{2};
    for (int trial = 0; trial < 2000; ++trial) {
        const double factor = std::ldexp(rng.between(1000, 1 << 20) / 1000003.0, rng.between(-20, 28));
        int shift = 0;
        const auto value = static_cast<std::int32_t>(std::llround(std::frexp(factor, &shift) * 0x1p31));
        REQUIRE(fixed(factor) == fixed_multiplier{value, shift});
    }
    for (const float bad : {-1.0F, test::nan, test::infinity}) {
        CHECK(xq::to_fixed_multiplier(bad).status().code() == xq::errc::invalid_scale);
    }
    CHECK(xq::to_fixed_multiplier(0x1p30).status().code() == xq::errc::scale_overflow);
}

TEST_CASE("a bad scale among many is named, and nothing is written") {
    float scales[]{0.5F, 0};
    fixed_multiplier multipliers[2];
    CHECK(xq::to_fixed_multipliers(1, scales, 2, multipliers).index() == 1);
    CHECK(multipliers[0] == fixed_multiplier{});
    scales[1] = 3;
    REQUIRE(xq::to_fixed_multipliers(1, scales, 2, multipliers).ok());
    CHECK(multipliers[1] == fixed(1.5));
    CHECK(xq::to_fixed_multipliers(1, scales, 2, {}).code() == xq::errc::parameter_count);
}

}  // namespace fixed_point_test
