// IEEE binary16.
#pragma once

#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/float_layout.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/rounding.hpp"
#include "xquant/core/scale_type.hpp"

namespace xq {
namespace detail {

// A NaN comes out quiet with the top of its payload, as from the instructions of x86 and Arm.
struct f16_coding {
    static constexpr scale_kind kind = scale_kind::f16;
    static constexpr float largest = 65504;

    template <class V>
    XQUANT_INLINE static constexpr ints_of<V> encode(const V& value) noexcept {
        const ints_of<V> bits = bits_of(value) & magnitude_bits;
        const ints_of<V> number = min(
            magnitudes.encode(value, [](const V& units) XQUANT_INLINE_LAMBDA { return nearest_even(units); }), 0x7C00);
        return select(bits > infinity_bits, ((bits >> 13) & 0x3FF) | 0x7E00, number) |
               ((bits_of(value) >> 16) & 0x8000);
    }

    template <class I>
    XQUANT_INLINE static constexpr auto decode(const I& code) noexcept {
        const I size = code & 0x7FFF;
        const I special = (size << 13) | select(size > 0x7C00, I{0x7FC00000}, I{infinity_bits});
        return float_of(select(size >= 0x7C00, special, bits_of(magnitudes.decode(size))) | ((code << 16) & sign_bit));
    }

private:
    static constexpr minifloat magnitudes{{5, 10}};
};

}  // namespace detail

struct f16 : detail::f16_coding {
    f16() = default;
    XQUANT_INLINE explicit constexpr f16(float value) noexcept : bits{static_cast<std::uint16_t>(encode(value))} {}
    XQUANT_INLINE explicit constexpr operator float() const noexcept { return decode(std::int32_t{bits}); }

    std::uint16_t bits;
};

}  // namespace xq
