// A checked convolution, as the loops take it. One axis is a height with a width of 1, and a fully connected layer is
// that with one tap.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/kernels/integer_weights.hpp"
#include "xquant/kernels/window.hpp"

namespace xq::detail::integer {

struct convolution_args {
    std::size_t batch = 1;
    slide y;
    slide x;
    std::size_t groups = 1;
    std::size_t group_inputs = 0;  // channels
    std::size_t group_outputs = 0;
    codes input;
    codes output;

    const void* weights = nullptr;
    const fixed_multiplier* multipliers = nullptr;
    const std::int32_t* bias = nullptr;
    const std::int32_t* zero_points = nullptr;
    bool has_bias = false;  // With -fno-delete-null-pointer-checks, GCC cannot test the pointer while compiling.
    bool has_nibbles = false;
    bool has_zero_points = false;
    bool shares_multiplier = false;
    bool shares_zero_point = false;
    bool is_transposed = false;
    bool is_line = false;  // the width is 1 whatever the input

    [[nodiscard]] XQUANT_INLINE constexpr std::size_t inputs() const noexcept { return groups * group_inputs; }
    [[nodiscard]] XQUANT_INLINE constexpr std::size_t outputs() const noexcept { return groups * group_outputs; }

    [[nodiscard]] XQUANT_INLINE std::int32_t code_at(std::size_t index) const noexcept {
        const auto* const bytes = static_cast<const std::int8_t*>(weights);
        return has_nibbles ? nibble_of(bytes[index / 2], index) : bytes[index];
    }
    [[nodiscard]] XQUANT_INLINE std::int32_t zero_point_of(std::size_t channel) const noexcept {
        return has_zero_points ? zero_points[shares_zero_point ? 0 : channel] : 0;
    }
    [[nodiscard]] XQUANT_INLINE std::int32_t bias_of(std::size_t channel) const noexcept {
        return has_bias ? bias[channel] : 0;
    }
    [[nodiscard]] XQUANT_INLINE fixed_multiplier multiplier_of(std::size_t channel) const noexcept {
        return multipliers[shares_multiplier ? 0 : channel];
    }
};

// A transposed convolution is `stride` plain ones along each axis, whose outputs interleave and which share out the
// taps. Any other has one phase.
struct phase : slide {
    std::size_t first_output = 0;
    std::size_t output_step = 1;
    std::size_t first_tap = 0;
    std::size_t tap_step = 1;  // modulo 2^N, as it may be negative

    [[nodiscard]] XQUANT_INLINE constexpr std::size_t whole_output(std::size_t output) const noexcept {
        return first_output + output * output_step;
    }
    [[nodiscard]] XQUANT_INLINE constexpr std::size_t whole_tap(std::size_t tap) const noexcept {
        return first_tap + tap * tap_step;
    }
};

// Input i and tap t add to output o = i * stride + t * dilation - before, so o + before and t * dilation leave the same
// rest when divided by the stride.
XQUANT_INLINE constexpr phase phase_of(const slide& whole, std::size_t rest) noexcept {
    const std::size_t stride = whole.stride;
    const auto before = static_cast<std::size_t>(whole.before);
    phase one{{whole.inputs, 0, 0}, (rest + stride - before % stride) % stride, stride};
    one.outputs = divide_up(whole.outputs - min(one.first_output, whole.outputs), stride);
    for (std::size_t tap = 0; tap < whole.taps; ++tap) {
        if (tap * whole.dilation % stride != rest) continue;
        if (one.taps++ != 0) {
            one.tap_step = one.first_tap - tap;
            one.dilation = (tap - one.first_tap) * whole.dilation / stride;
        }
        one.first_tap = tap;
    }
    one.before = static_cast<std::ptrdiff_t>(one.first_tap * whole.dilation / stride) -
                 static_cast<std::ptrdiff_t>((one.first_output + before) / stride);
    return one;
}

// Calls visit(y, x).
template <class Visit>
XQUANT_INLINE constexpr void for_each_phase(const convolution_args& job, Visit visit) noexcept {
    const bool split = job.is_transposed;
    for (std::size_t row = 0; row < (split ? job.y.stride : 1); ++row) {
        for (std::size_t column = 0; column < (split ? job.x.stride : 1); ++column) {
            visit(split ? phase_of(job.y, row) : phase{job.y}, split ? phase_of(job.x, column) : phase{job.x});
        }
    }
}

}  // namespace xq::detail::integer
