// What the loops on compressed weights pass to one another. They all give each row of the weights a lane of its own.
//
// A panel is 16 rows whose bytes are interleaved by words of four: word 0 of each row, then word 1 of each, and so on.
// A run is 32 columns, a tile is some runs of a panel, and a band is two panels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/scale_type.hpp"
#include "xquant/simd/lanes.hpp"

namespace xq::detail {

inline constexpr std::size_t run_columns = 32;
inline constexpr std::size_t run_words = run_columns / 4;
inline constexpr std::size_t repacked_rows = 16;
inline constexpr std::size_t tile_runs = 16;  // at most

// A weight is scale * (code - zero) + minimum, for an unsigned code. This says what a run has besides its scale.
enum class run_extra : std::uint8_t { none, minimum, zero_point, second_scale };

// Where a tile's scales or zero points are, if they lie apart from its codes.
struct tile_params {
    const std::byte* words = nullptr;
    std::size_t first_bit = 0;  // of the first run's
};

struct weight_tile {
    const std::byte* codes = nullptr;
    std::size_t runs = 0;
    std::size_t word_stride = 0;  // only without vectors can it be other than 64
    std::uintptr_t ahead = 0;     // memory to ask for meanwhile: as much as the tile's codes,
    bool shares_asking = false;   // or half of that, since interleaving has asked for the rest

    // The rest is not for block formats.
    tile_params scales;
    tile_params zero_points;
    scale_kind scale_type = scale_kind::f32;
    bool is_signed = false;
    std::size_t group_runs = 0;
    std::size_t first_group_runs = 0;
};

// Memory to ask for while a band is multiplied: so many bytes for each run, from each of two places on.
struct band_lookahead {
    std::uintptr_t places[2];
    std::size_t run_bytes;
};

// A run of 8-bit activations.
struct activation_run {
    std::int32_t codes[run_words];
    std::int32_t starts[2];  // the sum of the codes, or of each half, times minus the weights' zero
    float scale;
    float total;  // of the values
};

// Rows of activations, as activation_runs or as floats, and the sums that they add to: band_rows for each.
struct activation_rows {
    const std::byte* bytes = nullptr;
    std::size_t stride = 0;
    std::size_t rows = 0;
    float* sums = nullptr;
};

inline namespace XQUANT_ISA {

// Without vectors a row needs no interleaving, and the stack is small.
inline constexpr std::size_t panel_rows = has_vectors ? repacked_rows : 1;
inline constexpr std::size_t band_rows = 2 * panel_rows;
inline constexpr std::size_t rows_at_once = has_vectors ? 4 : 1;

// A run of a band is decoded once for all rows of activations: its codes as bytes, then its scale and its extra.
inline constexpr std::size_t band_word_bytes = 4 * band_rows;
inline constexpr std::size_t band_scale_at = run_words * band_word_bytes;
inline constexpr std::size_t band_extra_at = band_scale_at + band_word_bytes;
inline constexpr std::size_t band_run_bytes = band_extra_at + band_word_bytes;

}  // namespace XQUANT_ISA
}  // namespace xq::detail
