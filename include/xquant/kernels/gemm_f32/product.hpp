// The matrix product. The right operand is packed into strips and fills the lanes; the left is read where it lies, a
// value at a time, so with tables of offsets it can be an image under a sliding window.
//
// Each output is one chain of multiply-adds in order of depth, however the work is cut up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/kernels/elementwise/binary_f32.hpp"
#include "xquant/kernels/gemm_f32/epilogue.hpp"
#include "xquant/kernels/gemm_f32/pack.hpp"
#include "xquant/kernels/gemm_f32/tile.hpp"
#include "xquant/simd/float_lanes.hpp"

namespace xq::detail::floating {

inline constexpr std::size_t block_rows = 240;
inline constexpr std::size_t block_depth = 96;  // so that a slab of a strip stays in the first level of cache

struct product {
    std::size_t rows = 0;
    std::size_t columns = 0;
    std::size_t depth = 0;
    matrix left;
    const std::size_t* row_offsets = nullptr;  // if not null, these two stand in for the left's steps
    const std::size_t* depth_offsets = nullptr;
    matrix right;
    const float* packed_right = nullptr;  // by pack_loop; if null, `right` is packed a piece at a time
    output_matrix output;
    bool transposes = false;  // the output's rows, in its epilogue too, are the product's columns

    // Blocks of the output, which threads can share out.
    [[nodiscard]] XQUANT_INLINE std::size_t blocks() const noexcept {
        return divide_up(rows, block_rows) * divide_up(columns, block_columns);
    }
};

// What one thread works in.
struct alignas(64) product_workspace {
    float sums[(block_rows + 2) * block_columns];  // a tile may write two spare rows
    float strips[2 * block_depth * block_columns];
    float turned[widest_register * block_rows];
    std::size_t offsets[block_depth];
};

inline namespace XQUANT_ISA {

// Computes the blocks from `first` up to `last`.
template <class V = narrow_floats>
class product_loop {
public:
    XQUANT_LOOP static void run(const product& job, std::size_t first, std::size_t last,
                                product_workspace& room) noexcept {
        const std::size_t across = divide_up(job.columns, block_columns);
        const std::size_t rows = even_share(job.rows, block_rows, job.transposes ? 48 : tile_rows);
        // A shallow product waits on memory, which prefers a few long rows: so it takes several blocks side by side.
        const bool is_shallow =
            job.depth != 0 && job.depth <= block_depth && !job.transposes && job.packed_right == nullptr;
        const std::size_t abreast = is_shallow ? 2 * block_depth / job.depth : 1;
        for (std::size_t k = 0; k < min(job.depth, block_depth); ++k) room.offsets[k] = k * job.left.column_step;
        for (std::size_t index = first; index < last;) {
            const std::size_t count = min(abreast, min(across - index % across, last - index));
            const std::size_t top = index / across * rows;
            const std::size_t left = index % across * block_columns;
            multiply(job, {top, min(rows, job.rows - top), left, min(count * block_columns, job.columns - left)}, room);
            index += count;
        }
    }

private:
    static constexpr std::size_t strip_columns = tile_registers * width<V>;

    // Of the output, and the slab of depth that is being added to it.
    struct area {
        std::size_t top, rows, left, columns;
        std::size_t done = 0;
        std::size_t depth = 0;
    };

    // The size of nearly equal pieces, as few as `most` allows. That is a multiple of `unit`, and so is the result.
    XQUANT_INLINE static std::size_t even_share(std::size_t count, std::size_t most, std::size_t unit) noexcept {
        return count <= most ? count : divide_up(divide_up(count, divide_up(count, most)), unit) * unit;
    }

    XQUANT_INLINE static void multiply(const product& job, area part, product_workspace& room) noexcept {
        const std::size_t slab = even_share(job.depth, block_depth, 1);
        tile piece{};
        piece.stride = min(whole_registers(part.columns), block_columns);
        do {
            part.depth = piece.depth = min(slab, job.depth - part.done);
            piece.resumes = part.done != 0;
            piece.offsets = job.depth_offsets != nullptr ? job.depth_offsets + part.done : room.offsets;
            if (job.packed_right == nullptr && part.depth != 0) {
                const auto [data, row_step, column_step] = job.right;
                pack_loop<V>::run({data + part.done * row_step + part.left * column_step, row_step, column_step},
                                  part.depth, part.columns, room.strips);
            }
            multiply_slab(job, part, piece, room);
            part.done += part.depth;
        } while (part.done < job.depth);
        if (job.transposes) finish_transposed(job, part, piece.stride, room);
    }

    XQUANT_INLINE static void multiply_slab(const product& job, const area& part, tile& piece,
                                            product_workspace& room) noexcept {
        const bool is_last = part.done + part.depth == job.depth;
        const bool finishes = is_last && !job.transposes;
        const std::size_t tiles = divide_up(part.rows, tile_rows);
        // The rows of tiles share out the asking for the next slab of packed weights, and for a transposed output.
        const std::size_t share = is_last && job.transposes ? divide_up(part.columns, tiles) : 0;
        const auto step = min<std::size_t>(divide_up(4 * min(piece.stride, strip_columns), tiles), 64);
        piece.ahead.step = job.packed_right != nullptr ? step : 0;
        for (std::size_t index = 0, row = 0; index < tiles; ++index) {
            const std::size_t rows = rows_of_tile(part.rows - row, tiles - index);
            point_at_rows(job, part, part.top + row, rows, piece);
            if (const std::size_t asked = index * share; share != 0 && asked < part.columns)
                prefetch_block(job.output, part.left + asked, part.top, min(share, part.columns - asked), part.rows);
            // Sums that no later slab needs all use the same few lines.
            float* const sums = room.sums + (finishes && !piece.resumes ? 0 : row * piece.stride);
            for (std::size_t left = 0; left < part.columns; left += block_columns) {
                const std::size_t columns = min(part.columns - left, block_columns);
                for (std::size_t j = 0; j < columns; j += strip_columns) {
                    const std::size_t registers = min(divide_up(columns - j, width<V>), tile_registers);
                    point_at_strip(job, part, left + j, registers * width<V>, room, piece);
                    piece.ahead.address += index * piece.ahead.step * part.depth;
                    piece.sums = sums + j;
                    multiply_tile<V>(piece, rows, registers, std::make_index_sequence<tile_registers>{});
                }
                if (finishes)
                    finish_block<V>(job.output, part.top + row, part.left + left, sums, piece.stride, rows, columns);
            }
            row += rows;
        }
    }

    XQUANT_INLINE static void point_at_rows(const product& job, const area& part, std::size_t top, std::size_t rows,
                                            tile& piece) noexcept {
        if (part.depth == 0) return;
        const float* const start =
            job.left.data + (job.depth_offsets != nullptr ? 0 : part.done * job.left.column_step);
#pragma GCC unroll 6
        for (std::size_t i = 0; i < tile_rows; ++i) {
            const std::size_t at = top + min(i, rows - 1);
            piece.rows[i] = start + (job.row_offsets != nullptr ? job.row_offsets[at] : at * job.left.row_step);
        }
    }

    XQUANT_INLINE static void point_at_strip(const product& job, const area& part, std::size_t column,
                                             std::size_t stride, const product_workspace& room, tile& piece) noexcept {
        piece.strip = job.packed_right != nullptr
                          ? job.packed_right + (part.left + column) * job.depth + part.done * stride
                          : room.strips + column * part.depth;
        // After a strip's last slab comes the first of its fellow in the next block.
        const bool is_last = part.done + part.depth == job.depth;
        const std::size_t next = is_last ? block_columns * job.depth - part.done * stride : part.depth * stride;
        piece.ahead.address =
            reinterpret_cast<std::uintptr_t>(piece.strip) + (job.packed_right != nullptr ? 4 * next : 0);
    }

    XQUANT_INLINE static void finish_transposed(const product& job, const area& part, std::size_t stride,
                                                product_workspace& room) noexcept {
        const std::size_t turned_stride = whole_registers(part.rows);
        for (std::size_t j = 0; j < part.columns; j += widest_register) {
            const std::size_t count = min(part.columns - j, widest_register);
            transpose_loop<V>::run(room.sums + j, stride, room.turned, turned_stride, part.rows, count);
            finish_block<V>(job.output, part.left + j, part.top, room.turned, turned_stride, count, part.rows);
        }
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::floating
