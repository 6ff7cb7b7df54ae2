// Picks the loops, and the shape of the tiles, for a layer that reads its weights as they are stored.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/kernels/conv_int/convolution_args.hpp"
#include "xquant/kernels/conv_int/depthwise_convolution.hpp"
#include "xquant/kernels/conv_int/patch_convolution.hpp"
#include "xquant/kernels/conv_int/stack_tiles.hpp"
#include "xquant/kernels/integer/operand.hpp"
#include "xquant/simd/tile_steps.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

struct stored_route {
    enum class loop : std::uint8_t { plain, patches, depthwise };

    constexpr stored_route() noexcept : kind{loop::plain}, patches{} {}
    constexpr explicit stored_route(const patch_args& job) noexcept : kind{loop::patches}, patches{job} {}
    constexpr explicit stored_route(const depthwise_args& job) noexcept : kind{loop::depthwise}, depthwise{job} {}

    loop kind;
    union {
        patch_args patches;
        depthwise_args depthwise;
    };
};

constexpr std::size_t rounded_down(std::size_t count, std::size_t unit) noexcept { return count / unit * unit; }

// The tiles count along a padded row in codes.
constexpr bool suits_tiles(const convolution_args& job) noexcept {
    const std::size_t reach = job.x.inputs + job.x.span(job.x.outputs) + job.x.dilation;
    return !job.is_transposed && !job.has_zero_points && job.group_inputs != 0 && job.x.inputs != 0 &&
           shape{reach, job.inputs(), 8}.valid();
}

// Channels of a depthwise tile, or 0 for a layer that cannot have one.
template <class Steps>
constexpr std::size_t depthwise_block(const convolution_args& job) noexcept {
    const std::size_t taps = min(job.y.taps * job.x.taps, tile_bytes);
    if (job.group_inputs != 1 || job.group_outputs != 1 || job.groups < Steps::bundle) return 0;
    const std::size_t most =
        Steps::depthwise_workspace / (Steps::slots * sizeof(std::int32_t) + taps * sizeof(typename Steps::turned));
    return min(rounded_down(most, Steps::bundle), max_tile_channels);
}

template <class = void>
XQUANT_LOOP void widen_nibbles(const weight_rows& weights, std::size_t channels, void* to) noexcept {
    turn_each<1, std::int8_t, true>(weights, channels, to);
}

struct room_split {
    std::size_t slot_bytes;
    std::size_t block;
    std::size_t span = UINT16_MAX;
    bool widens_nibbles = false;
};

// Shares the stack between the slots and the channels. A patch that fits is staged once for all the blocks of a span.
// Longer ones are staged for each block, so it pays to have many channels, and more so if most pieces need no slot.
template <class Steps, class Code>
constexpr room_split split_room(const patch_args& job) noexcept {
    const std::size_t channel_bytes = (Steps::slots + (job.folds ? 1 : 0)) * sizeof(std::int32_t);
    const std::size_t whole = divide_up(min(job.size, tile_bytes) * (Steps::widens ? 2 : sizeof(Code)), 8) * 8;
    const std::size_t spare = tile_bytes - min(Steps::slots * whole, tile_bytes);
    if (job.has_nibbles && job.size % 2 != 0 && spare / (channel_bytes + job.size) >= 4) {
        // Every other row starts in the middle of a byte, which the fast products cannot read. First layers have these.
        const std::size_t block = min(rounded_down(spare / (channel_bytes + job.size), 4), max_tile_channels);
        return {whole, block, block, true};
    }
    constexpr std::size_t most = reads_in_place<Code> ? max_tile_channels : 16;
    const std::size_t wanted = min(divide_up(job.group_outputs, 4) * 4, job.run * sizeof(Code) >= 32 ? most : 16);
    const std::size_t least = Steps::widens && !job.folds ? min<std::size_t>(wanted, 8) : wanted;
    room_split split{whole, min(rounded_down(spare / channel_bytes, 4), max_tile_channels)};
    if (spare / channel_bytes < least) {
        constexpr std::size_t unit = Steps::widens ? 32 : 16;
        static_assert(Steps::slots * unit + most * (Steps::slots + 1) * sizeof(std::int32_t) <= tile_bytes);
        split = {rounded_down((tile_bytes - wanted * channel_bytes) / Steps::slots, unit), wanted};
    }
    if (!job.folds) return split;
    split.span = split.block;
    if (split.slot_bytes == whole && job.run < job.size && job.group_outputs > split.block && split.block > 16) {
        split.block = 16;  // Staging many runs costs more than the calls for smaller blocks do.
        split.span = rounded_down(spare / sizeof(std::int32_t) - Steps::slots * split.block, split.block);
    }
    return split;
}

template <class Steps, class Rounding>
constexpr auto finisher_for(const codes& output) noexcept {
    const std::int32_t lowest = output.zero_point + output.low;
    const std::int32_t highest = output.zero_point + output.high;
    if (bytes_of(output.type) == 1) return Steps::template finisher<Rounding, std::uint8_t>(lowest, highest);
    if (bytes_of(output.type) == 2) return Steps::template finisher<Rounding, std::uint16_t>(lowest, highest);
    return Steps::template finisher<single_rounding, std::int32_t>(lowest, highest);
}

template <class Steps, class Rounding>
constexpr tile_args tile_job_of(const convolution_args& layer) noexcept {
    const codes& output = layer.output;
    return {.input_bytes = static_cast<std::uint8_t>(bytes_of(layer.input.type)),
            .output_bytes = static_cast<std::uint8_t>(bytes_of(output.type)),
            .bias_step = static_cast<std::uint8_t>(layer.has_bias),
            .channels = layer.outputs(),
            .weights = layer.weights,
            .bias = layer.has_bias ? layer.bias : no_bias,
            .multipliers = layer.multipliers,
            .offset = -layer.input.zero_point,
            .finish = finisher_for<Steps, Rounding>(output),
            .rule{layer.shares_multiplier || output.type == integer_type::int32 ? 0U : 1U,
                  layer.outputs() * bytes_of(output.type), output.low, output.high, output.zero_point}};
}

template <class Steps, class Code>
constexpr depthwise_args depthwise_job_of(const convolution_args& layer, const tile_args& tiles) noexcept {
    depthwise_args job{tiles, Steps::template sum_taps<Code>, layer.batch * layer.y.outputs, layer.y, layer.x};
    job.block = static_cast<std::uint8_t>(depthwise_block<Steps>(layer));
    job.turn = Steps::template turn<false>;
    if (layer.has_nibbles) job.turn = Steps::template turn<true>;
    return job;
}

template <class Steps, class Code>
constexpr patch_args patch_job_of(const convolution_args& layer, const tile_args& tiles) noexcept {
    constexpr std::size_t staged_bytes = Steps::widens ? 2 : sizeof(Code);
    constexpr std::int32_t middle = std::is_signed_v<Code> ? 0 : 1 << (8 * sizeof(Code) - 1);
    const slide& y = layer.y;
    const slide& x = layer.x;
    patch_args job{tiles};
    job.has_nibbles = layer.has_nibbles;
    job.pixels = layer.batch * y.outputs * x.outputs;
    job.group_outputs = layer.group_outputs;
    job.lines = y.inputs;
    job.dilation = y.dilation;
    job.y = {y.outputs, y.stride, static_cast<std::size_t>(y.before)};
    job.row = x.taps * layer.group_inputs;
    job.size = y.taps * job.row;
    job.run = layer.groups == 1 && x.dilation == 1 ? job.row : layer.group_inputs;
    job.gap = x.dilation * layer.inputs() - layer.group_inputs;
    job.line = x.inputs * layer.inputs();
    job.group_inputs = layer.group_inputs;
    job.x = {x.outputs, x.stride * layer.inputs(), static_cast<std::size_t>(x.before) * layer.inputs()};
    job.staged_zero = static_cast<std::int16_t>(staged_bytes > sizeof(Code) ? 0 : layer.input.zero_point - middle);
    job.offset += job.staged_zero;
    job.folds = job.staged_zero != 0 && !(Steps::subtracts_zero && job.pixels == 1);

    const room_split split = split_room<Steps, Code>(job);
    job.slot_bytes = static_cast<std::uint16_t>(split.slot_bytes);
    job.block = static_cast<std::uint8_t>(split.block);
    job.span = static_cast<std::uint16_t>(split.span);
    job.gather = patch_gather<Code>::run;
    if (split.widens_nibbles) job.turn = widen_nibbles;
    job.multiply = Steps::template multiply<staged_bytes, false>;
    if (job.has_nibbles && !split.widens_nibbles) job.multiply = Steps::template multiply<staged_bytes, true>;
    return job;
}

template <class Steps, class Rounding, class Code>
constexpr stored_route route_with(const convolution_args& layer) noexcept {
    const tile_args tiles = tile_job_of<Steps, Rounding>(layer);
    if (depthwise_block<Steps>(layer) != 0) return stored_route{depthwise_job_of<Steps, Code>(layer, tiles)};
    return stored_route{patch_job_of<Steps, Code>(layer, tiles)};
}

template <class Rounding>
constexpr stored_route route_for(const convolution_args& job) noexcept {
    if (!suits_tiles(job)) return {};
    if (job.input.type == integer_type::int8) return route_with<tile_steps, Rounding, std::int8_t>(job);
    if (job.input.type == integer_type::uint8) return route_with<tile_steps, Rounding, std::uint8_t>(job);
    if (job.input.type == integer_type::int16) return route_with<tile_steps, Rounding, std::int16_t>(job);
    return route_with<tile_steps, Rounding, std::uint16_t>(job);
}

// Inline, so that firmware that runs whole layers links no division into shares.
template <class Steps = tile_steps>
XQUANT_INLINE void run_tiles(const patch_args& job, const std::byte* x, std::byte* y, part share) noexcept {
    const interval mine = my_share(job.shares_pixels() ? job.pixels : job.channels, 1, share);
    patch_convolution<Steps>::run(job, x, y, mine.first, mine.last);
}

template <class Steps = tile_steps>
XQUANT_INLINE void run_tiles(const depthwise_args& job, const std::byte* x, std::byte* y, part share) noexcept {
    const interval mine = my_share(job.lines, 1, share);
    depthwise_convolution<Steps>::run(job, x, y, mine.first, mine.last);
}

}  // namespace xq::detail::integer::inline XQUANT_ISA
