// A mapping turns a block's range, already widened to hold zero, into parameters.
#pragma once

#include <cfloat>
#include <concepts>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/params.hpp"
#include "xquant/core/policy_traits.hpp"
#include "xquant/core/rounding.hpp"

namespace xq {

template <class M>
concept mapping = requires(range values, code_range codes) {
    { M::scale(values, codes) } -> std::convertible_to<float>;
};

namespace detail {

// Without this, zero is the format's middle code and no zero point is stored.
template <class M>
concept chooses_zero_point = requires(range values, float scale, code_range codes) {
    { M::zero_point(values, scale, codes) } -> std::convertible_to<std::int32_t>;
};

// What becomes of a block's range before the mapping sees it.
enum class refinement : std::uint8_t { none, mean, min_error };

struct symmetric_rule {
    template <class V>
    XQUANT_INLINE static constexpr V scale(const basic_range<V>& values, code_range codes) noexcept {
        return max(values.max, -values.min) / codes.reach;  // maths.md (4)
    }
};

struct asymmetric_rule {
    template <class V>
    XQUANT_INLINE static constexpr V scale(const basic_range<V>& values, code_range codes) noexcept {
        const float steps = to_float(codes.q_max - codes.q_min);
        // Two finite ends can be further apart than FLT_MAX, and are then divided one by one.
        const auto overflows = unfused(values.max * 0.5F) - unfused(values.min * 0.5F) > FLT_MAX / 2;
        const V below = select(overflows, V{0.0F}, values.min);
        const V step = (values.max - below) / steps;  // maths.md (2)
        if (!any(overflows)) [[likely]]
            return step;
        return min(unfused(step) + unfused((below - values.min) / steps), FLT_MAX);
    }

    template <class V>
    XQUANT_INLINE static constexpr ints_of<V> zero_point(const basic_range<V>& values, const V& scale,
                                                         code_range codes) noexcept {
        return nearest_even(to_float(codes.q_min) - values.min / scale);  // maths.md (3)
    }
};

// OCP MX: the power of two that puts the largest magnitude in the format's top binade, where it may be clipped.
struct shared_exponent_rule {
    template <class V>
    XQUANT_INLINE static constexpr V scale(const basic_range<V>& values, code_range codes) noexcept {
        const std::int32_t top = (bits_of(codes.reach) & infinity_bits) - bits_of(1.0F);
        const ints_of<V> exponent = min(bits_of(values.max) & infinity_bits, infinity_bits + min(top, 0));
        return float_of(max(exponent - top, bits_of(0x1p-127F)));  // infinite, at worst
    }
};

}  // namespace detail

struct symmetric : detail::symmetric_rule {};
struct asymmetric : detail::asymmetric_rule {};
struct shared_exponent : detail::shared_exponent_rule {};

// Symmetric over the mean magnitude rather than the largest: the scale of binary and ternary weights.
struct absmean : symmetric {};

// Mapping, over the fraction of each block's range that leaves the least squared error.
template <mapping Mapping>
struct mse : Mapping {};

namespace detail {

template <>
inline constexpr policy_traits traits_of<symmetric>{.takes_lanes = true, .reads_magnitude_only = true};
template <>
inline constexpr policy_traits traits_of<asymmetric>{.takes_lanes = true};
template <>
inline constexpr policy_traits traits_of<shared_exponent>{
    .takes_lanes = true, .reads_magnitude_only = true, .is_final = true};

template <class M>
struct mapping_parts {
    using plain = M;
    static constexpr refinement refines = refinement::none;
};
template <>
struct mapping_parts<absmean> {
    using plain = symmetric;
    static constexpr refinement refines = refinement::mean;
};
template <class M>
struct mapping_parts<mse<M>> {
    using plain = typename mapping_parts<M>::plain;
    static constexpr refinement refines = refinement::min_error;
};

}  // namespace detail
}  // namespace xq
