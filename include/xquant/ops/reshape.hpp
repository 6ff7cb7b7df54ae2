// Operators that give the same elements another shape.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "xquant/graph/op_set.hpp"
#include "xquant/ops/common/shapes.hpp"

namespace xq::detail {

// The product of `whole` over that of `rest`, with the symbols that they share cancelled. Nothing if no whole number
// can be it.
inline std::optional<dim> quotient_of(dims whole, dims rest) {
    for (std::size_t below = 0; below < rest.rank(); ++below) {
        for (std::size_t above = 0; above < whole.rank(); ++above) {
            if (rest[below].is_symbol() && rest[below] == whole[above]) rest[below] = whole[above] = 1;
        }
    }
    dim number = 1;
    dim symbols = 1;
    for (const dim each : whole) (each.known() ? number : symbols) = (each.known() ? number : symbols) * each;
    const dim divisor = rest.size();
    if (divisor == 0) return std::nullopt;
    if (!number.known() || !divisor.known()) return dim{};
    if (number.value() % divisor.value() == 0) return symbols * (number / divisor);
    return symbols == 1 ? std::nullopt : std::optional{dim{}};
}

constexpr op_facts reshaping_facts(arity inputs, std::span<const former_attribute> former = {}) {
    return {
        .inputs = inputs, .alike = 1, .only_reshapes = true, .only_moves_values = true, .former_attributes = former};
}

inline constexpr former_attribute axes_before_13[]{{"axes", 1, 13, true}};

}  // namespace xq::detail

namespace xq::ops {

// Inputs: x and the shape, in which -1 stands for what is left, and 0 for x's extent unless `allow_zero`.
struct reshape {
    static constexpr auto name = "Reshape";
    static constexpr op_facts facts = detail::reshaping_facts({2});
    bool allow_zero = false;

    void attributes(attribute_visitor& visit) { visit.since(14)("allowzero", allow_zero); }
    static error types(inference& node) { return detail::require_integers(node, 1); }

    error shapes(inference& node) const {
        const std::optional<integer_list> wanted = node.integers(1);
        if (!wanted) return {};
        dims y = wanted->as_dims();
        dims own = node.shape(0);  // Both lose what is copied, which cancels even if it is unknown.
        dims rest = y;
        std::optional<std::size_t> open;
        for (std::size_t axis = 0; axis < y.rank(); ++axis) {
            if (y[axis] == 0 && !allow_zero) {
                if (axis >= own.rank()) return detail::refusal("the input has no axis {} for a 0 to copy", {axis});
                rest[axis] = y[axis] = own[axis];
                if (!y[axis].known()) rest[axis] = own[axis] = 1;
            } else if (y[axis] == -1 && !open) {
                open = axis;
                rest[axis] = 1;
            } else if (y[axis].known() && y[axis].value() < 0) {
                return detail::refusal("the shape may have one -1, and no other negative extent such as {}", {y[axis]});
            }
        }
        if (open) {
            const std::optional<dim> left = detail::quotient_of(own, rest);
            if (!left) return detail::refusal("no extent in place of -1 makes {} elements", {node.shape(0).size()});
            y[*open] = *left;
        }
        const dim count = node.shape(0).size();
        if (y.known() && count.known() && y.size() != count)
            return detail::refusal("the shape has {} elements, and the input {}", {y.size(), count});
        return detail::give_shape(node, y);
    }
};

struct flatten {
    static constexpr auto name = "Flatten";
    static constexpr op_facts facts = detail::reshaping_facts({1});
    std::int64_t axis = 1;  // the first that goes into the columns

    void attributes(attribute_visitor& visit) { visit("axis", axis); }
    error shapes(inference& node) const {
        const dims& x = node.shape(0);
        XQUANT_TRY(detail::require_axis(node, x.rank() + (axis < 0 ? 0 : 1), axis));
        const std::size_t cut = detail::normalize_axis(axis, x.rank());
        return detail::give_shape(node, {x.size(0, cut), x.size(cut)});
    }
};

// Inputs: x, and the axes to drop. Without any, all of extent 1.
struct squeeze {
    static constexpr auto name = "Squeeze";
    static constexpr op_facts facts = detail::reshaping_facts({1, 2}, detail::axes_before_13);

    static error types(inference& node) { return detail::require_integers(node, 1); }
    static error shapes(inference& node) {
        const dims& x = node.shape(0);
        const std::optional<integer_list> axes = node.integers(1);
        if (!axes || !axes->known() || (axes->size() == 0 && !x.known())) return {};
        XQUANT_TRY(detail::require_axes(node, x.rank(), axes->as_dims()));
        const detail::axis_set named = detail::axes_of(axes->as_dims(), x.rank());
        dims y;
        for (std::size_t axis = 0; axis < x.rank(); ++axis) {
            if (named.has(axis) && differ(x[axis], 1))
                return detail::refusal("axis {} has the extent {}, and not 1", {axis, x[axis]});
            if (axes->size() == 0 ? x[axis] != 1 : !named.has(axis)) y.push_back(x[axis]);
        }
        node.output().shape = y;
        return {};
    }
};

// Inputs: x, and the result's new axes.
struct unsqueeze {
    static constexpr auto name = "Unsqueeze";
    static constexpr op_facts facts = detail::reshaping_facts({2}, detail::axes_before_13);

    static error types(inference& node) { return detail::require_integers(node, 1); }
    static error shapes(inference& node) {
        const std::optional<integer_list> axes = node.integers(1);
        if (!axes) return {};
        dims y = dims::filled(node.shape(0).rank() + axes->size());
        if (y.ranked() && axes->known()) {
            XQUANT_TRY(detail::require_axes(node, y.rank(), axes->as_dims()));
            const detail::axis_set added = detail::axes_of(axes->as_dims(), y.rank());
            for (std::size_t axis = 0, next = 0; axis < y.rank(); ++axis)
                y[axis] = added.has(axis) ? 1 : node.shape(0)[next++];
        }
        return detail::give_shape(node, y);
    }
};

using reshape_ops = op_set<reshape, flatten, squeeze, unsqueeze>;

}  // namespace xq::ops
