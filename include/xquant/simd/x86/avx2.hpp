// AVX2, with FMA and F16C where they are enabled.
#pragma once

#include "xquant/simd/portable_lanes.hpp"

#if defined(XQUANT_SIMD) && defined(__AVX2__)
namespace xq::detail::inline XQUANT_ISA {

#ifdef __FMA__
struct avx2 : portable_lanes<xsimd::fma3<xsimd::avx2>, 4> {
    static constexpr bool has_fma = true;
#else
struct avx2 : portable_lanes<xsimd::avx2, 4> {
#endif
    static constexpr const char* name = "avx2";

    template <int Bits, bool Signed, class I = ints>
    XQUANT_INLINE static I load(const std::byte* from) noexcept {
        return I::from([from](std::size_t k) XQUANT_INLINE_LAMBDA {
            const std::byte* const at = from + k * Bits;
            if constexpr (Bits == 4) {
                const __m256i all = _mm256_set1_epi32(read<std::int32_t>(at));
                const __m256i on_top = _mm256_sllv_epi32(all, _mm256_setr_epi32(28, 24, 20, 16, 12, 8, 4, 0));
                return Signed ? _mm256_srai_epi32(on_top, 28) : _mm256_srli_epi32(on_top, 28);
            } else if constexpr (Bits == 8) {
                const __m128i bytes = _mm_loadu_si64(at);
                return Signed ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes);
            } else {
                return Signed ? _mm256_cvtepi16_epi32(read_half(at)) : _mm256_cvtepu16_epi32(read_half(at));
            }
        });
    }

    // The packing instructions work on each half of a register, so a shuffle puts their results back in order.
    template <int Bits>
    XQUANT_INLINE static void store(std::byte* to, const ints& codes) noexcept {
        if constexpr (Bits == 16) {
            const ints low_bits = codes & 0xFFFF;
            write(to, _mm256_permute4x64_epi64(_mm256_packus_epi32(low_bits.at[0], low_bits.at[1]), 0xD8));
            write(to + 32, _mm256_permute4x64_epi64(_mm256_packus_epi32(low_bits.at[2], low_bits.at[3]), 0xD8));
        } else {
            write(to, as_fields<Bits>(pack_unsigned(pack(codes) & 255)));
        }
    }

    XQUANT_INLINE static int_batch round(float_batch values) noexcept { return _mm256_cvtps_epi32(values); }

    XQUANT_INLINE static shorts pack(const long_ints& codes) noexcept {
        return shorts::from([&codes](std::size_t k) XQUANT_INLINE_LAMBDA {
            return _mm256_packs_epi32(codes.at[2 * k], codes.at[2 * k + 1]);
        });
    }

    template <int Bits>
    XQUANT_INLINE static auto fields_above(const shorts& codes, char least, char span) noexcept {
        const __m256i clamped = _mm256_min_epu8(pack_unsigned(codes), _mm256_set1_epi8(span));
        return as_fields<Bits>(_mm256_add_epi8(clamped, _mm256_set1_epi8(least)));
    }

    template <int Entries>
    XQUANT_INLINE static float_batch look_up(const float* table, int_batch index) noexcept {
        const __m256 low = _mm256_permutevar8x32_ps(_mm256_loadu_ps(table), index);
        if constexpr (Entries == 8) return low;
        const __m256 high = _mm256_permutevar8x32_ps(_mm256_loadu_ps(table + 8), index);
        return _mm256_blendv_ps(low, high, _mm256_castsi256_ps(_mm256_slli_epi32(index, 28)));
    }

#ifdef __F16C__
    static constexpr bool has_f16 = true;

    XQUANT_INLINE static floats load_f16(const std::byte* from) noexcept {
        return floats::from([from](std::size_t k)
                                XQUANT_INLINE_LAMBDA { return _mm256_cvtph_ps(read_half(from + k * 16)); });
    }
    XQUANT_INLINE static void store_f16(std::byte* to, const floats& values) noexcept {
#pragma GCC unroll 4
        for (std::size_t k = 0; k < 4; ++k)
            write(to + k * 16, _mm256_cvtps_ph(values.at[k], _MM_FROUND_TO_NEAREST_INT));
    }
#endif

    template <std::size_t Registers>
    XQUANT_INLINE static int_batch max_of_pairs(int_batch a, int_batch b) noexcept {
        if constexpr (Registers == 2)
            return _mm256_max_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
        else if constexpr (Registers == 4)
            return _mm256_max_epi32(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
        else
            return _mm256_max_epi32(_mm256_blend_epi32(a, b, 0xF0), _mm256_permute2x128_si256(a, b, 0x21));
    }

private:
    XQUANT_INLINE static __m256i pack_unsigned(const shorts& codes) noexcept {
        return _mm256_packus_epi16(codes.at[0], codes.at[1]);
    }

    template <int Bits>
    XQUANT_INLINE static auto as_fields(__m256i bytes) noexcept {
        if constexpr (Bits == 8) {
            return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
        } else {
            const __m256i pairs =
                _mm256_maddubs_epi16(_mm256_and_si256(bytes, _mm256_set1_epi8(15)), _mm256_set1_epi16(0x1001));
            const __m128i mixed = _mm_packus_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
            return _mm_shuffle_epi8(mixed, _mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15));
        }
    }

    XQUANT_INLINE static __m128i read_half(const std::byte* from) noexcept {
        return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
#endif
