// Padding. A negative pad crops, and what is left is then padded.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "xquant/graph/op_set.hpp"
#include "xquant/ops/common/copy.hpp"
#include "xquant/ops/common/shapes.hpp"

namespace xq::ops {

enum class pad_mode : std::uint8_t { constant, reflect, edge, wrap };

// Inputs: x, the pads before each axis and then those after, and optionally the value and the axes.
struct pad {
    static constexpr auto name = "Pad";
    static constexpr former_attribute former[]{{"pads", 1, 11, true}, {"value", 2, 11}};
    static constexpr op_facts facts{
        .inputs{2, 4}, .alike = 1, .former_attributes = former, .on_codes = code_role::maps};
    pad_mode mode = pad_mode::constant;

    void attributes(attribute_visitor& visit) { visit("mode", mode, {"constant", "reflect", "edge", "wrap"}); }

    error types(inference& node) const {
        if (!type_sets::floats.has(node.element(0)))
            node.needs_opset(node.element(0) == element_type::boolean ? 13 : 11);
        if (node.has(3)) node.needs_opset(18);
        if (mode == pad_mode::wrap) node.needs_opset(19);
        XQUANT_TRY(detail::require_integers(node, 1, 1));
        XQUANT_TRY(detail::require_type(node, 2, {node.element(0)}, name_of(node.element(0))));
        XQUANT_TRY(detail::require_integers(node, 3));
        return node.shape(2).size() == 0 ? error{} : detail::require_single_values(node, 2, 2);
    }

    static error shapes(inference& node) {
        dims y = node.shape(0);
        const std::optional<integer_list> pads = node.integers(1);
        const std::optional<integer_list> named = node.integers(3);
        if (!pads || !named || !named->known()) return detail::give_shape(node, dims::filled(y.rank()));
        const dims axes = node.has(3) ? named->as_dims() : detail::first_axes(y.rank());
        XQUANT_TRY(detail::require_axes(node, y.rank(), axes));
        if (pads->size() != 2 * axes.rank())
            return detail::refusal("there are {} pads for {} axes", {pads->size(), axes.rank()});
        for (std::size_t i = 0; i < axes.rank(); ++i)
            y[axes[i].value()] = y[axes[i].value()] + ((*pads)[i] + (*pads)[axes.rank() + i]);
        return detail::give_shape(node, y);
    }

    static bool changes_nothing(const inference& node) { return node.is_all(1, 0); }

    error forward(evaluation& node) const {
        const tensor& x = node.input(0);
        const tensor& y = node.output();
        const std::size_t rank = y.shape().rank();
        shape kept = x.shape();
        shape before = dims::filled(rank, 0).shape();
        detail::placement from = detail::placement_of(x.shape());
        detail::placement to = detail::placement_of(y.shape());
        for (std::size_t i = 0; i < node.input(1).size() / 2; ++i) {
            const std::size_t axis = node.has(3) ? detail::normalize_axis(node.integers(3)[i].value(), rank) : i;
            const dim given = node.integers(1)[i];
            const std::size_t cropped = given.value() < 0 ? detail::min(0 - given.size(), kept[axis]) : 0;
            before[axis] = given.value() > 0 ? detail::min(given.size(), y.shape()[axis]) : 0;
            kept[axis] = detail::min(kept[axis] - cropped, y.shape()[axis] - before[axis]);
            from.origin += cropped * from.strides[axis];
            to.origin += before[axis] * to.strides[axis];
        }
        if (mode != pad_mode::constant && kept.size() == 0) return detail::refusal("there are no elements to pad with");
        detail::copy_along(node, {kept, {to, from}}, x, y);
        for (std::size_t axis = 0; axis < rank; ++axis) {
            fill(node, axis, {0, before[axis]}, before[axis], kept[axis]);
            fill(node, axis, {before[axis] + kept[axis], y.shape()[axis]}, before[axis], kept[axis]);
        }
        return {};
    }

private:
    // Whole slabs of the result, from others of it. What a corner gets too early, a later axis puts right.
    void fill(const evaluation& node, std::size_t axis, detail::interval places, std::size_t before,
              std::size_t kept) const {
        const tensor& y = node.output();
        shape slab = y.shape();
        detail::placement to = detail::placement_of(slab);
        detail::placement from = to;
        if (mode == pad_mode::constant) {
            slab[axis] = places.last - places.first;
            to.origin = places.first * to.strides[axis];
            const bool is_given = !node.input(2).bytes().empty();
            return detail::copy_along(node, {slab, {to, {}}}, is_given ? node.input(2) : detail::zero_of(y.type()), y);
        }
        slab[axis] = 1;
        for (std::size_t place = places.first; place < places.last; ++place) {
            to.origin = place * to.strides[axis];
            from.origin = (before + source_of(place, before, kept)) * to.strides[axis];
            detail::copy_along(node, {slab, {to, from}}, y, y);
        }
    }

    // Among the kept elements.
    [[nodiscard]] std::size_t source_of(std::size_t place, std::size_t before, std::size_t kept) const {
        if (mode == pad_mode::edge || kept == 1) return place < before ? 0 : kept - 1;
        const std::size_t period = mode == pad_mode::wrap ? kept : 2 * (kept - 1);
        const std::size_t phase = (place + period - before % period) % period;
        return phase < kept ? phase : period - phase;
    }
};

}  // namespace xq::ops
