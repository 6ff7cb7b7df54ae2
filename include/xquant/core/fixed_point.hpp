// Requantization: an int32 sum times a real factor, in fixed point. Equations are those of integer-kernels.md.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/status.hpp"

namespace xq {

// The factor value * 2^(shift - 31), (2).
struct fixed_multiplier {
    std::int32_t value = 0;
    std::int32_t shift = 0;

    [[nodiscard]] XQUANT_INLINE constexpr bool valid() const noexcept {
        return (value == 0 || value >= 0x40000000) && -31 <= shift && shift <= 30;
    }
    XQUANT_INLINE friend constexpr bool operator==(const fixed_multiplier&, const fixed_multiplier&) = default;
};

namespace detail {

XQUANT_INLINE constexpr bool is_usable_scale(float scale) noexcept {
    return bits_of(scale) > 0 && bits_of(scale) < infinity_bits;
}

XQUANT_INLINE constexpr std::int32_t saturated(std::int64_t x) noexcept {
    return static_cast<std::int32_t>(clamp<std::int64_t>(x, INT32_MIN, INT32_MAX));
}

// From a factor's top 32 bits, the highest of which is set. A factor below 2^-32 takes every sum to zero.
XQUANT_INLINE constexpr fixed_multiplier rounded_multiplier(std::uint32_t top_bits, std::int32_t shift) noexcept {
    const std::uint32_t value = top_bits / 2 + top_bits % 2;
    const auto carry = static_cast<std::int32_t>(value >> 31);
    if (shift + carry < -31) return {};
    return {static_cast<std::int32_t>(value >> carry), shift + carry};
}

// factor / divisor, with no floating point.
XQUANT_INLINE constexpr fixed_multiplier divided(fixed_multiplier factor, std::uint64_t divisor) noexcept {
    if (factor.value == 0) return {};
    for (; divisor >> 31 != 0; divisor >>= 1) --factor.shift;
    const auto value = static_cast<std::uint32_t>(factor.value);
    const auto by = static_cast<std::uint32_t>(divisor);
    if constexpr (sizeof(std::size_t) == 8) {
        std::uint64_t quotient = (std::uint64_t{value} << 33) / by;
        for (; quotient >> 32 != 0; quotient >>= 1) ++factor.shift;
        return rounded_multiplier(static_cast<std::uint32_t>(quotient), factor.shift - 32);
    } else {  // A bit at a time, since a division in 64 bits would link 700 bytes.
        std::uint32_t quotient = value / by;
        for (std::uint32_t rest = value % by; quotient >> 31 == 0; --factor.shift) {
            rest *= 2;
            quotient *= 2;
            if (rest >= by) {
                rest -= by;
                ++quotient;
            }
        }
        return rounded_multiplier(quotient, factor.shift + 1);
    }
}

// sum * factor in float32, to the nearest integer. From 2^23 up a float is whole already.
template <class I>
XQUANT_INLINE constexpr I scaled_in_float(const I& sum, const I& value, const I& shift) noexcept {
    using lanes = decltype(to_float(sum));
    const lanes factor = to_float(value) * float_of((shift + (127 - 31)) << 23);
    const lanes x = clamp(unfused(to_float(sum) * factor), -0x1p31F, 0x1.fffffep30F);
    const lanes bias = with_sign_of(x, 0x1p23F);
    return to_int(select(magnitude(x) < 0x1p23F, (x + bias) - bias, x));
}

}  // namespace detail

// The nearest multiplier, as TensorFlow Lite's QuantizeMultiplier gives it.
XQUANT_INLINE constexpr result<fixed_multiplier> to_fixed_multiplier(double factor) noexcept {
    const auto bits = __builtin_bit_cast(std::uint64_t, factor);
    if (bits << 1 == 0) return fixed_multiplier{};
    const auto exponent = static_cast<std::int32_t>(bits >> 52);  // with the sign above it
    if (exponent >= 0x7FF) return errc::invalid_scale;
    const fixed_multiplier nearest =
        detail::rounded_multiplier(static_cast<std::uint32_t>(bits >> 21) | 0x80000000, exponent - 1022);
    if (nearest.shift > 30) return errc::scale_overflow;
    return nearest;
}

// For a sum of products, (1).
XQUANT_INLINE constexpr result<fixed_multiplier> to_fixed_multiplier(float input_scale, float weight_scale,
                                                                     float output_scale) noexcept {
    using detail::is_usable_scale;
    if (!is_usable_scale(input_scale) || !is_usable_scale(weight_scale) || !is_usable_scale(output_scale)) {
        return errc::invalid_scale;
    }
    return to_fixed_multiplier(double{input_scale} * double{weight_scale} / double{output_scale});
}

// One for each weight scale. A failure names the channel, and writes nothing.
XQUANT_INLINE constexpr status to_fixed_multipliers(float input_scale, std::span<const float> weight_scales,
                                                    float output_scale,
                                                    std::span<fixed_multiplier> multipliers) noexcept {
    if (multipliers.size() != weight_scales.size()) return errc::parameter_count;
    for (const bool write : {false, true}) {
        for (std::size_t channel = 0; channel < multipliers.size(); ++channel) {
            const result<fixed_multiplier> one = to_fixed_multiplier(input_scale, weight_scales[channel], output_scale);
            if (!one.ok()) return {one.status().code(), channel};
            if (write) multipliers[channel] = one.value();
        }
    }
    return {};
}

template <class R>
concept requantization = requires(std::int32_t sum, fixed_multiplier factor) {
    { R::apply(sum, factor) } -> std::same_as<std::int32_t>;
};

// The exact product, rounded once with ties up, (3).
struct single_rounding {
    XQUANT_INLINE static constexpr std::int32_t apply(std::int32_t sum, fixed_multiplier factor) noexcept {
        const std::int64_t halves = (std::int64_t{sum} * factor.value) >> (30 - factor.shift);
        return detail::saturated((halves + 1) >> 1);
    }
};

// gemmlowp's and CMSIS-NN's: the product's high half with ties up, then a shift with ties away from zero, (4).
struct double_rounding {
    XQUANT_INLINE static constexpr std::int32_t apply(std::int32_t sum, fixed_multiplier factor) noexcept {
        if (factor.shift > 0) sum = detail::saturated(std::int64_t{sum} << factor.shift);
        const auto high = static_cast<std::int32_t>((std::int64_t{sum} * factor.value + 0x40000000) >> 31);
        const auto right = detail::max<std::int32_t>(-factor.shift, 0);
        const std::int32_t dropped = INT32_MAX >> (31 - right);
        return (high >> right) + ((high & dropped) > dropped / 2 + (high < 0 ? 1 : 0) ? 1 : 0);
    }
};

// XNNPACK's and ONNX Runtime's: a float32 product, with ties to even, (5).
struct float_rounding {
    XQUANT_INLINE static constexpr std::int32_t apply(std::int32_t sum, fixed_multiplier factor) noexcept {
        return detail::scaled_in_float(sum, factor.value, factor.shift);
    }
};

// The factor must be valid. A result beyond int32 saturates.
template <requantization Rounding = single_rounding>
[[nodiscard]] XQUANT_INLINE constexpr std::int32_t requantize(std::int32_t sum, fixed_multiplier factor) noexcept {
    return Rounding::apply(sum, factor);
}

}  // namespace xq
