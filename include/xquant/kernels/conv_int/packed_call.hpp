// One part of a run from packed weights.
#pragma once

#include <cstddef>

#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/kernels/conv_int/epilogue.hpp"
#include "xquant/kernels/conv_int/staging.hpp"

namespace xq::detail::integer {

struct packed_call {
    const std::byte* packed;
    const std::byte* input;
    std::byte* output;
    std::byte* scratch;
    tile_finisher finish;
    part share;
};

inline namespace XQUANT_ISA {

// A pass may start at a tile's last pixel.
inline constexpr std::size_t tile_workspace = max_tile_pixels + 8;

struct work_share {
    interval rows;
    interval panels;
};

// Each part reads all of whichever it does not split, the inputs or the weights.
XQUANT_INLINE work_share split_work(std::size_t rows, std::size_t panels, bool has_few_pixels, part share) noexcept {
    if (rows < share.count || (has_few_pixels && panels >= share.count)) return {{0, rows}, share_of(panels, 1, share)};
    return {share_of(rows, 1, share), {0, panels}};
}

}  // namespace XQUANT_ISA
}  // namespace xq::detail::integer
