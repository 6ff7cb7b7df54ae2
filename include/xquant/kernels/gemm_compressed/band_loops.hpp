// The walk over a band, whichever format it came from, and the leaf loop that multiplies it by 8-bit activations.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/kernels/gemm_compressed/run_product.hpp"
#include "xquant/kernels/gemm_compressed/tiles.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/memory.hpp"
#include "xquant/simd/word_lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Two registers of a band's rows meet Rows rows of activations: add_run(sums, weights, x) is called for each run, with
// sums[2 * m + k] for row m and register k. A last row may come more than once.
template <class V, std::size_t Rows, class Run, class AddRun>
XQUANT_INLINE void over_band(const std::byte* band, std::size_t run_bytes, std::size_t runs, activation_rows x,
                             band_lookahead ahead, AddRun add_run) noexcept {
    const std::size_t step = ahead.run_bytes * 2 * width<V> / band_rows;
    std::size_t asked = 0;
    for (std::size_t first = 0; first < x.rows; first += Rows) {
        for (std::size_t lane = 0; lane < band_rows; lane += 2 * width<V>) {
            const Run* rows[Rows];
            float* stored[2 * Rows];
            V sums[2 * Rows];
#pragma GCC unroll 16
            for (std::size_t i = 0; i < 2 * Rows; ++i) {
                const std::size_t row = min(first + i / 2, x.rows - 1);
                rows[i / 2] = reinterpret_cast<const Run*>(x.bytes + row * x.stride);
                stored[i] = x.sums + row * band_rows + lane + i % 2 * width<V>;
                sums[i] = load<V>(stored[i]);
            }
            for (std::size_t run = 0; run < runs; ++run) {
                for (std::size_t line = 0; has_vectors && first == 0 && line < step; line += 64) {
                    for (const std::uintptr_t place : ahead.places) prefetch_range<2>(place + asked + line);
                }
                asked += step;
                add_run(sums, band + run * run_bytes + 4 * lane, rows, run);
            }
#pragma GCC unroll 16
            for (std::size_t i = 0; i < 2 * Rows; ++i) store(stored[i], sums[i]);
        }
    }
}

template <class T>
XQUANT_INLINE T band_register(const std::byte* at, std::size_t k) noexcept {
    return load_bytes<T>(at + k % 2 * sizeof(T));
}

template <int Bits, run_extra Extra, class V = narrow_floats>
struct band_product_loop {
    XQUANT_LOOP static void run(const std::byte* band, std::size_t runs, const activation_rows& x,
                                const band_lookahead& ahead) noexcept {
        over_band<V, rows_at_once, activation_run>(band, band_run_bytes, runs, x, ahead,
                                                   [](auto& sums, const std::byte* w, const auto& rows, std::size_t run)
                                                       XQUANT_INLINE_LAMBDA {
                                                           for (std::size_t piece = 0; piece < product::pieces; ++piece)
                                                               add_piece(sums, w, rows, run, piece);
                                                       });
    }

private:
    using product = run_product<Bits, Extra, V>;
    static constexpr std::size_t count = 2 * rows_at_once;

    XQUANT_INLINE static void add_piece(V* sums, const std::byte* w, const activation_run* const* rows, std::size_t run,
                                        std::size_t piece) noexcept {
        const auto extra = [w](std::size_t i) XQUANT_INLINE_LAMBDA {
            return Extra == run_extra::none ? V{0.0F} : band_register<V>(w + band_extra_at, i);
        };
        typename product::whole_sum wholes[count];
#pragma GCC unroll 8
        for (std::size_t i = 0; i < count; ++i) wholes[i] = product::start(extra(i), rows[i / 2][run], piece);
#pragma GCC unroll 2
        for (std::size_t j = piece * product::words; j < (piece + 1) * product::words; ++j) {
#pragma GCC unroll 8
            for (std::size_t i = 0; i < count; ++i)
                wholes[i].add(band_register<ints_of<V>>(w + j * band_word_bytes, i), rows[i / 2][run].codes[j]);
        }
#pragma GCC unroll 8
        for (std::size_t i = 0; i < count; ++i) {
            const V scale = band_register<V>(w + band_scale_at, i);
            sums[i] = product::add_to(sums[i], wholes[i], scale, extra(i), rows[i / 2][run], piece);
        }
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
