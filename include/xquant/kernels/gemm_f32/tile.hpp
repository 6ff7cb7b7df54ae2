// The innermost loop of a matrix product: a few rows by a few registers of sums.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/float_lanes.hpp"
#include "xquant/simd/word_lanes.hpp"

namespace xq::detail::floating::inline XQUANT_ISA {

inline constexpr std::size_t tile_rows = 6;
inline constexpr std::size_t tile_registers = vector_registers == 32 || !has_vectors ? 4 : 2;

// For the first of so many tiles. Where rows run short, several give up one each: a small tile would wait on its sums.
XQUANT_INLINE std::size_t rows_of_tile(std::size_t rows, std::size_t tiles) noexcept {
    return tiles > 5 ? tile_rows : divide_up(rows, tiles);
}

// Memory to ask for meanwhile: one address for each step of a sum.
struct lookahead {
    std::uintptr_t address = 0;
    std::size_t step = 0;
};

// sums[i][j] += rows[i][offsets[k]] * strip[k][j], for k in order.
struct tile {
    const float* rows[tile_rows];
    const std::size_t* offsets;
    const float* strip;
    std::size_t depth;
    float* sums;
    std::size_t stride;  // of the sums
    bool resumes;        // or starts from zero
    lookahead ahead;
};

template <class V, std::size_t Rows, std::size_t Registers>
XQUANT_LOOP void multiply_tile(const tile& job) noexcept {
    V sums[Rows * Registers];
#pragma GCC unroll 24
    for (std::size_t i = 0; i < Rows * Registers; ++i) sums[i] = 0.0F;
    if (job.resumes) {
#pragma GCC unroll 24
        for (std::size_t i = 0; i < Rows * Registers; ++i)
            sums[i] = load<V>(job.sums + i / Registers * job.stride + i % Registers * width<V>);
    }
    const float* strip = job.strip;
    std::uintptr_t ahead = job.ahead.address;
    const std::size_t* const end = job.offsets + job.depth;
#pragma GCC unroll 2
    for (const std::size_t* offset = job.offsets; offset != end; ++offset, strip += Registers * width<V>) {
        prefetch_range<2>(ahead);
        ahead += job.ahead.step;
        V right[Registers];
#pragma GCC unroll 4
        for (std::size_t j = 0; j < Registers; ++j) right[j] = load<V>(strip + j * width<V>);
#pragma GCC unroll 6
        for (std::size_t i = 0; i < Rows; ++i) {
            const V left{job.rows[i][*offset]};
#pragma GCC unroll 4
            for (std::size_t j = 0; j < Registers; ++j) {
                // A barrier around a single product would keep the compiler from finding lanes of its own.
                if constexpr (number<V>)
                    sums[i * Registers + j] += left * right[j];
                else
                    sums[i * Registers + j] = multiply_add(left, right[j], sums[i * Registers + j]);
            }
        }
    }
    float* const to = job.sums;
    const std::size_t stride = job.stride;
#pragma GCC unroll 24
    for (std::size_t i = 0; i < Rows * Registers; ++i)
        store(to + i / Registers * stride + i % Registers * width<V>, sums[i]);
}

// Tiles of two and three rows run as four: the spare rows must be readable, and their sums are written.
template <class V, std::size_t... Less>
XQUANT_INLINE void multiply_tile(const tile& job, std::size_t rows, std::size_t registers,
                                 std::index_sequence<Less...> /*registers, less one*/) noexcept {
    static constexpr void (*loops[][sizeof...(Less)])(const tile&) noexcept {{multiply_tile<V, 1, Less + 1>...},
                                                                             {multiply_tile<V, 4, Less + 1>...},
                                                                             {multiply_tile<V, 5, Less + 1>...},
                                                                             {multiply_tile<V, 6, Less + 1>...}};
    loops[rows == 1 ? 0 : max<std::size_t>(rows, 4) - 3][registers - 1](job);
}

}  // namespace xq::detail::floating::inline XQUANT_ISA
