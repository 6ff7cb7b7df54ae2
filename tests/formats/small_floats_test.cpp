#include <doctest/doctest.h>

#include <cfloat>
#include <cmath>
#include <vector>
#include <xquant/freestanding.hpp>

#include "formats/definitions.hpp"
#include "support/values.hpp"

namespace small_floats_test {

template <class Float, class... Options>
using scaled = xq::scheme<xq::symmetric, Float, xq::per_tensor, Options...>;

template <class Float>
int encode(float x) {
    return xq::quantize<scaled<Float>>(x, {});
}
template <class Float>
float decode(int code) {
    return xq::dequantize<scaled<Float>>(code, {});
}

template <class Float>
void check_every_code(int largest, float its_value, int overflow) {
    CAPTURE(its_value);
    CHECK(definitions::first_wrong_code(Float::layout, largest, overflow, encode<Float>, decode<Float>) == -1);
    CHECK(decode<Float>(largest) == its_value);
    CHECK(xq::choose_params<scaled<Float>>({-2 * its_value, 1}).value() == xq::params{2, 0});
    for (const float huge : {2 * its_value, FLT_MAX, test::infinity}) {
        CHECK(encode<Float>(huge) == overflow);
        CHECK(encode<Float>(-huge) == overflow + (1 << (Float::bits - 1)));
    }
    CHECK(encode<Float>(1e-45F) == 0);
}

TEST_CASE("small floats: every code, every tie and the floats beside it") {
    check_every_code<xq::fp8_e4m3>(0x7E, 448, 0x7E);
    check_every_code<xq::non_saturating<xq::fp8_e4m3>>(0x7E, 448, 0x7F);
    check_every_code<xq::fp8_e5m2>(0x7B, 57344, 0x7B);
    check_every_code<xq::non_saturating<xq::fp8_e5m2>>(0x7B, 57344, 0x7C);
    check_every_code<xq::fp6_e2m3>(31, 7.5F, 31);
    check_every_code<xq::fp6_e3m2>(31, 28, 31);
    check_every_code<xq::fp4_e2m1>(7, 6, 7);
    check_every_code<xq::small_float<3, 4, xq::float_specials::infinity_and_nan>>(0x6F, 15.5F, 0x6F);
    check_every_code<xq::small_float<5, 1>>(63, 98304, 63);
}

TEST_CASE("small floats: past 448, E4M3 saturates or gives NaN") {
    std::vector<int> saturating;
    std::vector<int> plain;
    for (const float x : {448.0F, 464.0F, 465.0F, 1e4F, -1e4F, test::infinity, test::nan}) {
        saturating.push_back(encode<xq::fp8_e4m3>(x));
        plain.push_back(encode<xq::non_saturating<xq::fp8_e4m3>>(x));
    }
    CHECK(saturating == std::vector{0x7E, 0x7E, 0x7E, 0x7E, 0xFE, 0x7E, 0x7F});
    CHECK(plain == std::vector{0x7E, 0x7E, 0x7F, 0x7F, 0xFF, 0x7F, 0x7F});
    CHECK(std::isnan(decode<xq::fp8_e4m3>(0x7F)));
    CHECK(std::isnan(decode<xq::fp8_e4m3>(0xFF)));
}

TEST_CASE("small floats: E5M2 has infinities and three NaNs, and FP4 has neither") {
    CHECK(decode<xq::fp8_e5m2>(0x7C) == test::infinity);
    CHECK(decode<xq::fp8_e5m2>(0xFC) == -test::infinity);
    for (const int nan : {0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF}) CHECK(std::isnan(decode<xq::fp8_e5m2>(nan)));
    CHECK(encode<xq::fp8_e5m2>(test::nan) == 0x7F);
    CHECK(encode<xq::fp8_e5m2>(-test::nan) == 0xFF);
    CHECK(encode<xq::fp4_e2m1>(-test::nan) == 0);
    CHECK(std::isnan(xq::fake_quantize<scaled<xq::fp4_e2m1>>(test::nan, {})));
}

static_assert(xq::fake_quantize<scaled<xq::fp4_e2m1>>(2.5F, {}) == 2);
static_assert(xq::fake_quantize<scaled<xq::fp4_e2m1, xq::ties_away>>(2.5F, {}) == 3);
static_assert(xq::fake_quantize<scaled<xq::fp4_e2m1, xq::ties_away>>(-0.25F, {}) == -0.5F);

}  // namespace small_floats_test
