// What the loops for stored weights are told. They work in tiles on the stack, so they need no scratch. A job points to
// the steps that it takes, so a constexpr one links no others, and all layers share the loops around them. Firmware has
// a job in flash for each layer, so it holds only what a run reads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/kernels/window.hpp"
#include "xquant/simd/tile_steps.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

inline constexpr std::size_t tile_bytes = tile_steps::room;
inline constexpr std::size_t max_tile_channels = 32;
inline constexpr std::int32_t no_bias[max_tile_channels]{};

struct tile_args {
    std::uint8_t block = 0;        // channels of a tile
    std::uint8_t input_bytes = 0;  // of a code
    std::uint8_t output_bytes = 0;
    std::uint8_t bias_step = 0;  // 0 with no_bias
    std::size_t channels = 0;    // of the output
    const void* weights = nullptr;
    const std::int32_t* bias = nullptr;
    const fixed_multiplier* multipliers = nullptr;
    std::int32_t offset = 0;                                                  // from a code to what is multiplied
    void (*turn)(const weight_rows&, std::size_t, void*) noexcept = nullptr;  // copies a block's weights, if need be
    void (*finish)(const summed_tile&) noexcept = nullptr;
    output_rule rule{};

    [[nodiscard]] XQUANT_INLINE const std::int8_t* codes() const noexcept {
        return static_cast<const std::int8_t*>(weights);
    }
    [[nodiscard]] XQUANT_INLINE const std::int32_t* bias_from(std::size_t channel) const noexcept {
        return bias + channel * bias_step;
    }
    XQUANT_INLINE void aim(summed_tile& tile, std::byte* output, std::size_t pixel,
                           std::size_t channel) const noexcept {
        tile.factors = multipliers + channel * rule.factor_step;
        tile.codes = output + pixel * rule.pixel_step + channel * output_bytes;
    }
};

struct depthwise_args : tile_args {
    void (*sum_taps)(const tile_taps&) noexcept = nullptr;
    std::size_t lines = 0;  // of the output, in all its images
    slide y{};
    slide x{};
};

struct patch_tile;

// A patch is the inputs under an output pixel, in the order of a channel's weights. It is made of runs of neighbouring
// codes: whole rows of taps where they lie side by side, or else single taps.
struct patch_args : tile_args {
    // Where each patch starts, modulo 2^N.
    struct axis {
        std::size_t outputs = 0;
        std::size_t stride = 0;
        std::size_t before = 0;

        [[nodiscard]] XQUANT_INLINE std::size_t at(std::size_t output) const noexcept {
            return output * stride - before;
        }
    };

    std::uint16_t slot_bytes = 0;
    std::uint16_t span = UINT16_MAX;  // channels whose folded bias or widened weights there is room for
    std::int16_t staged_zero = 0;     // what a real zero is in a slot
    bool folds = false;               // that zero into the bias
    bool has_nibbles = false;
    void (*gather)(patch_tile&, const patch_args&) noexcept = nullptr;
    void (*multiply)(const tile_product&) noexcept = nullptr;
    std::size_t pixels = 0;
    std::size_t group_outputs = 0;

    // These count rows of the input.
    std::size_t lines = 0;
    std::size_t dilation = 0;
    axis y{};

    // These count codes.
    std::size_t size = 0;
    std::size_t row = 0;
    std::size_t run = 0;
    std::size_t gap = 0;   // between the runs of a row
    std::size_t line = 0;  // a row of the input
    std::size_t group_inputs = 0;
    axis x{};

    // Parts share out the pixels or the channels, whichever are more.
    [[nodiscard]] XQUANT_INLINE bool shares_pixels() const noexcept { return pixels >= channels; }
};

}  // namespace xq::detail::integer::inline XQUANT_ISA
