#include <doctest/doctest.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <xquant/formats/bf16.hpp>
#include <xquant/formats/f16.hpp>

#include "formats/definitions.hpp"
#include "support/values.hpp"

namespace half_floats_test {

template <class Half>
float widened(int bits) {
    return static_cast<float>(std::bit_cast<Half>(static_cast<std::uint16_t>(bits)));
}

template <class Half>
void check_every_value(int exponent_bits, int mantissa_bits) {
    const int infinity = 0x8000 - (1 << mantissa_bits);
    const auto encode = [](float x) { return int{Half{x}.bits}; };
    CHECK(definitions::first_wrong_code({exponent_bits, mantissa_bits}, infinity - 1, infinity, encode,
                                        widened<Half>) == -1);

    CHECK(widened<Half>(infinity - 1) == Half::largest);
    CHECK(widened<Half>(infinity) == test::infinity);
    CHECK(encode(FLT_MAX) == infinity);
    CHECK(encode(-test::infinity) == (infinity | 0x8000));
    CHECK(encode(-1e-45F) == 0x8000);
    for (int nan = infinity + 1; nan < 0x8000; ++nan) REQUIRE(std::isnan(widened<Half>(nan)));
    // The first has its whole payload in the bits that are dropped.
    for (const std::uint32_t nan : {0x7F800001U, 0x7FC00000U, 0x7FFFFFFFU, 0xFFFFFFFFU})
        CHECK(std::isnan(widened<Half>(encode(std::bit_cast<float>(nan)))));
}

TEST_CASE("f16: every value, every tie and the floats beside it") { check_every_value<xq::f16>(5, 10); }

TEST_CASE("bf16: every value, every tie and the floats beside it") { check_every_value<xq::bf16>(8, 7); }

static_assert(xq::f16{65519.996F}.bits == 0x7BFF && xq::f16{65520.0F}.bits == 0x7C00);
static_assert(xq::bf16{1.00390625F}.bits == 0x3F80 && static_cast<float>(xq::bf16{-2.5F}) == -2.5F);

}  // namespace half_floats_test
