// The walk over a tensor's blocks. Whatever the granularity, it hands out patches.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/walk/patch.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/layout.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/simd/lanes.hpp"

namespace xq {

// One of `count` shares of a routine's work. Shares touch different bytes, so each may have a thread of its own.
struct part {
    std::size_t index = 0;
    std::size_t count = 1;
};

namespace detail::inline XQUANT_ISA {

// `total` things in nearly equal shares that start at multiples of `unit`.
constexpr interval share_of(std::size_t total, std::size_t unit, part share) noexcept {
    const std::size_t units = divide_up(total, unit);
    const auto start = [&](std::size_t index) {
        const std::size_t before = units / share.count * index + min(index, units % share.count);
        return before == units ? total : before * unit;
    };
    return {start(share.index), start(share.index + 1)};
}

class walk {
public:
    // Merges the axes that blocks cross in memory order, so that the usual granularities leave one or two.
    explicit constexpr walk(const layout& cut) noexcept : size_{cut.shape.size()} {
        for (std::size_t i = size_ == 0 ? 0 : cut.shape.rank(); i-- > 0;) {
            axis& inner = axes_[rank_ - 1];
            const axis outer{cut.shape[i], cut.block_shape[i]};
            if (inner.block == inner.extent) {
                inner = {outer.extent * inner.extent, outer.block * inner.extent};
            } else if (outer.block == 1 && inner.extent % inner.block == 0) {
                inner.extent *= outer.extent;
            } else if (outer.extent > 1) {
                axes_[rank_++] = outer;
            }
        }
        const axis& outermost = axes_[rank_ - 1];
        slab_size_ = size_ / outermost.extent * outermost.block;
        for (std::size_t i = 0; i + 1 < rank_; ++i) slab_blocks_ *= axes_[i].blocks();
    }

    [[nodiscard]] constexpr interval everything() const noexcept { return {0, size_}; }

    // Eight slabs hold whole bytes of codes and of zero points, at any width.
    [[nodiscard]] constexpr interval elements_of(part share) const noexcept {
        if (size_ == 0) return {};
        const std::size_t slabs = axes_[rank_ - 1].blocks();
        const interval mine = share_of(slabs, 8, share);
        const auto start = [&](std::size_t slab) { return slab == slabs ? size_ : slab * slab_size_; };
        return {start(mine.first), start(mine.last)};
    }

    // Holds the blocks of those elements.
    [[nodiscard]] constexpr interval blocks_around(interval elements) const noexcept {
        if (elements.first == elements.last) return {};
        return {elements.first / slab_size_ * slab_blocks_, divide_up(elements.last, slab_size_) * slab_blocks_};
    }

    // In the order of their blocks, until one fails. Patches that are `read_twice` are kept small enough for the cache.
    template <class Visit>
    constexpr status for_each_patch(interval elements, bool read_twice, Visit visit) const noexcept {
        const axis columns = axes_[0];
        const std::size_t across = columns.blocks();
        const interval blocks = blocks_around(elements);
        const std::size_t stacked = rows_to_stack();
        for (std::size_t row = blocks.first / across, block = blocks.first; block < blocks.last; row += stacked) {
            patch next = first_patch_of(row, elements);
            const std::size_t row_origin = next.origin;
            const std::size_t row_last = min(blocks.last, (row + stacked) * across);
            std::size_t most = read_twice ? blocks_in_cache(next) : blocks_read_once(next);
            if (stacked > 1) {
                most = max_blocks;
                next.rows = (row_last - block) / across;
                next.block_stride = across;
            }
            for (; block < row_last; block += next.blocks) {
                const std::size_t column = (block - row * across) * columns.block;
                next.first_block = block;
                next.blocks = min(most, row_last - block);
                next.origin = row_origin + column;
                next.length = min(next.blocks * columns.block, columns.extent - column);
                next.to_next = column + next.length < columns.extent ? next.length : next.rows * next.stride - column;
                if (const status done = visit(next); !done.ok()) return done;
            }
        }
        return {};
    }

private:
    struct axis {
        std::size_t extent = 1;
        std::size_t block = 1;

        [[nodiscard]] constexpr std::size_t blocks() const noexcept { return divide_up(extent, block); }
    };

    // Short rows that end in a partial block cannot merge into one line, so a patch takes several. Says how many.
    [[nodiscard]] constexpr std::size_t rows_to_stack() const noexcept {
        const bool stacks = has_vectors && rank_ == 2 && axes_[1].block == 1 && axes_[0].extent <= tile_size;
        return stacks ? clamp(max_blocks / axes_[0].blocks(), 1, 4 * tile_size / axes_[0].extent) : 1;
    }

    // `row` counts rows of blocks, over all the axes but the last.
    [[nodiscard]] constexpr patch first_patch_of(std::size_t row, interval elements) const noexcept {
        constexpr std::size_t max_near = std::size_t{1} << 20;
        patch first{
            .run = axes_[0].block, .stride = axes_[0].extent, .wanted = elements, .exceeds_cache = size_ > max_near};
        std::size_t stride = first.stride;
        for (std::size_t i = 1; i < rank_; stride *= axes_[i++].extent) {
            const bool outermost = i + 1 == rank_;
            const std::size_t start = (outermost ? row : row % axes_[i].blocks()) * axes_[i].block;
            const std::size_t size = min(axes_[i].block, axes_[i].extent - start);
            if (!outermost) row /= axes_[i].blocks();
            first.origin += start * stride;
            if (i == 1) {
                first.rows = size;
            } else {
                first.outer_sizes[first.outer_rank] = size;
                first.outer_strides[first.outer_rank++] = stride;
            }
        }
        return first;
    }

    // Memory idles while a patch's parameters are readied, unless the reads in flight outlast that.
    [[nodiscard]] static constexpr std::size_t blocks_read_once(const patch& next) noexcept {
        return has_vectors && next.exceeds_cache && next.lines() == 1 && next.run >= 16 ? 128 : max_blocks;
    }

    // One line should stay in the first cache, and be shorter if memory would idle meanwhile. Many go in strips of a
    // page, below which reading is slow.
    [[nodiscard]] static constexpr std::size_t blocks_in_cache(const patch& next) noexcept {
        const std::size_t from_memory = next.run <= 64 ? 2048 : 4096;  // a few blocks take as long to choose as many
        const std::size_t one_line = next.exceeds_cache ? from_memory : 8192;
        const std::size_t blocks = clamp((next.lines() == 1 ? one_line : 1024) / next.run, 1, max_blocks);
        return blocks >= 32 ? blocks / 32 * 32 : blocks;
    }

    axis axes_[shape::max_rank]{};  // innermost first
    std::size_t rank_ = 1;
    std::size_t size_;
    std::size_t slab_size_ = 0;  // a slab is one block's worth of the outermost axis
    std::size_t slab_blocks_ = 1;
};

}  // namespace detail::inline XQUANT_ISA
}  // namespace xq
