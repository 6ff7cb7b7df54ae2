// Rows in memory to columns in registers, with a row in each lane.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/lanes.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::inline XQUANT_ISA {

// The words of each row that load_columns takes. A wide register is loaded by halves, which spares a round of shuffles.
template <class I>
inline constexpr std::size_t column_words = width<I> > 4 ? width<I> / 2 : width<I>;

// Where lane i of a shuffle of two registers comes from. Steps of 1 and 2 interleave within each 16 bytes, and a step
// of 4 takes every other 16 bytes: each is one instruction.
constexpr std::size_t shuffled_lane(std::size_t lanes, std::size_t step, std::size_t half, std::size_t i) noexcept {
    if (step == 4) return (i / 4 * 2 + half) * 4 + i % 4;
    return i / step % 2 * lanes + i / 4 * 4 + 2 * half + (step == 1 ? i % 4 / 2 : i % 2);
}

template <std::size_t Step, std::size_t Half, class I, std::size_t... Lane>
XQUANT_INLINE I shuffled(const I& a, const I& b, std::index_sequence<Lane...> /*lanes*/) noexcept {
    constexpr std::size_t from[]{shuffled_lane(sizeof...(Lane), Step, Half, Lane)...};
    return I::template shuffle<from[Lane]...>(a, b);
}

template <std::size_t Step, class I, std::size_t Count>
XQUANT_INLINE void shuffle_rounds(I (&registers)[Count]) noexcept {
    if constexpr (Step < Count) {
        constexpr auto lanes = std::make_index_sequence<width<I>>{};
        I before[Count];
#pragma GCC unroll 8
        for (std::size_t i = 0; i < Count; ++i) before[i] = registers[i];
#pragma GCC unroll 4
        for (std::size_t pair = 0; pair < Count / 2; ++pair) {
            const std::size_t i = pair / Step * 2 * Step + pair % Step;
            registers[Step == 2 ? 2 * pair : i] = shuffled<Step, 0>(before[i], before[i + Step], lanes);
            registers[Step == 2 ? 2 * pair + 1 : i + Step] = shuffled<Step, 1>(before[i], before[i + Step], lanes);
        }
        shuffle_rounds<2 * Step>(registers);
    }
}

template <class I>
XQUANT_INLINE I load_halves([[maybe_unused]] const std::byte* low, [[maybe_unused]] const std::byte* high) noexcept {
#if defined(XQUANT_SIMD) && defined(__AVX2__)
    using isa = isa_of<I>;
    I both;
    if constexpr (width<I> == 16) {
        const __m512i first = _mm512_castsi256_si512(isa::template read<__m256i>(low));
        both.at[0] = _mm512_inserti64x4(first, isa::template read<__m256i>(high), 1);
    } else {
        both.at[0] = _mm256_set_m128i(isa::template read<__m128i>(high), isa::template read<__m128i>(low));
    }
    return both;
#else
    return {};
#endif
}

// Lane j of columns[i] gets word i of the bytes from rows[j] + offset on.
template <class I>
XQUANT_INLINE void load_columns(const std::byte* const* rows, std::size_t offset,
                                I (&columns)[column_words<I>]) noexcept {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < column_words<I>; ++i) {
        if constexpr (width<I> > 4)
            columns[i] = load_halves<I>(rows[i / 4 * 4 + i] + offset, rows[i / 4 * 4 + i + 4] + offset);
        else
            columns[i] = load_bytes<I>(rows[i] + offset);
    }
    shuffle_rounds<1>(columns);
}

// columns[i] gets element i of each of `count` rows, and zero in the lanes left over.
template <class R, std::size_t Size>
XQUANT_LOOP constexpr void transpose(const float* rows, std::size_t count, R (&columns)[Size]) noexcept {
    if constexpr (number<R>) {
        for (std::size_t i = 0; i < Size; ++i) columns[i] = rows[i];
    } else {
        constexpr std::size_t step = column_words<R>;
        const float zeros[Size]{};
        const std::byte* starts[width<R>];
        for (std::size_t j = 0; j < width<R>; ++j)
            starts[j] = reinterpret_cast<const std::byte*>(j < count ? rows + j * Size : zeros);
        for (std::size_t first = 0; first < Size; first += step) {
            ints_of<R> words[step];
            load_columns(starts, first * sizeof(float), words);
#pragma GCC unroll 8
            for (std::size_t i = 0; i < step; ++i) columns[first + i] = float_of(words[i]);
        }
    }
}

}  // namespace xq::detail::inline XQUANT_ISA
