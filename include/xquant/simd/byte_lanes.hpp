// Whole registers of bytes: made from wider lanes, compared, and sent through a table of 256.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/simd/dot.hpp"
#include "xquant/simd/lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Stores `count` bytes, each least + clamp(lane + offset, 0, span), from up to four registers.
template <class I>
class byte_packer;

#ifdef XQUANT_SIMD
#ifdef __SSE2__
template <class I>
class byte_packer {
public:
    XQUANT_INLINE byte_packer(std::int32_t offset, std::int32_t span, std::int32_t least) noexcept
        : offset_{wrapping_multiply(offset & 0xFFFF, 0x00010001)},
          span_{wrapping_multiply(span, 0x01010101)},
          least_{wrapping_multiply(least & 0xFF, 0x01010101)} {}

    template <std::size_t Registers>
    XQUANT_INLINE void store(std::byte* to, const I (&lanes)[Registers], std::size_t count) const noexcept {
        const auto low = halves(lanes[0], lanes[1 % Registers]);
        const auto packed = bytes(low, Registers > 2 ? halves(lanes[2 % Registers], lanes[Registers - 1]) : low);
        if (count == Registers * width<I> && Registers != 3)
            __builtin_memcpy(to, &packed, Registers * width<I>);
        else
            store_first(to, packed, count);
    }

private:
#if defined(XQUANT_AVX512)
    // Packing works on each quarter of a register, so a shuffle puts its results back in order.
    [[nodiscard]] XQUANT_INLINE __m512i halves(I a, I b) const noexcept {
        return _mm512_adds_epi16(_mm512_packs_epi32(a.at[0], b.at[0]), offset_.at[0]);
    }
    [[nodiscard]] XQUANT_INLINE __m512i bytes(__m512i a, __m512i b) const noexcept {
        const __m512i mixed = _mm512_add_epi8(_mm512_min_epu8(_mm512_packus_epi16(a, b), span_.at[0]), least_.at[0]);
        return _mm512_permutexvar_epi32(_mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0), mixed);
    }
    XQUANT_INLINE static void store_first(std::byte* to, __m512i packed, std::size_t count) noexcept {
        _mm512_mask_storeu_epi8(to, ~std::uint64_t{0} >> (64 - count), packed);
    }
#else
#if defined(__AVX2__)
    [[nodiscard]] XQUANT_INLINE __m256i halves(I a, I b) const noexcept {
        return _mm256_adds_epi16(_mm256_packs_epi32(a.at[0], b.at[0]), offset_.at[0]);
    }
    [[nodiscard]] XQUANT_INLINE __m256i bytes(__m256i a, __m256i b) const noexcept {
        const __m256i mixed = _mm256_add_epi8(_mm256_min_epu8(_mm256_packus_epi16(a, b), span_.at[0]), least_.at[0]);
        return _mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    }
#else
    [[nodiscard]] XQUANT_INLINE __m128i halves(I a, I b) const noexcept {
        return _mm_adds_epi16(_mm_packs_epi32(a.at[0], b.at[0]), offset_.at[0]);
    }
    [[nodiscard]] XQUANT_INLINE __m128i bytes(__m128i a, __m128i b) const noexcept {
        return _mm_add_epi8(_mm_min_epu8(_mm_packus_epi16(a, b), span_.at[0]), least_.at[0]);
    }
#endif
    template <class Register>
    XQUANT_INLINE static void store_first(std::byte* to, Register packed, std::size_t count) noexcept {
        __builtin_memcpy(to, &packed, count);
    }
#endif

    I offset_;
    I span_;
    I least_;
};
#else
template <class I>
class byte_packer {
public:
    XQUANT_INLINE byte_packer(std::int32_t offset, std::int32_t span, std::int32_t least) noexcept
        : offset_{static_cast<std::int16_t>(offset)},
          span_{static_cast<char>(span)},
          least_{static_cast<char>(least)} {}

    template <std::size_t Registers>
    XQUANT_INLINE void store(std::byte* to, const I (&lanes)[Registers], std::size_t count) const noexcept {
        using isa = isa_of<I>;
        const auto halves = isa::pack(
            isa::long_ints::from([&](std::size_t k) XQUANT_INLINE_LAMBDA { return lanes[k % Registers].at[0]; }));
        const auto packed = isa::template fields_above<8>(saturating_add(halves, offset_), least_, span_);
        if (count == Registers * width<I>)
            __builtin_memcpy(to, &packed, Registers * width<I>);
        else
            __builtin_memcpy(to, &packed, count);
    }

private:
    std::int16_t offset_;
    char span_;
    char least_;
};
#endif

// Without a sign.
template <class I>
XQUANT_INLINE I max_of_bytes(I a, I b) noexcept {
    const auto larger =
        xsimd::max(xsimd::bitwise_cast<std::uint8_t>(a.at[0]), xsimd::bitwise_cast<std::uint8_t>(b.at[0]));
    return as_lanes(xsimd::bitwise_cast<std::int32_t>(larger));
}
#endif

#if defined(XQUANT_SIMD) && defined(__AVX2__)
inline constexpr bool looks_up_bytes = true;

// A shuffle reads 16 entries, and gives zero for an index with its top bit set. Adding 0x70 with saturation sets that
// bit in all but the indices below 16.
template <class I>
XQUANT_INLINE I look_up_bytes(const std::byte* table, I indices) noexcept {
    I found = 0;
#pragma GCC unroll 16
    for (std::uint32_t row = 0; row < 16; ++row) {
        const __m128i entries = _mm_loadu_si128(reinterpret_cast<const __m128i*>(table) + row);
        const I moved = indices ^ static_cast<std::int32_t>(row * 0x10101010);
        if constexpr (width<I> == 16) {
            const auto picks = _mm512_adds_epu8(moved.at[0], I{0x70707070}.at[0]);
            found = found | as_lanes(_mm512_shuffle_epi8(_mm512_broadcast_i32x4(entries), picks));
        } else {
            const auto picks = _mm256_adds_epu8(moved.at[0], I{0x70707070}.at[0]);
            found = found | as_lanes(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), picks));
        }
    }
    return found;
}

#elif defined(XQUANT_SIMD) && defined(__aarch64__)
inline constexpr bool looks_up_bytes = true;

// Each look-up reads 64 entries, and leaves alone the bytes whose index is beyond them.
template <class I>
XQUANT_INLINE I look_up_bytes(const std::byte* table, I indices) noexcept {
    uint8x16_t found = vdupq_n_u8(0);
#pragma GCC unroll 4
    for (std::size_t first = 0; first < 256; first += 64) {
        const I moved = indices ^ static_cast<std::int32_t>(first * 0x01010101);
        found = vqtbx4q_u8(found, vld1q_u8_x4(reinterpret_cast<const std::uint8_t*>(table) + first),
                           vreinterpretq_u8_s32(moved.at[0]));
    }
    return as_lanes(vreinterpretq_s32_u8(found));
}

#else
inline constexpr bool looks_up_bytes = false;

template <class I>
I look_up_bytes(const std::byte* table, I indices) noexcept;
#endif

}  // namespace xq::detail::inline XQUANT_ISA
