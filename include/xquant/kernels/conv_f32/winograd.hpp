// A 3x3 convolution with stride 1 as a matrix product for each of Winograd's points: the squares of a patch of the
// image by the input channels, times those by the filters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/kernels/conv_f32/winograd_points.hpp"
#include "xquant/kernels/elementwise/binary_f32.hpp"
#include "xquant/kernels/gemm_f32/epilogue.hpp"
#include "xquant/kernels/gemm_f32/pack.hpp"
#include "xquant/kernels/gemm_f32/tile.hpp"
#include "xquant/kernels/window.hpp"

namespace xq::detail::floating {

inline constexpr std::size_t patch_squares = 60;  // at most
inline constexpr std::size_t slab_planes = 64;

// One group of one image.
struct winograd {
    integer::slide down;
    integer::slide along;
    std::size_t side = 2;  // of a square: 2 or 4
    std::size_t planes = 0;
    std::size_t filters = 0;
    std::size_t max_squares = patch_squares;  // in a patch; no result depends on it
    const float* x = nullptr;
    const float* weights = nullptr;  // as points, by winograd_weights_loop
    output_matrix output{};

    [[nodiscard]] XQUANT_INLINE std::size_t points() const noexcept { return (side + 2) * (side + 2); }
    [[nodiscard]] XQUANT_INLINE std::size_t square_rows() const noexcept { return divide_up(down.outputs, side); }
    [[nodiscard]] XQUANT_INLINE std::size_t square_columns() const noexcept { return divide_up(along.outputs, side); }
    [[nodiscard]] XQUANT_INLINE std::size_t patches_along() const noexcept {
        return divide_up(square_columns(), max_squares);
    }
    [[nodiscard]] XQUANT_INLINE std::size_t patches_down() const noexcept {
        return divide_up(square_rows(), max_squares / divide_up(square_columns(), patches_along()));
    }
    // A patch by 64 filters, which threads can share out.
    [[nodiscard]] XQUANT_INLINE std::size_t blocks() const noexcept {
        return patches_down() * patches_along() * divide_up(filters, block_columns);
    }
    // The floats from one of a patch's input points to the next. Its planes lie a slab at a time, square by square.
    [[nodiscard]] XQUANT_INLINE std::size_t input_step() const noexcept {
        return divide_up(planes, slab_planes) * max_squares * slab_planes + widest_register;
    }
};

// What one thread works in, beside the inputs' points. A spare register after each point keeps them from falling into
// one set of the cache.
struct alignas(64) winograd_workspace {
    static constexpr std::size_t patch_inputs = 6 * (4 * patch_squares + 2);  // most for a single row of squares
    static constexpr std::size_t sum_step = (patch_squares + 2) * block_columns + widest_register;

    float sums[36 * sum_step];                           // a tile may write two spare rows
    float pixels[(patch_inputs + 1) * widest_register];  // each with a few channels
    float turned[widest_register * whole_registers(16 * patch_squares)];
    std::size_t places[patch_inputs];  // of a patch's pixels, in `pixels`
    std::size_t offsets[slab_planes];
};

inline namespace XQUANT_ISA {

// Computes the blocks from `first` up to `last`. `inputs` is room for all points.
template <class V = narrow_floats>
class winograd_loop {
public:
    XQUANT_LOOP static void run(const winograd& job, std::size_t first, std::size_t last, winograd_workspace& room,
                                float* inputs) noexcept {
        const std::size_t across = divide_up(job.filters, block_columns);
        for (std::size_t k = 0; k < slab_planes; ++k) room.offsets[k] = k;
        for (std::size_t index = first; index < last; ++index) {
            const std::size_t patch = index / across;
            block part{stretch_of(job.down, job.side, patch / job.patches_along(), job.patches_down()),
                       stretch_of(job.along, job.side, patch % job.patches_along(), job.patches_along()),
                       index % across * block_columns};
            part.filters = min(job.filters - part.filter, block_columns);
            if (index == first || part.filter == 0) transform_inputs(job, part, room, inputs);
            for (std::size_t point = 0; point < job.points(); ++point) multiply(job, part, point, room, inputs);
            list_places({0, part.down.outputs}, {0, part.along.outputs}, job.side * part.down.squares,
                        job.side * part.along.squares, room);
            for (std::size_t j = 0; j < part.filters; j += widest_register) finish(job, part, j, room);
        }
    }

private:
    static constexpr std::size_t strip_columns = tile_registers * width<V>;

    // A patch along one axis.
    struct stretch {
        std::size_t squares;
        std::size_t output, outputs;
        std::size_t input, inputs;
        std::size_t padding;  // before those
    };

    struct block {
        stretch down, along;
        std::size_t filter;
        std::size_t filters = 0;

        [[nodiscard]] XQUANT_INLINE std::size_t squares() const noexcept { return down.squares * along.squares; }
    };

    XQUANT_INLINE static stretch stretch_of(const integer::slide& axis, std::size_t side, std::size_t index,
                                            std::size_t count) noexcept {
        const std::size_t squares = divide_up(axis.outputs, side);
        const std::size_t start = side * (index * squares / count);
        const std::size_t end = side * ((index + 1) * squares / count);
        const auto before = static_cast<std::size_t>(axis.before);
        const std::size_t input = min(max(start, before) - before, axis.inputs);
        const std::size_t inputs = min(max(end + 2, before) - before, axis.inputs) - input;
        return {(end - start) / side, start, min(end, axis.outputs) - start, input, inputs, max(start, before) - start};
    }

    // Lists where the pixels under a patch's squares are. Those that exist follow one another, and one more stands
    // for all that do not.
    XQUANT_LOOP static void list_places(interval rows, interval columns, std::size_t height, std::size_t across,
                                        winograd_workspace& room) noexcept {
        std::size_t next = 0;
        const std::size_t spare = (rows.last - rows.first) * (columns.last - columns.first);
        for (std::size_t y = 0; y < height; ++y) {
            for (std::size_t x = 0; x < across; ++x) {
                const bool exists = rows.first <= y && y < rows.last && columns.first <= x && x < columns.last;
                room.places[y * across + x] = (exists ? next++ : spare) * widest_register;
            }
        }
    }

    // A few channels at a time are turned, to lie in the lanes.
    XQUANT_LOOP static void transform_inputs(const winograd& job, const block& part, winograd_workspace& room,
                                             float* inputs) noexcept {
        const stretch down = part.down;
        const stretch along = part.along;
        const std::size_t pixels = down.inputs * along.inputs;
        const std::size_t across = job.side * along.squares + 2;
        list_places({down.padding, down.padding + down.inputs}, {along.padding, along.padding + along.inputs},
                    job.side * down.squares + 2, across, room);
        for (std::size_t j = 0; j < widest_register; ++j) room.pixels[pixels * widest_register + j] = 0;

        const auto transform = job.side == 2 ? square_of<V, 4>::inputs : square_of<V, 6>::inputs;
        const std::size_t plane_size = job.down.inputs * job.along.inputs;
        const std::size_t run = along.inputs == job.along.inputs ? pixels : along.inputs;  // whole rows make one
        const std::size_t step = job.input_step();
        for (std::size_t plane = 0; plane < job.planes; plane += widest_register) {
            const std::size_t count = min(job.planes - plane, widest_register);
            for (std::size_t done = 0, row = down.input; done < pixels; done += run, ++row) {
                transpose_loop<V>::run(job.x + plane * plane_size + row * job.along.inputs + along.input, plane_size,
                                       room.pixels + done * widest_register, widest_register, count, run);
            }
            float* to = inputs + plane / slab_planes * part.squares() * slab_planes + plane % slab_planes;
            for (std::size_t y = 0; y < down.squares; ++y) {
                for (std::size_t x = 0; x < along.squares; ++x, to += slab_planes) {
                    for (std::size_t j = 0; j < count; j += width<V>)
                        transform(room.pixels + j, room.places + job.side * (y * across + x), across, to + j, step);
                }
            }
        }
    }

    XQUANT_INLINE static void multiply(const winograd& job, const block& part, std::size_t point,
                                       winograd_workspace& room, const float* inputs) noexcept {
        const std::size_t tiles = divide_up(part.squares(), tile_rows);
        const std::size_t size = packed_size(job.planes, part.filters);
        const float* const weights = job.weights + job.points() * part.filter * job.planes + point * size;
        const float* left = inputs + point * job.input_step();
        tile piece{};
        piece.offsets = room.offsets;
        piece.stride = block_columns;
        // The tiles share out the asking for the next point's weights.
        piece.ahead = {reinterpret_cast<std::uintptr_t>(weights + size),
                       min<std::size_t>(divide_up(4 * min(whole_registers(part.filters), strip_columns), tiles), 64)};
        for (std::size_t plane = 0; plane < job.planes; plane += slab_planes) {
            piece.depth = min(job.planes - plane, slab_planes);
            piece.resumes = plane != 0;
            for (std::size_t index = 0, row = 0; index < tiles; ++index) {
                const std::size_t rows = rows_of_tile(part.squares() - row, tiles - index);
                if (plane == 0) ask_for_output(job, part, point * tiles + index);
#pragma GCC unroll 6
                for (std::size_t i = 0; i < tile_rows; ++i) piece.rows[i] = left + min(i, rows - 1) * slab_planes;
                for (std::size_t j = 0; j < part.filters; j += strip_columns) {
                    const std::size_t registers = min(divide_up(part.filters - j, width<V>), tile_registers);
                    piece.strip = weights + j * job.planes + plane * registers * width<V>;
                    piece.sums = room.sums + point * winograd_workspace::sum_step + row * block_columns + j;
                    multiply_tile<V>(piece, rows, registers, std::make_index_sequence<tile_registers>{});
                    piece.ahead.address += piece.ahead.step * piece.depth;
                }
                row += rows;
                left += rows * slab_planes;
            }
        }
    }

    XQUANT_INLINE static void ask_for_output(const winograd& job, const block& part, std::size_t filter) noexcept {
        if (filter >= part.filters) return;
        const std::size_t rows = part.along.outputs == job.along.outputs ? part.down.outputs : 1;
        prefetch_block(job.output, part.filter + filter, part.down.output * job.along.outputs + part.along.output, 1,
                       rows * part.along.outputs);
    }

    // A few of the block's filters, from `first` on.
    XQUANT_LOOP static void finish(const winograd& job, const block& part, std::size_t first,
                                   winograd_workspace& room) noexcept {
        const stretch down = part.down;
        const stretch along = part.along;
        const std::size_t count = min(part.filters - first, widest_register);
        const auto transform = job.side == 2 ? square_of<V, 4>::outputs : square_of<V, 6>::outputs;
        const std::size_t across = job.side * along.squares;
        const float* sums = room.sums + first;
        for (std::size_t y = 0; y < down.squares; ++y) {
            for (std::size_t x = 0; x < along.squares; ++x, sums += block_columns) {
                const std::size_t* const places = room.places + job.side * (y * across + x);
                for (std::size_t j = 0; j < count; j += width<V>)
                    transform(sums + j, winograd_workspace::sum_step, room.pixels + j, places, across);
            }
        }
        const std::size_t pixels = down.outputs * along.outputs;
        const std::size_t run = along.outputs == job.along.outputs ? pixels : along.outputs;
        for (std::size_t done = 0, row = down.output; done < pixels; done += run, ++row) {
            transpose_loop<V>::run(room.pixels + done * widest_register, widest_register, room.turned,
                                   whole_registers(run), run, count);
            finish_block<V>(job.output, part.filter + first, row * job.along.outputs + along.output, room.turned,
                            whole_registers(run), count, run);
        }
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::floating
