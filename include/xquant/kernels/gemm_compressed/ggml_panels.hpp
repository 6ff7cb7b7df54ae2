// How to read ggml's blocks from a panel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "xquant/codec/ggml/loops.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/type_list.hpp"
#include "xquant/kernels/gemm_compressed/panel_words.hpp"
#include "xquant/kernels/gemm_compressed/tiles.hpp"
#include "xquant/simd/word_lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Calls take_block(its words) for each block. Unless a block is whole words, the next one starts inside a word.
template <class Format, class TakeBlock>
XQUANT_INLINE void for_each_block(const weight_tile& tile, std::size_t lane, TakeBlock take_block) noexcept {
    constexpr std::size_t bytes = Format::block_bytes;
    constexpr std::size_t period = bytes % 4 == 0 ? 1 : 4 / (2 - bytes % 2);
    auto words = words_at<Format>(tile, tile.codes, lane);
    std::size_t left = tile.runs / (Format::block_size / run_columns);
    const auto take_period = [&]<std::size_t... Block>(std::index_sequence<Block...>) XQUANT_INLINE_LAMBDA {
        return ((take_block(words.template skipping<Block * bytes>()), --left != 0) && ...);
    };
    while (take_period(std::make_index_sequence<period>{})) words = words.after(period * bytes / 4);
}

template <class Format, int Bits, std::int32_t Zero, run_extra Extra>
struct block_panels {
    using layout = typename ggml_codec<Format>::layout;
    static constexpr int code_bits = Bits;
    static constexpr std::int32_t zero = Zero;
    static constexpr run_extra extra = Extra;
    static constexpr std::size_t run_bytes = divide_up(Format::block_bytes * run_columns, Format::block_size);
};

template <class Format>
struct byte_panels : block_panels<Format, 8, 128, run_extra::none> {
    XQUANT_INLINE static void decode(const weight_tile& tile, std::size_t lane, auto take) noexcept {
        for_each_block<Format>(tile, lane, [&](const auto& block) XQUANT_INLINE_LAMBDA {
            auto run = block.new_run(low_f16(block.template half<0>()));
#pragma GCC unroll 8
            for (std::size_t j = 0; j < run_words; ++j)
                run.codes[j] = block.template word<byte_layout::codes_at>(j) ^ each_byte(128);
            take(run);
        });
    }
};

// The other blocks of 32. With a Rule, a nibble stands for one of its levels.
template <class Format, int Bits, std::int32_t Zero, class Rule = void>
struct nibble_panels : block_panels<Format, Bits, Zero, Zero == 0 ? run_extra::minimum : run_extra::none> {
    using layout = typename ggml_codec<Format>::layout;

    XQUANT_INLINE static void decode(const weight_tile& tile, std::size_t lane, auto take) noexcept {
        for_each_block<Format>(tile, lane, [&](const auto& block) XQUANT_INLINE_LAMBDA {
            auto run = block.new_run(scale_of(block));
            if constexpr (layout::has_min) run.extra = low_f16(block.template half<layout::min_at>());
#pragma GCC unroll 4
            for (std::size_t j = 0; j < 4; ++j) {
                const auto both = block.template word<layout::nibbles_at>(j);
                run.codes[j] = code_of(block, j, both & each_byte(15));
                run.codes[j + 4] = code_of(block, j + 4, (both >> 4) & each_byte(15));
            }
            take(run);
        });
    }

private:
    XQUANT_INLINE static auto scale_of(const auto& block) noexcept {
        if constexpr (layout::scale_bytes == 2) {
            return low_f16(block.template half<0>());
        } else {
            const auto exponent = block.template half<0>() & 255;  // as in mxfp4_rule, and infinite for 255
            const auto above_one = select(exponent == 255, exponent, exponent - 1) << 23;
            return float_of(select(exponent < 2, (exponent + 1) << 21, above_one));
        }
    }

    template <class I>
    XQUANT_INLINE static I code_of(const auto& block, std::size_t j, const I& nibbles) noexcept {
        if constexpr (!std::is_void_v<Rule>) {
            return look_up_nibbles(levels, nibbles);
        } else if constexpr (Bits == 4) {
            return nibbles;
        } else {
            const I four_bits = (block.template word<layout::fifth_bits_at>(0) >> static_cast<int>(4 * j)) & 15;
            return nibbles | (wrapping_multiply(four_bits, I{0x02040810}) & each_byte(16));  // one to each byte
        }
    }

    static constexpr nibble_table levels = [] {
        nibble_table table{};
        if constexpr (!std::is_void_v<Rule>) {
            for (std::int32_t i = 0; i < 64; ++i) table.at[i] = static_cast<std::uint8_t>(Rule::level(i % 16) + Zero);
        }
        return table;
    }();
};

template <class Format, int Bits>
struct affine_k_panels : block_panels<Format, Bits, 0, run_extra::minimum> {
    using layout = affine_k_layout<Bits>;

    XQUANT_INLINE static void decode(const weight_tile& tile, std::size_t lane, auto take) noexcept {
        for_each_block<Format>(tile, lane, [&](const auto& block) XQUANT_INLINE_LAMBDA {
            const auto scale_unit = low_f16(block.template half<layout::scale_unit_at>());
            const auto min_unit = -low_f16(block.template half<layout::min_unit_at>());
            auto scales = block.template word<layout::counts_at>(0);
            auto mins = block.template word<layout::counts_at>(1);
            const auto take_sub_block = [&](std::size_t sub, int shift) XQUANT_INLINE_LAMBDA {
                auto run = block.new_run(scale_unit * to_float(scales & 63));
                run.extra = min_unit * to_float(mins & 63);
                scales = scales >> 8;
                mins = mins >> 8;
#pragma GCC unroll 8
                for (std::size_t j = 0; j < run_words; ++j) {
                    const auto both = block.template word<layout::nibbles_at>(sub / 2 * run_words + j);
                    run.codes[j] = (shift == 0 ? both : both >> 4) & each_byte(15);
                    if constexpr (Bits == 5) {
                        const auto fifth_bits = block.template word<layout::fifth_bits_at>(j) >> static_cast<int>(sub);
                        run.codes[j] = run.codes[j] | ((fifth_bits << 4) & each_byte(16));
                    }
                }
                take(run);
            };
#pragma GCC unroll 1
            for (std::size_t sub = 0; sub < layout::subs; sub += 2) {
                if (sub == 4) {  // the other counts: see affine_k_layout::load_counts
                    const auto nibbles = block.template word<layout::counts_at>(2);
                    scales = joined(nibbles, block.template word<layout::counts_at>(0));
                    mins = joined(nibbles >> 4, block.template word<layout::counts_at>(1));
                }
                take_sub_block(sub, 0);
                take_sub_block(sub + 1, 4);
            }
        });
    }

private:
    template <class I>
    XQUANT_INLINE static I joined(const I& nibbles, const I& top_bits) noexcept {
        return (nibbles & each_byte(15)) | ((top_bits >> 2) & each_byte(48));
    }
};

template <class Format>
struct q6_k_panels : block_panels<Format, 6, q6_k_layout::zero_code, run_extra::second_scale> {
    using layout = q6_k_layout;

    XQUANT_INLINE static void decode(const weight_tile& tile, std::size_t lane, auto take) noexcept {
        for_each_block<Format>(tile, lane, [&](const auto& block) XQUANT_INLINE_LAMBDA {
            const auto unit = low_f16(block.template half<layout::scale_unit_at>());
#pragma GCC unroll 1
            for (std::size_t index = 0; index < 8; ++index) {
                const std::size_t half = index / 4;
                const int quarter = static_cast<int>(index % 4);
                const auto counts = block.template word<layout::counts_at>(index / 2) << (16 - quarter % 2 * 16);
                auto run = block.new_run(unit * to_float((counts << 8) >> 24));
                run.extra = unit * to_float(counts >> 24);
#pragma GCC unroll 8
                for (std::size_t j = 0; j < run_words; ++j) {
                    const auto nibbles = block.template word<layout::nibbles_at>(16 * half + index % 2 * 8 + j);
                    const auto top_bits = block.template word<layout::top_bits_at>(8 * half + j) >> (2 * quarter);
                    run.codes[j] = ((nibbles >> (quarter / 2 * 4)) & each_byte(15)) | ((top_bits << 4) & each_byte(48));
                }
                take(run);
            }
        });
    }
};

byte_panels<ggml::q8_0> panels_of(ggml::q8_0);
nibble_panels<ggml::q4_0, 4, 8> panels_of(ggml::q4_0);
nibble_panels<ggml::q4_1, 4, 0> panels_of(ggml::q4_1);
nibble_panels<ggml::q5_0, 5, 16> panels_of(ggml::q5_0);
nibble_panels<ggml::q5_1, 5, 0> panels_of(ggml::q5_1);
nibble_panels<ggml::iq4_nl, 8, 128, iq4_nl_rule> panels_of(ggml::iq4_nl);
nibble_panels<ggml::mxfp4, 5, 12, mxfp4_rule> panels_of(ggml::mxfp4);
affine_k_panels<ggml::q4_k, 4> panels_of(ggml::q4_k);
affine_k_panels<ggml::q5_k, 5> panels_of(ggml::q5_k);
q6_k_panels<ggml::q6_k> panels_of(ggml::q6_k);

template <class Format>
using ggml_panels = decltype(panels_of(Format{}));

// The products decode any other format to floats.
template <class Format>
concept has_panels = requires { typename ggml_panels<Format>; };

template <class... Formats>
auto those_with_panels(type_list<Formats...>)
    -> decltype((std::conditional_t<has_panels<Formats>, type_list<Formats>, type_list<>>{} + ...));

using formats_with_panels = decltype(those_with_panels(ggml_formats{}));

}  // namespace xq::detail::inline XQUANT_ISA
