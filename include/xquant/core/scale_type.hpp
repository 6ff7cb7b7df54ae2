// The type that stores a scale. Codes always come from the scale as it is stored.
#pragma once

#include <concepts>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"

namespace xq {

enum class scale_kind : std::uint8_t { f32, f16, bf16, power_of_two };

namespace detail {

// A float in fewer bits: `encode` gives its bits, and `decode` its value.
template <class T>
concept short_float = requires(float value, std::int32_t bits) {
    T::encode(value);
    T::decode(bits);
    { T::kind } -> std::convertible_to<scale_kind>;
};

}  // namespace detail

// One byte that holds an exponent, biased by 127: the OCP's E8M0.
struct power_of_two {
    static constexpr scale_kind kind = scale_kind::power_of_two;
    static constexpr float largest = 0x1p127F;

    // Rounds up, so that nothing is clipped.
    template <class V>
    XQUANT_INLINE static constexpr auto encode(const V& scale) noexcept {
        using detail::bits_of, detail::select;
        return select(scale > 0x1p-127F, (bits_of(scale) + 0x007FFFFF) >> 23, 0);
    }
    template <class I>
    XQUANT_INLINE static constexpr auto decode(const I& exponent) noexcept {
        using detail::float_of, detail::max;
        return float_of(max(exponent << 23, I{0x00400000}));  // 0 stands for 2^-127, a subnormal
    }
};

template <class T>
struct scale_as {
    static_assert(std::same_as<T, float> || detail::short_float<T>,
                  "xq::scale_as: a scale is stored as float, xq::f16, xq::bf16 or xq::power_of_two");
    using scale_type = T;
};

namespace detail {

template <class T>
inline constexpr scale_kind scale_kind_of = scale_kind::f32;
template <short_float T>
inline constexpr scale_kind scale_kind_of<T> = T::kind;

XQUANT_INLINE constexpr std::size_t bytes_of(scale_kind kind) noexcept {
    if (kind == scale_kind::f32) return 4;
    return kind == scale_kind::power_of_two ? 1 : 2;
}

}  // namespace detail
}  // namespace xq
