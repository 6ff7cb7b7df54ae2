// Lanes that each hold four bytes of a different row: what the kernels on compressed weights need of an instruction
// set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/formats/f16.hpp"
#include "xquant/simd/dot.hpp"
#include "xquant/simd/lanes.hpp"
#include "xquant/simd/memory.hpp"

#if defined(XQUANT_SIMD) && defined(__SSSE3__)
#define XQUANT_HAS_SSSE3 1
#endif

namespace xq::detail::inline XQUANT_ISA {

#ifdef XQUANT_HAS_SSSE3
// NOLINTBEGIN(bugprone-macro-parentheses): Register is a type
#define XQUANT_BYTE_INSTRUCTIONS(Register, prefix)                                                              \
    XQUANT_INLINE Register x86_shuffle(Register a, Register b) noexcept { return prefix##_shuffle_epi8(a, b); } \
    XQUANT_INLINE Register x86_add_pairs(Register sums, Register a, Register b) noexcept {                      \
        return prefix##_add_epi16(sums, prefix##_maddubs_epi16(a, b));                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)
XQUANT_BYTE_INSTRUCTIONS(__m128i, _mm)
#ifdef __AVX2__
XQUANT_BYTE_INSTRUCTIONS(__m256i, _mm256)
#endif
#ifdef __AVX512BW__
XQUANT_BYTE_INSTRUCTIONS(__m512i, _mm512)
#endif
#undef XQUANT_BYTE_INSTRUCTIONS
#endif

// a * b + c, rounded in the same way wherever it stands.
template <class V>
XQUANT_INLINE V multiply_add(const V& a, const V& b, const V& c) noexcept {
    if constexpr (isa_of<V>::has_fma)
        return fma(a, b, c);
    else
        return unfused(a * b) + c;
}

template <class V>
XQUANT_INLINE float sum_of_lanes(const V& values) noexcept {
    if constexpr (number<V>)
        return values;
    else
        return reduce_add(values.at[0]);
}

// The f16 in the low half of each lane.
template <class I>
XQUANT_INLINE auto low_f16(const I& words) noexcept {
#if defined(XQUANT_SIMD) && (defined(__aarch64__) || (defined(__AVX2__) && defined(__F16C__)))
    typename I::floats wide;
#ifdef __aarch64__
    wide.at[0] = vcvt_f32_f16(vreinterpret_f16_s16(vmovn_s32(words.at[0])));
#else
    if constexpr (width<I> == 16) {
        wide.at[0] = _mm512_cvtph_ps(_mm512_cvtepi32_epi16(words.at[0]));
    } else {
        const __m256i halves = _mm256_shuffle_epi8(words.at[0], _mm256_set1_epi64x(0x0D0C090805040100));
        wide.at[0] = _mm256_cvtph_ps(_mm256_castsi256_si128(_mm256_permute4x64_epi64(halves, 0x08)));
    }
#endif
    return wide;
#else
    return f16::decode(words & 0xFFFF);
#endif
}

// Sixteen bytes, repeated to fill the widest register.
struct nibble_table {
    std::uint8_t at[64];
};

// Each byte, which is below 16, becomes its entry.
template <class I>
XQUANT_INLINE I look_up_nibbles(const nibble_table& table, I indices) noexcept {
#if defined(XQUANT_HAS_SSSE3)
    return as_lanes(x86_shuffle(I::load(table.at).at[0], indices.at[0]));
#elif defined(XQUANT_SIMD) && defined(__aarch64__)
    return as_lanes(vreinterpretq_s32_u8(vqtbl1q_u8(vld1q_u8(table.at), vreinterpretq_u8_s32(indices.at[0]))));
#else
    std::uint8_t bytes[sizeof indices];
    __builtin_memcpy(bytes, &indices, sizeof bytes);
    for (std::uint8_t& each : bytes) each = table.at[each];
    return __builtin_bit_cast(I, bytes);
#endif
}

// NEON multiplies signed bytes, so it takes a code of 8 bits as so much less than it is.
template <int Bits>
inline constexpr std::int32_t code_bias = Bits == 8 && has_vectors && XQUANT_FLAG(__aarch64__) == 1 ? 128 : 0;

// In each lane, the exact sum of up to 32 products of a signed byte and an unsigned code of Bits bits, less its bias.
// A sum that is Alone has registers to spare, and takes a byte as two nibbles, which beats widening it.
template <int Bits, class I = dot_lanes, bool Alone = false>
class code_sum {
public:
    code_sum() = default;
    XQUANT_INLINE explicit code_sum(const I& start) noexcept : sum_{start} {}

    XQUANT_INLINE void add(const I& codes, const I& bytes) noexcept {
        if constexpr (in_halves) {
#ifdef XQUANT_HAS_SSSE3
            const I low = Bits == 4 ? codes : codes & 0x0F0F0F0F;
            halves_ = as_lanes(x86_add_pairs(halves_.at[0], low.at[0], bytes.at[0]));
            if constexpr (Bits == 8)
                high_halves_ =
                    as_lanes(x86_add_pairs(high_halves_.at[0], ((codes >> 4) & 0x0F0F0F0F).at[0], bytes.at[0]));
#endif
        } else if constexpr (code_bias<Bits> != 0) {
            sum_ = dot_s8s8(sum_, codes ^ static_cast<std::int32_t>(0x80808080), bytes);
        } else if constexpr (Bits == 8) {
            sum_ = dot_u8s8(sum_, codes, bytes);
        } else {
            sum_ = dot_u7s8(sum_, codes, bytes);
        }
    }

    [[nodiscard]] XQUANT_INLINE I total() const noexcept {
        const I low = in_halves ? dot_s16(sum_, halves_, I{0x00010001}) : sum_;
        return in_halves && Bits == 8 ? dot_s16(low, high_halves_, I{0x00100010}) : low;
    }

private:
    // A half takes 16 products, and 16 * 15 * 128 fits in it.
    static constexpr bool in_halves =
        (Bits == 4 || (Bits == 8 && Alone)) && has_vectors && XQUANT_FLAG(__SSSE3__) == 1 && !has_u8s8_dot;

    I sum_;
    I halves_ = 0;
    I high_halves_ = 0;
};

}  // namespace xq::detail::inline XQUANT_ISA
#undef XQUANT_HAS_SSSE3
