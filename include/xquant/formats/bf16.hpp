// bfloat16: the upper half of a float32.
#pragma once

#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/scale_type.hpp"

namespace xq {
namespace detail {

struct bf16_coding {
    static constexpr scale_kind kind = scale_kind::bf16;
    static constexpr float largest = 0x1.FEp127F;

    // Ties to even. A NaN is made quiet, since its payload may lie wholly in the half that is dropped.
    template <class V>
    XQUANT_INLINE static constexpr ints_of<V> encode(const V& value) noexcept {
        ints_of<V> bits = bits_of(value);
        if (any(is_nan(value))) [[unlikely]]
            bits = select(is_nan(value), (bits | 0x400000) & ~0xFFFF, bits);
        return shift_in_zeros(wrapping_add(bits, (shift_in_zeros(bits, 16) & 1) + 0x7FFF), 16);
    }

    template <class I>
    XQUANT_INLINE static constexpr auto decode(const I& code) noexcept {
        return float_of(code << 16);
    }
};

}  // namespace detail

struct bf16 : detail::bf16_coding {
    bf16() = default;
    XQUANT_INLINE explicit constexpr bf16(float value) noexcept : bits{static_cast<std::uint16_t>(encode(value))} {}
    XQUANT_INLINE explicit constexpr operator float() const noexcept { return decode(std::int32_t{bits}); }

    std::uint16_t bits;
};

}  // namespace xq
