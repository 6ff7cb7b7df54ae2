#include <doctest/doctest.h>

#include <cfloat>
#include <cmath>
#include <xquant/freestanding.hpp>

#include "support/values.hpp"

namespace {

template <class Mapping, class Format, class... Options>
using whole = xq::scheme<Mapping, Format, xq::per_tensor, Options...>;

// Both ends and zero come back within `steps`, and zero exactly.
template <class Scheme>
void check_any_range(float steps, int largest_exponent) {
    test::random_generator rng{7};
    for (int round = 0; round < 500; ++round) {
        const int exponent = rng.between(-149, largest_exponent);
        const float a = std::ldexp(rng.next_normal() / 4, exponent);
        const float b = std::ldexp(rng.next_normal() / 4, exponent - rng.between(0, 3));
        CAPTURE(a);
        CAPTURE(b);
        const xq::params chosen = xq::choose_params<Scheme>({std::fmin(a, b), std::fmax(a, b)}).value();
        REQUIRE(xq::fake_quantize<Scheme>(0.0F, chosen) == 0);
        for (const float end : {a, b})
            REQUIRE(std::abs(xq::fake_quantize<Scheme>(end, chosen) - end) <= steps * chosen.scale);
    }
}

}  // namespace

TEST_CASE("the formulas of the two mappings") {
    static_assert(xq::choose_params<whole<xq::symmetric, xq::ints<4>>>({-14, 3}).value() == xq::params{2, 0});
    static_assert(xq::choose_params<whole<xq::symmetric, xq::uints<4>>>({-14, 3}).value() == xq::params{2, 8});
    static_assert(xq::choose_params<whole<xq::asymmetric, xq::ints<4>>>({-2, 28}).value() == xq::params{2, -7});
    static_assert(xq::choose_params<whole<xq::asymmetric, xq::levels<5>>>({-1, 7}).value() == xq::params{2, 0});
    CHECK(xq::choose_params<whole<xq::asymmetric, xq::uints<8>>>({100, 255}).value() == xq::params{1, 0});
    CHECK(xq::choose_params<whole<xq::asymmetric, xq::uints<8>>>({-255, -100}).value() == xq::params{1, 255});
}

TEST_CASE("a range that is reversed or not finite is refused") {
    using any = whole<xq::asymmetric, xq::uints<8>>;
    CHECK(xq::choose_params<any>({1, 0}).status().code() == xq::errc::invalid_range);
    CHECK(xq::choose_params<any>({0, test::infinity}).status().code() == xq::errc::non_finite);
    CHECK(xq::choose_params<any>({test::nan, 1}).status().code() == xq::errc::non_finite);
}

TEST_CASE("a stored scale is the nearest that clips by at most half a step") {
    using pow2 = whole<xq::symmetric, xq::ints<8>, xq::scale_as<xq::power_of_two>>;
    CHECK(xq::choose_params<pow2>({0, 127}).value().scale == 1);
    CHECK(xq::choose_params<pow2>({0, 128}).value().scale == 2);
    // 1.001 is nearest to 1 as a bf16, which would clip 32767 steps by 33.
    CHECK(xq::choose_params<whole<xq::symmetric, xq::ints<4>, xq::scale_as<xq::bf16>>>({0, 7 * 1.001F}).value().scale ==
          1);
    CHECK(xq::choose_params<whole<xq::symmetric, xq::ints<16>, xq::scale_as<xq::bf16>>>({0, 32767 * 1.001F})
              .value()
              .scale == 1 + 0x1p-7F);
}

TEST_CASE("any finite range comes back within a step") {
    check_any_range<whole<xq::symmetric, xq::ints<8>>>(0.501F, 128);
    check_any_range<whole<xq::asymmetric, xq::uints<2>>>(1, 128);
    check_any_range<whole<xq::asymmetric, xq::ints<16>>>(1, 128);
    check_any_range<whole<xq::asymmetric, xq::uints<4>, xq::scale_as<xq::f16>>>(1, 18);
    check_any_range<whole<xq::symmetric, xq::ints<12>, xq::scale_as<xq::bf16>>>(1, 120);
    check_any_range<whole<xq::asymmetric, xq::uints<8>, xq::scale_as<xq::power_of_two>>>(1, 120);
}

TEST_CASE("a mapping that derives from one of the library's sees both ends of the range") {
    struct upper_end : xq::symmetric {
        static constexpr float scale(xq::range values, xq::code_range codes) { return values.max / codes.reach; }
    };
    CHECK(xq::choose_params<xq::scheme<upper_end, xq::ints<8>, xq::per_tensor>>({-254, 127}).value().scale == 1);
}
