// The constants of a convolution or fully connected layer, and what can be known from them before it runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/core/view.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/simd/scalar/scalar_tiles.hpp"
#include "xquant/simd/target.hpp"

namespace xq {
namespace detail::integer {

// Bytes of either type: a constant expression cannot cast a pointer from one to the other.
class weight_bytes {
public:
    constexpr weight_bytes() noexcept = default;
    // NOLINTBEGIN(google-explicit-constructor): any such range will do
    template <range_of<const std::int8_t> Range>
    XQUANT_INLINE constexpr weight_bytes(Range&& codes) noexcept
        : codes_{std::span{codes}.data()}, size_{std::span{codes}.size()} {}
    template <range_of<const std::byte> Range>
    XQUANT_INLINE constexpr weight_bytes(Range&& bytes) noexcept
        : bytes_{std::span{bytes}.data()}, size_{std::span{bytes}.size()}, are_bytes_{true} {}
    // NOLINTEND(google-explicit-constructor)

    [[nodiscard]] XQUANT_INLINE constexpr std::size_t size() const noexcept { return size_; }
    [[nodiscard]] XQUANT_INLINE constexpr const void* data() const noexcept {
        return are_bytes_ ? static_cast<const void*>(bytes_) : codes_;
    }
    XQUANT_INLINE constexpr std::int8_t operator[](std::size_t index) const noexcept {
        return are_bytes_ ? static_cast<std::int8_t>(bytes_[index]) : codes_[index];
    }
    [[nodiscard]] XQUANT_INLINE constexpr bool sums_fit() const noexcept { return sums_fit_; }
    XQUANT_INLINE constexpr void trust_sums() noexcept { sums_fit_ = true; }  // for emitted::checked

private:
    const std::int8_t* codes_ = nullptr;
    const std::byte* bytes_ = nullptr;
    std::size_t size_ = 0;
    bool are_bytes_ = false;
    bool sums_fit_ = false;
};

}  // namespace detail::integer

// All in the caller's memory, which must outlive the plans made from it.
struct integer_weights {
    detail::integer::weight_bytes codes{};  // int8_t or std::byte; 4-bit codes two to a byte, the low half first
    xq::shape shape{};                      // {outputs, [[height,] width,] inputs / groups}
    int bits = 8;                           // or 4
    std::size_t groups = 1;
    std::span<const fixed_multiplier> multipliers{};  // one, or one for each output channel
    std::span<const std::int32_t> bias{};             // none, or one for each output channel
    std::span<const std::int32_t> zero_points{};      // none, one, or one for each output channel
};

namespace detail::integer::inline XQUANT_ISA {

constexpr status check_weights(const integer_weights& weights) noexcept {
    if (weights.bits != 8 && weights.bits != 4) return errc::type_mismatch;
    if (!weights.shape.valid()) return errc::invalid_shape;
    const std::size_t count = weights.shape.size();
    if (weights.shape.rank() < 2 || weights.codes.size() != (weights.bits == 8 ? count : divide_up(count, 2))) {
        return errc::shape_mismatch;
    }
    const std::size_t channels = weights.shape[0];
    if (!weights.bias.empty() && weights.bias.size() != channels) return errc::parameter_count;
    if (weights.zero_points.size() > 1 && weights.zero_points.size() != channels) return errc::parameter_count;
    const std::int32_t half = std::int32_t{1} << (weights.bits - 1);
    for (std::size_t i = 0; i < weights.zero_points.size(); ++i) {
        if (weights.zero_points[i] < -half || weights.zero_points[i] >= half) return {errc::invalid_zero_point, i};
    }
    return {};
}

// A channel's bias, and the sums of its weights above and below zero.
struct channel_sums {
    constexpr channel_sums(const integer_weights& weights, std::size_t channel) noexcept
        : bias{weights.bias.empty() ? 0 : weights.bias[channel]} {
        const std::size_t depth = weights.shape.size() / weights.shape[0];
        const std::size_t zero_points = weights.zero_points.size();
        const std::int32_t zero_point = zero_points == 0 ? 0 : weights.zero_points[channel % zero_points];
        for (std::size_t i = channel * depth; i < (channel + 1) * depth; ++i) {
            const std::int32_t w =
                (weights.bits == 8 ? weights.codes[i] : nibble_of(weights.codes[i / 2], i)) - zero_point;
            positive += max<std::int32_t>(w, 0);
            negative += min<std::int32_t>(w, 0);
        }
    }

    std::int64_t bias;
    std::int64_t positive = 0;
    std::int64_t negative = 0;
};

constexpr bool fits_int32(std::int64_t x) noexcept { return INT32_MIN <= x && x <= INT32_MAX; }

}  // namespace detail::integer::inline XQUANT_ISA

inline namespace XQUANT_ISA {

// Fails with accumulator_overflow, naming the channel, if some input takes a sum out of int32: integer-kernels.md (6).
constexpr status check_accumulators(const integer_weights& weights, const activation& input) noexcept {
    namespace integer = detail::integer;
    if (const status given = integer::first_of(integer::check_weights(weights), integer::check_activation(input));
        !given.ok()) {
        return given;
    }
    const integer::codes x = integer::input_codes(input);
    const std::size_t channels = weights.shape[0];
    // What no weights of this depth can pass, which spares reading them for nearly every layer of 8 bits.
    const auto depth =
        detail::min<std::uint64_t>(weights.shape.size() / detail::max<std::size_t>(channels, 1), INT32_MAX);
    const std::int64_t most = (static_cast<std::int64_t>(depth) * integer::reach_of(x))
                              << (weights.bits - (weights.zero_points.empty() ? 1 : 0));
    for (std::size_t channel = 0; channel < channels; ++channel) {
        const std::int64_t bias = weights.bias.empty() ? 0 : weights.bias[channel];
        if (integer::fits_int32(bias + most) && integer::fits_int32(bias - most)) continue;
        const integer::channel_sums sums{weights, channel};
        if (!integer::fits_int32(bias + sums.positive * x.high + sums.negative * x.low) ||
            !integer::fits_int32(bias + sums.positive * x.low + sums.negative * x.high)) {
            return {errc::accumulator_overflow, channel};
        }
    }
    return {};
}

// bias - input_zero_point * (the sum of the channel's weights), for a kernel that multiplies codes as they are and pads
// with the zero point: integer-kernels.md (7). xquant's own plans take the plain bias. A failure writes nothing.
constexpr status fold_zero_point(const integer_weights& weights, std::int32_t input_zero_point,
                                 std::span<std::int32_t> folded_bias) noexcept {
    if (const status given = detail::integer::check_weights(weights); !given.ok()) return given;
    if (input_zero_point < INT16_MIN || input_zero_point > UINT16_MAX) return errc::invalid_zero_point;
    if (folded_bias.size() != weights.shape[0]) return errc::parameter_count;
    for (const bool write : {false, true}) {
        for (std::size_t channel = 0; channel < folded_bias.size(); ++channel) {
            const detail::integer::channel_sums sums{weights, channel};
            const std::int64_t folded = sums.bias - input_zero_point * (sums.positive + sums.negative);
            if (!detail::integer::fits_int32(folded)) return {errc::accumulator_overflow, channel};
            if (write) folded_bias[channel] = static_cast<std::int32_t>(folded);
        }
    }
    return {};
}

}  // namespace XQUANT_ISA
}  // namespace xq
