// A patch is what a routine works on at a time: a few blocks that are neighbours along the last axis, and the lines of
// consecutive elements that cross them; or a few short rows, and all their blocks.
#pragma once

#include <cstddef>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

// What is kept on the stack: large enough to hide the cost of a call, and small where there are no vectors.
inline constexpr std::size_t max_blocks = has_vectors ? 1024 : 16;
inline constexpr std::size_t tile_size = has_vectors ? 2048 : 64;

struct interval {
    std::size_t first = 0;
    std::size_t last = 0;  // one past
};

// Consecutive elements, of which the i-th belongs to the patch's block `block + i / run`.
struct piece {
    std::size_t first;
    std::size_t count;
    std::size_t block;
    std::size_t run;
    std::size_t offset = 0;  // in its stretch of the patch, between two gaps in memory
};

struct patch {
    std::size_t first_block = 0;
    std::size_t blocks = 0;
    std::size_t run = 0;     // a block's elements in each line
    std::size_t origin = 0;  // the first element
    std::size_t length = 0;  // of a line
    std::size_t rows = 1;    // lines that are `stride` apart
    std::size_t stride = 0;
    std::size_t block_stride = 0;  // from one row's blocks to the next's, if they have their own
    std::size_t to_next = 0;       // from the origin to the next patch's
    interval wanted;               // elements outside it are skipped
    bool exceeds_cache = false;    // the tensor outgrows the caches

    // The rows repeat along these outer axes.
    std::size_t outer_rank = 0;
    std::size_t outer_sizes[shape::max_rank - 2]{};
    std::size_t outer_strides[shape::max_rank - 2]{};

    [[nodiscard]] constexpr std::size_t planes() const noexcept {
        std::size_t product = 1;
        for (std::size_t axis = 0; axis < outer_rank; ++axis) product *= outer_sizes[axis];
        return product;
    }
    [[nodiscard]] constexpr std::size_t lines() const noexcept { return rows * planes(); }
    [[nodiscard]] constexpr std::size_t size_of(std::size_t block) const noexcept {
        if (block_stride != 0) return min(run, length - block % block_stride * run);
        return lines() * min(run, length - block * run);
    }
    [[nodiscard]] constexpr bool is_one_stretch() const noexcept { return rows == 1 || length == stride; }

    // For a pass that has to fetch all that it reads.
    [[nodiscard]] constexpr lookahead ahead() const noexcept {
        const bool jumps = !is_one_stretch() && length <= 4 * tile_size;
        return {jumps ? stride * sizeof(float) : prefetch_bytes, sizeof(float)};
    }

    // Short lines that follow one another are better taken several at a time, with a scale for each lane. Says how
    // many.
    [[nodiscard]] constexpr std::size_t lines_to_fold() const noexcept {
        if (!has_vectors || length != stride || length > max_blocks / 4 || block_stride != 0 || planes() > 1) return 1;
        const std::size_t most = min(max_blocks / length, rows / 4);
        return most >= 32 ? most / 32 * 32 : max(most / 2 * 2, 1);
    }

    // Its blocks are the lanes of `count` lines.
    [[nodiscard]] constexpr patch folded(std::size_t count) const noexcept {
        patch lanes = *this;
        lanes.blocks = lanes.length = lanes.stride = count * length;
        lanes.run = 1;
        lanes.rows = divide_up(rows, count);
        lanes.wanted.last = min(wanted.last, origin + rows * length);
        return lanes;
    }

    // A piece that fills its last step of lanes from the next row, if there is one to write those elements again.
    [[nodiscard]] constexpr piece filled_up(piece next) const noexcept {
        const std::size_t count = divide_up(next.count, width<long_floats>) * width<long_floats>;
        const bool pays = block_stride != 0 && length >= 32;
        if (pays && next.first + count <= min(wanted.last, origin + rows * stride)) next.count = count;
        return next;
    }

    // Covers the wanted elements. A piece is longer than a tile only if it `goes_direct`.
    template <class Direct, class Visit>
    constexpr void for_each_piece(Direct goes_direct, Visit visit) const noexcept {
        for (std::size_t plane = 0, count = planes(); plane < count; ++plane) {
            const std::size_t start = start_of(plane);
            std::size_t row = wanted.first > start ? (wanted.first - start) / stride : 0;
            for (; row < rows && start + row * stride < wanted.last; ++row) {
                const std::size_t line = start + row * stride;
                const std::size_t end = min(line + length, wanted.last);
                for (std::size_t at = max(line, wanted.first); at < end;) {
                    piece next = piece_at(at, at - line, end - at);
                    next.block += row * block_stride;
                    next.offset = at - (length == stride ? start : line);
                    if (next.count > tile_size && !goes_direct(next)) {
                        next.count = next.run <= tile_size ? tile_size / next.run * next.run : tile_size;
                    }
                    visit(next);
                    at += next.count;
                }
            }
        }
    }

private:
    [[nodiscard]] constexpr std::size_t start_of(std::size_t plane) const noexcept {
        std::size_t start = origin;
        for (std::size_t axis = 0; axis < outer_rank; ++axis) {
            start += plane % outer_sizes[axis] * outer_strides[axis];
            plane /= outer_sizes[axis];
        }
        return start;
    }

    [[nodiscard]] constexpr piece piece_at(std::size_t at, std::size_t column, std::size_t most) const noexcept {
        if (column == 0) return {at, most, 0, run};
        const std::size_t into_run = column % run;
        return {at, into_run == 0 ? most : min(most, run - into_run), column / run, run};
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
