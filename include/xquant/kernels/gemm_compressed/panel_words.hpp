// Reading a panel. A format's code is written as if for one row, and the lanes do the rest. Each format has
//     code_bits, zero, extra     what its codes fit in, and the terms of run_extra
//     run_bytes                  of a row, rounded up
//     decode(tile, lane, take)   calls take(weight_run) for each run of the rows from `lane` on
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/kernels/gemm_compressed/tiles.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::inline XQUANT_ISA {

// One register of floats, as a name that is looked up only once a loop is used.
template <class Loop>
using row_lanes = std::conditional_t<std::is_void_v<Loop>, void, narrow_floats>;

XQUANT_INLINE constexpr std::int32_t each_byte(std::uint32_t value) noexcept {
    return static_cast<std::int32_t>(value * 0x01010101);
}

template <class V>
struct weight_run {
    ints_of<V> codes[run_words];  // a byte each
    V scale;
    V extra;  // a zero point is kept in its bits
};

// A row's bytes from some word on, less the first Skipped of them.
template <class V, std::size_t Skipped = 0>
struct panel_words {
    using ints = ints_of<V>;

    const std::byte* first;
    std::size_t stride;

    // The four bytes from Offset + 4 * index on.
    template <std::size_t Offset = 0>
    [[nodiscard]] XQUANT_INLINE ints word(std::size_t index) const noexcept {
        constexpr int shift = (Skipped + Offset) % 4 * 8;
        const std::byte* const at = first + ((Skipped + Offset) / 4 + index) * stride;
        if constexpr (shift == 0)
            return load_bytes<ints>(at);
        else
            return shift_in_zeros(load_bytes<ints>(at), shift) | (load_bytes<ints>(at + stride) << (32 - shift));
    }

    // A field that lies within a word, in the low bits. The others are arbitrary.
    template <std::size_t Offset>
    [[nodiscard]] XQUANT_INLINE ints half() const noexcept {
        constexpr int shift = (Skipped + Offset) % 4 * 8;
        const ints whole = load_bytes<ints>(first + (Skipped + Offset) / 4 * stride);
        return shift == 0 ? whole : whole >> shift;
    }

    template <std::size_t Bytes>
    [[nodiscard]] XQUANT_INLINE panel_words<V, Skipped + Bytes> skipping() const noexcept {
        return {first, stride};
    }
    [[nodiscard]] XQUANT_INLINE panel_words after(std::size_t count) const noexcept {
        return {first + count * stride, stride};
    }

    XQUANT_INLINE static weight_run<V> new_run(const V& scale) noexcept {
        weight_run<V> run;
        run.scale = scale;
        run.extra = 0.0F;
        return run;
    }
};

template <class Format>
XQUANT_INLINE panel_words<row_lanes<Format>> words_at(const weight_tile& tile, const std::byte* panel,
                                                      std::size_t lane) noexcept {
    return {panel + 4 * lane, has_vectors ? 4 * repacked_rows : tile.word_stride};
}

}  // namespace xq::detail::inline XQUANT_ISA
