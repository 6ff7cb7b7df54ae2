// Inputs that tell the conventions apart, and the frameworks' own worked examples.
#include <doctest/doctest.h>

#include <cfloat>
#include <cstdint>
#include <type_traits>
#include <vector>
#include <xquant/freestanding.hpp>

#include "support/values.hpp"

namespace conventions_test {

namespace conventions = xq::conventions;
using codes = std::vector<int>;
using values = std::vector<float>;

template <class Convention, class Format = xq::ints<8>>
using symmetric_as = xq::scheme<xq::symmetric, Format, xq::per_tensor, Convention>;
template <class Convention, class Format = xq::uints<8>>
using asymmetric_as = xq::scheme<xq::asymmetric, Format, xq::per_tensor, Convention>;
template <std::int32_t Count>
using openvino_levels = asymmetric_as<conventions::openvino, xq::levels<Count>>;

using paddle = symmetric_as<conventions::paddle>;
using paddle_linear = symmetric_as<conventions::paddle_linear>;

template <class Scheme>
codes quantized(const values& x, typename Scheme::params_type given) {
    codes made;
    for (const float each : x) made.push_back(xq::quantize<Scheme>(each, given));
    return made;
}

template <class Scheme>
values faked(values x, typename Scheme::params_type given) {
    for (float& each : x) each = xq::fake_quantize<Scheme>(each, given);
    return x;
}

template <class Scheme>
typename Scheme::params_type chosen(float least, float most) {
    return xq::choose_params<Scheme>({least, most}).value();
}

// Under onnx, pytorch and tflite.
codes codes_of(float x, xq::params given) {
    return {xq::quantize<asymmetric_as<conventions::onnx>>(x, given),
            xq::quantize<asymmetric_as<conventions::pytorch>>(x, given),
            xq::quantize<asymmetric_as<conventions::tflite>>(x, given)};
}

codes zero_points_of(float least, float most) {
    return {chosen<asymmetric_as<conventions::onnx>>(least, most).zero_point,
            chosen<asymmetric_as<conventions::pytorch>>(least, most).zero_point,
            chosen<asymmetric_as<conventions::tflite>>(least, most).zero_point};
}

TEST_CASE("conventions: ties, the reciprocal and the zero point's turn tell three frameworks apart") {
    CHECK(codes_of(0.5F, {1, 0}) == codes{0, 0, 1});
    CHECK(codes_of(1.55F, {0.1F, 0}) == codes{15, 16, 15});
    CHECK(codes_of(0.35F, {0.1F, 0}) == codes{4, 4, 4});  // a quotient in double gives 3
    CHECK(codes_of(3.15F, {0.9F, 1}) == codes{5, 5, 5});  // adding the zero point first gives 4
    CHECK(codes_of(0.5F, {1, 1}) == codes{1, 1, 2});
    CHECK(codes_of(0.49999997F, {1, 0}) == codes{0, 0, 0});
    CHECK(codes_of(-2.5F, {1, 10}) == codes{8, 8, 7});
}

TEST_CASE("conventions: on one grid, all six differ") {
    const values x{1.35F, 1.65F, 4.95F, -60};
    CHECK(quantized<symmetric_as<conventions::onnx>>(x, {0.3F}) == codes{4, 5, 16, -128});
    CHECK(quantized<symmetric_as<conventions::pytorch>>(x, {0.3F}) == codes{4, 6, 16, -128});
    CHECK(quantized<symmetric_as<conventions::tflite>>(x, {0.3F}) == codes{5, 5, 16, -128});
    CHECK(quantized<paddle>(x, {38.1F}) == codes{5, 6, 17, -127});
    CHECK(quantized<paddle_linear>(x, {38.1F}) == codes{5, 6, 16, -128});
    CHECK(quantized<symmetric_as<conventions::openvino>>(x, {-38.4F, 38.1F}) == codes{4, 6, 17, -128});
}

TEST_CASE("conventions: the rules for choosing parameters differ too") {
    CHECK(zero_points_of(-1, 1) == codes{127, 127, 128});
    CHECK(zero_points_of(-1, 5) == codes{42, 42, 43});
    CHECK(zero_points_of(-1e-8F, 2e-8F) == codes{85, 0, 85});
    CHECK(chosen<symmetric_as<conventions::onnx>>(-3, 2) == xq::params{3.0F / 127, 0});
    CHECK(chosen<symmetric_as<conventions::pytorch>>(-3, 2) == xq::params{3 / 127.5F, 0});
    CHECK(chosen<symmetric_as<conventions::pytorch, xq::uints<8>>>(0, 0) == xq::params{0x1p-23F, 128});
    CHECK(chosen<paddle>(-3, 2) == xq::threshold{3, 0});
    CHECK(chosen<asymmetric_as<conventions::openvino>>(1, 2) == xq::limits{0, 2});
    CHECK(chosen<symmetric_as<conventions::openvino>>(-127, 2) == xq::limits{-128, 127});
}

TEST_CASE("conventions: a threshold, a multiplier and a scale convert only on request") {
    constexpr xq::threshold two{2};
    static_assert(!std::is_convertible_v<xq::threshold, xq::params> &&
                  !std::is_convertible_v<xq::multiplier, xq::params>);
    CHECK(xq::to_multiplier(two, 127).value == 63.5F);
    CHECK(xq::to_multiplier(two, 255).value == 127.5F);
    CHECK(xq::to_params(two, 127).scale == 0.015748031F);
    CHECK(xq::to_params(xq::multiplier{63.5F, 3}) == xq::params{0.015748031F, 3});
    CHECK(xq::to_multiplier(xq::params{0.25F, 3}) == xq::multiplier{4, 3});
    CHECK(xq::to_threshold(xq::params{0.25F, 3}, 127) == xq::threshold{31.75F, 3});
    CHECK(xq::to_threshold(xq::multiplier{63.5F}, 127) == two);
}

TEST_CASE("conventions: Paddle's two roundings, in codes and in fake-quant alike") {
    const values x{2.5F, -2.5F, -200};
    CHECK(quantized<paddle>(x, {127}) == codes{3, -3, -127});
    CHECK(faked<paddle>(x, {127}) == values{3, -3, -127});
    CHECK(quantized<paddle_linear>(x, {127}) == codes{2, -2, -128});
    CHECK(faked<paddle_linear>(x, {127}) == values{2, -2, -128});
    CHECK(quantized<paddle>({0.5F, -1, 2}, {2}) == codes{32, -64, 127});
    CHECK(faked<paddle>({0.5F, -1, 2}, {2}) == values{64.0F / 127, -128.0F / 127, 2});
}

TEST_CASE("conventions: unlike Paddle, a zero point counts, no width wraps, and a threshold is finite") {
    CHECK(quantized<paddle_linear>({0, 1, 2}, {2, 10}) == codes{10, 74, 127});
    CHECK(xq::dequantize<paddle_linear>(-117, {2, 10}) == -2);
    CHECK(quantized<symmetric_as<conventions::paddle, xq::ints<16>>>({1, -9}, {1}) == codes{32767, -32767});
    CHECK(quantized<symmetric_as<conventions::paddle_linear, xq::ints<2>>>({9, -9}, {1}) == codes{1, -2});
    CHECK(faked<paddle>({0}, chosen<paddle>(0, 0)) == values{0});
    CHECK(faked<paddle_linear>({0}, chosen<paddle_linear>(0, 0)) == values{0});
    CHECK(faked<paddle>({FLT_MAX, -FLT_MAX}, {FLT_MAX}) == values{FLT_MAX, -FLT_MAX});
    CHECK(xq::choose_params<paddle>({0, test::infinity}).status().code() == xq::errc::non_finite);
    CHECK(xq::choose_params<paddle>({test::nan, 1}).status().code() == xq::errc::non_finite);
}

TEST_CASE("conventions: OpenVINO's formula on constants, and not its CPU kernel's") {
    CHECK(xq::quantize<openvino_levels<256>>(-0.8F, {-1, 1}) == 25);
    CHECK(xq::quantize<openvino_levels<256>>(0.7F, {0, 7}) == 26);
    CHECK(xq::quantize<openvino_levels<5>>(-0.9375F, {-1.5F, 3}) == 0);
    CHECK(faked<openvino_levels<5>>({0.5F, 1.5F, 2.5F, 3.5F}, {0, 4}) == values{0, 2, 2, 4});
    CHECK(quantized<asymmetric_as<conventions::openvino, xq::ints<8>>>({-1, 1}, {-1, 1}) == codes{-128, 127});
    CHECK(xq::fake_quantize<openvino_levels<256>>(0, {-1, 1}) == 0.003921628F);

    constexpr float ulp = 0x1p-23F;
    const values close{1, 1 + ulp, 1 + 2 * ulp, 1 + 3 * ulp};
    CHECK(quantized<openvino_levels<256>>(close, {1, close[3]}) == codes{0, 85, 170, 255});
    CHECK(faked<openvino_levels<256>>(close, {1, close[3]}) == close);
}

TEST_CASE("conventions: OpenVINO's limits may be equal, reversed or as wide as floats go") {
    CHECK(quantized<openvino_levels<256>>({0, 1, 2}, {1, 1}) == codes{0, 0, 255});
    CHECK(faked<openvino_levels<256>>({0, 1, 9}, {3, 3}) == values{3, 3, 3});
    CHECK(quantized<openvino_levels<5>>({-1, 0, 1, 3, 4, 5}, {4, 0}) == codes{0, 0, 3, 1, 0, 4});
    const values widest{-FLT_MAX, 0, FLT_MAX};
    CHECK(faked<openvino_levels<5>>(widest, {-FLT_MAX, FLT_MAX}) == widest);
    // 13 / 22 * 22 is just under 13, and a code must not be cut down to 12.
    for (int k = 0; k < 23; ++k) CHECK(xq::quantize<openvino_levels<23>>(static_cast<float>(k), {0, 22}) == k);
}

TEST_CASE("conventions: NaN takes the code of zero, and infinity saturates") {
    const values x{test::nan, test::infinity, -test::infinity};
    CHECK(quantized<asymmetric_as<conventions::pytorch>>(x, {0.1F, 128}) == codes{128, 255, 0});
    CHECK(quantized<asymmetric_as<conventions::tflite>>(x, {0.1F, 3}) == codes{3, 255, 0});
    CHECK(quantized<paddle>(x, {1}) == codes{0, 127, -127});
    CHECK(quantized<paddle_linear>(x, {1}) == codes{0, 127, -128});
    CHECK(quantized<openvino_levels<5>>(x, {-1, 3}) == codes{1, 4, 0});
    CHECK(quantized<asymmetric_as<conventions::pytorch>>({0, 2e-40F}, {1e-40F, 0}) == codes{0, 2});
}

}  // namespace conventions_test
