// The bits of a binary float that is narrower than float32 in both fields.
#pragma once

#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"

namespace xq {

enum class float_specials : std::uint8_t {
    none,              // every code is a number
    nan,               // all ones is NaN
    infinity_and_nan,  // the top exponent is kept for them, as in IEEE 754
};

struct float_layout {
    int exponent_bits = 0;
    int mantissa_bits = 0;
    float_specials specials = float_specials::none;
    bool saturates = true;  // or too large a value becomes infinity, or NaN where there is none

    XQUANT_INLINE friend constexpr bool operator==(const float_layout&, const float_layout&) = default;
};

namespace detail {

XQUANT_INLINE constexpr bool is_small_float(const float_layout& layout) noexcept {
    const auto [exponent_bits, mantissa_bits, specials, saturates] = layout;
    return 2 <= exponent_bits && exponent_bits <= 5 && 1 <= mantissa_bits && mantissa_bits <= 7 - exponent_bits &&
           specials <= float_specials::infinity_and_nan && (saturates || specials != float_specials::none);
}

// The magnitudes: codes without their sign bit.
class minifloat {
public:
    XQUANT_INLINE explicit constexpr minifloat(const float_layout& layout) noexcept
        : all_ones{(1 << (layout.exponent_bits + layout.mantissa_bits)) - 1},
          largest_code{all_ones - (layout.specials == float_specials::infinity_and_nan
                                       ? 1 << layout.mantissa_bits
                                       : static_cast<int>(layout.specials))},
          overflow_code{largest_code + (layout.saturates ? 0 : 1)},
          dropped_{23 - layout.mantissa_bits},
          min_normal_bits_{(129 - (1 << layout.exponent_bits) / 2) << 23} {}

    // Counts units in the last place, and lets `round` make the count whole. A carry lands in the exponent, and too
    // large a value, infinity and NaN give a code past the largest.
    template <class V, class Round>
    [[nodiscard]] XQUANT_INLINE constexpr ints_of<V> encode(const V& value, Round round) const noexcept {
        const ints_of<V> bits = min(bits_of(value) & magnitude_bits, bits_of(0x1p20F));
        const ints_of<V> exponent = max(bits & infinity_bits, min_normal_bits_);
        const V per_unit = float_of((0x3F800000 + ((23 - dropped_) << 23)) - (exponent - 0x3F800000));
        return round(float_of(bits) * per_unit) + ((exponent - min_normal_bits_) >> dropped_);
    }

    // Takes every code for a finite one.
    template <class I>
    [[nodiscard]] XQUANT_INLINE constexpr auto decode(const I& code) const noexcept {
        const I shifted = code << dropped_;
        const auto subnormal = float_of(shifted + min_normal_bits_) - float_of(min_normal_bits_);
        return select(shifted < (1 << 23), subnormal, float_of(shifted + (min_normal_bits_ - (1 << 23))));
    }

    std::int32_t all_ones;
    std::int32_t largest_code;
    std::int32_t overflow_code;

private:
    int dropped_;
    std::int32_t min_normal_bits_;
};

}  // namespace detail
}  // namespace xq
