// The leaf loops that make panels and that read them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/kernels/gemm_compressed/panel_words.hpp"
#include "xquant/kernels/gemm_compressed/run_product.hpp"
#include "xquant/kernels/gemm_compressed/tiles.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/memory.hpp"
#include "xquant/simd/transpose.hpp"
#include "xquant/simd/word_lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Interleaves some words of panel_rows rows, and up to 7 words more. Bytes from `end` on count as zeros.
// Memory is fastest when it is asked at an even pace, so this asks for half of a later tile, and the product for the
// rest.
template <class V = narrow_floats>
struct interleave_loop {
    XQUANT_LOOP static void run(const std::byte* const* rows, const std::byte* end, std::size_t first, std::size_t last,
                                std::byte* to, std::uintptr_t ahead) noexcept {
        using ints = ints_of<V>;
        constexpr std::size_t step = column_words<ints>;
        constexpr std::size_t asked = 4 * step * panel_rows / 2;
        const auto whole_words = static_cast<std::size_t>(end - rows[panel_rows - 1]) / 4;
        std::size_t word = first;
        for (; word < last && word + step <= whole_words; word += step, to += 4 * step * panel_rows, ahead += asked) {
            prefetch_range<2>(ahead, asked);
            for (std::size_t lane = 0; lane < panel_rows; lane += width<V>) {
                ints columns[step];
                load_columns(rows + lane, 4 * word, columns);
#pragma GCC unroll 8
                for (std::size_t i = 0; i < step; ++i) store_bytes(to + 4 * (i * panel_rows + lane), columns[i]);
            }
        }
        for (std::size_t lane = 0; word < last && lane < panel_rows; ++lane) {
            const auto readable = static_cast<std::size_t>(end - rows[lane]);
            for (std::size_t i = 4 * word; i < 4 * last; ++i)
                to[(i / 4 - word) * 4 * panel_rows + 4 * lane + i % 4] = i < readable ? rows[lane][i] : std::byte{0};
        }
    }
};

// Adds a tile's products with one row of 8-bit activations to panel_rows sums.
template <class Format>
struct tile_product_loop {
    XQUANT_LOOP static void run(const weight_tile& given, const activation_run* row, float* sums) noexcept {
        using lanes = row_lanes<Format>;
        using product = run_product<Format::code_bits, Format::extra, lanes, true>;
        constexpr std::size_t run_bytes = width<lanes> * Format::run_bytes;
        constexpr std::size_t share = run_bytes / 2;
        const weight_tile tile = given;
        std::uintptr_t ahead = tile.ahead;
        for (std::size_t lane = 0; lane < panel_rows; lane += width<lanes>) {
            auto sum = load<lanes>(sums + lane);
            const activation_run* x = row;
            Format::decode(tile, lane, [&](const auto& run) XQUANT_INLINE_LAMBDA {
                if (tile.shares_asking)  // for a whole panel, which the first cache would not keep
                    prefetch_range_once<2>(ahead, share);
                else
                    prefetch_range_once(ahead, run_bytes);
                ahead += tile.shares_asking ? share : run_bytes;
#pragma GCC unroll 2
                for (std::size_t piece = 0; piece < product::pieces; ++piece) {
                    auto whole = product::start(run.extra, *x, piece);
#pragma GCC unroll 8
                    for (std::size_t j = piece * product::words; j < (piece + 1) * product::words; ++j)
                        whole.add(run.codes[j], x->codes[j]);
                    sum = product::add_to(sum, whole, run.scale, run.extra, *x, piece);
                }
                ++x;
            });
            store(sums + lane, sum);
        }
    }
};

// Decodes a tile into its half of a band.
template <class Format>
struct to_band_loop {
    XQUANT_LOOP static void run(const weight_tile& given, std::byte* band) noexcept {
        const weight_tile tile = given;
        for (std::size_t lane = 0; lane < panel_rows; lane += width<row_lanes<Format>>) {
            std::byte* to = band + 4 * lane;
            Format::decode(tile, lane, [&](const auto& run) XQUANT_INLINE_LAMBDA {
#pragma GCC unroll 8
                for (std::size_t j = 0; j < run_words; ++j) store_bytes(to + j * band_word_bytes, run.codes[j]);
                store_bytes(to + band_scale_at, run.scale);
                if constexpr (Format::extra != run_extra::none) store_bytes(to + band_extra_at, run.extra);
                to += band_run_bytes;
            });
        }
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
