// The numbers that tie real values to codes: x = (code - zero_point) * scale, maths.md (1).
#pragma once

#include <cstdint>
#include <span>

#include "xquant/core/config.hpp"

namespace xq {

struct params {
    float scale = 1;
    std::int32_t zero_point = 0;

    XQUANT_INLINE friend constexpr bool operator==(const params&, const params&) = default;
};

// One scale for each block, in row-major order, and as many zero points or none.
struct params_view {
    std::span<const float> scales;
    std::span<const std::int32_t> zero_points{};
};

namespace detail {

template <class V>
struct basic_range {
    V min{};
    V max{};

    XQUANT_INLINE friend constexpr bool operator==(const basic_range& a, const basic_range& b) noexcept {
        return a.min == b.min && a.max == b.max;
    }
};

}  // namespace detail

using range = detail::basic_range<float>;

// The lowest and the highest code of a format.
struct code_range {
    std::int32_t q_min = 0;
    std::int32_t q_max = 0;
    // What the largest value decodes to with a scale of 1: 127 for ints<8> and uints<8>, 448 for fp8_e4m3.
    float reach = static_cast<float>(q_max - middle());

    // The code that stands for zero when no zero point is chosen: 0 for ints<8>, 128 for uints<8>.
    [[nodiscard]] XQUANT_INLINE constexpr std::int32_t middle() const noexcept {
        return q_min < 0 && q_max > 0 ? 0 : q_min + (q_max - q_min + 1) / 2;
    }
    [[nodiscard]] XQUANT_INLINE constexpr bool holds(std::int32_t code) const noexcept {
        return q_min <= code && code <= q_max;
    }
};

}  // namespace xq
