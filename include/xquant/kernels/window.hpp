// How a window slides over the one or two middle axes of a channels-last tensor.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/simd/target.hpp"

namespace xq {

// `same` puts an odd element of padding after the data, and `same_lower` before it.
enum class padding : std::uint8_t { given, valid, same, same_lower };

// Padding is left out of a maximum and of a plain average; the last kind counts it as real zeros.
enum class pooling : std::uint8_t { max, average, average_with_padding };

// Each pair is {height, width}; one axis uses only the first.
struct window {
    std::size_t stride[2]{1, 1};
    std::size_t dilation[2]{1, 1};
    std::size_t before[2]{};  // with padding::given
    std::size_t after[2]{};
    xq::padding padding = padding::given;
    std::size_t output_padding[2]{};  // more outputs at the end of a transposed convolution
    bool ceil_mode = false;           // a last window may hang over the end of the padding
};

namespace detail::integer {

// One axis: tap t of output o reads input o * stride + t * dilation - before.
struct slide {
    std::size_t inputs = 1;
    std::size_t outputs = 1;
    std::size_t taps = 1;
    std::size_t stride = 1;
    std::size_t dilation = 1;
    std::ptrdiff_t before = 0;

    [[nodiscard]] XQUANT_INLINE constexpr std::ptrdiff_t input_at(std::size_t output, std::size_t tap) const noexcept {
        return static_cast<std::ptrdiff_t>(output * stride + tap * dilation) - before;
    }
    // The inputs, padding included, under so many neighbouring outputs.
    [[nodiscard]] XQUANT_INLINE constexpr std::size_t span(std::size_t count = 1) const noexcept {
        return (max<std::size_t>(count, 1) - 1) * stride + (max<std::size_t>(taps, 1) - 1) * dilation + 1;
    }
};

// The taps of an output that meet inputs [0, end).
struct taps_inside {
    XQUANT_INLINE constexpr taps_inside(const slide& axis, std::size_t output) noexcept : count{axis.taps} {
        std::ptrdiff_t at = axis.input_at(output, 0);
        for (; count != 0 && at < 0; --count, ++first) at += static_cast<std::ptrdiff_t>(axis.dilation);
        input = static_cast<std::size_t>(at);
        while (count != 0 && input + (count - 1) * axis.dilation >= axis.inputs) --count;
    }

    std::size_t first = 0;
    std::size_t count;
    std::size_t input = 0;  // that the first one meets
};

struct placed_slide {
    slide axis;
    std::size_t padded = 0;  // the inputs and their padding
};

inline namespace XQUANT_ISA {

// So that a few lengths can be added without overflow.
inline constexpr std::size_t longest_axis = PTRDIFF_MAX / 8;

constexpr status check_window(const window& given, std::size_t index, const slide& axis) noexcept {
    if (axis.taps == 0 || axis.stride == 0 || axis.dilation == 0 || given.padding > padding::same_lower) {
        return errc::invalid_window;
    }
    const std::size_t pads = max(given.before[index], given.after[index]);
    if (given.padding != padding::given && pads != 0) return errc::invalid_window;
    const std::size_t longest = max(max(pads, given.output_padding[index]), max(axis.inputs, axis.stride));
    return longest > longest_axis || axis.taps > longest_axis / axis.dilation ? errc::invalid_shape : errc::ok;
}

// Whether no window meets padding.
XQUANT_INLINE constexpr bool stays_inside(const slide& axis) noexcept {
    return axis.before == 0 && axis.span(axis.outputs) <= axis.inputs;
}

// Rounding up lets the last window, or a lone one, hang over the end.
constexpr std::size_t windows_along(const slide& axis, std::size_t before, std::size_t pads, bool rounds_up) noexcept {
    const std::size_t padded = axis.inputs + pads;
    if (padded < axis.span()) return rounds_up && axis.inputs != 0 && padded + axis.stride > axis.span() ? 1 : 0;
    const std::size_t room = padded - axis.span();
    const std::size_t whole = room / axis.stride + 1;
    const bool starts_in_time = whole * axis.stride < axis.inputs + before;
    return rounds_up && room % axis.stride != 0 && starts_in_time ? whole + 1 : whole;
}

// The input has a batch axis first and channels last.
constexpr result<placed_slide> place(const window& given, const shape& input, std::size_t index, std::size_t taps,
                                     bool transposed) noexcept {
    if (index + 2 >= input.rank()) return placed_slide{{}, 1};
    slide axis{input[index + 1], 0, taps, given.stride[index], given.dilation[index]};
    if (const status checked = check_window(given, index, axis); !checked.ok()) return checked;
    if (transposed ? given.ceil_mode : given.output_padding[index] != 0) return errc::invalid_window;
    if (transposed && axis.inputs > longest_axis / axis.stride) return errc::invalid_shape;

    const std::size_t uncropped = axis.span(axis.inputs) + given.output_padding[index];  // if transposed
    std::size_t before = given.before[index];
    std::size_t pads = before + given.after[index];
    if (given.padding >= padding::same) {
        axis.outputs = transposed ? axis.inputs * axis.stride : divide_up(axis.inputs, axis.stride);
        const std::size_t kept = transposed ? axis.outputs : axis.inputs;
        pads = max(transposed ? uncropped : axis.span(axis.outputs), kept) - kept;
        before = given.padding == padding::same ? pads / 2 : pads - pads / 2;
    } else if (transposed) {
        if (axis.inputs != 0 && uncropped < pads) return errc::shape_mismatch;
        axis.outputs = axis.inputs == 0 ? 0 : uncropped - pads;
    } else {
        axis.outputs = windows_along(axis, before, pads, given.ceil_mode);
        if (axis.inputs != 0 && axis.outputs == 0) return errc::shape_mismatch;
    }
    axis.before = static_cast<std::ptrdiff_t>(before);
    return placed_slide{axis, axis.inputs + pads};
}

constexpr shape slid_shape(shape input, const slide& y, const slide& x, std::size_t channels) noexcept {
    input[1] = y.outputs;
    if (input.rank() == 4) input[2] = x.outputs;
    input[-1] = channels;
    return input;
}

}  // namespace XQUANT_ISA
}  // namespace detail::integer
}  // namespace xq
