// Stages a plane of up to three axes: copies it with its padding, so that no loop over its windows has an edge to mind.
#pragma once

#include <cstddef>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/kernels/window.hpp"
#include "xquant/simd/float_lanes.hpp"

namespace xq::detail::floating {

// A staged plane holds just what its windows cover. Each row is dealt out to `phases` lines, as cards are: with as many
// as the stride, a tap's inputs for neighbouring outputs are neighbours.
struct staging {
    integer::slide axes[3];
    std::size_t phases = 1;
    std::size_t line = 0;  // the sizes of a line, a row, a layer of rows and the plane
    std::size_t row = 0;
    std::size_t layer = 0;
    std::size_t plane = 0;

    [[nodiscard]] XQUANT_INLINE std::size_t inputs() const noexcept {
        return axes[0].inputs * axes[1].inputs * axes[2].inputs;
    }
    [[nodiscard]] XQUANT_INLINE std::size_t outputs() const noexcept {
        return axes[0].outputs * axes[1].outputs * axes[2].outputs;
    }
    // Of a place that is counted from the start of the padding.
    [[nodiscard]] XQUANT_INLINE std::size_t offset(std::size_t z, std::size_t y, std::size_t x) const noexcept {
        return z * layer + y * row + (phases == 1 ? x : x % phases * line + x / phases);
    }
};

inline namespace XQUANT_ISA {

template <class V = narrow_floats>
struct fill_loop {
    XQUANT_LOOP static void run(float value, float* y, std::size_t count) noexcept {
        for_each_register<V>(count, [=](std::size_t i, auto lanes) XQUANT_INLINE_LAMBDA { lanes.store(y + i, value); });
    }
};

// Copies a plane's inputs to their places, and leaves the padding as it is.
template <class V = narrow_floats>
struct stage_loop {
    XQUANT_LOOP static void run(const staging& form, const float* x, float* staged) noexcept {
        const auto& [deep, down, along] = form.axes;
        const std::size_t rows = covered(down);
        const std::size_t count = covered(along);
        if (rows == 0 || count == 0) return;
        const auto before = static_cast<std::size_t>(along.before);
        for (std::size_t z = 0; z < covered(deep); ++z) {
            const float* const from = x + z * down.inputs * along.inputs;
            float* const to = staged + form.offset(z + static_cast<std::size_t>(deep.before),
                                                   static_cast<std::size_t>(down.before), 0);
            if (form.phases == 1) {
                copy(from, along.inputs, to + before, form.row, rows, count);
            } else if (form.phases == 2) {
                deal(from, along.inputs, to + before % 2 * form.line + before / 2,
                     to + (before + 1) % 2 * form.line + (before + 1) / 2, form.row, rows, count);
            } else {
                for (std::size_t i = 0; i < count; ++i) {
                    float* const column = to + form.offset(0, 0, before + i);
                    for (std::size_t y = 0; y < rows; ++y) column[y * form.row] = from[y * along.inputs + i];
                }
            }
        }
    }

private:
    // The inputs up to the end of the last window.
    XQUANT_INLINE static std::size_t covered(const integer::slide& axis) noexcept {
        const auto before = static_cast<std::size_t>(axis.before);
        return min(axis.inputs, max(axis.span(axis.outputs), before) - before);
    }

    XQUANT_INLINE static void copy(const float* from, std::size_t from_step, float* to, std::size_t step,
                                   std::size_t rows, std::size_t count) noexcept {
        for (std::size_t y = 0; y < rows; ++y) {
            for_each_register<V>(count, [=](std::size_t i, auto lanes) XQUANT_INLINE_LAMBDA {
                lanes.store(to + y * step + i, lanes.load(from + y * from_step + i));
            });
        }
    }

    XQUANT_INLINE static void deal(const float* from, std::size_t from_step, float* even, float* odd, std::size_t step,
                                   std::size_t rows, std::size_t count) noexcept {
        const std::size_t rest = count % (2 * width<V>);
        const std::size_t whole = count - rest;
        for (std::size_t y = 0; y < rows; ++y) {
            const float* const row = from + y * from_step;
            for (std::size_t i = 0; i < whole; i += 2 * width<V>) {
                const V a = load<V>(row + i);
                const V b = load<V>(row + i + width<V>);
                store(even + y * step + i / 2, every_other<0>(a, b));
                store(odd + y * step + i / 2, every_other<1>(a, b));
            }
            if (rest == 0) continue;
            const V a = first_lanes<V>{min(rest, width<V>)}.load(row + whole);
            const V b = rest > width<V> ? first_lanes<V>{rest - width<V>}.load(row + whole + width<V>) : a;
            first_lanes<V>{(rest + 1) / 2}.store(even + y * step + whole / 2, every_other<0>(a, b));
            if (rest > 1) first_lanes<V>{rest / 2}.store(odd + y * step + whole / 2, every_other<1>(a, b));
        }
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::floating
