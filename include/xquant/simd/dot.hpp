// Exact integer dot products. A 32-bit lane holds four bytes or two 16-bit halves, and each function adds the products
// of a lane's parts to the same lane of `sums`, modulo 2^32. No sum saturates on the way.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

using dot_lanes = ints_of<narrow_floats>;  // one register, or one int32_t

// Which product of bytes is one instruction.
#if defined(XQUANT_SIMD) && defined(XQUANT_AVX512)
#define XQUANT_DOT_BITS 512
inline constexpr bool has_u8s8_dot = XQUANT_FLAG(__AVX512VNNI__) == 1;
inline constexpr bool has_s8s8_dot = false;
inline constexpr const char* dot_isa_name = has_u8s8_dot ? "avx512_vnni" : native::name;
#elif defined(XQUANT_SIMD) && defined(__AVX2__)
#define XQUANT_DOT_BITS 256
inline constexpr bool has_u8s8_dot = XQUANT_FLAG(__AVXVNNI__) == 1;
inline constexpr bool has_s8s8_dot = false;
inline constexpr const char* dot_isa_name = has_u8s8_dot ? "avx2_vnni" : native::name;
#else
inline constexpr bool has_u8s8_dot = false;
inline constexpr bool has_s8s8_dot = has_vectors && XQUANT_FLAG(__ARM_FEATURE_DOTPROD) == 1;
#if defined(XQUANT_HELIUM)
inline constexpr const char* dot_isa_name = "helium";
#elif defined(XQUANT_CORTEX_DSP)
inline constexpr const char* dot_isa_name = "cortex_dsp";
#else
inline constexpr const char* dot_isa_name = has_s8s8_dot ? "neon_dot" : native::name;
#endif
#endif

// One lane.
template <class A, class B>
XQUANT_INLINE constexpr std::int32_t dot_parts(std::int32_t sum, std::int32_t a, std::int32_t b) noexcept {
    for (unsigned bit = 0; bit < 32; bit += 8 * sizeof(A)) {
        sum = wrapping_add(sum, std::int32_t{static_cast<A>(a >> bit)} * static_cast<B>(b >> bit));
    }
    return sum;
}
XQUANT_INLINE constexpr std::int32_t dot_s16(std::int32_t sums, std::int32_t a, std::int32_t b) noexcept {
    return dot_parts<std::int16_t, std::int16_t>(sums, a, b);
}
XQUANT_INLINE constexpr std::int32_t dot_s8s8(std::int32_t sums, std::int32_t a, std::int32_t b) noexcept {
    return dot_parts<std::int8_t, std::int8_t>(sums, a, b);
}
XQUANT_INLINE constexpr std::int32_t dot_u8s8(std::int32_t sums, std::int32_t a, std::int32_t b) noexcept {
    return dot_parts<std::uint8_t, std::int8_t>(sums, a, b);
}
// The bytes of `a` must be at most 127, which makes this the fastest where no product of bytes is one instruction.
XQUANT_INLINE constexpr std::int32_t dot_u7s8(std::int32_t sums, std::int32_t a, std::int32_t b) noexcept {
    return dot_u8s8(sums, a, b);
}

#ifdef XQUANT_SIMD

XQUANT_INLINE dot_lanes as_lanes(native::int_batch batch) noexcept {
    dot_lanes lanes;
    lanes.at[0] = batch;
    return lanes;
}

#if defined(__SSE2__)

#if !defined(XQUANT_DOT_BITS)
#define XQUANT_X86(name) _mm_##name
#elif XQUANT_DOT_BITS == 256
#define XQUANT_X86(name) _mm256_##name
#define XQUANT_VNNI(name) "%{vex%} " name " %2, %1, %0"
#define XQUANT_VNNI_REGISTER "x"
#else
#define XQUANT_X86(name) _mm512_##name
#define XQUANT_VNNI(name) name " %2, %1, %0"
#define XQUANT_VNNI_REGISTER "v"
#endif

// In assembly, because with these intrinsics GCC 16 copies and spills more of the sums.
#define XQUANT_ADD_PRODUCTS(name)                                                  \
    asm(XQUANT_VNNI(name)                                                          \
        : "+" XQUANT_VNNI_REGISTER(sums.at[0].data)                                \
        : XQUANT_VNNI_REGISTER(a.at[0].data), XQUANT_VNNI_REGISTER(b.at[0].data)); \
    return sums

#if (XQUANT_DOT_BITS + 0 == 512 && defined(__AVX512VNNI__)) || (XQUANT_DOT_BITS + 0 == 256 && defined(__AVXVNNI__))
XQUANT_INLINE dot_lanes dot_s16(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept { XQUANT_ADD_PRODUCTS("vpdpwssd"); }
XQUANT_INLINE dot_lanes dot_u8s8(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept { XQUANT_ADD_PRODUCTS("vpdpbusd"); }
XQUANT_INLINE dot_lanes dot_u7s8(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept { return dot_u8s8(sums, a, b); }
// a * b = (a + 128) * b - 128 * b
XQUANT_INLINE dot_lanes dot_s8s8(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept {
    const dot_lanes top_bits = static_cast<std::int32_t>(0x80808080);
    return dot_u8s8(sums, a ^ top_bits, b) - dot_u8s8(dot_lanes{0}, top_bits, b);
}
#else
XQUANT_INLINE dot_lanes dot_s16(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept {
    return sums + as_lanes(XQUANT_X86(madd_epi16)(a.at[0], b.at[0]));
}
XQUANT_INLINE dot_lanes odd_signed_bytes(dot_lanes a) noexcept { return as_lanes(XQUANT_X86(srai_epi16)(a.at[0], 8)); }
XQUANT_INLINE dot_lanes dot_s8s8(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept {
    sums = dot_s16(sums, odd_signed_bytes(a << 8), odd_signed_bytes(b << 8));
    return dot_s16(sums, odd_signed_bytes(a), odd_signed_bytes(b));
}
XQUANT_INLINE dot_lanes dot_u8s8(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept {
    sums = dot_s16(sums, a & 0x00FF00FF, odd_signed_bytes(b << 8));
    return dot_s16(sums, as_lanes(XQUANT_X86(srli_epi16)(a.at[0], 8)), odd_signed_bytes(b));
}
XQUANT_INLINE dot_lanes dot_u7s8(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept {
#ifdef __SSSE3__
    return dot_s16(sums, as_lanes(XQUANT_X86(maddubs_epi16)(a.at[0], b.at[0])), 0x00010001);
#else
    return dot_u8s8(sums, a, b);
#endif
}
#endif

#undef XQUANT_ADD_PRODUCTS
#undef XQUANT_VNNI_REGISTER
#undef XQUANT_VNNI
#undef XQUANT_X86

#elif defined(__aarch64__)

XQUANT_INLINE dot_lanes dot_s16(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept {
    const int16x8_t x = vreinterpretq_s16_s32(a.at[0]);
    const int16x8_t y = vreinterpretq_s16_s32(b.at[0]);
    return sums + as_lanes(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
}
XQUANT_INLINE dot_lanes dot_s8s8(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept {
    const int8x16_t x = vreinterpretq_s8_s32(a.at[0]);
    const int8x16_t y = vreinterpretq_s8_s32(b.at[0]);
#ifdef __ARM_FEATURE_DOTPROD
    return as_lanes(vdotq_s32(sums.at[0], x, y));
#else
    const int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y)));
    return sums + as_lanes(vpaddq_s32(low, vpaddlq_s16(vmull_high_s8(x, y))));
#endif
}
XQUANT_INLINE dot_lanes dot_u7s8(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept {
#ifdef __ARM_FEATURE_DOTPROD
    return dot_s8s8(sums, a, b);
#else
    const int8x16_t x = vreinterpretq_s8_s32(a.at[0]);
    const int8x16_t y = vreinterpretq_s8_s32(b.at[0]);
    const int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y)), vmull_high_s8(x, y));
    return as_lanes(vpadalq_s16(sums.at[0], pairs));
#endif
}
// a * b = (a - 128) * b - (-128) * b
XQUANT_INLINE dot_lanes dot_u8s8(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept {
    const dot_lanes top_bits = static_cast<std::int32_t>(0x80808080);
    return dot_s8s8(sums, a ^ top_bits, b) - dot_s8s8(dot_lanes{0}, top_bits, b);
}

#else

template <class A, class B>
XQUANT_INLINE dot_lanes dot_each(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept {
    return lane_by_lane<dot_lanes>(
        [&](std::size_t i) XQUANT_INLINE_LAMBDA { return dot_parts<A, B>(sums.lane(i), a.lane(i), b.lane(i)); });
}
XQUANT_INLINE dot_lanes dot_s16(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept {
    return dot_each<std::int16_t, std::int16_t>(sums, a, b);
}
XQUANT_INLINE dot_lanes dot_s8s8(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept {
    return dot_each<std::int8_t, std::int8_t>(sums, a, b);
}
XQUANT_INLINE dot_lanes dot_u8s8(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept {
    return dot_each<std::uint8_t, std::int8_t>(sums, a, b);
}
XQUANT_INLINE dot_lanes dot_u7s8(dot_lanes sums, dot_lanes a, dot_lanes b) noexcept { return dot_u8s8(sums, a, b); }

#endif

#endif
#undef XQUANT_DOT_BITS

}  // namespace xq::detail::inline XQUANT_ISA
