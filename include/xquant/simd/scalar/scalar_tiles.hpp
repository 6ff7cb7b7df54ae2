// The steps of a convolution that reads its weights as they are stored, in portable code. A tile is a few pixels, each
// in a slot, by some output channels. Its sums lie channel by channel, with room for every slot. cortex_dsp.hpp and
// helium.hpp have forms of the same steps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/target.hpp"

namespace xq::detail {

XQUANT_INLINE constexpr std::int32_t nibble_of(std::int8_t byte, std::size_t index) noexcept {
    return static_cast<std::int8_t>(index % 2 == 0 ? byte << 4 : byte) >> 4;
}

// The assembly loads the members of the next five in their order.

// Some output channels' weights, from the same place in each one's row.
struct weight_rows {
    const std::int8_t* codes;
    std::size_t first;  // These two count codes, which may be half a byte each.
    std::size_t step;

    template <bool Nibbles>
    [[nodiscard]] XQUANT_INLINE std::int32_t at(std::size_t index) const noexcept {
        return Nibbles ? nibble_of(codes[index / 2], index) : codes[index];
    }
};

// What is the same for all of a layer's outputs.
struct output_rule {
    std::size_t factor_step = 0;  // 0 or 1
    std::size_t pixel_step = 0;   // bytes
    std::int32_t low = 0;         // The clamp counts from the zero point.
    std::int32_t high = 0;
    std::int32_t zero_point = 0;
};

// The sums, and the codes that they become. There is room for an even number of channels, and any step may spoil the
// sums that are not in use.
struct summed_tile {
    std::int32_t* sums;
    std::size_t pixels;
    std::size_t channels;
    std::byte* codes;
    const fixed_multiplier* factors;
    const output_rule* rule;
};

// Adds to the sums the products of `depth` staged values of each pixel with as many weights of each channel.
struct tile_product {
    const std::byte* slots[4];  // Those that are not in use can be read too.
    std::size_t depth;
    weight_rows weights;
    summed_tile tile;
    std::int32_t zero;  // to take from each value: 0, unless there is one pixel and the form `subtracts_zero`
};

// Sets one pixel's depthwise sums from the taps that meet the input.
struct tile_taps {
    std::size_t rows;  // at least one, as are the columns
    const std::byte* input;
    const void* weights;  // from `turn`, at the first of those taps
    std::int32_t offset;  // added to each code
    std::size_t columns;
    std::size_t all_columns;
    std::size_t row_step;  // bytes of input
    std::size_t column_step;
    std::size_t all_taps;
    const std::int32_t* bias;
    std::int32_t* sums;
    std::size_t channels;  // a multiple of `bundle`
};

inline namespace XQUANT_ISA {

// Slot by slot, for any form's staged values.
template <class Tiles, class Staged, bool Nibbles>
XQUANT_LOOP void multiply_each(const tile_product& job) noexcept {
    const weight_rows weights = job.weights;
    const std::int32_t zero = Tiles::subtracts_zero ? job.zero : 0;
    for (std::size_t slot = 0; slot < job.tile.pixels; ++slot) {
        const auto* const values = reinterpret_cast<const Staged*>(job.slots[slot]);
        for (std::size_t channel = 0; channel < job.tile.channels; ++channel) {
            const std::size_t first = weights.first + channel * weights.step;
            std::int32_t sum = job.tile.sums[channel * Tiles::slots + slot];
            for (std::size_t k = 0; k < job.depth; ++k)
                sum = wrapping_add(sum, (values[Tiles::place(k)] - zero) * weights.at<Nibbles>(first + k));
            job.tile.sums[channel * Tiles::slots + slot] = sum;
        }
    }
}

// Output is int32_t for sums that stay as they are.
template <std::size_t Slots, class Rounding, class Output>
XQUANT_LOOP void finish_each(const summed_tile& job) noexcept {
    const output_rule& rule = *job.rule;
    for (std::size_t channel = 0; channel < job.channels; ++channel) {
        for (std::size_t slot = 0; slot < job.pixels; ++slot) {
            const std::int32_t sum = job.sums[channel * Slots + slot];
            Output& code = reinterpret_cast<Output*>(job.codes + slot * rule.pixel_step)[channel];
            if constexpr (sizeof(Output) == sizeof sum) {
                code = sum;
            } else {
                const std::int32_t steps = Rounding::apply(sum, job.factors[channel * rule.factor_step]);
                code = static_cast<Output>(clamp(steps, rule.low, rule.high) + rule.zero_point);
            }
        }
    }
}

// Depthwise weights, from a row for each channel to bundles of channels that lie tap by tap.
template <std::size_t Bundle, class Turned, bool Nibbles>
XQUANT_INLINE void turn_each(const weight_rows& given, std::size_t channels, void* turned) noexcept {
    const weight_rows weights = given;
    for (std::size_t channel = 0; channel < channels; ++channel) {
        Turned* to = static_cast<Turned*>(turned) + channel / Bundle * Bundle * weights.step + channel % Bundle;
        const std::size_t first = weights.first + channel * weights.step;
        for (std::size_t index = first; index != first + weights.step; ++index, to += Bundle)
            *to = static_cast<Turned>(weights.at<Nibbles>(index));
    }
}

struct scalar_tiles {
    static constexpr std::size_t slots = 4;
    static constexpr std::size_t bundle = 4;  // of depthwise channels
    static constexpr bool widens = true;      // Bytes are staged as 16 bits, which leaves room for the zero point.
    static constexpr bool subtracts_zero = false;
    static constexpr std::size_t room = 544;  // With the frames around it, a Cortex-M stays within 1 KB of stack.
    static constexpr std::size_t depthwise_workspace = 512;
    using turned = std::int16_t;

    // Where a slot starts, in bytes, and where its k-th value is from there, in values.
    XQUANT_INLINE static constexpr std::size_t slot_at(std::size_t slot, std::size_t /*slot_bytes*/) noexcept {
        return 2 * slot;
    }
    XQUANT_INLINE static constexpr std::size_t place(std::size_t k) noexcept { return slots * k; }

    // Values [k, k + count) of a slot become codes plus `offset`. The count is not 0.
    template <class Code>
    XQUANT_INLINE static void stage(std::byte* slot, std::size_t k, const Code* from, std::size_t count,
                                    std::int32_t offset) noexcept {
        auto* const values = reinterpret_cast<std::int16_t*>(slot) + place(k);
        for (std::size_t i = 0; i < count; ++i) values[place(i)] = static_cast<std::int16_t>(from[i] + offset);
    }

    // The same for padding. It may spoil the values after them, up to a multiple of four.
    template <class Code>
    XQUANT_INLINE static void pad(std::byte* slot, std::size_t k, std::size_t count, std::int32_t value) noexcept {
        auto* const values = reinterpret_cast<std::int16_t*>(slot) + place(k);
        for (std::size_t i = 0; i < count; ++i) values[place(i)] = static_cast<std::int16_t>(value);
    }

    // Sets every slot's sums.
    XQUANT_INLINE static void start(std::int32_t* sums, const std::int32_t* bias, std::size_t channels) noexcept {
        const std::int32_t* const end = bias + channels;
        do {
            sums[0] = sums[1] = sums[2] = sums[3] = *bias;
            sums += slots;
        } while (++bias != end);
    }

    template <std::size_t CodeBytes, bool Nibbles>
    XQUANT_LOOP static void multiply(const tile_product& job) noexcept {
        if (job.tile.pixels < slots) return multiply_each<scalar_tiles, std::int16_t, Nibbles>(job);
        const weight_rows weights = job.weights;
        const auto* const start = reinterpret_cast<const std::int16_t*>(job.slots[0]);
        const std::int16_t* const end = start + place(job.depth);
        for (std::size_t channel = 0; channel < job.tile.channels; ++channel) {
            auto* const to = reinterpret_cast<std::uint32_t*>(job.tile.sums) + channel * slots;  // They may wrap.
            std::uint32_t sums[slots]{to[0], to[1], to[2], to[3]};
            std::size_t index = weights.first + channel * weights.step;
            for (const std::int16_t* values = start; values != end; values += slots, ++index) {
                const std::int32_t weight = Nibbles ? weights.at<true>(index) : weights.codes[index];
                sums[0] += static_cast<std::uint32_t>(values[0] * weight);
                sums[1] += static_cast<std::uint32_t>(values[1] * weight);
                sums[2] += static_cast<std::uint32_t>(values[2] * weight);
                sums[3] += static_cast<std::uint32_t>(values[3] * weight);
            }
#pragma GCC unroll 4
            for (std::size_t slot = 0; slot < slots; ++slot) to[slot] = sums[slot];
        }
    }

    template <bool Nibbles>
    XQUANT_LOOP static void turn(const weight_rows& weights, std::size_t channels, void* to) noexcept {
        turn_each<bundle, turned, Nibbles>(weights, channels, to);
    }

    template <class Code>
    XQUANT_LOOP static void sum_taps(const tile_taps& job) noexcept {
        for (std::size_t first = 0; first < job.channels; first += bundle) {
            const std::int32_t* const bias = job.bias + first;
            std::int32_t sums[bundle]{bias[0], bias[1], bias[2], bias[3]};
            for (std::size_t row = 0; row < job.rows; ++row) {
                const turned* weights =
                    static_cast<const turned*>(job.weights) + first * job.all_taps + row * job.all_columns * bundle;
                std::size_t at = row * job.row_step + first * sizeof(Code);
                const turned* const end = weights + job.columns * bundle;
                for (; weights != end; weights += bundle, at += job.column_step) {
                    const auto* const codes = reinterpret_cast<const Code*>(job.input + at);
#pragma GCC unroll 4
                    for (std::size_t i = 0; i < bundle; ++i) sums[i] += (codes[i] + job.offset) * weights[i];
                }
            }
#pragma GCC unroll 4
            for (std::size_t i = 0; i < bundle; ++i) job.sums[(first + i) * slots] = sums[i];
        }
    }

    // The loop for codes of Output's width, between `lowest` and `highest`.
    template <class Rounding, class Output>
    static constexpr auto finisher(std::int32_t /*lowest*/, std::int32_t /*highest*/) noexcept {
        return &finish_each<slots, Rounding, Output>;
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail
