// The lanes of the integer kernels that take no dot product, and what they need that differs on a Cortex-M.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/simd/byte_lanes.hpp"
#include "xquant/simd/code_lanes.hpp"
#include "xquant/simd/cortex_m/helium_ints.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::inline XQUANT_ISA {

#ifdef XQUANT_HELIUM
using element_lanes = helium_ints;
#else
using element_lanes = dot_lanes;

// Of at least one byte.
XQUANT_INLINE void copy_run(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    __builtin_memcpy(to, from, bytes);
}
#endif

// How to hold a value that is the same in every lane. Helium has few vector registers, and takes scalar operands.
template <class I>
using uniform = std::conditional_t<is_helium<I>, std::int32_t, I>;

// The next `count` codes, one to a lane. After fewer than a register's, `at` is not to be used. A host's vectors take
// only codes without a sign.
template <class Code, class I>
    requires(!is_helium<I>)
XQUANT_INLINE I take_codes(const std::byte*& at, std::size_t count) noexcept {
    const std::byte* const from = at;
    at += count * sizeof(Code);
    if constexpr (number<I>)
        return *reinterpret_cast<const Code*>(from);
    else
        return code_lanes<I>::template load<sizeof(Code)>(from, count);
}

template <std::size_t Bytes, class I>
XQUANT_INLINE void put_codes(std::byte*& at, I codes, std::size_t count) noexcept {
    code_lanes<I>::template store<Bytes>(at, codes, count);
    at += count * Bytes;
}

template <class I>
XQUANT_INLINE I take_first(std::size_t count, I first, I others) noexcept {
    return select(lane_indices<I>() < static_cast<std::int32_t>(count), first, others);
}

// a * b / 2^31 with ties up, where b is at least 2^30.
template <class I>
XQUANT_INLINE I rounded_high(I a, std::int32_t b) noexcept {
    if constexpr (is_helium<I>) {
        return code_lanes<I>::rounded_high(a, b);
    } else {
#ifdef XQUANT_CORTEX_DSP
        asm("smmlar %0, %0, %1, %0" : "+r"(a) : "r"(b << 1));  // Twice b wraps, which adding a makes up for.
        return a;
#else
        return static_cast<I>((std::int64_t{a} * b + 0x40000000) >> 31);
#endif
    }
}

// Whether there is max_of_codes<Code>, for a register that is full of codes.
#ifdef XQUANT_CORTEX_DSP
template <class I>
inline constexpr bool compares_codes = true;

template <class Code, std::integral I>
XQUANT_INLINE I max_of_codes(I a, I b) noexcept {
    I larger;
    if constexpr (std::is_same_v<Code, std::uint8_t>)
        asm("usub8 %0, %1, %2\n sel %0, %1, %2" : "=&r"(larger) : "r"(a), "r"(b) : "cc");
    else if constexpr (std::is_same_v<Code, std::int8_t>)
        asm("ssub8 %0, %1, %2\n sel %0, %1, %2" : "=&r"(larger) : "r"(a), "r"(b) : "cc");
    else
        asm("ssub16 %0, %1, %2\n sel %0, %1, %2" : "=&r"(larger) : "r"(a), "r"(b) : "cc");
    return larger;
}
#else
template <class I>
inline constexpr bool compares_codes = !number<I>;

template <std::same_as<std::uint8_t> Code, class I>
XQUANT_INLINE I max_of_codes(I a, I b) noexcept {
    return max_of_bytes(a, b);
}
#endif

}  // namespace xq::detail::inline XQUANT_ISA
