// From a tile's sums to the output's codes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/kernels/conv_int/panels.hpp"
#include "xquant/kernels/integer/code_runs.hpp"
#include "xquant/kernels/integer/rescale.hpp"
#include "xquant/simd/byte_lanes.hpp"
#include "xquant/simd/code_lanes.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::integer {

// Bytes from one pixel's sums to the next, on every instruction set: a user's rounding is not dispatched.
inline constexpr std::size_t sums_step = 256;

struct finished_tile {
    const std::byte* sums;
    const std::byte* values;  // of the multipliers
    const std::byte* shifts;
    std::byte* const* outputs;  // one for each pixel
    std::size_t pixels;
    std::size_t first_channel;
    std::size_t channels;
    codes output;
};

using tile_finisher = void (*)(const finished_tile&) noexcept;

inline namespace XQUANT_ISA {

// The usual case, a whole panel at a time: single rounding by small factors, to bytes.
template <class I>
struct usual_finish {
    static bool takes(const finished_tile& tile) noexcept {
        I shift = load_bytes<I>(tile.shifts);
        for (std::size_t i = width<I>; i < tile.channels; i += width<I>)
            shift = max(shift, load_bytes<I>(tile.shifts + 4 * i));
        return bytes_of(tile.output.type) == 1 && tile.channels <= panel_channels && small_rescaler<I>::takes(shift);
    }

    template <std::size_t Registers = panel_registers>
    XQUANT_INLINE static void run(const finished_tile& tile) noexcept {
        if constexpr (Registers > 1) {
            if (tile.channels <= (Registers - 1) * width<I>) return run<Registers - 1>(tile);
        }
        small_rescaler<I> scales[Registers];
#pragma GCC unroll 4
        for (std::size_t r = 0; r < Registers; ++r) {
            scales[r] = {load_bytes<I>(tile.values + r * sizeof(I)), load_bytes<I>(tile.shifts + r * sizeof(I))};
        }
        const auto [sums, factors, shifts, outputs, pixels, first_channel, channels, output] =
            tile;  // Stores might change it.
        const byte_packer<I> packer{-output.low, output.high - output.low, output.zero_point + output.low};
        for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
            I values[Registers];
#pragma GCC unroll 4
            for (std::size_t r = 0; r < Registers; ++r)
                values[r] = scales[r](load_bytes<I>(sums + pixel * sums_step + r * sizeof(I)));
            packer.store(outputs[pixel] + first_channel, values, channels);
        }
    }
};

template <class Rounding, class I = dot_lanes>
struct finish_loop {
    XQUANT_LOOP static void run(const finished_tile& given) noexcept {
        if constexpr (std::is_same_v<Rounding, single_rounding>) {
            if (usual_finish<I>::takes(given)) return usual_finish<I>::run(given);
        }
        const finished_tile tile = given;  // A store of bytes might change the original.
        const code_writer<I> write{tile.output};
        for (std::size_t first = 0; first < tile.channels; first += width<I>) {
            const auto count = min(tile.channels - first, width<I>);
            const std::size_t index = tile.first_channel + first;
            const auto sums = [&](std::size_t pixel) XQUANT_INLINE_LAMBDA {
                return load_bytes<I>(tile.sums + pixel * sums_step + 4 * first);
            };
            if (tile.output.type == integer_type::int32) {
                for (std::size_t pixel = 0; pixel < tile.pixels; ++pixel) {
                    code_lanes<I>::template store<4>(tile.outputs[pixel] + 4 * index, sums(pixel), count);
                }
            } else {
                const rescaler<Rounding, I> scale{load_bytes<I>(tile.values + 4 * first),
                                                  load_bytes<I>(tile.shifts + 4 * first)};
                for (std::size_t pixel = 0; pixel < tile.pixels; ++pixel)
                    write(tile.outputs[pixel], index, scale(sums(pixel)), count);
            }
        }
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::integer
