// Whether a matrix has fast loops, which they are, and where its rows' bytes lie.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/core/facts.hpp"
#include "xquant/core/layout.hpp"
#include "xquant/kernels/gemm_compressed/loops.hpp"
#include "xquant/kernels/gemm_compressed/tiles.hpp"

namespace xq::detail::inline XQUANT_ISA {

// The codes, the scales or the zero points of a matrix: for each row, so many entries of so many bits.
struct weight_plane {
    std::size_t offset = 0;
    std::size_t entries = 0;
    std::size_t bits = 0;
    std::size_t words = 0;  // of a row in a panel
    std::size_t rows_alike = 1;
    std::size_t words_before = 0;  // those of the other planes, once repacked
};

struct panel_plan {
    run_extra extra = run_extra::none;
    std::int32_t zero = 0;
    std::int32_t bias = 0;  // its code_bias
    bool evens_first = false;

    weight_plane codes;
    weight_plane scales;
    weight_plane zero_points;
    std::size_t bytes_of_256 = 0;  // columns' codes
    std::size_t group_runs = 0;    // none for a block format
    scale_kind scale_type = scale_kind::f32;
    bool is_signed = false;

    [[nodiscard]] constexpr bool exists() const noexcept { return bytes_of_256 != 0; }
    [[nodiscard]] constexpr std::size_t row_words() const noexcept {
        return codes.words + scales.words + zero_points.words;
    }
};

template <class Scheme>
constexpr bool has_integer_panels(const Scheme& scheme) noexcept {
    return (scheme.bits == 4 || scheme.bits == 8) && coding_of(scheme).kind == format_kind::integer &&
           param_kind_of(scheme) == param_kind::scale && stored_scale(scheme) != scale_kind::power_of_two;
}

// use<Format>() for the format that reads the scheme's panels, or a value-initialised result.
template <class Result, class Scheme, class Use>
constexpr Result with_panel_format([[maybe_unused]] const Scheme& scheme, [[maybe_unused]] Use use) noexcept {
    if constexpr (has_panels<Scheme>) {
        return use.template operator()<ggml_panels<Scheme>>();
    } else if constexpr (block_format<Scheme>) {
        return {};
    } else if constexpr (scaled_scheme<Scheme>) {
        if constexpr (has_integer_panels(Scheme{}))
            return use.template operator()<integer_panels<Scheme::bits, chooses_zero_points(Scheme{})>>();
        else
            return {};
    } else if (scheme.blocks != block_kind::none) {
        return with_first<Result>(
            formats_with_panels{}, [&]<class Format>() { return scheme.blocks == Format{}; },
            [&]<class Format>() { return use.template operator()<ggml_panels<Format>>(); });
    } else {
        const auto matches = [&]<class Format>() {
            return has_integer_panels(scheme) && Format::code_bits == scheme.bits &&
                   (Format::extra == run_extra::zero_point) == chooses_zero_points(scheme);
        };
        return with_first<Result>(integer_panel_formats{}, matches, use);
    }
}

// Rows must start on a byte, and groups on a run.
template <class Scheme>
constexpr void plan_sections(const Scheme& scheme, const layout& cut, panel_plan& plan) noexcept {
    const std::size_t columns = cut.shape[1];
    const std::size_t groups = cut.param_shape[1];
    const auto bits = static_cast<std::size_t>(scheme.bits);
    if (columns % 2 * bits == 4 || (groups > 1 && cut.block_shape[1] % run_columns != 0)) return;

    const auto params = [&](std::size_t offset, std::size_t each) {
        return weight_plane{offset, groups, each, each == 0 ? 0 : divide_up(groups, 32 / each), cut.block_shape[0]};
    };
    plan.codes = {0, columns, bits, divide_up(columns, run_columns) * bits};
    plan.scales = params(cut.code_bytes, 8 * bytes_of(stored_scale(scheme)));
    plan.zero_points = params(cut.code_bytes + cut.scale_bytes, static_cast<std::size_t>(zero_point_bits(scheme)));
    plan.scales.words_before = plan.codes.words;
    plan.zero_points.words_before = plan.codes.words + plan.scales.words;
    plan.bytes_of_256 = 32 * bits;
    plan.group_runs = divide_up(cut.block_shape[1], run_columns);
    plan.scale_type = stored_scale(scheme);
    plan.is_signed = scheme.q_min < 0;
    plan.zero = default_zero_point(scheme) + (plan.is_signed ? std::int32_t{1} << (scheme.bits - 1) : 0);
    plan.evens_first = bits == 4;
}

// `cut` is that of a matrix.
template <class Scheme>
constexpr panel_plan plan_panels(const Scheme& scheme, const layout& cut) noexcept {
    panel_plan plan;
    const bool has_format = with_panel_format<bool>(scheme, [&]<class Format>() {
        plan.extra = Format::extra;
        plan.zero = Format::zero;
        plan.bias = code_bias<Format::code_bits>;
        return true;
    });
    if (!has_format || cut.shape.size() == 0) return {};
    if (const block_extent block = blocks_of(scheme); block.size != 0) {
        const std::size_t row_bytes = cut.param_shape[1] * block.bytes;
        plan.codes = {0, row_bytes, 8, divide_up(row_bytes, 4)};
        plan.bytes_of_256 = 256 / block.size * block.bytes;
    } else if constexpr (!block_format<Scheme>) {
        plan_sections(scheme, cut, plan);
    }
    return plan;
}

}  // namespace xq::detail::inline XQUANT_ISA
