// How to read a scheme over integers of 4 or 8 bits from panels: one of codes, one of scales, perhaps one of zero
// points.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/kernels/gemm_compressed/panel_words.hpp"
#include "xquant/kernels/gemm_compressed/tiles.hpp"
#include "xquant/simd/word_lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Flipping its top bit makes a signed code unsigned. Of eight nibbles, the even ones come first, and then the odd ones.
template <int Bits, bool HasZeroPoints>
struct integer_panels {
    static constexpr int code_bits = Bits;
    static constexpr std::int32_t zero = 0;  // the scheme has the say
    static constexpr run_extra extra = HasZeroPoints ? run_extra::zero_point : run_extra::none;
    static constexpr std::size_t run_bytes = run_columns * Bits / 8;

    XQUANT_INLINE static void decode(const weight_tile& tile, std::size_t lane, auto take) noexcept {
        using ints = ints_of<row_lanes<integer_panels>>;
        const ints flips = tile.is_signed ? each_byte(Bits == 4 ? 0x88 : 0x80) : 0;
        auto codes = words_at<integer_panels>(tile, tile.codes, lane);
        auto run = codes.new_run(0.0F);
        std::size_t group = 0;
        for (std::size_t index = 0, group_end = 0; index < tile.runs; ++index, codes = codes.after(Bits)) {
            if (index == group_end) {
                run.scale = scale_of(tile, lane, group);
                if constexpr (HasZeroPoints) {
                    const std::size_t bit = tile.zero_points.first_bit + group * Bits;
                    const ints word = words_at<integer_panels>(tile, tile.zero_points.words, lane).word(bit / 32);
                    run.extra = float_of(((word ^ flips) >> static_cast<int>(bit % 32)) & ((1 << Bits) - 1));
                }
                group_end += group++ == 0 ? tile.first_group_runs : tile.group_runs;
            }
#pragma GCC unroll 8
            for (std::size_t j = 0; j < run_words; ++j) {
                const ints word = codes.word(j * Bits / 8) ^ flips;
                run.codes[j] = Bits == 8 ? word : (j % 2 == 0 ? word : word >> 4) & each_byte(15);
            }
            take(run);
        }
    }

private:
    // A scale that the scheme does not allow spoils the sum, and so gets noticed.
    XQUANT_INLINE static auto scale_of(const weight_tile& tile, std::size_t lane, std::size_t group) noexcept {
        using lanes = row_lanes<integer_panels>;
        const auto scales = words_at<integer_panels>(tile, tile.scales.words, lane);
        lanes scale;
        if (tile.scale_type == scale_kind::f32) {
            scale = float_of(scales.word(group));
        } else {
            const std::size_t index = tile.scales.first_bit / 16 + group;
            const auto bits = index % 2 == 0 ? scales.word(index / 2) : scales.word(index / 2) >> 16;
            scale = tile.scale_type == scale_kind::f16 ? low_f16(bits) : float_of(bits << 16);
        }
        return select(scale > 0.0F, scale, lanes{float_of(infinity_bits)});
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
