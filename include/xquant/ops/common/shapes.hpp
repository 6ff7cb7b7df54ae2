// What operators share as they infer: axes, broadcasting, the contents of small integer tensors, and refusals.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "xquant/graph/inference.hpp"

namespace xq::detail {

// Each {} stands for the next number. Building the text here keeps its code out of every operator.
inline error refusal(std::string_view text, std::initializer_list<dim> numbers = {}) {
    std::string filled{text};
    for (const dim number : numbers)
        filled.replace(filled.find("{}"), 2, number.known() ? std::to_string(number.value()) : "?");
    return error{filled};
}

// Passes an input that is left out. `wanted` describes the types.
inline error require_type(const inference& node, std::size_t input, type_set types, std::string_view wanted) {
    if (!node.has(input) || types.has(node.element(input))) return {};
    std::string text = "input {} is ";
    return refusal(text.append(name_of(node.element(input))).append(", and must be ").append(wanted), {input});
}

inline error require_integers(const inference& node, std::size_t first, std::size_t last = any_number) {
    for (std::size_t input = first; input < node.input_count() && input <= last; ++input) {
        XQUANT_TRY(require_type(node, input, type_sets::indices, "int32 or int64"));
    }
    return {};
}

inline error require_single_values(const inference& node, std::size_t first, std::size_t last = any_number) {
    for (std::size_t input = first; input < node.input_count() && input <= last; ++input) {
        if (node.has(input) && differ(node.shape(input).size(), 1))
            return refusal("input {} has {} values, and must have one", {input, node.shape(input).size()});
    }
    return {};
}

inline error require_axis(inference& node, std::size_t rank, std::int64_t axis) {
    if (axis < 0) node.needs_opset(11);
    const auto count = static_cast<std::int64_t>(rank);
    return axis >= -count && axis < count ? error{} : refusal("there is no axis {} among {}", {axis, rank});
}

// Of an axis that exists.
constexpr std::size_t normalize_axis(std::int64_t axis, std::size_t rank) {
    return static_cast<std::size_t>(axis) + (axis < 0 ? rank : 0);
}

class axis_set {
public:
    constexpr void add(std::size_t axis) { members_ |= 1U << axis; }
    [[nodiscard]] constexpr bool has(std::size_t axis) const { return ((members_ >> axis) & 1U) != 0; }

private:
    unsigned members_ = 0;
};

// Of known axes that exist.
inline axis_set axes_of(const dims& axes, std::size_t rank) {
    axis_set found;
    for (const dim axis : axes) found.add(normalize_axis(axis.value(), rank));
    return found;
}

// They are known, or unranked for being too many.
inline error require_axes(inference& node, std::size_t rank, const dims& axes) {
    if (!axes.ranked()) return refusal("there are more axes than the {} that exist", {rank});
    axis_set seen;
    for (const dim axis : axes) {
        XQUANT_TRY(require_axis(node, rank, axis.value()));
        if (seen.has(normalize_axis(axis.value(), rank))) return refusal("axis {} is named twice", {axis});
        seen.add(normalize_axis(axis.value(), rank));
    }
    return {};
}

// 0, 1, 2, ...
inline dims first_axes(std::size_t count) {
    dims axes;
    for (std::size_t axis = 0; axis < count && axes.ranked(); ++axis) axes.push_back(axis);
    return axes;
}

// Appends the dimensions from `first` up to `last`.
inline void append_dims(dims& whole, const dims& more, std::size_t first = 0, std::size_t last = shape::max_rank) {
    for (std::size_t axis = first; axis < last && axis < more.rank(); ++axis) whole.push_back(more[axis]);
}

// For a shape made by arithmetic, in which too many axes and overflow both read as "unknown". An operator that gives
// its shape through this never runs without room for its result.
inline error give_shape(inference& node, const dims& extents) {
    node.output().shape = extents;
    if (!extents.ranked()) node.cannot_run("the result has over 8 axes");
    bool is_run = true;
    for (std::size_t input = 0; input < node.input_count(); ++input)
        is_run = is_run && (!node.has(input) || node.values(input) != nullptr);
    return is_run && extents.ranked() && !extents.known() ? refusal("the result is too large") : error{};
}

// As NumPy does it. Nothing if they cannot fit.
inline std::optional<dims> broadcast_dims(const dims& a, const dims& b) {
    dims whole = a.rank() >= b.rank() ? a : b;
    const dims& other = a.rank() >= b.rank() ? b : a;
    for (std::size_t axis = 0; axis < other.rank(); ++axis) {
        dim& extent = whole[whole.rank() - other.rank() + axis];
        const dim next = other[axis];
        if (next == 1 || same(extent, next) || (extent.is_symbol() && next == extent.capped())) continue;
        if (extent != 1 && differ(extent, next)) return std::nullopt;
        if (extent == 1 || next.known() || (next.is_symbol() && extent == next.capped())) {
            extent = next;
        } else if (!extent.known()) {
            extent = {};
        }
    }
    return whole;
}

inline error broadcast_inputs(inference& node) {
    dims& whole = node.output().shape = node.shape(0);
    for (std::size_t input = 1; input < node.input_count(); ++input) {
        const std::optional<dims> wider = broadcast_dims(whole, node.shape(input));
        if (!wider) return refusal("the shape of input {} does not broadcast with those before it", {input});
        whole = *wider;
    }
    return {};
}

// The elements of a small tensor of integers or truths. Unranked where they are not followed.
inline dims contents_of(const inference& node, std::size_t input) {
    if (node.element(input) == element_type::boolean && node.values(input) == nullptr) return node.contents(input);
    const std::optional<integer_list> list = node.integers(input);
    return list && list->size() <= shape::max_rank ? list->as_dims() : dims::unranked();
}

// One value stands for all. Unknown unless there is that one or `count` of them.
inline dim content_at(const dims& contents, std::size_t index, std::size_t count) {
    if (contents.rank() == 1) return contents[0];
    return contents.rank() == count ? contents[index] : dim{};
}

// How many elements of the result are worth following: all, or none.
inline std::size_t followed_count(inference& node) {
    const dim count = node.output().shape.size();
    const bool follows = (type_sets::indices | type_set{element_type::boolean}).has(node.output().element);
    return follows && count.known() && count.size() <= shape::max_rank ? count.size() : 0;
}

// Call it once the result has its type and shape.
inline void give_contents(inference& node, dims contents) {
    if (contents.rank() == 0 || contents.rank() != followed_count(node)) return;
    for (std::size_t i = 0; i < contents.rank() && node.output().element == element_type::int32; ++i) {
        if (contents[i].known()) contents[i] = static_cast<std::int32_t>(contents[i].value());
    }
    node.output().contents = contents;
}

}  // namespace xq::detail
