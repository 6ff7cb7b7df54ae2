// Between packed codes of any width and whole fields, by shuffles of bytes.
#pragma once

#include <cstddef>

#include "xquant/core/config.hpp"
#include "xquant/simd/lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

template <int Width>
class code_shuffler;
template <int Width>
class word_joiner;

#if defined(XQUANT_SIMD) && defined(__AVX2__)
inline constexpr bool shuffles_codes = true;

#ifdef XQUANT_AVX512
#define XQUANT_ON_REGISTER(instruction) _mm512_##instruction
#else
#define XQUANT_ON_REGISTER(instruction) _mm256_##instruction
#endif

// A register whose k-th 16 bytes are part(k).
template <class Part>
XQUANT_INLINE auto from_parts(Part part) noexcept {
#ifdef XQUANT_AVX512
    const __m512i half = _mm512_castsi256_si512(_mm256_set_m128i(part(1), part(0)));
    return _mm512_inserti32x4(_mm512_inserti32x4(half, part(2), 2), part(3), 3);
#else
    return _mm256_set_m128i(part(1), part(0));
#endif
}

XQUANT_INLINE auto repeated(__m128i part) noexcept {
    return from_parts([part](int) XQUANT_INLINE_LAMBDA { return part; });
}

// `bits` is less than Width, and more than 8 if that is 16. Each 16 bytes of a register load the 16 that end with their
// codes, and so read some that lie before them, but none that follow.
template <int Width>
class code_shuffler {
    using shorts = decltype(XQUANT_ON_REGISTER(set1_epi16)(0));

public:
    static constexpr std::size_t size = 8 * sizeof(shorts) / Width;
    static constexpr std::size_t bits_read_before = 128;  // at most

    // A 16-bit lane takes the two bytes in which its code ends, and a product moves the code to their top.
    XQUANT_INLINE code_shuffler(int bits, bool is_signed) noexcept
        : stride_{bits * 16 / Width},
          down_{_mm_cvtsi32_si128(16 - bits)},
          kept_{each(is_signed ? -1 : (1 << bits) - 1)} {
        const shorts codes_after = repeated(_mm_setr_epi16(7, 6, 5, 4, 3, 2, 1, 0));
        const shorts bits_after = times(codes_after, each(bits));
        const shorts powers = repeated(_mm_setr_epi32(0x08040201, -0x7FBFDFF0, 0, 0));
        factors_ = picked(powers, (bits_after & each(7)) | each(0x8000));
        const shorts bytes_after = times(XQUANT_ON_REGISTER(srli_epi16)(bits_after, 3), each(0x0101));
        last_ = XQUANT_ON_REGISTER(sub_epi8)(each(0x0F0E), bytes_after);
        earlier_ = XQUANT_ON_REGISTER(sub_epi8)(last_, each(0x0101 * (Width == 8 ? bits : 2)));
    }

    // Turns the `size` codes that start with the byte at `from` into fields.
    XQUANT_INLINE void unpack(const std::byte* from, std::byte* to) const noexcept {
        const shorts bytes = from_parts(
            [&](int k) XQUANT_INLINE_LAMBDA { return native::read<__m128i>(from + ((k + 1) * stride_ - 16)); });
        const shorts last = times(picked(bytes, last_), factors_);
        const shorts earlier = picked(bytes, earlier_);
        if constexpr (Width == 16)  // the two bytes before those hold the rest of a long code
            native::write(to, lowered(last | XQUANT_ON_REGISTER(mulhi_epu16)(earlier, factors_)));
        else  // eight more codes end `bits` bytes sooner
            native::write(to, XQUANT_ON_REGISTER(packs_epi16)(lowered(times(earlier, factors_)), lowered(last)));
    }

private:
    XQUANT_INLINE static shorts each(int lane) noexcept {
        return XQUANT_ON_REGISTER(set1_epi16)(static_cast<short>(lane));
    }
    XQUANT_INLINE static shorts times(shorts a, shorts b) noexcept { return XQUANT_ON_REGISTER(mullo_epi16)(a, b); }
    XQUANT_INLINE static shorts picked(shorts bytes, shorts picks) noexcept {
        return XQUANT_ON_REGISTER(shuffle_epi8)(bytes, picks);
    }

    [[nodiscard]] XQUANT_INLINE shorts lowered(shorts on_top) const noexcept {
        return XQUANT_ON_REGISTER(sra_epi16)(on_top, down_) & kept_;
    }

    std::ptrdiff_t stride_;
    __m128i down_;
    shorts kept_;
    shorts factors_{};
    shorts last_{};
    shorts earlier_{};
};

// Closes the gaps between 64-bit words that hold their codes at the low end. Each 16 bytes of a register are stored
// whole, and so write up to 14 past their codes.
template <int Width>
class word_joiner {
    using bytes = decltype(XQUANT_ON_REGISTER(set1_epi8)(0));

public:
    static constexpr std::size_t size = 8 * sizeof(bytes) / Width;
    static constexpr std::size_t bits_written_after = 128;  // at most

    XQUANT_INLINE explicit word_joiner(int bits) noexcept : stride_{bits * 16 / Width} {
        const int used = bits * 64 / Width;
        const __m128i place = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        const __m128i start = _mm_set1_epi8(static_cast<char>(used / 8));
        const __m128i eight = _mm_set1_epi8(8);
        shifts_ = repeated(_mm_set_epi64x(used % 8, 0));
        // A pick with its top bit set gives 0.
        firsts_ = repeated(place | _mm_cmpgt_epi8(place, _mm_set1_epi8(7)));
        seconds_ = repeated(_mm_add_epi8(_mm_sub_epi8(place, start), eight) | _mm_cmpgt_epi8(start, place));
    }

    // Packs `size` codes.
    template <class Words>
    XQUANT_INLINE void store(std::byte* to, const Words& words) const noexcept {
        const bytes low = words.at[0];
        const bytes both = Width == 16 ? XQUANT_ON_REGISTER(sllv_epi64)(low, shifts_) : low;  // two may share a byte
        const bytes packed =
            XQUANT_ON_REGISTER(shuffle_epi8)(both, firsts_) | XQUANT_ON_REGISTER(shuffle_epi8)(both, seconds_);
        __m128i parts[sizeof(bytes) / 16];
        __builtin_memcpy(parts, &packed, sizeof packed);
#pragma GCC unroll 4
        for (const __m128i& part : parts) {
            native::write(to, part);
            to += stride_;
        }
    }

private:
    std::ptrdiff_t stride_;
    bytes shifts_{};
    bytes firsts_{};
    bytes seconds_{};
};
#undef XQUANT_ON_REGISTER
#else
inline constexpr bool shuffles_codes = false;
#endif

}  // namespace xq::detail::inline XQUANT_ISA
