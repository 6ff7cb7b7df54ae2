// A scheme is a type: how values map to codes, what a code is, and which values share a scale.
#pragma once

#include <cstdint>
#include <type_traits>

#include "xquant/core/block_format.hpp"
#include "xquant/core/coder.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/conventions.hpp"
#include "xquant/core/format.hpp"
#include "xquant/core/granularity.hpp"
#include "xquant/core/mapping.hpp"
#include "xquant/core/params.hpp"
#include "xquant/core/rounding.hpp"
#include "xquant/core/scale_type.hpp"

namespace xq {
namespace detail {

template <class Option>
struct is_rounding : std::bool_constant<rounding<Option>> {};
template <class Option>
    struct is_scale_option : std::bool_constant < requires {
    typename Option::scale_type;
}>{};
template <class Option>
    struct is_convention : std::bool_constant < requires {
    typename Option::step;
}>{};

// The first of the options that is of a kind; the caller puts the default last.
template <template <class> class Kind, class First, class... Rest>
struct first_of : std::conditional_t<Kind<First>::value, std::type_identity<First>, first_of<Kind, Rest...>> {};
template <template <class> class Kind, class Default>
struct first_of<Kind, Default> : std::type_identity<Default> {};

template <template <class> class Kind, class... Options>
inline constexpr int count_of = (0 + ... + int{Kind<Options>::value});

// Stands in for a wrong format, so that the one sentence about it is the only error.
struct any_format {
    static constexpr int bits = 8, q_min = -128, q_max = 127;
};

template <class Format>
concept non_saturating_format = !Format::layout.saturates;

// What decides whether policies go together, for schemes and descriptors alike.
struct combination {
    format_kind format;
    code_range codes;
    convention_kind convention;
    scale_kind scale;
    bool chooses_zero_point;
    bool shares_exponent;
    bool refines;
    bool saturates;
    bool default_mapping;
    bool default_rounding;
};

enum class clash : std::uint8_t {
    none,
    too_few_codes,
    zero_point_needs_integers,
    convention_needs_integers,
    format_has_own_rounding,
    exponent_needs_power_of_two,
    clipping_needs_saturation,
    convention_is_whole,
    paddle_is_symmetric,
};

XQUANT_INLINE constexpr clash clash_of(const combination& c) noexcept {
    const bool integer = c.format == format_kind::integer;
    const bool spans_zero = c.codes.q_min < c.codes.middle() && c.codes.middle() < c.codes.q_max;
    const bool has_own_params = c.convention >= convention_kind::paddle;
    if (integer && !c.chooses_zero_point && !spans_zero) return clash::too_few_codes;
    if (!integer && c.chooses_zero_point) return clash::zero_point_needs_integers;
    if (!integer && c.convention != convention_kind::onnx) return clash::convention_needs_integers;
    if (!integer && c.format != format_kind::small_float && !c.default_rounding) return clash::format_has_own_rounding;
    if (c.shares_exponent && (c.scale != scale_kind::power_of_two || c.refines))
        return clash::exponent_needs_power_of_two;
    if ((c.shares_exponent || c.refines) && !c.saturates) return clash::clipping_needs_saturation;
    if (has_own_params && !(c.default_mapping && c.default_rounding && c.scale == scale_kind::f32)) {
        return clash::convention_is_whole;
    }
    const bool is_paddle = has_own_params && c.convention != convention_kind::openvino;
    return is_paddle && c.chooses_zero_point ? clash::paddle_is_symmetric : clash::none;
}

struct scheme_tag {};

}  // namespace detail

template <class Mapping, class Format, class Granularity, class... Options>
struct scheme : detail::scheme_tag {
    static_assert(mapping<Mapping>, "xq::scheme: argument 1 must be a mapping, e.g. xq::symmetric");
    static_assert(format<Format>, "xq::scheme: argument 2 must be a format, e.g. xq::ints<8>");
    static_assert(granularity<Granularity>, "xq::scheme: argument 3 must be a granularity, e.g. xq::per_channel<0>");
    static_assert(
        ((rounding<Options> || detail::is_scale_option<Options>::value || detail::is_convention<Options>::value) &&
         ...),
        "xq::scheme: an option must be a convention, a rounding rule or a scale's type, e.g. xq::scale_as<xq::f16>");
    static_assert(detail::count_of<detail::is_rounding, Options...> <= 1 &&
                      detail::count_of<detail::is_scale_option, Options...> <= 1 &&
                      detail::count_of<detail::is_convention, Options...> <= 1,
                  "xq::scheme: give each kind of option at most once");

    using mapping_type = Mapping;
    using format_type = std::conditional_t<format<Format>, Format, detail::any_format>;
    using granularity_type = Granularity;
    using convention_type = typename detail::first_of<detail::is_convention, Options..., conventions::onnx>::type;
    using rounding_type =
        typename detail::first_of<detail::is_rounding, Options..., typename convention_type::rounding>::type;
    using scale_type =
        typename detail::first_of<detail::is_scale_option, Options..., scale_as<float>>::type::scale_type;
    using params_type = typename convention_type::step::params_type;

    static constexpr int bits = format_type::bits;
    static constexpr std::int32_t q_min = format_type::q_min;
    static constexpr std::int32_t q_max = format_type::q_max;
    using code_type = detail::code_type_for<bits, (q_min < 0)>;

private:
    using parts = detail::mapping_parts<Mapping>;
    static constexpr bool fits = detail::codes_fit(bits, q_min, q_max);
    static constexpr detail::clash clash =
        !mapping<Mapping> || !fits
            ? detail::clash::none
            : detail::clash_of({.format = detail::format_kind_of<format_type>,
                                .codes = {q_min, q_max},
                                .convention = convention_type::kind,
                                .scale = detail::scale_kind_of<scale_type>,
                                .chooses_zero_point = detail::chooses_zero_point<Mapping>,
                                .shares_exponent = std::is_same_v<typename parts::plain, shared_exponent>,
                                .refines = parts::refines != detail::refinement::none,
                                .saturates = !detail::non_saturating_format<format_type>,
                                .default_mapping = std::is_same_v<typename parts::plain, symmetric> ||
                                                   std::is_same_v<typename parts::plain, asymmetric>,
                                .default_rounding = std::is_same_v<rounding_type, typename convention_type::rounding>});

    static_assert(fits, "xq::scheme: a format needs q_min < q_max, and both must fit its 1 to 16 bits");
    static_assert(clash != detail::clash::too_few_codes,
                  "xq::scheme: a symmetric mapping needs at least three codes; use xq::asymmetric");
    static_assert(clash != detail::clash::zero_point_needs_integers,
                  "xq::scheme: only an integer format has a zero point; use xq::symmetric");
    static_assert(clash != detail::clash::convention_needs_integers,
                  "xq::scheme: only an integer format takes a convention");
    static_assert(clash != detail::clash::format_has_own_rounding,
                  "xq::scheme: only integers and small floats take a rounding rule");
    static_assert(clash != detail::clash::exponent_needs_power_of_two,
                  "xq::scheme: xq::shared_exponent needs xq::scale_as<xq::power_of_two>, and takes no search");
    static_assert(clash != detail::clash::clipping_needs_saturation,
                  "xq::scheme: this mapping clips, so it needs a format that saturates");
    static_assert(
        clash != detail::clash::convention_is_whole,
        "xq::scheme: Paddle's and OpenVINO's conventions keep their own rounding, rules and float parameters");
    static_assert(clash != detail::clash::paddle_is_symmetric, "xq::scheme: Paddle's conventions are symmetric");
};

namespace detail {

template <class S>
concept scaled_scheme = std::is_base_of_v<scheme_tag, S>;

template <class S>
concept static_scheme = scaled_scheme<S> || block_format<S>;

template <scaled_scheme S>
using rule_of = typename S::convention_type::template rule<typename mapping_parts<typename S::mapping_type>::plain>;

// Code books multiply, as bitsandbytes does.
template <format_kind Kind, class Step, class Rounding>
using arithmetic_for =
    arithmetic<std::conditional_t<Kind == format_kind::code_book, by_reciprocal, Step>, Kind,
               std::conditional_t<std::is_base_of_v<stochastic_rule, Rounding>, stochastic_rule, Rounding>>;

template <scaled_scheme S>
using arithmetic_of = arithmetic_for<format_kind_of<typename S::format_type>, typename S::convention_type::step,
                                     typename S::rounding_type>;

template <scaled_scheme S>
XQUANT_INLINE constexpr coding coding_of(const S& /*scheme*/) noexcept {
    using format = typename S::format_type;
    constexpr format_kind kind = format_kind_of<format>;
    const coding plain = plain_coding(kind, S::bits, {S::q_min, S::q_max}, seed_of<typename S::rounding_type>);
    if constexpr (kind == format_kind::small_float)
        return with_floats(plain, format::layout);
    else if constexpr (kind == format_kind::code_book)
        return with_book(plain, format::table);
    else
        return plain;
}

}  // namespace detail
}  // namespace xq
