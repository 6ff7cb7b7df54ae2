// What all of ggml's formats do with their scales.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/block_lanes.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::inline XQUANT_ISA {

// a * b, rounded before it meets a sum.
template <class A, class B>
XQUANT_INLINE constexpr auto times(const A& a, const B& b) noexcept {
    return unfused(a * b);
}

// 1 / x, or 0 where that is not finite.
template <class V>
XQUANT_INLINE constexpr V inverse_or_zero(const V& x) noexcept {
    const auto usable = (bits_of(x) & magnitude_bits) > bits_of(0x1p-128F);
    return select(usable, V{1}, V{0}) / select(usable, x, V{1});
}

template <class V>
XQUANT_INLINE constexpr bool any_overflows_f16(const V& x) noexcept {
    return any(magnitude(x) >= 65520.0F);
}

// False if the f16 is not finite.
template <class V>
[[nodiscard]] XQUANT_INLINE constexpr bool read_scale(const std::byte* from, float& scale) noexcept {
    // On the high byte alone, since a constant of 16 bits stalls Intel's decoders.
    if ((from[1] & std::byte{0x7C}) == std::byte{0x7C}) [[unlikely]]
        return false;
    scale = widen_f16<V>(load_bytes<std::uint16_t>(from));
    return true;
}

}  // namespace xq::detail::inline XQUANT_ISA
