// Convolution from packed weights: for each band of rows, each tile of pixels and each panel of channels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/kernels/conv_int/convolution_args.hpp"
#include "xquant/kernels/conv_int/packed_call.hpp"
#include "xquant/kernels/conv_int/panels.hpp"
#include "xquant/kernels/conv_int/staging.hpp"
#include "xquant/kernels/conv_int/tiles.hpp"
#include "xquant/kernels/conv_int/winograd.hpp"

namespace xq::detail::integer {

struct packed_sizes {
    std::size_t packed = 0;
    std::size_t scratch = 0;
};

inline namespace XQUANT_ISA {

template <class I>
struct packed_sizes_loop {
    XQUANT_LOOP static packed_sizes run(const convolution_args& job) noexcept {
        packed_sizes sizes;
        for_each_phase(job, [&](const phase& y, const phase& x) XQUANT_INLINE_LAMBDA {
            const panel_layout layout{job, y, x};
            sizes.packed += layout.bytes();
            sizes.scratch = max(sizes.scratch, layout.is_winograd ? winograd_phase<I>{job, layout}.scratch_bytes()
                                                                  : stage<I>{job, y, x, layout}.bytes() + sizeof(I));
        });
        return {line_bytes + sizes.packed, line_bytes + tile_workspace * sums_step + sizes.scratch};
    }
};

template <class I>
class packed_phase {
public:
    packed_phase(const convolution_args& job, const phase& y, const phase& x, const panel_layout& layout,
                 const packed_call& call) noexcept
        : job_{job},
          y_{y},
          x_{x},
          layout_{layout},
          call_{call},
          stage_{job, y, x, layout},
          walk_{layout.rows, layout.columns, 4 * layout.steps, stage_.tap_row_step, x.dilation * stage_.pixel_bytes},
          group_panels_{divide_up(layout.channels, panel_channels)},
          panels_{0, layout.groups * group_panels_} {
        for (std::size_t i = 0; i < tile_workspace; ++i) sums_[i] = call.scratch + i * sums_step;
    }

    void run() noexcept {
        const bool has_few_pixels = !layout_.is_depthwise && job_.batch * y_.outputs * x_.outputs < job_.outputs();
        const auto [rows, panels] = split_work(job_.batch * y_.outputs, panels_.last, has_few_pixels, call_.share);
        panels_ = panels;
        if (panels_.first == panels_.last || x_.outputs == 0) return;

        const std::size_t band = stage_.band_rows();
        for (std::size_t row = rows.first; row < rows.last;) {
            const std::size_t count = min(min(band, rows.last - row), y_.outputs - row % y_.outputs);
            run_band(row / y_.outputs, row % y_.outputs, count);
            row += count;
        }
    }

private:
    void run_band(std::size_t image, std::size_t first_row, std::size_t rows) const noexcept {
        std::byte* const staged = call_.scratch + tile_workspace * sums_step;
        const std::size_t image_bytes = y_.inputs * x_.inputs * job_.inputs() * bytes_of(job_.input.type);
        stage_.fill(call_.input + image * image_bytes, first_row, rows, staged);

        const std::size_t output_bytes = job_.outputs() * bytes_of(job_.output.type);
        const std::size_t first_pixel =
            (image * job_.y.outputs + y_.whole_output(first_row)) * job_.x.outputs + x_.first_output;
        std::byte* const first_output = call_.output + first_pixel * output_bytes;
        const std::size_t input_row = stage_.output_row_step;
        const std::size_t output_row = y_.output_step * job_.x.outputs * output_bytes;
        const bool is_column = x_.outputs == 1;  // and so is walked as one row
        const std::size_t input_step = is_column ? input_row : x_.stride * stage_.pixel_bytes;
        const std::size_t output_step = is_column ? output_row : x_.output_step * output_bytes;
        const std::size_t columns = is_column ? rows : x_.outputs;

        const std::byte* inputs[tile_workspace];
        std::byte* outputs[tile_workspace];
        std::size_t row = 0;
        std::size_t column = 0;
        for (std::size_t left = rows * x_.outputs; left != 0;) {
            const std::size_t count = left <= max_tile_pixels ? left : tile_pixels;
            for (std::size_t i = 0; i < count;) {
                for (const std::size_t end = min(count, i + columns - column); i < end; ++i, ++column) {
                    inputs[i] = staged + row * input_row + column * input_step;
                    outputs[i] = first_output + row * output_row + column * output_step;
                }
                if (column == columns) {
                    column = 0;
                    ++row;
                }
            }
            for (std::size_t i = count; i < count + 8; ++i) {
                inputs[i] = inputs[count - 1];
                outputs[i] = outputs[count - 1];
            }
            run_tile(inputs, outputs, count);
            left -= count;
        }
    }

    void run_tile(const std::byte* const* inputs, std::byte* const* outputs, std::size_t count) const noexcept {
        using of_bytes = tile_sums<I, multiplies_bytes>;
        using of_halves = tile_sums<I, false>;
        const auto dense = layout_.has_bytes ? of_bytes::dense : of_halves::dense;
        const auto depthwise = layout_.has_bytes ? of_bytes::depthwise : of_halves::depthwise;
        const auto sum = layout_.is_depthwise ? depthwise : dense;
        const std::size_t group_bytes = job_.group_inputs * (layout_.has_bytes ? 1 : 2);
        std::size_t group = panels_.first / group_panels_;
        std::size_t first = panels_.first % group_panels_ * panel_channels;
        for (std::size_t index = panels_.first; index < panels_.last; ++index) {
            const std::byte* const panel = call_.packed + layout_.panel_offset(group, first);
            const std::size_t lanes = layout_.panel_lanes(first);
            const std::size_t channel = group * layout_.channels + first;
            const std::size_t channels = min(layout_.channels - first, lanes);
            const std::size_t offset = layout_.is_depthwise ? 4 * first : group * group_bytes;
            if (job_.output.type == integer_type::int32 && channels == lanes) {
                sum(walk_, {inputs, outputs, count, offset, 4 * channel, panel, lanes / width<I>});
            } else {
                for (std::size_t i = 0; i < count; ++i)
                    __builtin_prefetch(outputs[i] + channel * bytes_of(job_.output.type), 1);
                sum(walk_, {inputs, sums_, count, offset, 0, panel, lanes / width<I>});
                call_.finish({call_.scratch, panel + 4 * lanes, panel + 8 * lanes, outputs, count, channel, channels,
                              job_.output});
            }
            first += panel_channels;
            if (first >= layout_.channels) {
                first = 0;
                ++group;
            }
        }
    }

    const convolution_args& job_;
    const phase& y_;
    const phase& x_;
    const panel_layout& layout_;
    const packed_call& call_;
    stage<I> stage_;
    tap_walk walk_;
    std::size_t group_panels_;
    interval panels_;
    std::byte* sums_[tile_workspace];
};

template <class I>
struct packed_convolution_loop {
    XQUANT_LOOP static void run(const convolution_args& job, packed_call call) noexcept {
        call.packed = at_next_line(call.packed);
        call.scratch = at_next_line(call.scratch);
        for_each_phase(job, [&](const phase& y, const phase& x) XQUANT_INLINE_LAMBDA {
            const panel_layout layout{job, y, x};
            if (layout.is_winograd)
                winograd_phase<I>{job, layout}.run(call);
            else
                packed_phase<I>{job, y, x, layout, call}.run();
            call.packed += layout.bytes();
        });
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::integer
