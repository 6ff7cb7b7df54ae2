// Lanes over runs of 16 and 32 values, as block formats lay them out. A step of lanes is at most 32 wide.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/formats/f16.hpp"
#include "xquant/simd/lanes.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::inline XQUANT_ISA {

#if defined(XQUANT_SIMD) && defined(XQUANT_AVX512)
XQUANT_INLINE __m512i widen_bytes(const std::byte* from) noexcept {
    return _mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
}
XQUANT_INLINE void store_halves(std::byte* to, const native::ints& nibbles) noexcept {
    native::write(to, _mm512_cvtepi32_epi8(nibbles.at[0] | (nibbles.at[1] << 4)));
}
#elif defined(XQUANT_SIMD) && defined(__AVX2__)
XQUANT_INLINE __m256i widen_bytes(const std::byte* from) noexcept { return _mm256_cvtepu8_epi32(_mm_loadu_si64(from)); }
XQUANT_INLINE void store_halves(std::byte* to, const native::ints& nibbles) noexcept {
    const __m256i low = _mm256_packs_epi32(nibbles.at[0], nibbles.at[1]);
    const __m256i high = _mm256_packs_epi32(nibbles.at[2], nibbles.at[3]);
    const __m256i both = _mm256_or_si256(low, _mm256_slli_epi16(high, 4));
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 0, 0, 0, 0);
    native::write(to, _mm256_castsi256_si128(_mm256_permutevar8x32_epi32(_mm256_packus_epi16(both, both), order)));
}
#endif

// One register of the lanes V.
template <class V>
using register_of = std::conditional_t<number<V>, float, narrow_floats>;

// Calls step(index) for each step of V in Count elements.
template <class V, std::size_t Count, class Step>
XQUANT_INLINE constexpr void for_each_step_of(Step step) noexcept {
    if constexpr (width<V> == Count) {
        step(0);
    } else {
#pragma GCC unroll 2
        for (std::size_t i = 0; i < Count; i += width<V>) step(i);
    }
}

// 32 nibbles in 16 bytes: byte j holds number j below number j + 16.
struct nibble_halves {
    template <class I>
    XQUANT_INLINE static constexpr I load(const std::byte* from, std::size_t index) noexcept {
        if constexpr (width<I> <= 16) {
            const I both = field<8, false>::load<I>(from, index % 16);
            return index < 16 ? both & 15 : both >> 4;
        } else {
            constexpr std::size_t half = 16 / I::batch::size;
            return I::from([from](std::size_t k) XQUANT_INLINE_LAMBDA {
                const typename I::batch both = widen_bytes(from + k % half * I::batch::size);
                return k < half ? both & 15 : both >> 4;
            });
        }
    }

    // nibbles(index) gives those from `index` on, each from 0 to 15.
    template <class I, class Nibbles>
    XQUANT_INLINE static constexpr void store(std::byte* to, Nibbles nibbles) noexcept {
        if constexpr (width<I> <= 16) {
            for_each_step_of<I, 16>([&](std::size_t i) XQUANT_INLINE_LAMBDA {
                field<8, false>::store(to, i, nibbles(i) | (nibbles(i + 16) << 4));
            });
        } else {
            store_halves(to, nibbles(0));
        }
    }
};

// Bit j of the result is set if lane j holds.
template <class Mask>
XQUANT_INLINE constexpr std::uint32_t bits_where(const Mask& holds) noexcept {
    if constexpr (number<Mask>) {
        return holds ? 1 : 0;
    } else {
        std::uint64_t bits = 0;
#pragma GCC unroll 4
        for (std::size_t k = 0; k < std::extent_v<decltype(Mask::at)>; ++k)
            bits |= holds.at[k].mask() << (k * holds.at[k].size);
        return static_cast<std::uint32_t>(bits);
    }
}

// Lane j is per_run[(index + j) / 16], for an index that is a multiple of the width.
template <class V>
XQUANT_INLINE constexpr V spread_over_16(const float* per_run, std::size_t index) noexcept {
    if constexpr (width<V> <= 16) {
        return per_run[index / 16];
    } else {
        return V::template repeating<16>(per_run + index / 16);
    }
}

// Eight signed bytes, each times `factor`.
template <class V>
XQUANT_INLINE constexpr void multiply_bytes(std::uint64_t bytes, float factor, float* products) noexcept {
#if defined(XQUANT_SIMD) && defined(__AVX2__)
    if constexpr (!number<V>) {
        const __m256 widened = _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadu_si64(&bytes)));
        _mm256_storeu_ps(products, _mm256_mul_ps(widened, _mm256_set1_ps(factor)));
        asm("" : "+m"(*reinterpret_cast<float (*)[8]>(products)));  // loads spread them faster than shuffles do
        return;
    }
#endif
    for (int i = 0; i < 8; ++i) products[i] = to_float(static_cast<std::int8_t>(bytes >> (8 * i))) * factor;
}

// One finite f16, by the instruction that goes with the lanes V, if there is one.
template <class V>
XQUANT_INLINE constexpr float widen_f16(std::uint16_t bits) noexcept {
    if constexpr (isa_of<V>::has_f16) {
#if defined(XQUANT_SIMD) && defined(__aarch64__)
        return __builtin_bit_cast(__fp16, bits);
#elif defined(XQUANT_SIMD) && defined(__F16C__)
        return _mm_cvtss_f32(_mm_cvtph_ps(_mm_cvtsi32_si128(bits)));
#endif
    }
    return f16::decode(std::int32_t{bits});
}

}  // namespace xq::detail::inline XQUANT_ISA
