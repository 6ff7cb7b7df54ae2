// 3x3 convolution of bytes with 16 products for a square of 2x2 outputs, in place of 36: Winograd's F(2x2, 3x3).
//
// Along one axis, inputs d0..d3 become (d0 - d2, d1 + d2, d2 - d1, d1 - d3), weights g0..g2 become
// (2 g0, g0 + g1 + g2, g0 - g1 + g2, 2 g2), and their products m0..m3 give twice the outputs as
// (m0 + m1 + m2, m1 - m2 - m3). All of it is whole numbers that fit 16 bits, so the sums are the plain ones exactly.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/kernels/conv_int/packed_call.hpp"
#include "xquant/kernels/conv_int/panels.hpp"
#include "xquant/kernels/conv_int/staging.hpp"
#include "xquant/kernels/conv_int/tiles.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

// A square takes a pixel's place in a tile, once for each of its 16 points.
template <class I>
class winograd_phase {
public:
    winograd_phase(const convolution_args& job, const panel_layout& layout) noexcept
        : job_{job},
          layout_{layout},
          y_{in_pairs(job.y)},
          x_{in_pairs(job.x)},
          stage_{job, y_, x_, layout},
          point_bytes_{divide_up(4 * layout.steps, sizeof(I)) * sizeof(I)},
          columns_{x_.outputs / 2},
          band_{min(y_.outputs / 2, max<std::size_t>(max_tile_pixels / max<std::size_t>(columns_, 1), 1))},
          squares_{min(band_ * columns_, max_tile_pixels)} {}

    // After the sums of a tile.
    [[nodiscard]] std::size_t scratch_bytes() const noexcept {
        return (squares_ + 1) * products_step + squares_ * inputs_step() + y_.span(2 * band_) * stage_.line_step +
               2 * sizeof(I);
    }

    void run(const packed_call& call) const noexcept {
        const std::size_t image_rows = y_.outputs / 2;
        const auto [rows, panels] = split_work(job_.batch * image_rows, divide_up(layout_.channels, panel_channels),
                                               job_.batch * image_rows * columns_ < job_.outputs() / 4, call.share);
        std::byte* const points = products_of(call) + (squares_ + 1) * products_step;
        std::byte* const staged = points + squares_ * inputs_step();
        for (std::size_t row = rows.first; row < rows.last && panels.first != panels.last;) {
            const std::size_t image = row / image_rows;
            const std::size_t count = min(min(band_, rows.last - row), image_rows - row % image_rows);
            stage_.fill(call.input + image * y_.inputs * x_.inputs * job_.inputs(), 2 * (row % image_rows), 2 * count,
                        staged);
            for (std::size_t first = 0; first < count * columns_;) {
                const std::size_t left = count * columns_ - first;
                const std::size_t squares = left <= max_tile_pixels ? left : tile_pixels;
                for (std::size_t i = first; i < first + squares; ++i) {
                    to_points(staged + 2 * (i / columns_ * stage_.line_step + i % columns_ * stage_.pixel_bytes),
                              points + (i - first) * inputs_step());
                }
                for (std::size_t panel = panels.first; panel < panels.last; ++panel) {
                    multiply(call, points, squares, panel * panel_channels);
                    to_outputs(call, image, row % image_rows * columns_ + first, squares, panel * panel_channels);
                }
                first += squares;
            }
            row += count;
        }
    }

private:
    // The extra line keeps a pass's pixels in different sets of the cache.
    static constexpr std::size_t products_step = winograd_points * sums_step + line_bytes;
    [[nodiscard]] std::size_t inputs_step() const noexcept { return winograd_points * point_bytes_ + line_bytes; }
    static std::byte* products_of(const packed_call& call) noexcept {
        return call.scratch + tile_workspace * sums_step;
    }

    static phase in_pairs(slide axis) noexcept {
        axis.outputs += axis.outputs % 2;
        return {axis};
    }

    // Two halves are added as one word. A negative low half borrows from the high one, which the last step repays.
    XQUANT_LOOP void to_points(const std::byte* corner, std::byte* to) const noexcept {
        const std::size_t line = stage_.line_step;
        const std::size_t pixel = stage_.pixel_bytes;
        const std::size_t point = point_bytes_;
        for (std::size_t at = 0; at < point; at += sizeof(I)) {
            I across[4][4];
#pragma GCC unroll 4
            for (std::size_t row = 0; row < 4; ++row) {
                const std::byte* const from = corner + row * line + at;
                spread(load_bytes<I>(from), load_bytes<I>(from + pixel), load_bytes<I>(from + 2 * pixel),
                       load_bytes<I>(from + 3 * pixel), across[row]);
            }
#pragma GCC unroll 4
            for (std::size_t column = 0; column < 4; ++column) {
                I down[4];
                spread(across[0][column], across[1][column], across[2][column], across[3][column], down);
#pragma GCC unroll 4
                for (std::size_t row = 0; row < 4; ++row)
                    store_bytes(to + (4 * row + column) * point + at, (down[row] + 0x8000) ^ 0x8000);
            }
        }
    }
    XQUANT_INLINE static void spread(I d0, I d1, I d2, I d3, I (&to)[4]) noexcept {
        to[0] = d0 - d2;
        to[1] = d1 + d2;
        to[2] = d2 - d1;
        to[3] = d1 - d3;
    }

    void multiply(const packed_call& call, const std::byte* points, std::size_t squares,
                  std::size_t first) const noexcept {
        const std::byte* inputs[tile_workspace];
        std::byte* products[tile_workspace];
        for (std::size_t i = 0; i < squares + 8; ++i) {
            inputs[i] = points + min(i, squares - 1) * inputs_step();
            products[i] = products_of(call) + min(i, squares) * products_step;
        }
        const std::size_t lanes = layout_.panel_lanes(first);
        const std::byte* const panel = call.packed + layout_.panel_offset(0, first);
        const tap_walk walk{1, 1, 4 * layout_.steps, 0, 0};
        for (std::size_t point = 0; point < winograd_points; ++point) {
            tile_sums<I, false>::dense(walk, {inputs, products, squares, point * point_bytes_, point * sums_step,
                                              panel + 4 * lanes * layout_.point_word(point), lanes / width<I>});
        }
    }

    // The squares are counted through the image from `square` on.
    void to_outputs(const packed_call& call, std::size_t image, std::size_t square, std::size_t squares,
                    std::size_t first) const noexcept {
        const std::size_t lanes = layout_.panel_lanes(first);
        const std::byte* const panel = call.packed + layout_.panel_offset(0, first);
        const std::size_t output_bytes = job_.outputs() * bytes_of(job_.output.type);
        std::byte* outputs[tile_workspace];
        std::size_t count = 0;
        for (std::size_t i = 0; i < squares; ++i) {
            const std::size_t top = (square + i) / columns_ * 2;
            const std::size_t left = (square + i) % columns_ * 2;
            std::byte* sums[4];
            for (std::size_t k = 0; k < 4; ++k) {
                const bool is_inside = top + k / 2 < job_.y.outputs && left + k % 2 < job_.x.outputs;
                sums[k] = call.scratch + (is_inside ? count : tile_workspace - 1) * sums_step;
                if (!is_inside) continue;
                const std::size_t pixel = (image * job_.y.outputs + top + k / 2) * job_.x.outputs + left + k % 2;
                outputs[count++] = call.output + pixel * output_bytes;
            }
            to_sums(products_of(call) + i * products_step, panel, 4 * lanes, sums);
            if (count < tile_pixels && i + 1 < squares) continue;
            call.finish({call.scratch, panel + 4 * lanes, panel + 8 * lanes, outputs, count, first,
                         min(layout_.channels - first, lanes), job_.output});
            count = 0;
        }
    }

    XQUANT_LOOP static void to_sums(const std::byte* products, const std::byte* bias, std::size_t bytes,
                                    std::byte* const (&sums)[4]) noexcept {
        for (std::size_t at = 0; at < bytes; at += sizeof(I)) {
            I across[4][2];
#pragma GCC unroll 4
            for (std::size_t row = 0; row < 4; ++row) {
                const std::byte* const from = products + 4 * row * sums_step + at;
                gather(load_bytes<I>(from), load_bytes<I>(from + sums_step), load_bytes<I>(from + 2 * sums_step),
                       load_bytes<I>(from + 3 * sums_step), across[row]);
            }
            const I start = load_bytes<I>(bias + at);
#pragma GCC unroll 2
            for (std::size_t column = 0; column < 2; ++column) {
                I down[2];
                gather(across[0][column], across[1][column], across[2][column], across[3][column], down);
                store_bytes(sums[column] + at, (down[0] >> 2) + start);
                store_bytes(sums[2 + column] + at, (down[1] >> 2) + start);
            }
        }
    }
    XQUANT_INLINE static void gather(I m0, I m1, I m2, I m3, I (&to)[2]) noexcept {
        to[0] = m0 + m1 + m2;
        to[1] = m1 - m2 - m3;
    }

    const convolution_args& job_;
    const panel_layout& layout_;
    phase y_;
    phase x_;
    stage<I> stage_;
    std::size_t point_bytes_;
    std::size_t columns_;  // of squares
    std::size_t band_;     // rows of squares
    std::size_t squares_;  // the most in a tile
};

}  // namespace xq::detail::integer::inline XQUANT_ISA
