// Convolution from stored weights, as a product of matrices. A few pixels' patches are gathered, piece by piece if they
// are long, and each piece meets a block of channels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/kernels/conv_int/patch_gather.hpp"
#include "xquant/kernels/conv_int/stack_tiles.hpp"
#include "xquant/simd/tile_steps.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

// A template, so that it is compiled only where it is used.
template <class Steps>
struct patch_convolution {
    // For [from, to) of what the job shares out.
    XQUANT_LOOP static void run(const patch_args& job, const std::byte* input, std::byte* output, std::size_t from,
                                std::size_t to) noexcept {
        patch_tile patches;
        tile_product& product = patches.product;
        summed_tile& tile = product.tile;
        patches.input = input;
        patches.point_to_slots(job.slot_bytes);
        product.weights = {job.codes(), 0, job.size};
        tile.sums = reinterpret_cast<std::int32_t*>(patches.room + Steps::slots * job.slot_bytes);
        product.zero = job.folds ? 0 : job.staged_zero;
        tile.rule = &job.rule;

        const interval pixels = job.shares_pixels() ? interval{from, to} : interval{0, job.pixels};
        const interval channels = job.shares_pixels() ? interval{0, job.channels} : interval{from, to};
        for (std::size_t first = channels.first, last = 0; first < channels.last; first = last) {
            const std::size_t group = first / job.group_outputs;
            last = first + min<std::size_t>(min(channels.last, (group + 1) * job.group_outputs) - first, job.span);
            if (job.turn != nullptr) widen(patches, job, first, last - first);
            if (job.folds) {
                patches.corners[0] = {job.lines, 0, 0};
                tile.pixels = 1;
                product.depth = 0;
                for (std::size_t channel = first; channel < last; channel += tile.channels) {
                    tile.channels = min<std::size_t>(job.block, last - channel);
                    sum(patches, job, channel, job.bias_from(channel));
                    fold(tile, job, channel, channel - first);
                }
            }
            for (std::size_t pixel = pixels.first; pixel < pixels.last; pixel += Steps::slots) {
                tile.pixels = min(Steps::slots, pixels.last - pixel);
                place_corners(patches, job, pixel, first / job.group_outputs);
                product.depth = 0;
                for (std::size_t channel = first; channel < last; channel += tile.channels) {
                    tile.channels = min<std::size_t>(job.block, last - channel);
                    sum(patches, job, channel,
                        job.folds ? folded_bias(tile, job) + (channel - first) : job.bias_from(channel));
                    job.aim(tile, output, pixel, channel);
                    job.finish(tile);
                }
            }
        }
    }

private:
    XQUANT_LOOP static void place_corners(patch_tile& patches, const patch_args& job, std::size_t pixel,
                                          std::size_t group) noexcept {
        patch_corner* corner = patches.corners;
        const patch_corner* const end = corner + patches.product.tile.pixels;
        std::size_t column = pixel % job.x.outputs;
        for (std::size_t line = pixel / job.x.outputs; corner != end; ++line, column = 0) {
            const std::size_t row = job.y.at(line % job.y.outputs);
            const std::size_t start = (line / job.y.outputs * job.lines + row) * job.line;
            do {
                *corner++ = {row, start, job.x.at(column) + group * job.group_inputs};
            } while (corner != end && ++column != job.x.outputs);
        }
    }

    // Patches that were gathered in one piece serve the next block too.
    XQUANT_INLINE static void sum(patch_tile& patches, const patch_args& job, std::size_t channel,
                                  const std::int32_t* bias) noexcept {
        tile_product& product = patches.product;
        Steps::start(product.tile.sums, bias, product.tile.channels);
        product.weights.first = job.turn != nullptr ? 0 : channel * product.weights.step;
        if (product.depth == product.weights.step) return job.multiply(product);
        patches.at = {0, 0, job.run, job.row, product.weights.step};
        do {
            job.gather(patches, job);
            job.multiply(product);
            product.weights.first += product.depth;
        } while (patches.at.left != 0);
    }

    XQUANT_INLINE static std::int32_t* folded_bias(const summed_tile& tile, const patch_args& job) noexcept {
        return tile.sums + Steps::slots * job.block;
    }

    // The block's 4-bit weights become bytes at the end of the room.
    XQUANT_LOOP static void widen(patch_tile& patches, const patch_args& job, std::size_t channel,
                                  std::size_t channels) noexcept {
        std::byte* const bytes = patches.room + tile_bytes - job.block * job.size;
        job.turn({job.codes(), channel * job.size, job.size}, channels, bytes);
        patches.product.weights.codes = reinterpret_cast<const std::int8_t*>(bytes);
    }

    // Where staging leaves part of the zero point in the values, a patch of nothing but padding sums to the bias and
    // what that adds to every pixel. The latter is taken off the bias: integer-kernels.md (7).
    XQUANT_LOOP static void fold(const summed_tile& tile, const patch_args& job, std::size_t channel,
                                 std::size_t place) noexcept {
        const auto* const bias = reinterpret_cast<const std::uint32_t*>(job.bias_from(channel));  // They may wrap.
        const auto* const sums = reinterpret_cast<const std::uint32_t*>(tile.sums);
        auto* const folded = reinterpret_cast<std::uint32_t*>(folded_bias(tile, job) + place);
        for (std::size_t i = 0; i < tile.channels; ++i) folded[i] = 2 * bias[i] - sums[i * Steps::slots];
    }
};

}  // namespace xq::detail::integer::inline XQUANT_ISA
