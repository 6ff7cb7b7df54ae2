// The leaf loops that multiply a band by float activations. Both sum half a run's products apart, in the order of its
// columns, and then add that times a factor, so a result does not depend on which of them ran.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/kernels/gemm_compressed/band_loops.hpp"
#include "xquant/kernels/gemm_compressed/tiles.hpp"
#include "xquant/simd/memory.hpp"
#include "xquant/simd/word_lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Register k of a run. A weight is a term times the factor of its half: code - zero and the scale, or with a minimum,
// which could cancel a sum of codes, the weight itself and 1.
template <class V>
class run_terms {
public:
    XQUANT_INLINE run_terms(const std::byte* run, std::size_t k, run_extra extra, std::int32_t zero) noexcept
        : codes_{run + k * sizeof(V)} {
        const V scale = band_register<V>(run + band_scale_at, k);
        const bool has_minimum = extra == run_extra::minimum;
        scale_ = has_minimum ? scale : V{1.0F};
        minimum_ = has_minimum ? band_register<V>(run + band_extra_at, k) : V{0.0F};
        factors[0] = has_minimum ? V{1.0F} : scale;
        factors[1] = extra == run_extra::second_scale ? band_register<V>(run + band_extra_at, k) : factors[0];
        const ints zeros = extra == run_extra::zero_point ? band_register<ints>(run + band_extra_at, k) : ints{zero};
        origins_[0] = float_of(zeros | bits_of(0x1p23F));
        origins_[1] = float_of((zeros << 8) | bits_of(0x1p15F));
    }

    // Where it stands, a byte counts ones in a float of the right exponent, which spares a conversion.
    template <bool MayHaveMinimum>
    [[nodiscard]] XQUANT_INLINE V term(std::size_t word, std::size_t byte) const noexcept {
        const ints four = load_bytes<ints>(codes_ + word * band_word_bytes);
        const ints pair = byte < 2 ? four : four >> 16;
        const ints raised = byte % 2 == 0 ? (pair & 0xFF) | bits_of(0x1p23F) : (pair & 0xFF00) | bits_of(0x1p15F);
        const V steps = float_of(raised) - origins_[byte % 2];
        return MayHaveMinimum ? multiply_add(steps, scale_, minimum_) : steps;
    }

    V factors[2];

private:
    using ints = ints_of<V>;

    const std::byte* codes_;
    V scale_;
    V minimum_;
    V origins_[2];
};

// For a few rows of activations, each of which makes the terms anew.
template <class V = narrow_floats>
struct band_few_floats_loop {
    XQUANT_LOOP static void run(const std::byte* band, std::size_t runs, const activation_rows& x,
                                const band_lookahead& ahead, run_extra extra, std::int32_t zero) noexcept {
        over_band<V, 1, float>(band, band_run_bytes, runs, x, ahead,
                               [=](V* sums, const std::byte* w, const auto& rows, std::size_t run)
                                   XQUANT_INLINE_LAMBDA {
                                       const run_terms<V> terms[]{{w, 0, extra, zero}, {w, 1, extra, zero}};
                                       if (has_vectors && extra != run_extra::minimum)
                                           add_run<false>(sums, terms, rows[0] + run * run_columns);
                                       else
                                           add_run<true>(sums, terms, rows[0] + run * run_columns);
                                   });
    }

private:
    // Both halves at once, or the sums would wait for one another.
    template <bool MayHaveMinimum>
    XQUANT_INLINE static void add_run(V* sums, const run_terms<V>* terms, const float* x) noexcept {
        V halves[]{0.0F, 0.0F, 0.0F, 0.0F};
#pragma GCC unroll 1
        for (std::size_t j = 0; j < run_words / 2; ++j) {
#pragma GCC unroll 16
            for (std::size_t i = 0; i < 16; ++i) {
                const std::size_t word = i / 2 % 2 * run_words / 2 + j;
                const V term = terms[i % 2].template term<MayHaveMinimum>(word, i / 4);
                halves[i % 4] = multiply_add(term, V{x[4 * word + i / 4]}, halves[i % 4]);
            }
        }
#pragma GCC unroll 4
        for (std::size_t i = 0; i < 4; ++i)
            sums[i % 2] = multiply_add(halves[i], terms[i % 2].factors[i / 2], sums[i % 2]);
    }
};

// For many rows, which share the terms of as many runs as stay in the nearest cache.
template <class V = narrow_floats>
struct band_many_floats_loop {
    XQUANT_LOOP static void run(const std::byte* band, std::size_t runs, const activation_rows& given,
                                const band_lookahead& given_ahead, run_extra extra, std::int32_t zero) noexcept {
        alignas(4 * panel_rows) std::byte terms[piece_runs * term_run_bytes];
        activation_rows x = given;
        band_lookahead ahead = given_ahead;
        for (std::size_t first = 0; first < runs; first += piece_runs) {
            const std::size_t count = min(piece_runs, runs - first);
            for (std::size_t run = 0; run < count; ++run)
                store_terms(band + (first + run) * band_run_bytes, extra, zero, terms + run * term_run_bytes);
            over_band<V, rows_together, float>(terms, term_run_bytes, count, x, ahead,
                                               [](V* sums, const std::byte* w, const auto& rows, std::size_t run)
                                                   XQUANT_INLINE_LAMBDA {
#pragma GCC unroll 1
                                                       for (std::size_t half = 0; half < 2; ++half)
                                                           add_half(sums, w, rows, run, half);
                                                   });
            x.bytes += count * run_columns * sizeof(float);
            for (std::uintptr_t& place : ahead.places) place += count * ahead.run_bytes;
        }
    }

private:
    static constexpr std::size_t rows_together = vector_registers / 4;
    static constexpr std::size_t piece_runs = 4;
    static constexpr std::size_t half_columns = run_columns / 2;
    static constexpr std::size_t term_run_bytes = (run_columns + 2) * band_word_bytes;  // the factors come last

    XQUANT_INLINE static void store_terms(const std::byte* run, run_extra extra, std::int32_t zero,
                                          std::byte* to) noexcept {
#pragma GCC unroll 1
        for (std::size_t k = 0; k < band_rows / width<V>; ++k, run += sizeof(V), to += sizeof(V)) {
            const run_terms<V> terms{run, 0, extra, zero};
#pragma GCC unroll 1
            for (std::size_t word = 0; word < run_words; ++word) {
#pragma GCC unroll 4
                for (std::size_t byte = 0; byte < 4; ++byte)
                    store_bytes(to + (4 * word + byte) * band_word_bytes, terms.template term<true>(word, byte));
            }
            store_bytes(to + run_columns * band_word_bytes, terms.factors[0]);
            store_bytes(to + (run_columns + 1) * band_word_bytes, terms.factors[1]);
        }
    }

    XQUANT_INLINE static void add_half(V* sums, const std::byte* w, const float* const* rows, std::size_t run,
                                       std::size_t half) noexcept {
        V halves[2 * rows_together];
#pragma GCC unroll 16
        for (V& each : halves) each = 0.0F;
#pragma GCC unroll 4
        for (std::size_t step = 0; step < half_columns; ++step) {
            const std::size_t column = half * half_columns + step;
#pragma GCC unroll 16
            for (std::size_t i = 0; i < 2 * rows_together; ++i) {
                halves[i] = multiply_add(band_register<V>(w + column * band_word_bytes, i),
                                         V{rows[i / 2][run * run_columns + column]}, halves[i]);
            }
        }
#pragma GCC unroll 16
        for (std::size_t i = 0; i < 2 * rows_together; ++i)
            sums[i] = multiply_add(halves[i], band_register<V>(w + (run_columns + half) * band_word_bytes, i), sums[i]);
    }
};

// Without vectors, sharing is not worth its code and stack.
template <class V = narrow_floats>
using band_floats_loop = std::conditional_t<has_vectors, band_many_floats_loop<V>, band_few_floats_loop<V>>;

}  // namespace xq::detail::inline XQUANT_ISA
