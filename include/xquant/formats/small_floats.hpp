// Floats of 4 to 8 bits. A code is the float's bits.
#pragma once

#include <cstdint>

#include "xquant/core/float_layout.hpp"
#include "xquant/core/format.hpp"

namespace xq {

template <int ExponentBits, int MantissaBits, float_specials Specials = float_specials::none, bool Saturates = true>
struct small_float {
    static constexpr format_kind kind = format_kind::small_float;
    static constexpr float_layout layout{ExponentBits, MantissaBits, Specials, Saturates};
    static_assert(detail::is_small_float(layout),
                  "xq::small_float: 2 to 5 exponent bits, 4 to 8 bits in all, and a NaN unless it saturates");

    static constexpr int bits = 1 + ExponentBits + MantissaBits;
    static constexpr std::int32_t q_min = 0;
    static constexpr std::int32_t q_max = (1 << bits) - 1;
};

using fp8_e4m3 = small_float<4, 3, float_specials::nan>;
using fp8_e5m2 = small_float<5, 2, float_specials::infinity_and_nan>;
using fp6_e2m3 = small_float<2, 3>;
using fp6_e3m2 = small_float<3, 2>;
using fp4_e2m1 = small_float<2, 1>;

template <class Float>
using non_saturating =
    small_float<Float::layout.exponent_bits, Float::layout.mantissa_bits, Float::layout.specials, false>;

}  // namespace xq
