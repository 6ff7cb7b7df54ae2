// How a product shares out its scratch memory: sums for a band, then as many prepared activations as the budget allows.
#pragma once

#include <cstddef>

#include "xquant/core/lane.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/kernels/gemm_compressed/tiles.hpp"

namespace xq::detail::inline XQUANT_ISA {

struct pass_workspace {
    static constexpr std::size_t max_rows = has_vectors ? 128 : 4;
    static constexpr std::size_t float_run_bytes = run_columns * sizeof(float);
    static constexpr std::size_t unit_runs = has_vectors ? 2 * tile_runs : tile_runs;
    static constexpr std::size_t min_row_bytes = unit_runs * float_run_bytes;
    static constexpr std::size_t for_matmul = max_rows * min_row_bytes;  // stays in the second-level cache
    static constexpr std::size_t for_matvec = has_vectors ? 6 * min_row_bytes : min_row_bytes;
    static constexpr std::size_t alignment = 64;
    static constexpr std::size_t row_gap = has_vectors ? 64 : 0;  // keeps rows in different sets of the cache

    constexpr pass_workspace(std::size_t x_rows, std::size_t columns, std::size_t budget) noexcept
        : rows{min(x_rows, max_rows)},
          runs{divide_up(columns, run_columns)},
          row_bytes{min(runs, budget / max(rows, 1) / float_run_bytes) * float_run_bytes} {}

    [[nodiscard]] constexpr std::size_t sums_bytes() const noexcept { return rows * band_rows * sizeof(float); }
    [[nodiscard]] constexpr std::size_t bytes() const noexcept {
        return rows * row_bytes == 0 ? 0 : alignment + sums_bytes() + rows * (row_bytes + row_gap);
    }

    // Passes are about equally long, and whole units, so that their length changes no sum.
    [[nodiscard]] constexpr std::size_t runs_of(std::size_t run_bytes) const noexcept {
        if (runs <= row_bytes / run_bytes) return runs;
        const std::size_t units = divide_up(runs, unit_runs);
        return divide_up(units, divide_up(units, row_bytes / run_bytes / unit_runs)) * unit_runs;
    }

    std::size_t rows;
    std::size_t runs;
    std::size_t row_bytes;
};

}  // namespace xq::detail::inline XQUANT_ISA
