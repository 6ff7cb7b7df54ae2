// The peaks of a patch's blocks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/codec/walk/arrays.hpp"
#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"

namespace xq::detail::inline XQUANT_ISA {

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): filled for each patch
struct patch_peaks {
    alignas(64) std::int32_t up[max_blocks];
    alignas(64) std::int32_t down[max_blocks];  // only of two-sided keys

    constexpr peak_arrays from(std::size_t block) noexcept { return {up + block, down + block}; }
};

class peak_finder {
public:
    constexpr peak_finder() noexcept = default;

    template <class Keys>
    static constexpr peak_finder with() noexcept {
        peak_finder made;
        made.loop_ = pick<peak_loop<Keys>>();
        made.none_ = Keys::none;
        made.two_sided_ = Keys::two_sided;
        return made;
    }

    [[nodiscard]] constexpr bool two_sided() const noexcept { return two_sided_; }

    constexpr void find(const value_reader& values, const patch& at, patch_peaks& peaks,
                        lookahead ahead) const noexcept {
        const std::size_t fold = at.lines_to_fold();
        if (fold == 1 && !(values.is_direct() && is_tall(at) && may_outrun(at, ahead)))
            find_in_runs(values, at, peaks, ahead);
        else if (fold == 1 && at.run == 1)
            find_in_columns(values, at, peaks);
        else
            find_by_lanes(values, at, fold, peaks, ahead);
    }

    constexpr void clear(std::size_t blocks, patch_peaks& peaks) const noexcept {
        if (none_ == 0 && !std::is_constant_evaluated()) {
            __builtin_memset(peaks.up, 0, blocks * sizeof(std::int32_t));
            if (two_sided_) __builtin_memset(peaks.down, 0, blocks * sizeof(std::int32_t));
            return;
        }
        for (std::size_t i = 0; i < blocks; ++i) peaks.up[i] = peaks.down[i] = none_;
    }

private:
    // Enough rows to pay for finding each column's peaks, and then joining those of a block.
    static constexpr bool is_tall(const patch& at) noexcept {
        return has_vectors && at.rows >= (at.run == 1 ? 16 : 64) && at.block_stride == 0 && at.length <= max_blocks;
    }

    // find_in_columns would overtake reads that two passes share. Only Intel's prefetcher makes up for that.
    static constexpr bool may_outrun(const patch& at, lookahead ahead) noexcept {
        return !at.exceeds_cache || ahead.pace == sizeof(float) || runs_on_intel();
    }

    // Four distant rows at a time keep more reads in flight, and the peaks in registers for longer.
    constexpr void find_in_columns(const value_reader& values, patch at, patch_peaks& peaks) const noexcept {
        const std::size_t quarter = at.rows / 4;
        const lookahead ahead = at.is_one_stretch() ? lookahead{prefetch_bytes / 4, sizeof(float)} : at.ahead();
        at.rows -= 3 * quarter;
        at.blocks = at.length;
        at.run = 1;
        find_in_runs(values, at, peaks, ahead, quarter * at.stride);
    }

    constexpr void find_in_runs(const value_reader& values, const patch& at, patch_peaks& peaks, lookahead ahead,
                                std::size_t apart = 0) const noexcept {
        alignas(64) float tile[tile_size];
        clear(at.blocks, peaks);
        at.for_each_piece([&](const piece&) { return values.is_direct(); },
                          [&](const piece& next) {
                              loop_(values.read(next.first, next.count, tile), next.count, next.run,
                                    peaks.from(next.block), values.is_direct() ? ahead.after(next.offset) : lookahead{},
                                    apart);
                          });
    }

    // Finds the peaks of each column of so many lines, and joins those of a block.
    constexpr void find_by_lanes(const value_reader& values, const patch& at, std::size_t lines, patch_peaks& peaks,
                                 lookahead ahead) const noexcept {
        patch_peaks lanes;
        if (lines > 1)
            find_in_runs(values, at.folded(lines), lanes, ahead);
        else
            find_in_columns(values, at, lanes);
        for (std::size_t block = 0, column = 0; block < at.blocks; ++block) {
            std::int32_t up = none_;
            std::int32_t down = none_;
            for (const std::size_t last = min(column + at.run, at.length); column < last; ++column) {
                for (std::size_t i = column; i < lines * at.length; i += at.length) {
                    up = max(up, lanes.up[i]);
                    if (two_sided_) down = max(down, lanes.down[i]);
                }
            }
            peaks.up[block] = up;
            peaks.down[block] = down;
        }
    }

    pointer_to<peak_loop<exact_keys>> loop_ = nullptr;
    std::int32_t none_ = 0;
    bool two_sided_ = false;
};

}  // namespace xq::detail::inline XQUANT_ISA
