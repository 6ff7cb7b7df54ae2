#include <doctest/doctest.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <vector>
#include <xquant/xquant.hpp>

namespace mx_test {

// `top` is the exponent of the element's largest value.
template <class Scheme>
void check_every_exponent(int top, float largest) {
    CAPTURE(largest);
    const auto scale_for = [](float peak) { return xq::choose_params<Scheme>({-peak, 0}).value().scale; };
    for (int exponent = -149; exponent <= 127; ++exponent) {
        const float power = std::ldexp(1.0F, exponent);
        const float expected = std::ldexp(1.0F, std::max(exponent - top, -127));
        REQUIRE(scale_for(power) == expected);
        REQUIRE(scale_for(std::nextafter(2 * power, 0.0F)) == expected);
    }
    CHECK(scale_for(0) == 0x1p-127F);
    CHECK(xq::fake_quantize<Scheme>(-FLT_MAX, {scale_for(FLT_MAX)}) == std::ldexp(-largest, 127 - top));
    CHECK(xq::compressed_bytes<Scheme>({3, 64}) == 6 * (4 * Scheme::bits + 1));
}

TEST_CASE("mx: the scale is the largest magnitude's power of two, over the element's") {
    check_every_exponent<xq::mx::fp8_e4m3>(8, 448);
    check_every_exponent<xq::mx::fp8_e5m2>(15, 57344);
    check_every_exponent<xq::mx::fp6_e2m3>(2, 7.5F);
    check_every_exponent<xq::mx::fp6_e3m2>(4, 28);
    check_every_exponent<xq::mx::fp4_e2m1>(2, 6);
    check_every_exponent<xq::mx::int8>(0, 127.0F / 64);
}

TEST_CASE("mx: every E8M0 byte") {
    for (int byte = 0; byte < 255; ++byte) {
        const float power = std::ldexp(1.0F, byte - 127);
        REQUIRE(xq::power_of_two::decode(byte) == power);
        REQUIRE(xq::power_of_two::encode(power) == byte);
        REQUIRE(xq::power_of_two::encode(std::nextafter(power, INFINITY)) == byte + 1);
    }
}

TEST_CASE("mx: an int8 element counts sixty-fourths, and -128 is read but never written") {
    for (int code = -128; code <= 127; ++code) {
        const float value = static_cast<float>(code) / 64;
        REQUIRE(xq::dequantize<xq::mx::int8>(code, {}) == value);
        REQUIRE(xq::quantize<xq::mx::int8>(value, {}) == std::max(code, -127));
        REQUIRE(xq::quantize<xq::mx::int8>(value + 0x1p-7F, {}) == std::clamp(code + (code & 1), -127, 127));
    }
}

TEST_CASE("mx: FP4 has ties to even and an exact logarithm, where ggml's MXFP4 has neither") {
    std::vector<float> x(64);
    std::ranges::copy(std::vector{4.0F, 0.75F, 2.5F}, x.begin());
    x[32] = 7.9999995F;
    auto q = xq::compress<xq::mx::fp4_e2m1>(x).value();
    CHECK(q.bytes()[32] == std::byte{127});
    CHECK(q.bytes()[33] == std::byte{127});
    REQUIRE(xq::decompress(q, x).ok());
    CHECK(std::vector{x[0], x[1], x[2], x[32]} == std::vector<float>{4, 1, 2, 6});

    q.writable_bytes()[33] = std::byte{255};  // E8M0's NaN
    CHECK(xq::decompress(q, x).code() == xq::errc::invalid_scale);
}

TEST_CASE("mx: a shared exponent under which some code would be infinite is an error") {
    static constexpr float small[]{-0.01F, 0.01F};
    CHECK(xq::choose_params<xq::mx::of<xq::ints<8>>>({-FLT_MAX, 0}).status().code() == xq::errc::scale_overflow);
    CHECK(xq::choose_params<xq::mx::of<xq::ints<8>>>({-0x1.Fp126F, 0}).value().scale == 0x1p120F);
    CHECK(xq::choose_params<xq::mx::of<xq::code_book<small>>>({0, FLT_MAX}).status().code() ==
          xq::errc::scale_overflow);
}

}  // namespace mx_test
