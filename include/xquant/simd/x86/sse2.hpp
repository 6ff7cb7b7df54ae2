// SSE2, which every x86-64 has. xsimd adds SSE4.1's minimum, maximum and blend where that is enabled.
#pragma once

#include "xquant/simd/portable_lanes.hpp"

#if defined(XQUANT_SIMD) && defined(__SSE2__)
namespace xq::detail::inline XQUANT_ISA {

struct sse2 : portable_lanes<std::conditional_t<xsimd::sse4_1::supported(), xsimd::sse4_1, xsimd::sse2>, 4> {
    static constexpr const char* name = "sse2";

    // Each code is first moved to the top of its lane, so that one shift extends it with or without its sign.
    template <int Bits, bool Signed, class I = ints>
    XQUANT_INLINE static I load(const std::byte* from) noexcept {
        __m128i halves[2];
        if constexpr (Bits == 16) {
            halves[0] = read_register(from);
            halves[1] = read_register(from + 16);
        } else {
            const __m128i held = Bits == 8 ? read_register(from) : _mm_loadu_si64(from);
            const __m128i bytes = Bits == 8 ? held : _mm_unpacklo_epi8(_mm_slli_epi16(held, 4), held);
            halves[0] = _mm_unpacklo_epi8(bytes, bytes);
            halves[1] = _mm_unpackhi_epi8(bytes, bytes);
        }
        return I::from([&halves](std::size_t k) XQUANT_INLINE_LAMBDA {
            const __m128i half = halves[k / 2];
            const __m128i on_top = k % 2 == 0 ? _mm_unpacklo_epi16(half, half) : _mm_unpackhi_epi16(half, half);
            return Signed ? _mm_srai_epi32(on_top, 32 - Bits) : _mm_srli_epi32(on_top, 32 - Bits);
        });
    }

    // Keeps each code's low bits, so the sign does not matter. Packing saturates, so they are first made to fit.
    template <int Bits>
    XQUANT_INLINE static void store(std::byte* to, const ints& codes) noexcept {
        const shorts halves = pack(Bits == 16 ? (codes << 16) >> 16 : codes);
        if constexpr (Bits == 16)
            halves.store(to);
        else
            write(to, as_fields<Bits>(pack_unsigned(halves & 255)));
    }

    XQUANT_INLINE static int_batch round(float_batch values) noexcept { return _mm_cvtps_epi32(values); }

    XQUANT_INLINE static shorts pack(const long_ints& codes) noexcept {
        return shorts::from([&codes](std::size_t k)
                                XQUANT_INLINE_LAMBDA { return _mm_packs_epi32(codes.at[2 * k], codes.at[2 * k + 1]); });
    }

    template <int Bits>
    XQUANT_INLINE static auto fields_above(const shorts& codes, char least, char span) noexcept {
        return as_fields<Bits>(
            _mm_add_epi8(_mm_min_epu8(pack_unsigned(codes), _mm_set1_epi8(span)), _mm_set1_epi8(least)));
    }

    template <std::size_t Registers>
    XQUANT_INLINE static int_batch max_of_pairs(int_batch a, int_batch b) noexcept {
        if constexpr (Registers == 2)
            return xsimd::max(xsimd::zip_lo(a, b), xsimd::zip_hi(a, b));
        else
            return xsimd::max(int_batch{_mm_unpacklo_epi64(a, b)}, int_batch{_mm_unpackhi_epi64(a, b)});
    }

private:
    XQUANT_INLINE static __m128i pack_unsigned(const shorts& codes) noexcept {
        return _mm_packus_epi16(codes.at[0], codes.at[1]);
    }

    template <int Bits>
    XQUANT_INLINE static auto as_fields(__m128i bytes) noexcept {
        if constexpr (Bits == 8) {
            return bytes;
        } else {
            const __m128i nibbles = _mm_and_si128(bytes, _mm_set1_epi8(15));
            const __m128i pairs = _mm_and_si128(_mm_or_si128(nibbles, _mm_srli_epi16(nibbles, 4)), _mm_set1_epi16(255));
            return _mm_packus_epi16(pairs, pairs)[0];
        }
    }

    XQUANT_INLINE static __m128i read_register(const std::byte* from) noexcept {
        return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
#endif
