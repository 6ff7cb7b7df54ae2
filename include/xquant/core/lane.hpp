// The primitives of one lane. The library's maths is written once, over these names: float and int32_t are the one-lane
// case, and simd/ overloads the same names for vectors.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"

namespace xq::detail {

inline constexpr std::int32_t sign_bit = INT32_MIN;
inline constexpr std::int32_t magnitude_bits = INT32_MAX;
inline constexpr std::int32_t infinity_bits = 0x7F800000;

XQUANT_INLINE constexpr std::int32_t bits_of(float x) noexcept { return __builtin_bit_cast(std::int32_t, x); }
XQUANT_INLINE constexpr float float_of(std::int32_t bits) noexcept { return __builtin_bit_cast(float, bits); }
// Towards zero; x must fit.
XQUANT_INLINE constexpr std::int32_t to_int(float x) noexcept { return static_cast<std::int32_t>(x); }
XQUANT_INLINE constexpr float to_float(std::int32_t x) noexcept { return static_cast<float>(x); }

XQUANT_INLINE constexpr bool any(bool condition) noexcept { return condition; }

template <class T>
concept number = std::is_arithmetic_v<T>;

template <number T>
XQUANT_INLINE constexpr T select(bool condition, T a, std::type_identity_t<T> b) noexcept {
    return condition ? a : b;
}
XQUANT_INLINE constexpr std::int32_t plus_one_if(bool condition, std::int32_t x) noexcept {
    return condition ? x + 1 : x;
}

// Instruction sets disagree on NaN and on the sign of a zero here, so neither may matter to a caller.
template <number T>
XQUANT_INLINE constexpr T min(T a, std::type_identity_t<T> b) noexcept {
    return b < a ? b : a;
}
template <number T>
XQUANT_INLINE constexpr T max(T a, std::type_identity_t<T> b) noexcept {
    return a < b ? b : a;
}

// These three take their lanes as unsigned.
XQUANT_INLINE constexpr std::int32_t wrapping_add(std::int32_t a, std::int32_t b) noexcept {
    return static_cast<std::int32_t>(static_cast<std::uint32_t>(a) + static_cast<std::uint32_t>(b));
}
XQUANT_INLINE constexpr std::int32_t wrapping_multiply(std::int32_t a, std::int32_t b) noexcept {
    return static_cast<std::int32_t>(static_cast<std::uint32_t>(a) * static_cast<std::uint32_t>(b));
}
XQUANT_INLINE constexpr std::int32_t shift_in_zeros(std::int32_t a, int n) noexcept {
    return static_cast<std::int32_t>(static_cast<std::uint32_t>(a) >> n);
}

// table[index]. A vector may read the whole table: `size` entries, and at least 16.
XQUANT_INLINE constexpr float look_up(const float* table, int /*size*/, std::int32_t index) noexcept {
    return table[index];
}

// Keeps a product from being fused with the sum that it meets, whatever -ffp-contract says.
XQUANT_INLINE float hide_from_optimizer(float x) noexcept {
    std::int32_t bits = bits_of(x);  // NOLINT(misc-const-correctness): the asm may change it
    asm("" : "+r"(bits));
    return float_of(bits);
}
XQUANT_INLINE constexpr float unfused(float product) noexcept {
    return std::is_constant_evaluated() ? product : hide_from_optimizer(product);
}
XQUANT_INLINE double unfused(double product) noexcept {
    auto bits = __builtin_bit_cast(std::int64_t, product);  // NOLINT(misc-const-correctness): as above
    asm("" : "+r"(bits));
    return __builtin_bit_cast(double, bits);
}

// The integer lanes that go with the float lanes V.
template <class V>
using ints_of = decltype(bits_of(std::declval<V>()));

// 0, 1, 2, ... across the lanes.
template <class I>
XQUANT_INLINE constexpr I lane_indices() noexcept {
    if constexpr (number<I>)
        return 0;
    else
        return I::indices();
}

template <class V>
XQUANT_INLINE constexpr V clamp(const V& x, const std::type_identity_t<V>& low,
                                const std::type_identity_t<V>& high) noexcept {
    return min(max(x, low), high);
}

template <class V>
XQUANT_INLINE constexpr V magnitude(const V& x) noexcept {
    return float_of(bits_of(x) & magnitude_bits);
}
// Gives a non-negative value the sign of another.
template <class V>
XQUANT_INLINE constexpr V with_sign_of(const V& sign, const std::type_identity_t<V>& value) noexcept {
    return float_of(bits_of(value) | (bits_of(sign) & sign_bit));
}
template <class V>
XQUANT_INLINE constexpr auto is_nan(const V& x) noexcept {
    return (bits_of(x) & magnitude_bits) > infinity_bits;
}
template <class V>
XQUANT_INLINE constexpr auto is_non_finite(const V& x) noexcept {
    return (bits_of(x) & magnitude_bits) >= infinity_bits;
}

}  // namespace xq::detail
