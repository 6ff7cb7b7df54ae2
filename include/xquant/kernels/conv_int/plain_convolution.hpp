// Convolution from the weights as they are stored: little code, no scratch, and one output at a time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/kernels/conv_int/convolution_args.hpp"
#include "xquant/kernels/integer/code_runs.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

// Usual: the weights are bytes with no zero point.
template <class Rounding, class Code, bool Usual>
struct plain_convolution {
    XQUANT_LOOP static void run(const convolution_args& job, const std::byte* input, std::byte* output,
                                part share) noexcept {
        for_each_phase(job, [&](const phase& y, const phase& x) XQUANT_INLINE_LAMBDA {
            const std::size_t pixels = job.batch * y.outputs * x.outputs;
            const bool by_pixels = pixels >= job.outputs();
            const interval mine = share_of(by_pixels ? pixels : job.outputs(), 1, share);
            const interval my_pixels = by_pixels ? mine : interval{0, pixels};
            for (std::size_t pixel = my_pixels.first; pixel < my_pixels.last; ++pixel) {
                one_pixel(job, y, x, pixel, by_pixels ? interval{0, job.outputs()} : mine,
                          reinterpret_cast<const Code*>(input), output);
            }
        });
    }

private:
    // Taps that meet padding are left out, which is what a real zero would add.
    static void one_pixel(const convolution_args& job, const phase& y, const phase& x, std::size_t pixel,
                          interval channels, const Code* input, std::byte* output) noexcept {
        const std::size_t image = pixel / x.outputs / y.outputs;
        const std::size_t row = pixel / x.outputs % y.outputs;
        const std::size_t column = pixel % x.outputs;
        const taps_inside rows{y, row};
        const taps_inside columns{x, column};
        const bool joined = job.groups == 1 && x.dilation == 1 && x.tap_step == 1;
        const std::size_t runs = joined ? 1 : columns.count;
        const std::size_t length = (joined ? columns.count : 1) * job.group_inputs;
        const std::size_t corner = ((image * y.inputs + rows.input) * x.inputs + columns.input) * job.inputs();
        const std::size_t first_output =
            ((image * job.y.outputs + y.whole_output(row)) * job.x.outputs + x.whole_output(column)) * job.outputs();
        const code_writer<std::int32_t> write{job.output};

        for (std::size_t channel = channels.first; channel < channels.last; ++channel) {
            const std::size_t first_input = corner + channel / job.group_outputs * job.group_inputs;
            std::int32_t sum = job.bias_of(channel);
            for (std::size_t i = 0; i < rows.count; ++i) {
                const std::size_t taps_before = (channel * job.y.taps + y.whole_tap(rows.first + i)) * job.x.taps;
                for (std::size_t j = 0; j < runs; ++j) {
                    const std::size_t from = first_input + (i * y.dilation * x.inputs + j * x.dilation) * job.inputs();
                    const std::size_t weight = (taps_before + x.whole_tap(columns.first + j)) * job.group_inputs;
                    sum = add_run(sum, job, channel, input, from, weight, length);
                }
            }
            if (job.output.type == integer_type::int32)
                reinterpret_cast<std::int32_t*>(output)[first_output + channel] = sum;
            else
                write(output, first_output + channel, Rounding::apply(sum, job.multiplier_of(channel)), 1);
        }
    }

    XQUANT_INLINE static std::int32_t add_run(std::int32_t sum, const convolution_args& job, std::size_t channel,
                                              const Code* input, std::size_t from, std::size_t weight,
                                              std::size_t length) noexcept {
        const std::int32_t input_zero = job.input.zero_point;
        const std::int32_t weight_zero = Usual ? 0 : job.zero_point_of(channel);
        const auto* const bytes = static_cast<const std::int8_t*>(job.weights);
        for (std::size_t k = 0; k < length; ++k) {
            sum += (input[from + k] - input_zero) * (Usual ? bytes[weight + k] : job.code_at(weight + k) - weight_zero);
        }
        return sum;
    }
};

// Inline, so that a constexpr plan brings in one loop and no other.
template <class Rounding>
XQUANT_INLINE void convolve_plainly(const convolution_args& job, const std::byte* input, std::byte* output,
                                    part share) noexcept {
    const auto with = [&]<class Code>(Code /*code*/) XQUANT_INLINE_LAMBDA {
        if (job.has_nibbles || job.has_zero_points)
            plain_convolution<Rounding, Code, false>::run(job, input, output, share);
        else
            plain_convolution<Rounding, Code, true>::run(job, input, output, share);
    };
    if (job.input.type == integer_type::int8)
        with(std::int8_t{});
    else if (job.input.type == integer_type::uint8)
        with(std::uint8_t{});
    else if (job.input.type == integer_type::int16)
        with(std::int16_t{});
    else
        with(std::uint16_t{});
}

}  // namespace xq::detail::integer::inline XQUANT_ISA
