// AVX-512 with the F, CD, BW, DQ and VL extensions.
#pragma once

#include "xquant/simd/portable_lanes.hpp"

#if defined(XQUANT_SIMD) && defined(XQUANT_AVX512)
namespace xq::detail::inline XQUANT_ISA {

// Two registers, not four, so that a group of 32 is one step.
struct avx512 : portable_lanes<xsimd::avx512bw, 2> {
    static constexpr const char* name = "avx512";
    static constexpr bool has_fma = true;
    static constexpr bool has_f16 = true;

    template <int Bits, bool Signed, class I = ints>
    XQUANT_INLINE static I load(const std::byte* from) noexcept {
        return I::from([from](std::size_t k) XQUANT_INLINE_LAMBDA {
            const std::byte* const at = from + k * 2 * Bits;
            if constexpr (Bits == 4) {
                const __m128i words = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from) + k / 2);
                const int_batch picks = _mm512_set_epi32(1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0);
                const __m512i all =
                    _mm512_permutexvar_epi32(k % 2 == 0 ? picks : picks + 2, _mm512_castsi128_si512(words));
                const __m512i on_top =
                    _mm512_sllv_epi32(all, _mm512_set_epi32(0, 4, 8, 12, 16, 20, 24, 28, 0, 4, 8, 12, 16, 20, 24, 28));
                return Signed ? _mm512_srai_epi32(on_top, 28) : _mm512_srli_epi32(on_top, 28);
            } else if constexpr (Bits == 8) {
                const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
                return Signed ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes);
            } else {
                return Signed ? _mm512_cvtepi16_epi32(read_half(at)) : _mm512_cvtepu16_epi32(read_half(at));
            }
        });
    }

    // Packing works on each quarter of a register, so a shuffle puts its results back in order.
    template <int Bits>
    XQUANT_INLINE static void store(std::byte* to, const ints& codes) noexcept {
        if constexpr (Bits == 16) {
            const ints low_bits = codes & 0xFFFF;
            const __m512i halves = _mm512_packus_epi32(low_bits.at[0], low_bits.at[1]);
            write(to, _mm512_permutexvar_epi64(_mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0), halves));
        } else {
            const __m512i halves = _mm512_packs_epi32(codes.at[0], codes.at[1]);
            const auto fields = as_fields<Bits>(_mm512_shuffle_epi8(halves, _mm512_set1_epi64(0x0E0C0A0806040200)));
            __builtin_memcpy(to, &fields, sizeof fields / 2);
        }
    }

    XQUANT_INLINE static int_batch round(float_batch values) noexcept { return _mm512_cvtps_epi32(values); }

    XQUANT_INLINE static shorts pack(const long_ints& codes) noexcept {
        return shorts::from([&codes](std::size_t k) XQUANT_INLINE_LAMBDA {
            return _mm512_packs_epi32(codes.at[2 * k], codes.at[2 * k + 1]);
        });
    }

    template <int Bits>
    XQUANT_INLINE static auto fields_above(const shorts& codes, char least, char span) noexcept {
        const __m512i clamped = _mm512_min_epu8(_mm512_packus_epi16(codes.at[0], codes.at[1]), _mm512_set1_epi8(span));
        return as_fields<Bits>(_mm512_add_epi8(clamped, _mm512_set1_epi8(least)));
    }

    template <int Entries>
    XQUANT_INLINE static float_batch look_up(const float* table, int_batch index) noexcept {
        return _mm512_permutexvar_ps(index, _mm512_loadu_ps(table));
    }

    XQUANT_INLINE static int_batch plus_one_if(const auto& mask, int_batch x) noexcept {
        return _mm512_mask_add_epi32(x, static_cast<__mmask16>(mask.data), x, _mm512_set1_epi32(1));
    }

    // Each of a step's nibbles picks an entry of the table in its own register.
    static constexpr bool looks_up_nibbles = true;
    template <bool Signed>
    XQUANT_INLINE static long_ints every_nibble() noexcept {
        const __m512i with_sign = _mm512_set_epi32(-1, -2, -3, -4, -5, -6, -7, -8, 7, 6, 5, 4, 3, 2, 1, 0);
        return long_ints::from([&](std::size_t) XQUANT_INLINE_LAMBDA { return with_sign; }) & (Signed ? -1 : 15);
    }
    XQUANT_INLINE static long_floats look_up_nibbles(const std::byte* from, const long_floats& tables) noexcept {
        const int_batch byte_of_lane = _mm512_set_epi32(7, 7, 6, 6, 5, 5, 4, 4, 3, 3, 2, 2, 1, 1, 0, 0);
        return long_floats::from([&](std::size_t k) XQUANT_INLINE_LAMBDA {
            const __m512i bytes =
                _mm512_broadcast_i32x4(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from) + k / 2));
            const __m512i both = _mm512_shuffle_epi8(bytes, byte_of_lane | (byte_of_lane + 8) << 16);
            const __m512i index = _mm512_srlv_epi32(both, _mm512_set1_epi64(k % 2 == 0 ? 0x400000000 : 0x1400000010));
            return _mm512_permutexvar_ps(index, tables.at[k]);
        });
    }

    XQUANT_INLINE static floats load_f16(const std::byte* from) noexcept {
        return floats::from([from](std::size_t k)
                                XQUANT_INLINE_LAMBDA { return _mm512_cvtph_ps(read_half(from + k * 32)); });
    }
    XQUANT_INLINE static void store_f16(std::byte* to, const floats& values) noexcept {
        write(to, _mm512_maskz_cvtps_ph(0xFFFF, values.at[0], _MM_FROUND_TO_NEAREST_INT));
        write(to + 32, _mm512_maskz_cvtps_ph(0xFFFF, values.at[1], _MM_FROUND_TO_NEAREST_INT));
    }

    template <std::size_t Registers>
    XQUANT_INLINE static int_batch max_of_pairs(int_batch a, int_batch b) noexcept {
        if constexpr (Registers == 2)
            return _mm512_max_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
        else if constexpr (Registers == 4)
            return _mm512_max_epi32(_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b));
        else
            return _mm512_max_epi32(_mm512_shuffle_i32x4(a, b, 0x88), _mm512_shuffle_i32x4(a, b, 0xDD));
    }

private:
    template <int Bits>
    XQUANT_INLINE static auto as_fields(__m512i packed) noexcept {
        const __m512i order = _mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0);
        const __m512i bytes = _mm512_permutexvar_epi32(order, packed);
        if constexpr (Bits == 8) {
            return bytes;
        } else {
            const __m512i nibbles = _mm512_and_si512(bytes, _mm512_set1_epi8(15));
            return _mm512_cvtepi16_epi8(_mm512_maddubs_epi16(nibbles, _mm512_set1_epi16(0x1001)));
        }
    }

    XQUANT_INLINE static __m256i read_half(const std::byte* from) noexcept {
        return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
#endif
