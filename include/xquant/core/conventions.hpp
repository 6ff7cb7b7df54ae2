// A convention is one code path of a framework: its step, its rounding, and its rules for the two usual mappings.
// conventions.md names the paths.
#pragma once

#include <cfloat>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/mapping.hpp"
#include "xquant/core/policy_traits.hpp"
#include "xquant/core/rounding.hpp"
#include "xquant/core/step.hpp"

namespace xq {

enum class convention_kind : std::uint8_t { onnx, pytorch, tflite, paddle, paddle_linear, openvino };

namespace detail {

inline constexpr float pytorch_least_scale = 0x1p-23F;

struct pytorch_symmetric_rule {
    template <class V>
    XQUANT_INLINE static constexpr V scale(const basic_range<V>& values, code_range codes) noexcept {
        return max(max(values.max, -values.min) / (to_float(codes.q_max - codes.q_min) / 2), pytorch_least_scale);
    }
};

struct pytorch_asymmetric_rule {
    template <class V>
    XQUANT_INLINE static constexpr V scale(const basic_range<V>& values, code_range codes) noexcept {
        return max(asymmetric_rule::scale(values, codes), pytorch_least_scale);
    }
    template <class V>
    XQUANT_INLINE static constexpr ints_of<V> zero_point(const basic_range<V>& values, const V& scale,
                                                         code_range codes) noexcept {
        return codes.q_min - nearest_even(values.min / scale);
    }
};

// In double, with the zero point taken from whichever end promises the smaller error.
struct tflite_asymmetric_rule {
    XQUANT_INLINE static constexpr float scale(range values, code_range codes) noexcept {
        return static_cast<float>(min(exact_scale(values, codes), FLT_MAX));
    }

    XQUANT_INLINE static constexpr std::int32_t zero_point(range values, float stored, code_range codes) noexcept {
        if (values.min == values.max) return 0;
        const double step = stored == scale(values, codes) ? exact_scale(values, codes) : stored;
        const double below = -values.min / step;
        const double above = values.max / step;
        const bool from_below = max(codes.q_min, -codes.q_min) + below < max(codes.q_max, -codes.q_max) + above;
        const double exact = from_below ? codes.q_min + below : codes.q_max - above;
        const auto whole = static_cast<std::int32_t>(exact);
        return whole + static_cast<std::int32_t>(2 * (exact - whole));
    }

private:
    XQUANT_INLINE static constexpr double exact_scale(range values, code_range codes) noexcept {
        return (static_cast<double>(values.max) - values.min) / (codes.q_max - codes.q_min);
    }
};

// These give a threshold or two limits, under a mapping's names.
struct threshold_rule {
    template <class V>
    XQUANT_INLINE static constexpr V scale(const basic_range<V>& values, code_range /*codes*/) noexcept {
        return magnitude(max(values.max, -values.min));
    }
};

struct asymmetric_limits_rule {
    template <class V>
    XQUANT_INLINE static constexpr V scale(const basic_range<V>& values, code_range /*codes*/) noexcept {
        return 0.0F - magnitude(values.min);
    }
    template <class V>
    XQUANT_INLINE static constexpr ints_of<V> zero_point(const basic_range<V>& values, const V& /*low*/,
                                                         code_range /*codes*/) noexcept {
        return bits_of(magnitude(values.max));
    }
};

// The lower limit lies as many steps below zero as there are codes below the middle one.
struct symmetric_limits_rule {
    template <class V>
    XQUANT_INLINE static constexpr V scale(const basic_range<V>& values, code_range codes) noexcept {
        const float ratio = to_float(codes.middle() - codes.q_min) / codes.reach;
        return 0.0F - min(unfused(threshold_rule::scale(values, codes) * ratio), FLT_MAX);
    }
    template <class V>
    XQUANT_INLINE static constexpr ints_of<V> zero_point(const basic_range<V>& values, const V& /*low*/,
                                                         code_range codes) noexcept {
        return bits_of(threshold_rule::scale(values, codes));
    }
};

template <>
inline constexpr policy_traits traits_of<pytorch_symmetric_rule>{.takes_lanes = true, .reads_magnitude_only = true};
template <>
inline constexpr policy_traits traits_of<pytorch_asymmetric_rule>{.takes_lanes = true};
template <>
inline constexpr policy_traits traits_of<threshold_rule>{
    .takes_lanes = true, .reads_magnitude_only = true, .is_final = true};
template <>
inline constexpr policy_traits traits_of<symmetric_limits_rule>{
    .takes_lanes = true, .reads_magnitude_only = true, .is_final = true};
template <>
inline constexpr policy_traits traits_of<asymmetric_limits_rule>{.takes_lanes = true, .is_final = true};

template <convention_kind Kind, class Step, class Rounding, class Symmetric, class Asymmetric>
struct convention {
    static constexpr convention_kind kind = Kind;
    using step = Step;
    using rounding = Rounding;

    // A mapping of the user's own keeps its formulas.
    template <class Mapping>
    using rule = std::conditional_t<std::is_same_v<Mapping, symmetric>, Symmetric,
                                    std::conditional_t<std::is_same_v<Mapping, asymmetric>, Asymmetric, Mapping>>;
};

}  // namespace detail

namespace conventions {

struct onnx : detail::convention<convention_kind::onnx, detail::by_division, ties_to_even, symmetric, asymmetric> {};

struct pytorch : detail::convention<convention_kind::pytorch, detail::by_reciprocal, ties_to_even,
                                    detail::pytorch_symmetric_rule, detail::pytorch_asymmetric_rule> {};

struct tflite : detail::convention<convention_kind::tflite, detail::by_division, ties_away, symmetric,
                                   detail::tflite_asymmetric_rule> {};

struct paddle : detail::convention<convention_kind::paddle, detail::by_threshold<true>, ties_away,
                                   detail::threshold_rule, detail::threshold_rule> {};

struct paddle_linear : detail::convention<convention_kind::paddle_linear, detail::by_threshold<false>, ties_to_even,
                                          detail::threshold_rule, detail::threshold_rule> {};

struct openvino : detail::convention<convention_kind::openvino, detail::by_limits, ties_to_even,
                                     detail::symmetric_limits_rule, detail::asymmetric_limits_rule> {};

}  // namespace conventions
}  // namespace xq
