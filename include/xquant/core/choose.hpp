// From a range to the parameters that are stored: a rule's formulas, and the guards around them.
#pragma once

#include <cfloat>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/facts.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/mapping.hpp"
#include "xquant/core/params.hpp"
#include "xquant/core/policy_traits.hpp"
#include "xquant/core/scheme.hpp"
#include "xquant/core/status.hpp"

namespace xq {
namespace detail {

template <class V>
struct choice {
    V scale;
    ints_of<V> zero_point;
    errc fault;  // of any lane
};

template <class Stored>
struct stored_as {
    static constexpr scale_kind kind = scale_kind_of<Stored>;

    // The nearest scale that Stored holds, or the next one up where the nearest would clip by more than half a step.
    template <class V>
    XQUANT_INLINE static constexpr V round(const V& ideal, float steps) noexcept {
        if constexpr (std::is_same_v<Stored, float>) {
            return ideal;
        } else {
            const ints_of<V> nearest = Stored::encode(ideal);
            const V least = ideal * (2 * steps / (2 * steps + 1));  // maths.md (6)
            return Stored::decode(select(Stored::decode(nearest) < least, nearest + 1, nearest));
        }
    }
};

// The largest scale whose product with `steps` is finite.
template <class V>
XQUANT_INLINE constexpr V largest_scale(const V& steps) noexcept {
    const V quotient = FLT_MAX / max(steps, V{1.0F});
    return select(quotient * 0.5F * steps > FLT_MAX / 2, float_of(bits_of(quotient) - 1), quotient);
}

// Lowers the scale until every code decodes to a finite value, or fails.
template <class V>
XQUANT_INLINE constexpr void keep_codes_finite(choice<V>& chosen, const coding& format, scale_kind stored) noexcept {
    if (!any(chosen.scale > 0x1p111F)) [[likely]]  // below this, no code can overflow
        return;
    const code_range codes = format.codes;
    const V furthest = to_float(max(chosen.zero_point - codes.q_min, codes.q_max - chosen.zero_point));
    const V limit = largest_scale(format.kind == format_kind::integer ? furthest : V{codes.reach});
    // A coarser type would have to go so far below the limit that values are clipped by more than a step.
    const bool can_lower = stored == scale_kind::f32 && !any(is_non_finite(chosen.scale));
    if (!can_lower && any(chosen.scale > limit)) chosen.fault = errc::scale_overflow;
    chosen.scale = min(chosen.scale, limit);
}

template <class Rule, class V, class Storage>
XQUANT_INLINE constexpr choice<V> choose_with_guards(const basic_range<V>& values, const coding& format,
                                                     Storage storage) noexcept {
    const code_range codes = format.codes;
    choice<V> chosen{Rule::scale(values, codes), resting_zero_point(format), errc::ok};
    const ints_of<V> size = bits_of(chosen.scale) & magnitude_bits;
    if (any(chosen.scale < 0.0F) || any(size > infinity_bits)) {
        chosen.fault = errc::invalid_scale;
        return chosen;
    }

    // Any scale serves a block of zeros, but a code book may lack a zero and needs 0.
    const auto all_zero = ((bits_of(values.max) | bits_of(values.min)) & magnitude_bits) == 0;
    const V ideal =
        select(size == 0, select(all_zero, V{format.kind == format_kind::code_book ? 0.0F : 1.0F}, V{FLT_MIN}),
               max(chosen.scale, V{FLT_MIN}));
    const std::int32_t steps = codes.q_max - (chooses_zero_point<Rule> ? codes.q_min : codes.middle());
    chosen.scale = storage.round(ideal, to_float(max(steps, 1)));
    if constexpr (chooses_zero_point<Rule>) {
        chosen.zero_point = clamp<ints_of<V>>(Rule::zero_point(values, chosen.scale, codes), codes.q_min, codes.q_max);
    }
    keep_codes_finite(chosen, format, storage.kind);
    return chosen;
}

// `values` is finite and holds zero.
template <class Rule, class V, class Storage>
XQUANT_INLINE constexpr choice<V> choose(const basic_range<V>& values, const coding& format, Storage storage) noexcept {
    if constexpr (is_final<Rule>) {
        choice<V> chosen{Rule::scale(values, format.codes), resting_zero_point(format), errc::ok};
        if constexpr (chooses_zero_point<Rule>)
            chosen.zero_point = Rule::zero_point(values, chosen.scale, format.codes);
        if constexpr (std::is_same_v<Rule, shared_exponent>) keep_codes_finite(chosen, format, storage.kind);
        return chosen;
    } else {
        return choose_with_guards<Rule>(values, format, storage);
    }
}

template <class Rule, class Storage>
XQUANT_INLINE constexpr result<params> choose_checked(range values, const coding& format, Storage storage) noexcept {
    if (is_non_finite(values.min)) return status{errc::non_finite, 0};
    if (is_non_finite(values.max)) return status{errc::non_finite, 1};
    if (values.min > values.max) return errc::invalid_range;
    const float down = magnitude(min(values.min, 0));
    const float up = magnitude(max(values.max, 0));
    const range around_zero = reads_magnitude_only<Rule> ? range{-max(down, up), max(down, up)} : range{-down, up};
    const choice<float> chosen = choose<Rule>(around_zero, format, storage);
    if (chosen.fault != errc::ok) return chosen.fault;
    return params{chosen.scale, chosen.zero_point};
}

}  // namespace detail

// The parameters of one block whose values span `values`.
template <detail::scaled_scheme Scheme>
XQUANT_INLINE constexpr result<typename Scheme::params_type> choose_params(range values) noexcept {
    const result<params> words = detail::choose_checked<detail::rule_of<Scheme>>(
        values, detail::coding_of(Scheme{}), detail::stored_as<typename Scheme::scale_type>{});
    if (!words.ok()) return words.status();
    return detail::from_words<typename Scheme::params_type>(words.value());
}

}  // namespace xq
