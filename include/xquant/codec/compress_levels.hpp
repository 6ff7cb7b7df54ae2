// The arithmetic of OpenVINO's CompressQuantizeWeights: a FakeQuantize of constant weights, as stored integers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "xquant/codec/fake_levels.hpp"
#include "xquant/codec/min_max.hpp"
#include "xquant/codec/walk/broadcast.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/rounding.hpp"
#include "xquant/core/view.hpp"

namespace xq {

// What the codes of compress_levels are. A weight is (code - zero_point) * scale.
struct level_codes {
    int bits = 8;  // 4 or 8
    bool is_signed = false;
    bool has_zero_points = true;  // if not, all are 0

    XQUANT_INLINE friend constexpr bool operator==(const level_codes&, const level_codes&) = default;
};

namespace detail::inline XQUANT_ISA {

template <class T>
status check_weights(const level_limits& given, const view<const T>& weights) noexcept {
    if (given.levels <= 2 || given.levels > 256) return errc::invalid_setting;
    if (const status fits = check_limits(given, weights); !fits.ok()) return fits;
    return min_max(weights).status();
}

template <class T>
void encode_levels(const level_limits& given, const view<const T>& weights, std::int32_t lowest,
                   std::byte* codes) noexcept {
    const auto loop = pick<encode_levels_loop<>>();
    for_each_limited(given, value_reader{weights.data()}, weights.shape(),
                     [&](std::size_t first, std::size_t count, const float* values, const level_arrays& limits) {
                         loop(values, count, limits, lowest, codes + first);
                     });
}

// Calls use(index, value) for each element of the whole.
template <class Use>
void for_each_broadcast(const view<const float>& small, const shape& whole, Use use) noexcept {
    broadcast_reader<> reader{small, whole};
    for (std::size_t first = 0, size = whole.size(); first < size; first += broadcast_tile) {
        const std::size_t count = min(broadcast_tile, size - first);
        const float* const values = reader.read(first, count);
        for (std::size_t i = 0; i < count; ++i) use(first + i, values[i]);
    }
}

// Takes the zero points out of the codes, if all are whole numbers and what is left fits. Says whether it did.
template <class = void>
bool fold_zero_points(level_codes kind, const shape& whole, std::byte* codes, const view<float>& zero_points) noexcept {
    bool all_zero = true;
    for (const float zero_point : zero_points) {
        if (magnitude(zero_point) > 256) return false;
        if (magnitude(zero_point - to_float(nearest_even(zero_point))) >= 1e-4F) return false;
        all_zero = all_zero && nearest_even(zero_point) == 0;
    }
    if (!all_zero) {
        const std::int32_t least = kind.is_signed ? -(1 << (kind.bits - 1)) : 0;
        const code_range room{least, least + (1 << kind.bits) - 1};
        const auto folded = [&](std::size_t i, float zero_point) {
            return load_field<std::int32_t>({8, kind.is_signed}, codes, i) - nearest_even(zero_point);
        };
        bool fits = true;
        for_each_broadcast(zero_points, whole, [&](std::size_t i, float its) { fits &= room.holds(folded(i, its)); });
        if (!fits) return false;
        for_each_broadcast(zero_points, whole,
                           [&](std::size_t i, float its) { field<8, false>::store(codes, i, folded(i, its)); });
    }
    for (float& zero_point : zero_points) zero_point = 0;
    return true;
}

}  // namespace detail::inline XQUANT_ISA

// That of the scales and the zero points: the two output limits, broadcast against each other. Invalid if they do not.
[[nodiscard]] XQUANT_INLINE constexpr shape param_shape(const level_limits& given) noexcept {
    const shape& low = given.output_low.shape();
    const shape& high = given.output_high.shape();
    shape both = low.rank() < high.rank() ? high : low;
    const shape& shorter = low.rank() < high.rank() ? low : high;
    for (int axis = -static_cast<int>(shorter.rank()); axis < 0; ++axis) {
        if (both[axis] == 1) both[axis] = shorter[axis];
        if (shorter[axis] != 1 && shorter[axis] != both[axis]) return shape::invalid();
    }
    return both;
}

inline namespace XQUANT_ISA {

// The first form: each weight's level, from 0. A FakeQuantize from 0 and levels - 1 to the output limits decodes them.
template <detail::dense Values>
status quantize_levels(const level_limits& given, Values&& w, view<std::uint8_t> codes) noexcept {
    const auto weights = detail::reading(w);
    if (const status fits = detail::check_weights(given, weights); !fits.ok()) return fits;
    if (const status fits = detail::check_output(codes, weights.shape()); !fits.ok()) return fits;
    detail::encode_levels(given, weights, 0, reinterpret_cast<std::byte*>(codes.data()));
    return {};
}

// The second form: a code in each byte, with a float scale and zero point for each element of param_shape(given).
template <detail::dense Values>
result<level_codes> compress_levels(const level_limits& given, Values&& w, view<std::byte> codes,
                                    std::span<float> scales, std::span<float> zero_points) noexcept {
    const auto weights = detail::reading(w);
    if (const status fits = detail::check_weights(given, weights); !fits.ok()) return fits;
    if (const status fits = detail::check_output(codes, weights.shape()); !fits.ok()) return fits;
    const shape each = param_shape(given);
    if (scales.size() != each.size() || zero_points.size() != each.size()) return errc::parameter_count;

    level_codes kind{.bits = given.levels <= 16 ? 4 : 8};
    for (const float low : given.output_low) kind.is_signed = kind.is_signed || low < 0;
    for (const float high : given.output_high) kind.is_signed = kind.is_signed || high < 0;
    const std::int32_t lowest = kind.is_signed ? -static_cast<std::int32_t>(given.levels / 2) : 0;
    detail::encode_levels(given, weights, lowest, codes.data());

    // Until the constants are dealt with, the zero points hold the low limits.
    bool any_constant = false;
    detail::for_each_broadcast(given.output_low, each, [&](std::size_t i, float low) { zero_points[i] = low; });
    detail::for_each_broadcast(given.output_high, each, [&](std::size_t i, float high) {
        const auto step = detail::step_between(zero_points[i], high, static_cast<float>(given.levels - 1));
        scales[i] = step.span / step.steps / step.shrink;
        any_constant = any_constant || scales[i] == 0;
    });
    // Equal limits have no scale that would lead back to them, so the limit itself becomes the scale of the code 1.
    if (any_constant) {
        detail::for_each_broadcast(view<const float>{scales, each}, weights.shape(), [&](std::size_t i, float scale) {
            if (scale == 0) codes[i] = std::byte{1};
        });
    }
    for (std::size_t i = 0; i < scales.size(); ++i) {
        const float low = zero_points[i];
        zero_points[i] = scales[i] == 0 ? 0 : detail::to_float(lowest) - detail::unfused(low / scales[i]);
        if (scales[i] == 0) scales[i] = low;
    }
    kind.has_zero_points = !detail::fold_zero_points(kind, weights.shape(), codes.data(), {zero_points, each});
    return kind;
}

}  // namespace XQUANT_ISA
}  // namespace xq
