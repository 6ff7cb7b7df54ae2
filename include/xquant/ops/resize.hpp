// Resize: its attributes, and the extents and scales that its inputs ask for.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/common/constants.hpp"
#include "xquant/ops/common/resample.hpp"

namespace xq::ops {

// Inputs: x, the region for `tf_crop_and_resize`, and either scales or sizes. An empty one counts as left out.
struct resize {
    enum class aspect : std::uint8_t { stretch, not_larger, not_smaller };

    static constexpr auto name = "Resize";
    static constexpr former_attribute former[]{{"", 1, 11}};
    static constexpr op_facts facts{.since = 10,
                                    .inputs{1, 4},
                                    .alike = 1,
                                    .runs_on = type_sets::numbers | type_set{element_type::boolean},
                                    .former_attributes = former,
                                    .on_codes = code_role::maps};
    resize_mode mode = resize_mode::nearest;
    resize_coordinates coordinates = resize_coordinates::half_pixel;
    resize_rounding nearest_mode = resize_rounding::round_prefer_floor;
    float cubic_coeff_a = -0.75F;
    float extrapolation_value = 0;
    bool exclude_outside = false;
    bool antialias = false;
    aspect keep_aspect_ratio = aspect::stretch;
    std::vector<std::int64_t> axes{};  // without any, all

    void attributes(attribute_visitor& visit) {
        if (visit.opset() < 11) {
            coordinates = resize_coordinates::asymmetric;
            nearest_mode = resize_rounding::opset_10;
            return visit("mode", mode, {"nearest", "linear"});
        }
        visit("mode", mode, {"nearest", "linear", "cubic"});
        visit("coordinate_transformation_mode", coordinates,
              {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
               "tf_half_pixel_for_nn", "tf_crop_and_resize"});
        visit("nearest_mode", nearest_mode, {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "opset_10"});
        if (visit.reading() && nearest_mode == resize_rounding::opset_10)
            visit.fail("nearest_mode", "has an unknown value");
        visit("cubic_coeff_a", cubic_coeff_a);
        visit("extrapolation_value", extrapolation_value);
        visit("exclude_outside", exclude_outside);
        visit.since(18)("antialias", antialias);
        visit.since(18)("keep_aspect_ratio_policy", keep_aspect_ratio, {"stretch", "not_larger", "not_smaller"});
        visit.since(18)("axes", axes);
    }

    error types(inference& node) const {
        using enum element_type;
        if (mode != resize_mode::nearest) node.runs_on(0, {float32, float16, bfloat16, int8, uint8, int16, uint16});
        if (nearest_mode == resize_rounding::opset_10) {
            node.needs_opset(10, 10);
            if (coordinates != resize_coordinates::asymmetric || node.has(1) || node.has(3))
                return detail::refusal("opset 10 has only scales and asymmetric coordinates");
        } else {
            node.needs_opset(node.has(1) && node.has(2) ? 11 : 13);
        }
        if (coordinates == resize_coordinates::half_pixel_symmetric) node.needs_opset(19);
        if (coordinates == resize_coordinates::tf_half_pixel_for_nn) node.needs_opset(11, 12);
        XQUANT_TRY(detail::require_type(node, 1, type_sets::floats, "a float"));
        XQUANT_TRY(detail::require_type(node, 2, {float32}, "float32"));
        return detail::require_integers(node, 3);
    }

    error shapes(inference& node) const {
        dims y = node.shape(0);
        const dims chosen = resized_axes(y.rank());
        XQUANT_TRY(detail::require_axes(node, y.rank(), chosen));
        XQUANT_TRY(require_counts(node, chosen.rank()));
        const std::optional<integer_list> sizes = node.integers(3);
        if (sizes && sizes->size() != 0) {
            const float common = common_scale(y, sizes->as_dims());
            for (std::size_t i = 0; i < chosen.rank(); ++i) {
                dim& extent = y[chosen[i].value()];
                extent = keep_aspect_ratio == aspect::stretch ? (*sizes)[i] : scaled(extent, common, true);
            }
            return detail::give_shape(node, y);
        }
        const tensor* scales = node.values(2) != nullptr && node.values(2)->size() != 0 ? node.values(2) : nullptr;
        for (std::size_t i = 0; i < chosen.rank(); ++i) {
            const float scale = scales != nullptr ? scales->values<float>()[i] : NAN;
            if (scales != nullptr && !(scale > 0)) return detail::refusal("scale {} is not positive", {i});
            y[chosen[i].value()] = scaled(y[chosen[i].value()], scale, false);
        }
        return detail::give_shape(node, y);
    }

    error forward(evaluation& node) const {
        const shape& x = node.input(0).shape();
        if (x.size() == 0) return detail::refusal("there are no elements to resize");
        const dims chosen = resized_axes(x.rank());
        detail::resized_axis all[shape::max_rank];
        for (std::size_t axis = 0; axis < x.rank(); ++axis) all[axis] = {x[axis], node.output().shape()[axis]};
        for (std::size_t i = 0; i < chosen.rank(); ++i) {
            detail::resized_axis& axis = all[detail::normalize_axis(chosen[i].value(), x.rank())];
            axis.scale = static_cast<float>(axis.to) / static_cast<float>(axis.from);
            if (node.integers(3).size() == 0) {
                axis.scale = node.input<float>(2)[i];
            } else if (keep_aspect_ratio != aspect::stretch) {
                axis.scale = common_scale(x, node.integers(3).as_dims());
            }
            if (coordinates != resize_coordinates::tf_crop_and_resize) continue;
            axis.crop_start = detail::element_as<float>(node.input(1), i);
            axis.crop_end = detail::element_as<float>(node.input(1), chosen.rank() + i);
        }
        node.state<detail::resampler>().run(
            node, {mode, coordinates, nearest_mode, cubic_coeff_a, extrapolation_value, exclude_outside, antialias},
            {all, x.rank()});
        return {};
    }

    // Later opsets round one way on all axes, so opset 10's form shrinks and grows in two steps. The coordinates that
    // only opsets 11 and 12 have cannot be spelled.
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        if (nearest_mode != resize_rounding::opset_10 || g.opset < 11) return {};
        const value_id scales = inputs[2];
        const auto step = [&](resize_rounding rounding, value_id x, value_id by) {
            return g.apply(resize{mode, coordinates, rounding}, x, g.constant("", std::vector<float>{}), by);
        };
        bool only_grows = g.is_constant(scales);
        for (std::size_t i = 0; only_grows && i < g.values(scales).size(); ++i)
            only_grows = g.values(scales).values<float>()[i] >= 1;
        if (only_grows || mode != resize_mode::nearest) return {step(resize_rounding::floor, inputs[0], scales)};
        const value_id one = detail::scalar_constant(g, element_type::float32, 1);
        const value_id shrunk = step(resize_rounding::ceil, inputs[0], g.apply(min{}, scales, one));
        return {step(resize_rounding::floor, shrunk, g.apply(max{}, scales, one))};
    }

private:
    [[nodiscard]] dims resized_axes(std::size_t rank) const {
        dims chosen;
        for (std::size_t i = 0; i < axes.size() && chosen.ranked(); ++i) chosen.push_back(axes[i]);
        return axes.empty() ? detail::first_axes(rank) : chosen;
    }

    error require_counts(const inference& node, std::size_t count) const {
        const auto length = [&](std::size_t input) { return node.has(input) ? node.shape(input).size() : 0; };
        if (differ(length(2), 0) && differ(length(3), 0)) return detail::refusal("it has both scales and sizes");
        const dim given = differ(length(2), 0) ? length(2) : length(3);
        if (differ(given, count) && (given != 0 || length(2) == 0))
            return detail::refusal("it has {} scales and {} sizes for {} axes", {length(2), length(3), count});
        if (coordinates == resize_coordinates::tf_crop_and_resize && differ(length(1), 2 * count))
            return detail::refusal("the region has {} numbers for {} axes", {length(1), count});
        return {};
    }

    // The one scale that keeps the aspect ratio. NaN while it is unknown.
    [[nodiscard]] float common_scale(const dims& x, const dims& sizes) const {
        const dims chosen = resized_axes(x.rank());
        float common = keep_aspect_ratio == aspect::not_larger ? INFINITY : 0;
        for (std::size_t i = 0; i < chosen.rank(); ++i) {
            const dim extent = x[chosen[i].value()];
            if (!extent.known() || !sizes[i].known()) return NAN;
            if (extent == 0) continue;
            const float scale = static_cast<float>(sizes[i].value()) / static_cast<float>(extent.value());
            common = keep_aspect_ratio == aspect::not_larger ? detail::min(common, scale) : detail::max(common, scale);
        }
        return common;
    }

    // In float32, where 10 * 0.7 is 7.
    static dim scaled(dim extent, float scale, bool to_nearest) {
        constexpr float too_large = 0x1p62F;
        if (std::abs(scale) < too_large && scale == std::floor(scale)) return extent * static_cast<std::int64_t>(scale);
        if (extent == 0 || !extent.known()) return extent == 0 ? extent : dim{};
        float product = static_cast<float>(extent.value()) * scale;
        if (to_nearest) product = std::round(product);
        return std::abs(product) < too_large ? static_cast<std::int64_t>(product) : dim{};
    }
};

}  // namespace xq::ops
