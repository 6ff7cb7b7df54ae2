// y = x W' for operands that are known to be sound. The activations are prepared a pass at a time, as many as fit the
// scratch memory, and each pass walks the weights once.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/status.hpp"
#include "xquant/kernels/gemm_compressed/activations.hpp"
#include "xquant/kernels/gemm_compressed/loops.hpp"
#include "xquant/kernels/gemm_compressed/panel_source.hpp"
#include "xquant/kernels/gemm_compressed/pass_workspace.hpp"
#include "xquant/kernels/gemm_compressed/tiles.hpp"
#include "xquant/simd/cache.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Null where the operands have no use for one.
struct product_loops {
    pointer_to<tile_product_loop<integer_panels<4, false>>> tile_product = nullptr;
    pointer_to<to_band_loop<integer_panels<4, false>>> to_band = nullptr;
    pointer_to<band_product_loop<4, run_extra::none>> band_product = nullptr;
    pointer_to<band_few_floats_loop<>> band_floats = nullptr;
    pointer_to<float_dots_loop<1>> float_dots = nullptr;
};

struct weight_product {
    float_source weights;
    panel_source panels;
    float_source x;
    byte_source x_bytes;
    product_loops loops;
    std::size_t x_rows;
    std::size_t columns;
    float* y;
    interval outputs;

    [[nodiscard]] bool multiplies_bytes() const noexcept { return panels.plan.exists() && x_bytes.exists(); }

    status run(const pass_workspace& room, std::byte* scratch) const noexcept {
        for (std::size_t m = 0; m < x_rows && outputs.first < outputs.last; ++m)
            __builtin_memset(y + m * panels.rows + outputs.first, 0, (outputs.last - outputs.first) * sizeof(float));
        if (room.bytes() == 0 || outputs.first == outputs.last) return {};

        scratch += -reinterpret_cast<std::uintptr_t>(scratch) % pass_workspace::alignment;
        std::byte* const prepared = scratch + room.sums_bytes();
        const std::size_t max_runs = room.runs_of(run_bytes());
        bool all_finite = true;
        for (std::size_t m = 0; m < x_rows; m += room.rows) {
            for (std::size_t first = 0; first < room.runs; first += max_runs) {
                const pass next{{prepared, max_runs * run_bytes() + pass_workspace::row_gap, min(room.rows, x_rows - m),
                                 reinterpret_cast<float*>(scratch)},
                                {first, min(first + max_runs, room.runs)},
                                y + m * panels.rows};
                if (const status done = prepare(next, m, prepared); !done.ok()) return done;
                if (panels.plan.exists())
                    all_finite = over_panels(next) && all_finite;
                else if (const status done = over_floats(next); !done.ok())
                    return done;
            }
        }
        // The fast loops check no scale, but one that is at fault leaves a sum that is not finite.
        if (all_finite || panels.is_repacked()) return {};
        return check_decoding(weights, {outputs.first * columns, outputs.last * columns});
    }

private:
    struct pass {
        activation_rows x;
        interval runs;
        float* y;
    };

    [[nodiscard]] std::size_t run_bytes() const noexcept {
        return multiplies_bytes() ? sizeof(activation_run) : pass_workspace::float_run_bytes;
    }

    [[nodiscard]] activation_rows from_run(const pass& at, std::size_t run) const noexcept {
        return {at.x.bytes + (run - at.runs.first) * run_bytes(), at.x.stride, at.x.rows, at.x.sums};
    }

    status prepare(const pass& at, std::size_t first_row, std::byte* to) const noexcept {
        const std::size_t column = at.runs.first * run_columns;
        const std::size_t count = min((at.runs.last - at.runs.first) * run_columns, columns - column);
        status done;
        for (std::size_t m = 0; m < at.x.rows && done.ok(); ++m, to += at.x.stride) {
            const std::size_t first = (first_row + m) * columns + column;
            done = multiplies_bytes()
                       ? x_bytes(first, count, panels.plan, reinterpret_cast<activation_run*>(to))
                       : prepare_floats(x, first, count, panels.plan.evens_first, reinterpret_cast<float*>(to));
        }
        return done;
    }

    // False if a sum is not finite.
    [[nodiscard]] bool over_panels(const pass& at) const noexcept {
        std::int32_t peak = 0;
        for (std::size_t row = outputs.first; row < outputs.last; row += band_rows) {
            const std::size_t count = min(band_rows, outputs.last - row);
            __builtin_memset(at.x.sums, 0, at.x.rows * band_rows * sizeof(float));
            for (std::size_t m = 0; at.runs.first != 0 && m < at.x.rows; ++m)
                __builtin_memcpy(at.x.sums + m * band_rows, at.y + m * panels.rows + row, count * sizeof(float));
            if (multiplies_bytes() && at.x.rows < 3)
                by_tiles(at, row, count);
            else
                by_band(at, row, count);
            for (std::size_t m = 0; m < at.x.rows; ++m) {
                const float* const sums = at.x.sums + m * band_rows;
                __builtin_memcpy(at.y + m * panels.rows + row, sums, count * sizeof(float));
                for (std::size_t i = 0; i < band_rows; ++i) peak = max(peak, bits_of(sums[i]) & magnitude_bits);
            }
        }
        return peak < infinity_bits;
    }

    [[gnu::noinline]] void by_tiles(const pass& at, std::size_t row, std::size_t count) const noexcept {
        // Short tiles keep AMD's memory busiest, but cost Intel's cores a tenth. Each must start on a word.
        const std::size_t step = panels.plan.bytes_of_256 % 4 == 0 && !runs_on_intel() ? tile_runs / 2 : tile_runs;
        tile_workspace room;
        for (std::size_t lane = 0; lane < count; lane += panel_rows) {
            panel_reader reader{panels, row + lane, at.runs, 1};
            for (std::size_t run = at.runs.first; run < at.runs.last; run += step) {
                const weight_tile tile = reader.next({run, min(run + step, at.runs.last)}, true, room);
                const activation_rows rows = from_run(at, run);
                for (std::size_t m = 0; m < rows.rows; ++m) {
                    loops.tile_product(tile, reinterpret_cast<const activation_run*>(rows.bytes + m * rows.stride),
                                       rows.sums + m * band_rows + lane);
                }
            }
        }
    }

    [[gnu::noinline]] void by_band(const pass& at, std::size_t row, std::size_t count) const noexcept {
        tile_workspace room;
        alignas(4 * panel_rows) std::byte band[tile_runs * band_run_bytes];
        panel_reader readers[]{{panels, row, at.runs, 2},
                               {panels, count > panel_rows ? row + panel_rows : row, at.runs, 2}};
        for (std::size_t run = at.runs.first; run < at.runs.last; run += tile_runs) {
            const std::size_t runs = min(tile_runs, at.runs.last - run);
            band_lookahead ahead{{}, panels.plan.bytes_of_256 * panel_rows / 8};
            for (std::size_t half = 0; half < 2; ++half) {
                const weight_tile tile = readers[half].next({run, run + runs}, false, room);
                loops.to_band(tile, band + half * 4 * panel_rows);
                ahead.places[half] = tile.ahead;
            }
            if (multiplies_bytes())
                loops.band_product(band, runs, from_run(at, run), ahead);
            else
                loops.band_floats(band, runs, from_run(at, run), ahead, panels.plan.extra, panels.plan.zero);
        }
    }

    // Any format: the codec decodes a few rows, or a piece of each, which then meet all the activations.
    [[gnu::noinline]] status over_floats(const pass& at) const noexcept {
        constexpr std::size_t piece_runs = has_vectors ? pass_workspace::unit_runs : 4;
        constexpr std::size_t piece = piece_runs * run_columns;
        alignas(4 * panel_rows) float decoded[rows_at_once * piece];
        const std::size_t max_rows = piece / min(piece, columns) * rows_at_once;
        for (std::size_t row = outputs.first; row < outputs.last; row += max_rows) {
            const std::size_t rows = min(max_rows, outputs.last - row);
            for (std::size_t run = at.runs.first; run < at.runs.last; run += piece_runs) {
                const std::size_t count = min(piece, columns - run * run_columns);
                const std::size_t together = count == columns ? rows : 1;
                for (std::size_t i = 0; i < rows; i += together) {
                    const std::size_t first = (row + i) * columns + run * run_columns;
                    if (const status done = weights(first, together * count, decoded + i * count); !done.ok())
                        return done;
                }
                activation_rows some = from_run(at, run);
                some.sums = at.y + row;
                loops.float_dots(decoded, rows, count, some, panels.rows);
            }
        }
        return {};
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
