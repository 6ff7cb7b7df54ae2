// Resizes a tensor one axis at a time. Coordinates are computed in float32, as ONNX Runtime and PyTorch compute them,
// so that the nearest pixel is the same one.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "xquant/graph/arena.hpp"
#include "xquant/ops/common/elementwise.hpp"
#include "xquant/ops/common/indexing.hpp"

namespace xq::ops {

// Numbered by how many pixels on each side they blend.
enum class resize_mode : std::uint8_t { nearest, linear, cubic };

enum class resize_coordinates : std::uint8_t {
    half_pixel,
    half_pixel_symmetric,
    pytorch_half_pixel,
    align_corners,
    asymmetric,
    tf_half_pixel_for_nn,
    tf_crop_and_resize,
};

enum class resize_rounding : std::uint8_t {
    round_prefer_floor,
    round_prefer_ceil,
    floor,
    ceil,
    opset_10,  // floor on an axis that grows, and ceil on one that shrinks
};

}  // namespace xq::ops

namespace xq::detail {

struct resampling {
    ops::resize_mode mode;
    ops::resize_coordinates coordinates;
    ops::resize_rounding rounding;
    float cubic_a;
    float extrapolation;
    bool excludes_outside;
    bool antialias;
};

struct resized_axis {
    std::size_t from = 1;
    std::size_t to = 1;
    float scale = 1;
    float crop_start = 0;
    float crop_end = 1;

    [[nodiscard]] bool changes() const { return from != to || scale != 1 || crop_start != 0 || crop_end != 1; }

    // Where a place of the result lies in the input.
    [[nodiscard]] float source(ops::resize_coordinates rule, std::size_t place) const {
        using enum ops::resize_coordinates;
        const auto x = static_cast<float>(place);
        const auto last = static_cast<float>(from - 1);
        const auto steps = static_cast<float>(to - 1);
        const float centred = (x + 0.5F) / scale - 0.5F;
        switch (rule) {
            case half_pixel_symmetric: {
                // ONNX Runtime takes this one sum in float64, which decides its ties.
                const float shift = unfused((last + 1) / 2 * (1 - (steps + 1) / (scale * (last + 1))));
                return static_cast<float>(shift + (x + 0.5) / scale - 0.5);
            }
            case pytorch_half_pixel:
                return to > 1 ? centred : 0;
            case align_corners:
                return to > 1 ? x * last / steps : 0;
            case asymmetric:
                return x / scale;
            case tf_half_pixel_for_nn:
                return (x + 0.5F) / scale;
            case tf_crop_and_resize:
                return to > 1 ? unfused(crop_start * last) + x * (crop_end - crop_start) * last / steps
                              : (crop_start + crop_end) / 2 * last;
            default:
                return centred;
        }
    }

    [[nodiscard]] bool holds(float x) const { return x >= 0 && x <= static_cast<float>(from - 1); }
};

// A node's state: the tables and the results between axes keep their memory.
class resampler {
public:
    void run(const evaluation& node, const resampling& how, std::span<const resized_axis> axes) {
        const tensor& y = node.output();
        const element_type type = how.mode == ops::resize_mode::nearest ? y.type() : element_type::float32;
        turn_ = held_ = 0;
        tensor now = node.input(0).borrowed();
        if (now.type() != type) {
            now = spare(node, type, now.shape());
            convert_elements(node.input(0), now);
        }
        std::size_t left = 0;
        for (const resized_axis& each : axes) left += each.changes() ? 1U : 0U;
        if (left == 0) return copy_broadcast(node, node.input(0), y);

        // Shrink from the outermost axis and then grow from the innermost: the slow last axis meets the least data.
        for (std::size_t turn = 0; turn < 2 * axes.size(); ++turn) {
            const bool grows = turn >= axes.size();
            const std::size_t axis = grows ? 2 * axes.size() - 1 - turn : turn;
            if (!axes[axis].changes() || (axes[axis].to > axes[axis].from) != grows) continue;
            shape extents = now.shape();
            extents[axis] = axes[axis].to;
            const tensor next = --left == 0 && type == y.type() ? y.borrowed() : spare(node, type, extents);
            tabulate(node, how, axes[axis]);
            if (how.mode == ops::resize_mode::nearest) take_along(node, now, axis, places_, next);
            if (how.mode != ops::resize_mode::nearest) blend_along(node, now, axis, next);
            now = next;
        }
        if (type_sets::integers.has(y.type()) && type != y.type())
            calculate_over(node, {formula::round}, type, y.shape(), now, now, now);
        if (type != y.type()) convert_elements(now, y);
        if (how.coordinates == ops::resize_coordinates::tf_crop_and_resize) extrapolate(node, how, axes);
    }

private:
    tensor spare(const evaluation& node, element_type type, const shape& extents) {
        turn_ = 1 - turn_;
        node.will_hold(held_ += bytes_of(type, extents));
        return tensor_at(buffers_[turn_].at_least(bytes_of(type, extents)).get(), type, extents);
    }

    static float nearest(ops::resize_rounding rule, float x, float scale) {
        using enum ops::resize_rounding;
        if (rule == opset_10) rule = scale < 1 ? ceil : floor;
        const float below = std::floor(x);
        if (rule == floor || rule == ceil) return rule == floor ? below : std::ceil(x);
        constexpr float tie_tolerance = 1e-6F;  // as in ONNX Runtime, for the rounding error of x
        if (std::abs(x - below - 0.5F) <= tie_tolerance) return rule == round_prefer_ceil ? below + 1 : below;
        return std::round(x);
    }

    static float weight_at(const resampling& how, float distance) {
        const float d = std::abs(distance);
        const float a = how.cubic_a;
        if (how.mode == ops::resize_mode::linear) return max(1 - d, 0.0F);
        if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
        return d < 2 ? ((a * d - 5 * a) * d + 8 * a) * d - 4 * a : 0;
    }

    // For each place of the result, `taps_` places of the input and their weights. The edges repeat.
    void tabulate(const evaluation& node, const resampling& how, const resized_axis& axis) {
        const float squeeze = how.antialias ? min(axis.scale, 1.0F) : 1;
        const auto reach = static_cast<std::int64_t>(std::ceil(static_cast<float>(how.mode) / squeeze));
        const auto last = static_cast<std::int64_t>(axis.from - 1);
        taps_ = static_cast<std::size_t>(max(2 * reach, 1));
        node.will_hold(held_ += axis.to * taps_ * (sizeof(std::int64_t) + sizeof(float)));
        places_.resize(axis.to * taps_);
        weights_.resize(axis.to * taps_);
        for (std::size_t place = 0; place < axis.to; ++place) {
            float x = axis.source(how.coordinates, place);
            x = x > -1 ? min(x, static_cast<float>(axis.from)) : -1;
            const auto first =
                static_cast<std::int64_t>(reach == 0 ? nearest(how.rounding, x, axis.scale) : std::floor(x) + 1) -
                reach;
            float* const weights = &weights_[place * taps_];
            float total = 0;
            for (std::size_t tap = 0; tap < taps_; ++tap) {
                const std::int64_t at = first + static_cast<std::int64_t>(tap);
                const bool is_outside = (places_[place * taps_ + tap] = clamp(at, 0, last)) != at;
                weights[tap] =
                    is_outside && how.excludes_outside ? 0 : weight_at(how, (static_cast<float>(at) - x) * squeeze);
                total += weights[tap];
            }
            for (std::size_t tap = 0; (how.antialias || how.excludes_outside) && tap < taps_; ++tap)
                weights[tap] /= total;
        }
    }

    void blend_along(const evaluation& node, const tensor& from, std::size_t axis, const tensor& to) const {
        const std::size_t inner = size_between(to.shape(), axis + 1);
        const std::size_t count = to.shape()[axis];
        constexpr std::size_t worth_vectors = 16;
        const std::size_t slab = from.shape()[axis] * inner;
        node.in_parts(node.parts_for(to.size() * taps_), [&](part share) {
            const interval rows = share_of(to.size() / inner, 1, share);
            const float* x = from.values<float>().data() + rows.first / count * slab;
            float* y = to.writable<float>().data() + rows.first * inner;
            for (std::size_t row = rows.first, place = row % count; row < rows.last; ++row, y += inner) {
                if (inner < worth_vectors) blend_each(x, place * taps_, inner, y);
                if (inner >= worth_vectors) blend_runs(x, place * taps_, inner, y);
                if (++place != count) continue;
                place = 0;
                x += slab;
            }
        });
    }

    void blend_each(const float* x, std::size_t first_tap, std::size_t inner, float* y) const {
        for (std::size_t i = 0; i < inner; ++i) {
            float sum = 0;
            for (std::size_t tap = first_tap; tap < first_tap + taps_; ++tap)
                sum += weights_[tap] * x[static_cast<std::size_t>(places_[tap]) * inner + i];
            y[i] = sum;
        }
    }

    void blend_runs(const float* x, std::size_t first_tap, std::size_t inner, float* y) const {
        using floating::arithmetic;
        float term[wide_block::size];
        for (std::size_t i = 0; i < inner; i += wide_block::size) {
            const std::size_t count = min(inner - i, wide_block::size);
            for (std::size_t tap = first_tap; tap < first_tap + taps_; ++tap) {
                const float* const row = x + static_cast<std::size_t>(places_[tap]) * inner + i;
                floating::combine(arithmetic::multiply, row, 1, &weights_[tap], 0, tap == first_tap ? y + i : term,
                                  count);
                if (tap != first_tap) floating::combine(arithmetic::add, y + i, 1, term, 1, y + i, count);
            }
        }
    }

    static void extrapolate(const evaluation& node, const resampling& how, std::span<const resized_axis> axes) {
        const tensor& y = node.output();
        alignas(8) std::byte room[8]{};
        const tensor value = tensor_at(room, y.type());
        convert_elements(tensor_at(&how.extrapolation, element_type::float32), value);
        for (std::size_t axis = 0; axis < axes.size(); ++axis) {
            shape slab = y.shape();
            slab[axis] = 1;
            placement to = placement_of(y.shape());
            for (std::size_t place = 0; place < axes[axis].to; ++place, to.origin += to.strides[axis]) {
                if (axes[axis].changes() && !axes[axis].holds(axes[axis].source(how.coordinates, place)))
                    copy_along(node, {slab, {to, {}}}, value, y);
            }
        }
    }

    std::vector<std::int64_t> places_;
    std::vector<float> weights_;
    std::size_t taps_ = 1;
    growing_buffer buffers_[2];
    std::size_t turn_ = 0;
    std::size_t held_ = 0;  // at most
};

}  // namespace xq::detail
