// What other systems keep in place of a scale. Each is a type of its own, and converts only on request.
#pragma once

#include <cstdint>
#include <span>

#include "xquant/core/config.hpp"
#include "xquant/core/params.hpp"

namespace xq {

// Paddle's: the value that the highest code stands for.
struct threshold {
    float value = 1;
    std::int32_t zero_point = 0;

    XQUANT_INLINE friend constexpr bool operator==(const threshold&, const threshold&) = default;
};

struct thresholds_view {
    std::span<const float> values;
    std::span<const std::int32_t> zero_points{};
};

// Codes for each unit of value: the reciprocal of a scale.
struct multiplier {
    float value = 1;
    std::int32_t zero_point = 0;

    XQUANT_INLINE friend constexpr bool operator==(const multiplier&, const multiplier&) = default;
};

// OpenVINO's: the values that the lowest and the highest code stand for.
struct limits {
    float low = 0;
    float high = 1;

    XQUANT_INLINE friend constexpr bool operator==(const limits&, const limits&) = default;
};

struct limits_view {
    std::span<const float> lows;
    std::span<const float> highs;
};

// `highest` is the number of steps from zero to the threshold: 127 for 8 signed bits.
[[nodiscard]] XQUANT_INLINE constexpr params to_params(threshold given, std::int32_t highest) noexcept {
    return {given.value / static_cast<float>(highest), given.zero_point};
}
[[nodiscard]] XQUANT_INLINE constexpr params to_params(multiplier given) noexcept {
    return {1 / given.value, given.zero_point};
}
[[nodiscard]] XQUANT_INLINE constexpr threshold to_threshold(params given, std::int32_t highest) noexcept {
    return {given.scale * static_cast<float>(highest), given.zero_point};
}
[[nodiscard]] XQUANT_INLINE constexpr threshold to_threshold(multiplier given, std::int32_t highest) noexcept {
    return {static_cast<float>(highest) / given.value, given.zero_point};
}
[[nodiscard]] XQUANT_INLINE constexpr multiplier to_multiplier(params given) noexcept {
    return {1 / given.scale, given.zero_point};
}
[[nodiscard]] XQUANT_INLINE constexpr multiplier to_multiplier(threshold given, std::int32_t highest) noexcept {
    return {static_cast<float>(highest) / given.value, given.zero_point};
}

namespace detail {

enum class param_kind : std::uint8_t { scale, threshold, limits };

// Inside the library a block's parameters are two words, whatever their kind. The upper limit travels as its bits.
template <class P>
inline constexpr param_kind kind_of = param_kind::scale;
template <>
inline constexpr param_kind kind_of<threshold> = param_kind::threshold;
template <>
inline constexpr param_kind kind_of<limits> = param_kind::limits;

template <class P>
concept block_params = std::is_same_v<P, params> || kind_of<P> != param_kind::scale;

template <block_params P>
XQUANT_INLINE constexpr params as_words(const P& given) noexcept {
    return __builtin_bit_cast(params, given);
}
template <block_params P>
XQUANT_INLINE constexpr P from_words(const params& words) noexcept {
    return __builtin_bit_cast(P, words);
}

}  // namespace detail
}  // namespace xq
