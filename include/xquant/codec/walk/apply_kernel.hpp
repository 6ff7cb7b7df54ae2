// Runs an action over a patch, in the pieces that suit the lanes.
#pragma once

#include <cstddef>

#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/codec/walk/actions.hpp"
#include "xquant/codec/walk/param_arrays.hpp"
#include "xquant/codec/walk/param_checker.hpp"
#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"

namespace xq::detail::inline XQUANT_ISA {

constexpr void apply_to_runs(const patch& at, patch_params& params, lookahead ahead, const action& what) noexcept {
    what.divisors.prepare(params, at.blocks);
    at.for_each_piece(
        [&](const piece& next) { return what.is_direct(next); },
        [&](const piece& next) { what(params.of(what.floats_are_direct ? at.filled_up(next) : next, ahead)); });
}

// Runs too short to fill the lanes get a scale for each lane.
template <class Params>
constexpr void apply_to_short_runs(const patch& at, const Params& params, lookahead ahead,
                                   const action& what) noexcept {
    const auto spread = []<class T>(const T* from, std::size_t count, std::size_t times, T* to) {
        pick<spread_loop<T>>()(from, count, times, to);
    };
    Params lanes{params.has_zero_points, params.zero_points[0]};
    const std::size_t most = max_blocks / at.run / 2 * 2;
    const auto apply_to_chunk = [&](const piece& whole) {
        for (std::size_t done = 0, block = whole.block; done < whole.count; done += most * at.run, block += most) {
            const std::size_t count = min(most * at.run, whole.count - done);
            const std::size_t blocks = divide_up(count, at.run);
            spread(params.scales + block, blocks, at.run, lanes.scales);
            if (params.has_zero_points) spread(params.zero_points + block, blocks, at.run, lanes.zero_points);
            what.divisors.prepare(lanes, count);
            what(lanes.of({whole.first + done, count, 0, 1, whole.offset + done}, ahead));
        }
    };
    at.for_each_piece([](const piece&) { return true; }, apply_to_chunk);
}

constexpr void apply_to_short_lines(const patch& at, const patch_params& params, lookahead ahead,
                                    const action& what) noexcept {
    const patch folded = at.folded(at.lines_to_fold());
    patch_params lanes{params.has_zero_points, params.zero_points[0]};
    for (std::size_t i = 0; i < folded.length; ++i) {
        const bool is_first_line = i < at.length;
        lanes.scales[i] = is_first_line ? params.scales[i / at.run] : lanes.scales[i - at.length];
        if (!params.has_zero_points) continue;
        lanes.zero_points[i] = is_first_line ? params.zero_points[i / at.run] : lanes.zero_points[i - at.length];
    }
    apply_to_runs(folded, lanes, ahead, what);
}

// A template, so that a unit that never acts instantiates no loop.
template <class = void>
constexpr void apply_kernel(const patch& at, patch_params& params, lookahead ahead, const action& what) noexcept {
    if constexpr (has_vectors) {
        if (at.lines_to_fold() > 1) return apply_to_short_lines(at, params, ahead, what);
        const bool fills_lanes = at.run >= min(widest_step, 32) || (at.run == 16 && what.has_fast_path);
        if (at.run > 1 && !fills_lanes && at.length >= 32) return apply_to_short_runs(at, params, ahead, what);
    }
    apply_to_runs(at, params, ahead, what);
}

// Checks the parameters first, so that wrong ones write nothing.
template <class Scheme>
constexpr status apply_kernel_with(const Scheme& scheme, const param_reader& given, const walk& over, interval elements,
                                   interval blocks, const action& what) noexcept {
    patch_params params = given.room();
    const param_checker checker{scheme};
    if (const status checked = checker.check(given, blocks, params); !checked.ok()) return checked;
    return over.for_each_patch(elements, false, [&](const patch& next) {
        given.read(next.first_block, next.blocks, params);
        apply_kernel(next, params, next.ahead(), what);
        return status{};
    });
}

}  // namespace xq::detail::inline XQUANT_ISA
