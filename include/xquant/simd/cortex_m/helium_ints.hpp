// One Helium register as four int32 lanes, with the primitives of core/lane.hpp. It is assembly because <arm_mve.h>
// takes seconds to parse, and GCC 12 keeps in a vector register what an instruction could take from a scalar one.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/simd/code_lanes.hpp"
#include "xquant/simd/target.hpp"

#ifdef XQUANT_HELIUM

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of assembly

// Clang has no name for the predicate register, and keeps nothing in it across assembly.
#ifdef __clang__
#define XQUANT_PREDICATE "cc"
#else
#define XQUANT_PREDICATE "p0"
#endif

#define XQUANT_OF_VECTORS(instruction, a, b)                                     \
    helium_ints made;                                                            \
    asm(instruction " %q0, %q1, %q2" : "=w"(made.all) : "w"(a.all), "w"(b.all)); \
    return made
#define XQUANT_WITH_SCALAR(instruction, a, b)                               \
    helium_ints made;                                                       \
    asm(instruction " %q0, %q1, %2" : "=w"(made.all) : "w"(a.all), "r"(b)); \
    return made
#define XQUANT_SHIFTED(instruction, a, count)               \
    asm(instruction " %q0, %1" : "+w"(a.all) : "r"(count)); \
    return a

// A load or store of the first `count` of `lanes` lanes, which moves `at` on by `bytes`.
#define XQUANT_TRANSFER(instruction, type, lane_bits, value, bytes)                                \
    if (__builtin_constant_p(count) != 0 && count == 128 / lane_bits)                              \
        asm volatile(instruction type " %q0, [%1], #" #bytes : value, "+l"(at) : : "memory");      \
    else                                                                                           \
        asm volatile("vctp." #lane_bits " %2\n vpst\n" instruction "t" type " %q0, [%1], #" #bytes \
                     : value, "+l"(at)                                                             \
                     : "r"(count)                                                                  \
                     : "memory", XQUANT_PREDICATE)

// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(misc-const-correctness): the assembly writes to them
namespace xq::detail::inline XQUANT_ISA {

struct helium_ints {
    using value_type = std::int32_t;
    using lanes [[gnu::vector_size(16)]] = std::int32_t;
    static constexpr std::size_t size = 4;

    lanes all;

    helium_ints() = default;
    // NOLINTNEXTLINE(google-explicit-constructor): a number stands for itself in every lane
    XQUANT_INLINE helium_ints(std::int32_t value) noexcept { asm("vdup.32 %q0, %1" : "=w"(all) : "r"(value)); }

    XQUANT_INLINE static helium_ints load(const void* at, std::size_t count = 16) noexcept {
        helium_ints made;
        XQUANT_TRANSFER("vldrb", ".u8", 8, "=w"(made.all), 16);
        return made;
    }
    XQUANT_INLINE void store(void* at, std::size_t count = 16) const noexcept {
        lanes copy = all;
        XQUANT_TRANSFER("vstrb", ".8", 8, "+w"(copy), 16);
    }

    using self = helium_ints;
    XQUANT_INLINE friend self operator+(self a, self b) noexcept {
        asm("vadd.i32 %q0, %q0, %q1" : "+w"(a.all) : "w"(b.all));  // In place, which spares GCC a register.
        return a;
    }
    XQUANT_INLINE friend self operator-(self a, self b) noexcept { XQUANT_OF_VECTORS("vsub.i32", a, b); }
    XQUANT_INLINE friend self operator*(self a, self b) noexcept { XQUANT_OF_VECTORS("vmul.i32", a, b); }
    XQUANT_INLINE friend self operator^(self a, self b) noexcept { XQUANT_OF_VECTORS("veor", a, b); }
    XQUANT_INLINE friend self min(self a, self b) noexcept { XQUANT_OF_VECTORS("vmin.s32", a, b); }
    XQUANT_INLINE friend self max(self a, self b) noexcept { XQUANT_OF_VECTORS("vmax.s32", a, b); }
    XQUANT_INLINE friend self operator+(self a, std::int32_t b) noexcept { XQUANT_WITH_SCALAR("vadd.i32", a, b); }
    XQUANT_INLINE friend self operator-(self a, std::int32_t b) noexcept { XQUANT_WITH_SCALAR("vsub.i32", a, b); }
    XQUANT_INLINE friend self operator>>(self a, std::int32_t n) noexcept { return a << -n; }
    XQUANT_INLINE friend self operator<<(self a, std::int32_t n) noexcept {
        if (__builtin_constant_p(n) != 0 && n == 0) return a;
        XQUANT_SHIFTED("vshl.s32", a, n);
    }

    XQUANT_INLINE friend self take_first(std::size_t count, self first, self others) noexcept {
        asm("vctp.32 %2\n vpsel %q0, %q0, %q1" : "+w"(first.all) : "w"(others.all), "r"(count) : XQUANT_PREDICATE);
        return first;
    }
    XQUANT_INLINE friend std::int32_t max_of_lanes(self a) noexcept {
        std::int32_t peak = INT32_MIN;
        asm("vmaxv.s32 %0, %q1" : "+r"(peak) : "w"(a.all));
        return peak;
    }
};

template <>
inline constexpr bool is_helium<helium_ints> = true;

template <std::same_as<helium_ints> I>
struct code_lanes<I> {
    XQUANT_INLINE static I shift_right(I a, I counts) noexcept { XQUANT_OF_VECTORS("vshl.s32", a, (I{0} - counts)); }
    XQUANT_INLINE static I shift_left_saturating(I a, std::int32_t n) noexcept { XQUANT_SHIFTED("vqshl.s32", a, n); }
    // To the right, with ties up, for a count below zero.
    XQUANT_INLINE static I shift_rounding(I a, std::int32_t n) noexcept { XQUANT_SHIFTED("vrshl.s32", a, n); }

    XQUANT_INLINE static I high(I a, I b) noexcept { XQUANT_OF_VECTORS("vmulh.s32", a, b); }
    XQUANT_INLINE static I doubled_high(I a, std::int32_t b) noexcept { XQUANT_WITH_SCALAR("vqdmulh.s32", a, b); }
    XQUANT_INLINE static I rounded_high(I a, std::int32_t b) noexcept { XQUANT_WITH_SCALAR("vqrdmulh.s32", a, b); }
};

template <class Code, std::same_as<helium_ints> I>
XQUANT_INLINE I take_codes(const std::byte*& at, std::size_t count) noexcept {
    I made;
    if constexpr (std::is_same_v<Code, std::int8_t>) {
        XQUANT_TRANSFER("vldrb", ".s32", 32, "=w"(made.all), 4);
    } else if constexpr (std::is_same_v<Code, std::uint8_t>) {
        XQUANT_TRANSFER("vldrb", ".u32", 32, "=w"(made.all), 4);
    } else if constexpr (std::is_same_v<Code, std::int16_t>) {
        XQUANT_TRANSFER("vldrh", ".s32", 32, "=w"(made.all), 8);
    } else {
        XQUANT_TRANSFER("vldrh", ".u32", 32, "=w"(made.all), 8);
    }
    return made;
}

template <std::size_t Bytes>
XQUANT_INLINE void put_codes(std::byte*& at, helium_ints codes, std::size_t count) noexcept {
    if constexpr (Bytes == 1) {
        XQUANT_TRANSFER("vstrb", ".32", 32, "+w"(codes.all), 4);
    } else {
        XQUANT_TRANSFER("vstrh", ".32", 32, "+w"(codes.all), 8);
    }
}

template <class Code>
XQUANT_INLINE helium_ints max_of_codes(helium_ints a, helium_ints b) noexcept {
    if constexpr (std::is_same_v<Code, std::uint8_t>) {
        XQUANT_OF_VECTORS("vmax.u8", a, b);
    } else if constexpr (std::is_same_v<Code, std::int8_t>) {
        XQUANT_OF_VECTORS("vmax.s8", a, b);
    } else {
        XQUANT_OF_VECTORS("vmax.s16", a, b);
    }
}

XQUANT_INLINE helium_ints look_up_bytes(const std::byte* table, helium_ints indices) noexcept {
    helium_ints found;
    asm volatile("vldrb.u8 %q0, [%1, %q2]" : "=&w"(found.all) : "r"(table), "w"(indices.all) : "memory");
    return found;
}

// For short runs, a call of memcpy costs more than the copy.
XQUANT_INLINE void copy_run(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    helium_ints moved;
    asm volatile("dlstp.8 lr, %3\n 1: vldrb.u8 %q0, [%2], #16\n vstrb.8 %q0, [%1], #16\n letp lr, 1b"
                 : "=&w"(moved.all), "+&r"(to), "+&r"(from)
                 : "r"(bytes)
                 : "lr", "memory");
}

}  // namespace xq::detail::inline XQUANT_ISA
// NOLINTEND(misc-const-correctness)

#undef XQUANT_OF_VECTORS
#undef XQUANT_WITH_SCALAR
#undef XQUANT_SHIFTED
#undef XQUANT_TRANSFER
#undef XQUANT_PREDICATE
#endif
