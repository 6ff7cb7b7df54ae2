// The questions that the routines ask of a scheme, which types and descriptors both answer.
#pragma once

#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/descriptor.hpp"
#include "xquant/core/other_params.hpp"
#include "xquant/core/scheme.hpp"

namespace xq::detail {

template <any_scheme S>
XQUANT_INLINE constexpr bool is_valid(const S& scheme) noexcept {
    if constexpr (static_scheme<S>)
        return true;
    else
        return scheme.valid();
}

// Of size 0 for all but a block format. The questions after this one are for those others.
template <any_scheme S>
XQUANT_INLINE constexpr block_extent blocks_of(const S& scheme) noexcept {
    if constexpr (block_format<S>)
        return {S::block_size, S::block_bytes};
    else if constexpr (scaled_scheme<S>)
        return {};
    else
        return extent_of(scheme.blocks);
}

// Points into the descriptor.
XQUANT_INLINE constexpr coding coding_of(const descriptor& scheme) noexcept {
    const coding plain = plain_coding(scheme.format, scheme.bits, {scheme.q_min, scheme.q_max}, scheme.seed);
    if (scheme.format == format_kind::small_float) return with_floats(plain, scheme.floats);
    return scheme.format == format_kind::code_book ? with_book(plain, scheme.book) : plain;
}

template <any_scheme S>
XQUANT_INLINE constexpr shape block_of(const S& scheme, const shape& tensor) noexcept {
    if constexpr (static_scheme<S>)
        return S::granularity_type::block(tensor);
    else
        return scheme.granularity.block(tensor);
}

template <any_scheme S>
XQUANT_INLINE constexpr param_kind param_kind_of(const S& scheme) noexcept {
    if constexpr (static_scheme<S>)
        return kind_of<typename S::params_type>;
    else if (scheme.convention == convention_kind::openvino)
        return param_kind::limits;
    else
        return scheme.convention >= convention_kind::paddle ? param_kind::threshold : param_kind::scale;
}

template <any_scheme S>
XQUANT_INLINE constexpr bool chooses_zero_points(const S& scheme) noexcept {
    if constexpr (static_scheme<S>)
        return chooses_zero_point<typename S::mapping_type>;
    else
        return scheme.mapping == mapping_kind::asymmetric;
}

// The bits that each block's second word is stored in: a zero point's, an upper limit's, or none.
template <any_scheme S>
XQUANT_INLINE constexpr int zero_point_bits(const S& scheme) noexcept {
    if (param_kind_of(scheme) == param_kind::limits) return 32;
    return chooses_zero_points(scheme) ? scheme.bits : 0;
}

template <any_scheme S>
XQUANT_INLINE constexpr scale_kind stored_scale(const S& scheme) noexcept {
    if constexpr (static_scheme<S>)
        return scale_kind_of<typename S::scale_type>;
    else
        return scheme.scale;
}

template <any_scheme S>
XQUANT_INLINE constexpr refinement refinement_of(const S& scheme) noexcept {
    if constexpr (static_scheme<S>)
        return mapping_parts<typename S::mapping_type>::refines;
    else if (scheme.mse)
        return refinement::min_error;
    else
        return scheme.mapping == mapping_kind::absmean ? refinement::mean : refinement::none;
}

// The zero point where none is chosen.
XQUANT_INLINE constexpr std::int32_t resting_zero_point(const coding& format) noexcept {
    return format.kind == format_kind::integer ? format.codes.middle() : 0;
}

// The zero point where none is given or stored.
template <any_scheme S>
XQUANT_INLINE constexpr std::int32_t default_zero_point(const S& scheme) noexcept {
    const coding format = coding_of(scheme);
    return chooses_zero_points(scheme) ? clamp(std::int32_t{0}, format.codes.q_min, format.codes.q_max)
                                       : resting_zero_point(format);
}

}  // namespace xq::detail
