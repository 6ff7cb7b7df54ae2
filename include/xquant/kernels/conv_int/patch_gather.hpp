// Brings the next piece of a few pixels' patches to where the product reads it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/kernels/conv_int/stack_tiles.hpp"
#include "xquant/simd/tile_steps.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

// Whether staging would leave these codes as they are.
template <class Code>
inline constexpr bool reads_in_place = !tile_steps::widens && std::is_signed_v<Code>;

// Where a patch starts. All is modulo 2^N, so a place in the padding before the data is a very large number.
struct patch_corner {
    std::size_t row;
    std::size_t row_start;  // in codes, as is the next
    std::size_t along;
};

// How far the patches have been read, from their corners.
struct patch_cursor {
    std::size_t down;
    std::size_t across;
    std::size_t left_in_run;
    std::size_t left_in_row;
    std::size_t left;
};

struct patch_tile {
    tile_product product;
    patch_corner corners[tile_steps::slots];
    patch_cursor at;
    const std::byte* input;
    alignas(4) std::byte room[tile_bytes];  // the slots, the sums, then any folded bias and any widened weights

    XQUANT_INLINE void point_to_slots(std::size_t slot_bytes) noexcept {
#pragma GCC unroll 4
        for (std::size_t slot = 0; slot < tile_steps::slots; ++slot)
            product.slots[slot] = room + tile_steps::slot_at(slot, slot_bytes);
    }

    XQUANT_INLINE void advance(const patch_args& job, std::size_t count) noexcept {
        at.left -= count;
        at.across += count;
        at.left_in_run -= count;
        if (at.left_in_run != 0) return;
        at.left_in_run = job.run;
        at.left_in_row -= job.run;
        at.across += job.gap;
        if (at.left_in_row != 0) return;
        at.left_in_row = job.row;
        at.across = 0;
        at.down += job.dilation;
    }
};

template <class Code>
struct patch_gather {
    XQUANT_LOOP static void run(patch_tile& patches, const patch_args& job) noexcept {
        if constexpr (reads_in_place<Code>) {
            if (point_in_place(patches, job)) return;
        }
        const std::size_t slot_bytes = job.slot_bytes;
        const bool takes_all_slots = !tile_steps::widens && patches.product.tile.pixels == 1;
        if constexpr (!tile_steps::widens) patches.point_to_slots(takes_all_slots ? 0 : slot_bytes);
        const std::size_t bytes = takes_all_slots ? tile_steps::slots * slot_bytes : slot_bytes;
        const std::size_t depth = min(patches.at.left, bytes / (tile_steps::widens ? 2 : sizeof(Code)));
        patches.product.depth = depth;
        for (std::size_t k = 0; k < depth;) {
            const std::size_t count = min(patches.at.left_in_run, depth - k);
            stage_run(patches, job, k, count);
            patches.advance(job, count);
            k += count;
        }
    }

private:
    // Up to where a patch next enters or leaves the padding, each is a run of the input or a run of zeros. If that is a
    // fair piece, no code need be copied.
    XQUANT_INLINE static bool point_in_place(patch_tile& patches, const patch_args& job) noexcept {
        const patch_cursor& at = patches.at;
        const std::size_t fair = min(at.left, min<std::size_t>(job.slot_bytes, 64) / sizeof(Code));
        std::size_t count = at.left_in_run;
        if (count < fair) return false;
        bool pads = false;
        const std::byte** slot = patches.product.slots;
        const patch_corner* corner = patches.corners;
        for (std::size_t left = patches.product.tile.pixels; left != 0; --left, ++corner, ++slot) {
            const std::size_t along = corner->along + at.across;
            const bool has_row = corner->row + at.down < job.lines;
            if (has_row && along < job.line) {
                count = min(count, job.line - along);
                *slot = patches.input + (corner->row_start + at.down * job.line + along) * sizeof(Code);
            } else {
                if (has_row) count = min(count, -along);
                *slot = patches.room;
                pads = true;
            }
        }
        for (; slot != patches.product.slots + tile_steps::slots; ++slot) *slot = patches.product.slots[0];
        if (pads) count = min(count, tile_steps::slots * job.slot_bytes / sizeof(Code));
        if (job.has_nibbles) count &= ~(32 / sizeof(Code) - 1);  // Their loop reads so many at a time.
        if (count < fair) return false;
        if (pads) tile_steps::pad<Code>(patches.room, 0, count, job.staged_zero);
        patches.product.depth = count;
        patches.advance(job, count);
        return true;
    }

    XQUANT_INLINE static void stage_run(patch_tile& patches, const patch_args& job, std::size_t k,
                                        std::size_t count) noexcept {
        const patch_cursor& at = patches.at;
        const std::byte* const* slot = patches.product.slots;
        const patch_corner* corner = patches.corners;
        do {
            auto* const to = const_cast<std::byte*>(*slot);
            const std::size_t along = corner->along + at.across;
            const bool has_row = corner->row + at.down < job.lines;
            std::size_t first = 0;
            std::size_t inside = count;
            if (!has_row || along >= job.line || along + count > job.line) [[unlikely]] {
                tile_steps::pad<Code>(to, k, count, job.staged_zero);
                if (along >= job.line) first = -along;
                if (!has_row || first >= count) continue;
                inside = min(count - first, job.line - (along + first));
            }
            const std::size_t index = corner->row_start + at.down * job.line + along + first;
            tile_steps::stage(to, k + first, reinterpret_cast<const Code*>(patches.input) + index, inside, job.offset);
        } while (++corner, ++slot != patches.product.slots + patches.product.tile.pixels);
    }
};

}  // namespace xq::detail::integer::inline XQUANT_ISA
