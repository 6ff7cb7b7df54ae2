// A rounding rule takes a quotient, at most 2^17 in magnitude, to a whole number.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/policy_traits.hpp"

namespace xq {
namespace detail {

// Floats around 1.5 * 2^23 are one apart. Adding it rounds to even, and leaves the integer in the low bits of the sum.
inline constexpr float rounding_bias = 0x1.8p23F;
inline constexpr std::int32_t rounding_bias_bits = bits_of(rounding_bias);

// For |x| below 2^22.
template <class V>
XQUANT_INLINE constexpr ints_of<V> nearest_even(const V& x) noexcept {
    return bits_of(x + rounding_bias) - rounding_bias_bits;
}

// For |x| below 2^31. Adding a full half would carry the float just under a half up to one.
template <class V>
XQUANT_INLINE constexpr ints_of<V> nearest_away(const V& x) noexcept {
    return to_int(x + with_sign_of(x, 0.49999997F));
}

struct stochastic_rule {};

// Which element is being rounded, and under what seed. Chance depends on nothing else, so neither on lanes nor threads.
struct draw {
    std::uint64_t key = 0;
    std::size_t index = 0;

    // SplitMix64's step, so that seeds 1 and 2 have nothing in common.
    XQUANT_INLINE static constexpr std::uint64_t key_of(std::uint64_t seed) noexcept {
        seed += 0x9E3779B97F4A7C15;
        seed = (seed ^ (seed >> 30)) * 0xBF58476D1CE4E5B9;
        seed = (seed ^ (seed >> 27)) * 0x94D049BB133111EB;
        return seed ^ (seed >> 31);
    }

    // In [0, 1), for the element at `index` and those after it.
    template <class V>
    [[nodiscard]] XQUANT_INLINE constexpr V uniform() const noexcept {
        ints_of<V> hash = wrapping_add(lane_indices<ints_of<V>>(), static_cast<std::int32_t>(index + key));
        hash = wrapping_multiply(hash ^ shift_in_zeros(hash, 16), 0x7FEB352D);
        hash = hash ^ static_cast<std::int32_t>(key >> 32);
        hash = wrapping_multiply(hash ^ shift_in_zeros(hash, 15), static_cast<std::int32_t>(0x846CA68B));
        return to_float(shift_in_zeros(hash ^ shift_in_zeros(hash, 16), 8)) * 0x1p-24F;
    }
};

}  // namespace detail

template <class R>
concept rounding = std::is_base_of_v<detail::stochastic_rule, R> || requires(float quotient) {
    { R::round(quotient) } -> std::convertible_to<float>;
};

struct ties_to_even {
    template <class V>
    XQUANT_INLINE static constexpr V round(const V& quotient) noexcept {
        using detail::to_float;
        return to_float(detail::nearest_even(quotient));
    }
};

struct ties_away {
    template <class V>
    XQUANT_INLINE static constexpr V round(const V& quotient) noexcept {
        using detail::to_float;
        return to_float(detail::nearest_away(quotient));
    }
};

// Up or down, with the odds that make the mean exact.
template <std::uint64_t Seed>
struct stochastic : detail::stochastic_rule {
    static constexpr std::uint64_t seed = Seed;
};

namespace detail {

template <>
inline constexpr policy_traits traits_of<ties_to_even>{.takes_lanes = true};
template <>
inline constexpr policy_traits traits_of<ties_away>{.takes_lanes = true};
template <>
inline constexpr policy_traits traits_of<stochastic_rule>{.takes_lanes = true};

template <class Rounding>
inline constexpr std::uint64_t seed_of = 0;
template <std::derived_from<stochastic_rule> Rounding>
inline constexpr std::uint64_t seed_of<Rounding> = Rounding::seed;

template <class Rounding, class V>
XQUANT_INLINE constexpr ints_of<V> round_by(const V& quotient, draw chance) noexcept {
    if constexpr (std::is_same_v<Rounding, ties_to_even>) {
        return nearest_even(quotient);
    } else if constexpr (std::is_same_v<Rounding, ties_away>) {
        return nearest_away(quotient);
    } else if constexpr (std::is_same_v<Rounding, stochastic_rule>) {
        const ints_of<V> nearest = nearest_even(quotient);
        const V rest = quotient - to_float(nearest);
        return select(magnitude(rest) > chance.uniform<V>(), nearest + ((bits_of(rest) >> 31) | 1), nearest);
    } else {
        return to_int(static_cast<V>(Rounding::round(quotient)));
    }
}

}  // namespace detail
}  // namespace xq
