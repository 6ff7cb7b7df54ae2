// A step is a framework's way from a value to its position on the grid, and back. The order of operations decides ties.
// on<V> holds a block's parameters in each lane. `position` takes every value but NaN.
#pragma once

#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/other_params.hpp"
#include "xquant/core/params.hpp"

namespace xq::detail {

// x / scale: maths.md (5)
struct by_division {
    using params_type = params;

    template <class V>
    struct on {
        XQUANT_INLINE constexpr on(const V& first, const ints_of<V>& second, code_range /*codes*/) noexcept
            : scale{first}, zero_point{second} {}

        [[nodiscard]] XQUANT_INLINE constexpr V position(const V& x) const noexcept {
            if constexpr (number<V>) {
                // An overflow is no constant expression, and any large quotient saturates alike.
                if (std::is_constant_evaluated() && magnitude(x) * 0x1p-64F > scale) return with_sign_of(x, 0x1p64F);
            }
            return unfused(x / scale);  // with a constant scale, the compiler may turn this into a product
        }
        [[nodiscard]] XQUANT_INLINE constexpr V value(const V& position) const noexcept { return position * scale; }

        V scale;
        ints_of<V> zero_point;
    };
};

// x * (1 / scale). A scale whose reciprocal could overflow is divided by instead, and one of 0 sends all to 0.
struct by_reciprocal {
    using params_type = params;

    template <class V>
    struct on : by_division::on<V> {
        XQUANT_INLINE constexpr on(const V& first, const ints_of<V>& second, code_range codes) noexcept
            : by_division::on<V>{first, second, codes},
              reciprocal{1.0F / max(first, V{FLT_MIN})},
              any_tiny{any(first < FLT_MIN)} {}

        [[nodiscard]] XQUANT_INLINE constexpr V position(const V& x) const noexcept {
            if (!any_tiny) [[likely]]
                return unfused(x * reciprocal);
            const auto is_tiny = this->scale < FLT_MIN;
            const V dividend = select(this->scale == 0.0F, V{0.0F}, select(is_tiny, x, V{0.0F}));
            const V quotient = dividend / select(this->scale == 0.0F, V{1.0F}, this->scale);
            return select(is_tiny, quotient, unfused(select(is_tiny, V{0.0F}, x) * reciprocal));
        }

        V reciprocal;
        bool any_tiny;
    };
};

// Paddle: (R * inv(T)) * x, with x first clipped to the threshold T or not; and back, (q * T) / R.
template <bool Clips>
struct by_threshold {
    using params_type = threshold;

    template <class V>
    struct on {
        XQUANT_INLINE constexpr on(const V& first, const ints_of<V>& second, code_range codes) noexcept
            : limit{first}, zero_point{second}, reach{codes.reach} {}

        [[nodiscard]] XQUANT_INLINE constexpr V position(const V& x) const noexcept {
            const V gain = reach * (1.0F / select(limit <= 1e-30F, limit + 1e-6F, limit));
            return unfused(gain * (Clips ? clamp(x, -limit, limit) : x));
        }

        // A power of two keeps q * T finite, and changes no digit.
        [[nodiscard]] XQUANT_INLINE constexpr V value(const V& position) const noexcept {
            const auto is_huge = limit > 0x1p100F;
            const V lowered = position * (limit * select(is_huge, V{0x1p-17F}, V{1.0F})) / reach;
            return clamp(lowered * select(is_huge, V{0x1p17F}, V{1.0F}), -FLT_MAX, FLT_MAX);
        }

        V limit;
        ints_of<V> zero_point;
        float reach;
    };
};

// OpenVINO: (x - low) / (high - low) * n between the limits, and back, k / n * (high - low) + low.
struct by_limits {
    using params_type = limits;

    template <class V>
    struct on {
        XQUANT_INLINE constexpr on(const V& first, const ints_of<V>& second, code_range codes) noexcept
            : least{min(first, float_of(second))},
              most{max(first, float_of(second))},
              zero_point{codes.q_min},
              steps{to_float(codes.q_max - codes.q_min)},
              shrink{select(max(most, -least) > 0x1p126F, V{0.25F}, V{1.0F})},
              low{unfused(first * shrink)},
              span{unfused(float_of(second) * shrink) - low} {}

        [[nodiscard]] XQUANT_INLINE constexpr V position(const V& x) const noexcept {
            const V divisor = select(span == 0.0F, V{1.0F}, span);  // equal limits are a step function
            const V between = unfused((unfused(clamp(x, least, most) * shrink) - low) / divisor * steps);
            return select(x <= least, V{0.0F}, select(x > most, V{steps}, between));
        }
        [[nodiscard]] XQUANT_INLINE constexpr V value(const V& position) const noexcept {
            const V shrunk = unfused(position / steps * span) + low;
            return clamp(shrunk * select(shrink < 1.0F, V{4.0F}, V{1.0F}), -FLT_MAX, FLT_MAX);
        }

        V least;
        V most;
        ints_of<V> zero_point;
        float steps;
        V shrink;  // a power of two that keeps high - low finite and changes no digit
        V low;
        V span;
    };
};

}  // namespace xq::detail
