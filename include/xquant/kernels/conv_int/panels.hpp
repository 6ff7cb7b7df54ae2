// The packed form of a convolution's constants. A panel serves a few registers of output channels, one to a lane. It
// holds their biases, multipliers and shifts, then their weights in the order of use: a word of two or four for each
// lane and step.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/kernels/conv_int/convolution_args.hpp"
#include "xquant/simd/code_lanes.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

inline constexpr std::size_t panel_registers = vector_registers / 8;
inline constexpr std::size_t panel_channels = panel_registers * width<dot_lanes>;
inline constexpr std::size_t panel_header = 3;  // words for each channel
inline constexpr std::size_t line_bytes = 64;
inline constexpr std::size_t winograd_points = 16;
inline constexpr bool multiplies_bytes = has_u8s8_dot || multiplies_signed_bytes;

template <class Byte>
XQUANT_INLINE Byte* at_next_line(Byte* bytes) noexcept {
    return bytes + (-reinterpret_cast<std::uintptr_t>(bytes) % line_bytes);
}

// Whether winograd.hpp is worth its transforms, and four times any sum of staged codes fits int32.
XQUANT_INLINE constexpr bool suits_winograd(const convolution_args& job) noexcept {
    const auto fits = [](const slide& axis)
                          XQUANT_INLINE_LAMBDA { return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1; };
    const std::size_t max_inputs = INT32_MAX / (4 * 9 * 255) / (job.has_zero_points ? 255 : 128);
    return fits(job.y) && fits(job.x) && !job.is_transposed && job.groups == 1 && bytes_of(job.input.type) == 1 &&
           job.group_inputs >= 16 && job.group_inputs <= max_inputs;
}

// How one phase's sums are taken. A sum runs over rows of taps, columns of taps, and steps of one word. Taps whose
// inputs are neighbours in memory are joined into one run of steps. A depthwise word holds rows of taps, not channels.
// For Winograd's form, the header is followed by a panel of one tap for each point, with a header of zeros.
struct panel_layout {
    XQUANT_INLINE panel_layout(const convolution_args& job, const phase& y, const phase& x) noexcept
        : has_bytes{multiplies_bytes && bytes_of(job.input.type) == 1 && !job.has_zero_points},
          is_depthwise{job.groups > 1 && job.group_inputs == 1},
          is_winograd{!has_bytes && suits_winograd(job)},
          joins_columns{job.groups == 1 && x.dilation == 1 && !is_winograd},
          joins_rows{job.groups == 1 && y.dilation == 1 && job.is_line},
          parts{has_bytes ? 4U : 2U},
          rows{joins_rows ? 1 : divide_up(y.taps, is_depthwise ? parts : 1)},
          columns{joins_columns ? 1 : x.taps},
          steps{divide_up((joins_rows ? y.taps : 1) * (joins_columns ? x.taps : 1) * job.group_inputs, parts)},
          groups{is_depthwise ? 1 : job.groups},
          channels{is_depthwise ? job.outputs() : job.group_outputs} {
        // Unsigned bytes for VNNI, and signed ones for NEON. A byte fits a 16-bit half once it has no sign.
        const bool wants_sign = has_bytes ? multiplies_signed_bytes : bytes_of(job.input.type) == 2;
        const std::int32_t half = bytes_of(job.input.type) == 1 ? 0x80 : 0x8000;
        const std::int32_t moved = (wants_sign ? -half : 0) - lowest_of(job.input.type);
        flip = moved == 0 ? 0 : half;
        zero_point = job.input.zero_point + moved;
    }

    [[nodiscard]] XQUANT_INLINE std::size_t point_word(std::size_t point) const noexcept {
        return panel_header + point * (panel_header + steps);
    }
    [[nodiscard]] XQUANT_INLINE std::size_t channel_bytes() const noexcept {
        return 4 * (is_winograd ? point_word(winograd_points) : panel_header + rows * columns * steps);
    }
    [[nodiscard]] XQUANT_INLINE std::size_t group_bytes() const noexcept {
        return in_lanes(channels) * channel_bytes();
    }
    [[nodiscard]] XQUANT_INLINE std::size_t bytes() const noexcept { return groups * group_bytes(); }
    [[nodiscard]] XQUANT_INLINE std::size_t panel_offset(std::size_t group, std::size_t first) const noexcept {
        return group * group_bytes() + first * channel_bytes();
    }
    [[nodiscard]] XQUANT_INLINE std::size_t panel_lanes(std::size_t first) const noexcept {
        return in_lanes(min(channels - first, panel_channels));
    }
    // The place of a tap's first weight among its channel's.
    [[nodiscard]] XQUANT_INLINE std::size_t place_of(std::size_t row, std::size_t column,
                                                     std::size_t inputs) const noexcept {
        if (is_depthwise) return (row / parts * columns + column) * parts + row % parts;
        if (joins_rows) return row * inputs;
        return joins_columns ? row * steps * parts + column * inputs : (row * columns + column) * steps * parts;
    }

    // A part, with its neighbours in the word the same.
    [[nodiscard]] XQUANT_INLINE std::int32_t repeated(std::int32_t part) const noexcept {
        return has_bytes ? wrapping_multiply(part & 0xFF, 0x01010101) : wrapping_multiply(part & 0xFFFF, 0x00010001);
    }

    XQUANT_INLINE static std::size_t in_lanes(std::size_t count) noexcept {
        return divide_up(count, width<dot_lanes>) * width<dot_lanes>;
    }

    bool has_bytes;  // and otherwise 16-bit halves
    bool is_depthwise;
    bool is_winograd;
    bool joins_columns;
    bool joins_rows;
    std::size_t parts;  // of a word
    std::size_t rows;
    std::size_t columns;
    std::size_t steps;
    std::size_t groups;
    std::size_t channels;         // of a group
    std::int32_t flip = 0;        // takes an input's code to the type that is multiplied
    std::int32_t zero_point = 0;  // in that type
};

template <class I>
struct pack_panels_loop {
    XQUANT_LOOP static void run(const convolution_args& job, std::byte* packed) noexcept {
        packed = at_next_line(packed);
        for_each_phase(job, [&](const phase& y, const phase& x) XQUANT_INLINE_LAMBDA {
            const panel_layout layout{job, y, x};
            __builtin_memset(packed, 0, layout.bytes());
            for (std::size_t group = 0; group < layout.groups; ++group) {
                for (std::size_t first = 0; first < layout.channels; first += panel_channels) {
                    pack_panel(job, y, x, layout, group, first, packed + layout.panel_offset(group, first));
                }
            }
            packed += layout.bytes();
        });
    }

private:
    static void pack_panel(const convolution_args& job, const phase& y, const phase& x, const panel_layout& layout,
                           std::size_t group, std::size_t first, std::byte* panel) noexcept {
        const std::size_t lanes = layout.panel_lanes(first);
        for (std::size_t lane = 0; lane < lanes; ++lane) {
            std::int32_t header[panel_header]{0, 0, -31};  // A spare lane must not rule out the small rescaler.
            if (first + lane < layout.channels) {
                const std::size_t channel = group * layout.channels + first + lane;
                std::byte* const words = panel + 4 * (panel_header * lanes + lane);
                const auto pack = layout.has_bytes ? pack_channel<std::int8_t> : pack_channel<std::int16_t>;
                const std::int32_t sum = layout.is_winograd ? pack_points(job, layout, channel, words, 4 * lanes)
                                                            : pack(job, y, x, layout, channel, words, 4 * lanes);
                // This may wrap, and so may the sums on their way; the plan has shown that they end inside int32.
                header[0] = wrapping_add(job.bias_of(channel), wrapping_multiply(sum, -layout.zero_point));
                if (job.output.type != integer_type::int32 && job.multiplier_of(channel).value != 0) {
                    header[1] = job.multiplier_of(channel).value;
                    header[2] = job.multiplier_of(channel).shift;
                }
            }
            for (std::size_t i = 0; i < panel_header; ++i)
                __builtin_memcpy(panel + 4 * (i * lanes + lane), header + i, 4);
        }
    }

    // These two return the sum of the weights.
    static std::int32_t pack_points(const convolution_args job, const panel_layout& layout, std::size_t channel,
                                    std::byte* words, std::size_t word_step) noexcept {
        const std::int32_t zero_point = job.zero_point_of(channel);
        const std::size_t point_step = (panel_header + layout.steps) * word_step;
        std::int32_t sum = 0;
        for (std::size_t i = 0; i < job.group_inputs; ++i) {
            std::int32_t across[3][4];
            for (std::size_t row = 0; row < 3; ++row) {
                const std::size_t first = (channel * 3 + row) * 3 * job.group_inputs + i;
                spread(job.code_at(first) - zero_point, job.code_at(first + job.group_inputs) - zero_point,
                       job.code_at(first + 2 * job.group_inputs) - zero_point, across[row]);
                sum += across[row][1];
            }
            std::byte* const to = words + (panel_header + i / 2) * word_step + i % 2 * 2;
            for (std::size_t column = 0; column < 4; ++column) {
                std::int32_t down[4];
                spread(across[0][column], across[1][column], across[2][column], down);
                for (std::size_t row = 0; row < 4; ++row) {
                    const auto half = static_cast<std::int16_t>(down[row]);
                    __builtin_memcpy(to + (4 * row + column) * point_step, &half, 2);
                }
            }
        }
        return sum;
    }
    XQUANT_INLINE static void spread(std::int32_t g0, std::int32_t g1, std::int32_t g2,
                                     std::int32_t (&to)[4]) noexcept {
        to[0] = 2 * g0;
        to[1] = g0 + g1 + g2;
        to[2] = g0 - g1 + g2;
        to[3] = 2 * g2;
    }

    template <class Part>
    static std::int32_t pack_channel(const convolution_args job, const phase& y, const phase& x,
                                     const panel_layout& layout, std::size_t channel, std::byte* words,
                                     std::size_t word_step) noexcept {
        constexpr std::size_t parts = 4 / sizeof(Part);
        const std::int32_t zero_point = job.zero_point_of(channel);
        std::int32_t sum = 0;
        for (std::size_t row = 0; row < y.taps; ++row) {
            for (std::size_t column = 0; column < x.taps; ++column) {
                const std::size_t tap = (channel * job.y.taps + y.whole_tap(row)) * job.x.taps + x.whole_tap(column);
                const std::size_t place = layout.place_of(row, column, job.group_inputs);
                for (std::size_t i = 0; i < job.group_inputs; ++i) {
                    const auto weight = static_cast<Part>(job.code_at(tap * job.group_inputs + i) - zero_point);
                    __builtin_memcpy(words + (place + i) / parts * word_step + (place + i) % parts * sizeof(Part),
                                     &weight, sizeof(Part));
                    sum = wrapping_add(sum, weight);
                }
            }
        }
        return sum;
    }
};

}  // namespace xq::detail::integer::inline XQUANT_ISA
