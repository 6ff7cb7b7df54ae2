// What the integer kernels need of one register besides dot products: its first few codes to and from memory, the high
// half of a product, and a shift for each lane.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/simd/dot.hpp"
#include "xquant/simd/lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

// NEON does that faster than it multiplies 16-bit halves.
inline constexpr bool multiplies_signed_bytes = XQUANT_FLAG(__aarch64__) == 1;

// Templates throughout, so that a file which runs no kernel only parses them.
template <class I>
struct code_lanes;

template <class I>
inline constexpr bool is_helium = false;

#ifdef XQUANT_SIMD

// load<Bytes> extends `count` codes with zeros, and store<Bytes> keeps their low bits. Neither touches another byte.
// high(a, b) is a * b >> 32, and doubled_high(a, b, nudge) is a * b + nudge >> 31, where b and nudge are not negative.
template <class I>
struct code_lanes {
#if defined(XQUANT_AVX512)
    // xsimd would shift each half apart, and join them through memory.
    XQUANT_INLINE static I shift_left(I a, I counts) noexcept {
        return as_lanes(_mm512_sllv_epi32(a.at[0], counts.at[0]));
    }
    XQUANT_INLINE static I shift_right(I a, I counts) noexcept {
        return as_lanes(_mm512_srav_epi32(a.at[0], counts.at[0]));
    }

    template <std::size_t Bytes>
    XQUANT_INLINE static I load(const std::byte* from, std::size_t count) noexcept {
        if constexpr (Bytes == 1) return as_lanes(_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(first(count), from)));
        return as_lanes(_mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(first(count), from)));
    }
    template <std::size_t Bytes>
    XQUANT_INLINE static void store(std::byte* to, I codes, std::size_t count) noexcept {
        if constexpr (Bytes == 1) _mm_mask_storeu_epi8(to, first(count), _mm512_cvtepi32_epi8(codes.at[0]));
        if constexpr (Bytes == 2) _mm256_mask_storeu_epi16(to, first(count), _mm512_cvtepi32_epi16(codes.at[0]));
        if constexpr (Bytes == 4) _mm512_mask_storeu_epi32(to, first(count), codes.at[0]);
    }

    XQUANT_INLINE static I high(I a, I b) noexcept {
        return high_halves(_mm512_mul_epi32(a.at[0], b.at[0]), _mm512_mul_epi32(odd(a), odd(b)));
    }
    XQUANT_INLINE static I doubled_high(I a, I b, I nudge) noexcept {
        const __m512i evens =
            _mm512_add_epi64(_mm512_mul_epi32(a.at[0], b.at[0]), _mm512_maskz_mov_epi32(0x5555, nudge.at[0]));
        const __m512i odds = _mm512_add_epi64(_mm512_mul_epi32(odd(a), odd(b)), odd(nudge));
        return high_halves(_mm512_add_epi64(evens, evens), _mm512_add_epi64(odds, odds));
    }

private:
    XQUANT_INLINE static __mmask16 first(std::size_t count) noexcept {
        return static_cast<__mmask16>((1U << count) - 1);
    }
    XQUANT_INLINE static __m512i odd(I a) noexcept { return _mm512_srli_epi64(a.at[0], 32); }
    XQUANT_INLINE static I high_halves(__m512i evens, __m512i odds) noexcept {
        return as_lanes(_mm512_mask_shuffle_epi32(odds, 0x5555, evens, _MM_PERM_DDBB));
    }
#else
    XQUANT_INLINE static I shift_left(I a, I counts) noexcept { return as_lanes(a.at[0] << counts.at[0]); }
    XQUANT_INLINE static I shift_right(I a, I counts) noexcept { return as_lanes(a.at[0] >> counts.at[0]); }

    template <std::size_t Bytes>
    XQUANT_INLINE static I load(const std::byte* from, std::size_t count) noexcept {
        if (count == width<I>) return widen<Bytes>(from);
        std::byte some[Bytes * width<I>]{};
        __builtin_memcpy(some, from, Bytes * count);
        return widen<Bytes>(some);
    }
    template <std::size_t Bytes>
    XQUANT_INLINE static void store(std::byte* to, I codes, std::size_t count) noexcept {
        const auto narrowed = narrow<Bytes>(codes);
        if (count == width<I>) {
            __builtin_memcpy(to, &narrowed, Bytes * width<I>);
        } else {
            const auto copy = narrowed;  // Only this path needs it in memory.
            __builtin_memcpy(to, &copy, Bytes * count);
        }
    }

#if defined(__AVX2__)
    XQUANT_INLINE static I high(I a, I b) noexcept {
        return high_halves(_mm256_mul_epi32(a.at[0], b.at[0]), _mm256_mul_epi32(odd(a), odd(b)));
    }
    XQUANT_INLINE static I doubled_high(I a, I b, I nudge) noexcept {
        const __m256i even_nudge = _mm256_blend_epi32(nudge.at[0], _mm256_setzero_si256(), 0xAA);
        const __m256i evens = _mm256_add_epi64(_mm256_mul_epi32(a.at[0], b.at[0]), even_nudge);
        const __m256i odds = _mm256_add_epi64(_mm256_mul_epi32(odd(a), odd(b)), odd(nudge));
        return high_halves(_mm256_add_epi64(evens, evens), _mm256_add_epi64(odds, odds));
    }

private:
    XQUANT_INLINE static __m256i odd(I a) noexcept { return _mm256_srli_epi64(a.at[0], 32); }
    XQUANT_INLINE static I high_halves(__m256i evens, __m256i odds) noexcept {
        return as_lanes(_mm256_blend_epi32(_mm256_srli_epi64(evens, 32), odds, 0xAA));
    }
    template <std::size_t Bytes>
    XQUANT_INLINE static I widen(const std::byte* from) noexcept {
        if constexpr (Bytes == 1) return as_lanes(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
        return as_lanes(_mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
    }
    template <std::size_t Bytes>
    XQUANT_INLINE static auto narrow(I codes) noexcept {
        if constexpr (Bytes == 4) {
            return codes.at[0].data;
        } else {
            const __m256i low =
                _mm256_shuffle_epi8(codes.at[0], _mm256_set1_epi64x(Bytes == 1 ? 0x0C080400 : 0x0D0C090805040100));
            const __m128i upper = _mm256_extracti128_si256(low, 1);
            return Bytes == 1 ? _mm_unpacklo_epi32(_mm256_castsi256_si128(low), upper)
                              : _mm_unpacklo_epi64(_mm256_castsi256_si128(low), upper);
        }
    }
#elif defined(__SSE2__)
    // SSE2 multiplies without a sign, which makes a negative a larger by 2^32.
    XQUANT_INLINE static I high(I a, I b) noexcept {
        return high_halves(_mm_mul_epu32(a.at[0], b.at[0]), _mm_mul_epu32(odd(a), odd(b))) - ((a >> 31) & b);
    }
    XQUANT_INLINE static I doubled_high(I a, I b, I nudge) noexcept {
        const __m128i even_nudge = _mm_and_si128(nudge.at[0], _mm_set1_epi64x(0xFFFFFFFF));
        const __m128i evens = _mm_add_epi64(_mm_mul_epu32(a.at[0], b.at[0]), even_nudge);
        const __m128i odds = _mm_add_epi64(_mm_mul_epu32(odd(a), odd(b)), odd(nudge));
        return high_halves(_mm_add_epi64(evens, evens), _mm_add_epi64(odds, odds)) - ((a >> 31) & (b + b));
    }

private:
    XQUANT_INLINE static __m128i odd(I a) noexcept { return _mm_srli_epi64(a.at[0], 32); }
    XQUANT_INLINE static I high_halves(__m128i evens, __m128i odds) noexcept {
        return as_lanes(_mm_unpackhi_epi64(_mm_unpacklo_epi32(evens, odds), _mm_unpackhi_epi32(evens, odds)));
    }
    template <std::size_t Bytes>
    XQUANT_INLINE static I widen(const std::byte* from) noexcept {
        std::int64_t codes = 0;
        __builtin_memcpy(&codes, from, 4 * Bytes);
        const __m128i zero = _mm_setzero_si128();
        const __m128i low = _mm_set_epi64x(0, codes);
        return as_lanes(_mm_unpacklo_epi16(Bytes == 1 ? _mm_unpacklo_epi8(low, zero) : low, zero));
    }
    // Packing saturates, so the codes are first made to fit.
    template <std::size_t Bytes>
    XQUANT_INLINE static __m128i narrow(I codes) noexcept {
        if constexpr (Bytes == 4) return codes.at[0];
        const I fitted = Bytes == 1 ? codes & 255 : (codes << 16) >> 16;
        const __m128i halves = _mm_packs_epi32(fitted.at[0], fitted.at[0]);
        return Bytes == 1 ? _mm_packus_epi16(halves, halves) : halves;
    }
#elif defined(__aarch64__)
    XQUANT_INLINE static I high(I a, I b) noexcept { return as_lanes(vqdmulhq_s32(a.at[0], b.at[0])) >> 1; }
    XQUANT_INLINE static I doubled_high(I a, I b, I nudge) noexcept {
        const int64x2_t low =
            vmlal_s32(vmovl_s32(vget_low_s32(nudge.at[0])), vget_low_s32(a.at[0]), vget_low_s32(b.at[0]));
        const int64x2_t upper = vmlal_high_s32(vmovl_high_s32(nudge.at[0]), a.at[0], b.at[0]);
        return as_lanes(vshrn_high_n_s64(vshrn_n_s64(low, 31), upper, 31));
    }

private:
    template <std::size_t Bytes>
    XQUANT_INLINE static I widen(const std::byte* from) noexcept {
        std::uint64_t codes = 0;
        __builtin_memcpy(&codes, from, 4 * Bytes);
        const uint16x4_t halves = Bytes == 1 ? vget_low_u16(vmovl_u8(vcreate_u8(codes))) : vcreate_u16(codes);
        return as_lanes(vreinterpretq_s32_u32(vmovl_u16(halves)));
    }
    template <std::size_t Bytes>
    XQUANT_INLINE static auto narrow(I codes) noexcept {
        const int16x4_t halves = vmovn_s32(codes.at[0]);
        if constexpr (Bytes == 4)
            return codes.at[0].data;
        else if constexpr (Bytes == 2)
            return halves;
        else
            return vmovn_s16(vcombine_s16(halves, halves));
    }
#else
    XQUANT_INLINE static I high(I a, I b) noexcept { return doubled_high(a, b, 0) >> 1; }
    XQUANT_INLINE static I doubled_high(I a, I b, I nudge) noexcept {
        return lane_by_lane<I>([&](std::size_t i) XQUANT_INLINE_LAMBDA {
            return (std::int64_t{a.lane(i)} * b.lane(i) + nudge.lane(i)) >> 31;
        });
    }

private:
    template <std::size_t Bytes>
    XQUANT_INLINE static I widen(const std::byte* from) noexcept {
        return isa_of<I>::portable_lanes::template load<8 * Bytes, false, I>(from);
    }
    template <std::size_t Bytes>
    XQUANT_INLINE static auto narrow(I codes) noexcept {
        if constexpr (Bytes == 4)
            return codes;
        else
            return low_fields<8 * Bytes>(codes);
    }
#endif
#endif
};

#endif

// The codes must be aligned to their size.
template <std::integral I>
struct code_lanes<I> {
    template <std::size_t Bytes>
    using code =
        std::conditional_t<Bytes == 1, std::uint8_t, std::conditional_t<Bytes == 2, std::uint16_t, std::uint32_t>>;

    XQUANT_INLINE static I shift_left(I a, I count) noexcept { return a << count; }
    XQUANT_INLINE static I shift_right(I a, I count) noexcept { return a >> count; }
    XQUANT_INLINE static I high(I a, I b) noexcept { return static_cast<I>((std::int64_t{a} * b) >> 32); }

    template <std::size_t Bytes>
    XQUANT_INLINE static I load(const std::byte* from, std::size_t /*count*/) noexcept {
        return *reinterpret_cast<const code<Bytes>*>(from);
    }
    template <std::size_t Bytes>
    XQUANT_INLINE static void store(std::byte* to, I value, std::size_t /*count*/) noexcept {
        *reinterpret_cast<code<Bytes>*>(to) = static_cast<code<Bytes>>(value);
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
