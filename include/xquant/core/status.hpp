// Failure as a value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "xquant/core/config.hpp"

namespace xq {

enum class errc : std::uint8_t {
    ok,
    non_finite,
    invalid_shape,
    shape_mismatch,
    invalid_axis,
    partial_block,
    invalid_range,
    invalid_scale,
    invalid_zero_point,
    scale_overflow,
    parameter_count,
    buffer_too_small,
    out_of_range,
    invalid_scheme,
    out_of_memory,
    accumulator_overflow,
    invalid_window,
    type_mismatch,
    overlapping_buffers,
    no_data,
    invalid_setting,
};

class [[nodiscard]] status {
public:
    constexpr status() noexcept = default;
    // NOLINTNEXTLINE(google-explicit-constructor): `return errc::non_finite;` is the point
    XQUANT_INLINE constexpr status(errc code, std::size_t index = 0) noexcept : index_{index}, code_{code} {}

    [[nodiscard]] XQUANT_INLINE constexpr bool ok() const noexcept { return code_ == errc::ok; }
    [[nodiscard]] XQUANT_INLINE constexpr errc code() const noexcept { return code_; }
    // The element (non_finite) or the parameter (a scale or zero point) at fault.
    [[nodiscard]] XQUANT_INLINE constexpr std::size_t index() const noexcept { return index_; }

    [[nodiscard]] XQUANT_INLINE constexpr const char* message() const noexcept {
        switch (code_) {
            case errc::ok:
                return "ok";
            case errc::non_finite:
                return "a value is NaN or infinite";
            case errc::invalid_shape:
                return "the shape has a negative extent, over 8 axes or too many elements";
            case errc::shape_mismatch:
                return "the shapes or sizes do not agree";
            case errc::invalid_axis:
                return "the granularity needs an axis that the tensor lacks";
            case errc::partial_block:
                return "a row is not a whole number of the format's blocks";
            case errc::invalid_range:
                return "a range's minimum is above its maximum, or a limit is not finite";
            case errc::invalid_scale:
                return "a scale is zero, negative or not finite";
            case errc::invalid_zero_point:
                return "a zero point is not a code of the format";
            case errc::scale_overflow:
                return "a scale is too large for the type that stores it";
            case errc::parameter_count:
                return "the number of parameters is not the number of blocks";
            case errc::buffer_too_small:
                return "the buffer is too small";
            case errc::out_of_range:
                return "the rows, elements or part asked for lie outside the tensor";
            case errc::invalid_scheme:
                return "the descriptor is not a valid scheme, or does not go with these arguments";
            case errc::out_of_memory:
                return "out of memory";
            case errc::accumulator_overflow:
                return "a sum could overflow 32 bits";
            case errc::invalid_window:
                return "a window's size, stride or dilation is zero, or its options do not go together";
            case errc::type_mismatch:
                return "the codes' type or alignment is not one that the kernel takes";
            case errc::overlapping_buffers:
                return "the output overlaps another buffer";
            case errc::no_data:
                return "no values have been observed";
            case errc::invalid_setting:
                return "a setting is outside its range, or not the same on both sides";
        }
        return "unknown error";
    }

private:
    std::size_t index_ = 0;
    errc code_ = errc::ok;
};

// A value, or the failure that stands in its place. Asking a failure for its value traps.
template <class T, class Failure = status>
class [[nodiscard]] result {
public:
    // NOLINTBEGIN(google-explicit-constructor): a function returns either one
    XQUANT_INLINE constexpr result(T value) : value_{std::move(value)} {}
    XQUANT_INLINE constexpr result(Failure failure) : failure_{std::move(failure)} {}
    XQUANT_INLINE constexpr result(errc code)
        requires std::is_same_v<Failure, xq::status>
        : failure_{code} {}
    // NOLINTEND(google-explicit-constructor)

    [[nodiscard]] XQUANT_INLINE constexpr bool ok() const noexcept { return value_.has_value(); }
    XQUANT_INLINE constexpr Failure status() const { return failure_; }

    [[nodiscard]] XQUANT_INLINE constexpr T& value() & noexcept { return checked(value_); }
    [[nodiscard]] XQUANT_INLINE constexpr const T& value() const& noexcept { return checked(value_); }
    [[nodiscard]] XQUANT_INLINE constexpr T value() && { return std::move(checked(value_)); }

private:
    XQUANT_INLINE static constexpr auto& checked(auto& value) noexcept {
        if (!value.has_value()) detail::trap();
        return *value;
    }

    std::optional<T> value_;
    Failure failure_{};
};

}  // namespace xq
