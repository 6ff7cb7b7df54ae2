// Depthwise convolution from stored weights. A block of channels has its weights turned once, so that they lie as the
// input's codes do, and then meets every pixel. Taps in the padding are left out.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/kernels/conv_int/stack_tiles.hpp"
#include "xquant/simd/tile_steps.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

template <class Steps>
struct depthwise_convolution {
    // For the lines [from, to).
    XQUANT_LOOP static void run(const depthwise_args& job, const std::byte* x, std::byte* y, std::size_t from,
                                std::size_t to) noexcept {
        alignas(4) std::byte room[Steps::depthwise_workspace];  // the sums, then the weights
        auto* const sums = reinterpret_cast<std::int32_t*>(room);
        auto* const turned = reinterpret_cast<typename Steps::turned*>(sums + Steps::slots * job.block);
        summed_tile output{sums, 0, 0, nullptr, nullptr, &job.rule};
        const std::size_t pixel_bytes = job.channels * job.input_bytes;
        tile_taps taps;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        taps.offset = job.offset;
        taps.all_columns = job.x.taps;
        taps.all_taps = job.y.taps * job.x.taps;
        taps.row_step = job.y.dilation * job.x.inputs * pixel_bytes;
        taps.column_step = job.x.dilation * pixel_bytes;

        for (std::size_t first = 0; first < job.channels; first += taps.channels) {
            first =
                min(first, job.channels - Steps::bundle);  // The last bundle is moved back to end with the channels.
            output.channels = taps.channels =
                min<std::size_t>(job.block, (job.channels - first) / Steps::bundle * Steps::bundle);
            job.turn({job.codes(), first * taps.all_taps, taps.all_taps}, taps.channels, turned);
            taps.bias = job.bias_from(first);
            taps.sums = sums;
            job.aim(output, y, from * job.x.outputs, first);
            output.pixels = Steps::slots;
            for (std::size_t line = from; line < to; ++line) {
                const taps_inside rows{job.y, line % job.y.outputs};
                const std::size_t row = line / job.y.outputs * job.y.inputs + rows.input;
                const std::size_t start = (row * job.x.inputs * job.channels + first) * job.input_bytes;
                taps.rows = rows.count;
                for (std::size_t column = 0; column < job.x.outputs; ++column) {
                    const taps_inside columns{job.x, column};
                    if (columns.count != 0 && taps.rows != 0) [[likely]] {
                        taps.columns = columns.count;
                        taps.input = x + (start + columns.input * pixel_bytes);
                        taps.weights = turned + (rows.first * job.x.taps + columns.first) * Steps::bundle;
                        job.sum_taps(taps);
                    } else {
                        for (std::size_t i = 0; i < taps.channels; ++i) taps.sums[i * Steps::slots] = taps.bias[i];
                    }
                    if (++taps.sums != sums + Steps::slots) continue;
                    job.finish(output);
                    taps.sums = sums;
                    output.codes = next_tile(output);
                }
            }
            output.pixels = static_cast<std::size_t>(taps.sums - sums);
            if (output.pixels != 0) job.finish(output);
        }
    }

private:
    // After the last tile this is past the output, where a pointer may not go.
    XQUANT_INLINE static std::byte* next_tile(const summed_tile& output) noexcept {
        const auto address = reinterpret_cast<std::uintptr_t>(output.codes) + Steps::slots * output.rule->pixel_step;
        return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
    }
};

}  // namespace xq::detail::integer::inline XQUANT_ISA
