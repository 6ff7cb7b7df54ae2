// What the codes that flow between integer kernels stand for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/rounding.hpp"
#include "xquant/core/status.hpp"

namespace xq {

// int32 is for the output of a layer with weights or of a product of codes, which then gives its sums as they are.
enum class integer_type : std::uint8_t { int8, uint8, int16, uint16, int32 };

// x = (code - zero_point) * scale. An output's codes are clamped to [min, max], as far as the type reaches.
struct activation {
    integer_type type = integer_type::int8;
    float scale = 1;
    std::int32_t zero_point = 0;
    std::int32_t min = std::numeric_limits<std::int32_t>::min();
    std::int32_t max = std::numeric_limits<std::int32_t>::max();

    // With a clamp given in real values: clamped(0, 6) fuses ReLU6. NaN leaves an end open.
    [[nodiscard]] XQUANT_INLINE constexpr activation clamped(float low, float high) const noexcept {
        if (!detail::is_usable_scale(scale)) return *this;  // which a plan refuses
        return {type, scale, zero_point, detail::is_nan(low) ? min : detail::max(min, code_near(low)),
                detail::is_nan(high) ? max : detail::min(max, code_near(high))};
    }

    // Not yet clamped, but at most 2^17 from the zero point.
    [[nodiscard]] XQUANT_INLINE constexpr std::int32_t code_near(float x) const noexcept {
        const bool far = double{detail::magnitude(x)} > 0x1p17F * double{scale};
        return detail::wrapping_add(detail::nearest_even(far ? detail::with_sign_of(x, 0x1p17F) : x / scale),
                                    zero_point);
    }
};

namespace detail::integer {

XQUANT_INLINE constexpr std::size_t bytes_of(integer_type type) noexcept {
    return std::size_t{1} << (static_cast<unsigned>(type) / 2);
}
XQUANT_INLINE constexpr std::int32_t lowest_of(integer_type type) noexcept {
    if (type == integer_type::int8) return INT8_MIN;
    return type == integer_type::int16 ? INT16_MIN : 0;
}
XQUANT_INLINE constexpr std::int32_t highest_of(integer_type type) noexcept {
    return lowest_of(type) + (bytes_of(type) == 1 ? UINT8_MAX : UINT16_MAX);
}

// An activation, as a kernel needs it. The ends count from the zero point.
struct codes {
    integer_type type{};
    std::int32_t zero_point = 0;
    std::int32_t low = 0;
    std::int32_t high = 0;
};

XQUANT_INLINE constexpr status check_activation(const activation& given) noexcept {
    if (given.type >= integer_type::int32) return errc::type_mismatch;
    if (!is_usable_scale(given.scale)) return errc::invalid_scale;
    const std::int32_t lowest = lowest_of(given.type);
    const std::int32_t highest = highest_of(given.type);
    if (given.zero_point < lowest || given.zero_point > highest) return errc::invalid_zero_point;
    return given.min > given.max ? errc::invalid_range : errc::ok;
}

// An input may hold any code of its type.
XQUANT_INLINE constexpr codes input_codes(const activation& given) noexcept {
    return {given.type, given.zero_point, lowest_of(given.type) - given.zero_point,
            highest_of(given.type) - given.zero_point};
}
XQUANT_INLINE constexpr codes output_codes(const activation& given) noexcept {
    const std::int32_t lowest = lowest_of(given.type);
    const std::int32_t highest = highest_of(given.type);
    return {given.type, given.zero_point, clamp(given.min, lowest, highest) - given.zero_point,
            clamp(given.max, lowest, highest) - given.zero_point};
}

// Whether a code may go from one to the other as it is.
XQUANT_INLINE constexpr bool keeps_codes(const activation& input, const activation& output) noexcept {
    return input.type == output.type && input.scale == output.scale && input.zero_point == output.zero_point &&
           output.min <= lowest_of(input.type) && output.max >= highest_of(input.type);
}

XQUANT_INLINE constexpr std::int64_t reach_of(const codes& input) noexcept { return max(-input.low, input.high); }

// The first failure.
template <class... Rest>
XQUANT_INLINE constexpr status first_of(status first, Rest... rest) noexcept {
    if constexpr (sizeof...(Rest) == 0)
        return first;
    else
        return first.ok() ? first_of(rest...) : first;
}

}  // namespace detail::integer
}  // namespace xq
