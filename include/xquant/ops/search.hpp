// Operators that find elements: the largest, the smallest, and those that are not zero. NaN counts as the largest
// number, and among equals the first wins.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "xquant/graph/op_set.hpp"
#include "xquant/ops/reduce.hpp"

namespace xq::detail {

// Input 0 as [outer, extent, inner], in integers that are least for the elements that are wanted most. One kind of
// comparison then serves every type. Uses the node's scratch.
struct ranking {
    std::size_t extent;
    std::size_t inner;
    std::size_t lines;
    std::uint64_t* keys;
    std::uint64_t* places;  // room for one line's

    ranking(evaluation& node, std::int64_t axis, bool largest) {
        const tensor& x = node.input(0);
        extent = x.shape()[axis];
        inner = size_between(x.shape(), normalize_axis(axis, x.shape().rank()) + 1);
        lines = x.size() / extent;
        keys = node.scratch<std::uint64_t>(x.size() + extent).data();
        places = keys + x.size();

        constexpr std::uint64_t top = std::uint64_t{1} << 63U;
        const bool is_real = type_sets::floats.has(x.type());
        const element_type wide = is_real ? element_type::float64 : wide_type_of(x.type());
        convert_elements(x, tensor_at(keys, wide, x.shape()));
        for (std::uint64_t* key = keys; key != places; ++key) {
            double real = 0;
            std::memcpy(&real, key, sizeof real);
            auto bits = std::bit_cast<std::uint64_t>(real);
            if (is_real) bits = real < 0 ? top - bits : bits & ~top;
            if (is_real && std::isnan(real)) bits = ~top;
            if (wide != element_type::uint64) bits ^= top;
            *key = largest ? ~bits : bits;
        }
    }

    // Of a line, in a tensor that has so many elements along the axis.
    [[nodiscard]] std::size_t start(std::size_t line, std::size_t along) const {
        return line / inner * along * inner + line % inner;
    }
};

// At namespace scope, because GCC 16.2 crashes on this initializer inside a class template.
inline constexpr op_facts arg_extreme_facts{.runs_on = type_sets::numbers};

template <bool Largest>
struct arg_extreme {
    static constexpr auto name = Largest ? "ArgMax" : "ArgMin";
    static constexpr op_facts facts = arg_extreme_facts;
    std::int64_t axis = 0;
    bool keep_dims = true;
    bool select_last_index = false;

    void attributes(attribute_visitor& visit) {
        visit("axis", axis);
        visit("keepdims", keep_dims);
        visit.since(12)("select_last_index", select_last_index);
    }
    static error types(inference& node) {
        node.output().element = element_type::int64;
        return {};
    }
    error shapes(inference& node) const {
        XQUANT_TRY(require_axis(node, node.shape(0).rank(), axis));
        node.output().shape = reduced_dims(node.shape(0), {axis}, keep_dims, false);
        return {};
    }
    error forward(evaluation& node) const {
        if (node.input(0).size() == 0) return refusal("axis {} is empty", {axis});
        const ranking x{node, axis, Largest};
        std::int64_t* const y = node.output<std::int64_t>().data();
        for (std::size_t line = 0; line < x.lines; ++line) {
            const std::uint64_t* const keys = x.keys + x.start(line, x.extent);
            std::uint64_t best = keys[0];
            for (std::size_t i = 0; i < x.extent; ++i) {
                const std::uint64_t key = keys[i * x.inner];
                if (i != 0 && (select_last_index ? key > best : key >= best)) continue;
                best = key;
                y[line] = static_cast<std::int64_t>(i);
            }
        }
        return {};
    }
};

}  // namespace xq::detail

namespace xq::ops {

using arg_max = detail::arg_extreme<true>;
using arg_min = detail::arg_extreme<false>;

// Inputs: x and k. Results: the values, always sorted, and their indices.
struct top_k {
    static constexpr auto name = "TopK";
    static constexpr op_facts facts{.since = 10, .inputs{2}, .outputs{2}, .alike = 1, .runs_on = type_sets::numbers};
    std::int64_t axis = -1;
    bool largest = true;
    bool sorted = true;

    void attributes(attribute_visitor& visit) {
        visit("axis", axis);
        visit.since(11)("largest", largest);
        visit.since(11)("sorted", sorted);
    }
    static error types(inference& node) {
        node.output(1).element = element_type::int64;
        if (type_sets::integers.has(node.element(0))) node.needs_opset(11);
        XQUANT_TRY(detail::require_integers(node, 1));
        return detail::require_single_values(node, 1);
    }
    error shapes(inference& node) const {
        dims y = node.shape(0);
        if (!y.axis(axis)) return detail::require_axis(node, y.rank(), axis);
        const dim k = detail::content_at(detail::contents_of(node, 1), 0, 1);
        if (differ(k, y[axis]) && k.size() > y[axis].size())
            return detail::refusal("k is {} on an axis of {}", {k, y[axis]});
        y[axis] = k;
        node.output(0).shape = node.output(1).shape = y;
        return {};
    }
    error forward(evaluation& node) const {
        const detail::ranking x{node, axis, largest};
        const std::size_t k = node.output().shape()[axis];
        const detail::element_copier copy{node.input(0), node.output()};
        std::int64_t* const indices = node.output<std::int64_t>(1).data();
        for (std::size_t line = 0; line < x.lines; ++line) {
            const std::size_t from = x.start(line, x.extent);
            for (std::size_t i = 0; i < x.extent; ++i) x.places[i] = i;
            std::partial_sort(x.places, x.places + k, x.places + x.extent, [&](std::uint64_t a, std::uint64_t b) {
                const std::uint64_t first = x.keys[from + a * x.inner];
                const std::uint64_t second = x.keys[from + b * x.inner];
                return first != second ? first < second : a < b;
            });
            for (std::size_t i = 0, to = x.start(line, k); i < k; ++i, to += x.inner) {
                indices[to] = static_cast<std::int64_t>(x.places[i]);
                copy({from + x.places[i] * x.inner}, {to}, 1);
            }
        }
        return {};
    }
};

// A row of indices for each axis.
struct non_zero {
    static constexpr auto name = "NonZero";
    static constexpr op_facts facts{.runs_on = detail::convertible_types};

    static error types(inference& node) {
        node.output() = {.element = element_type::int64, .shape = dims::filled(2)};
        return {};
    }
    static error shapes(inference& node) {
        node.output().shape[0] = node.shape(0).rank();
        return {};
    }
    static error forward(evaluation& node) {
        const shape& x = node.input(0).shape();
        const tensor truths = detail::scratch_tensor(node, element_type::boolean, x);
        detail::convert_elements(node.input(0), truths);
        std::size_t count = 0;
        for (const std::byte each : truths.bytes()) count += static_cast<std::size_t>(each);
        node.resize(0, element_type::int64, {x.rank(), count});
        std::int64_t* const y = node.output<std::int64_t>().data();
        for (std::size_t at = 0, found = 0; found < count; ++at) {
            if (truths.bytes()[at] == std::byte{}) continue;
            for (std::size_t axis = x.rank(), rest = at; axis-- > 0; rest /= x[axis])
                y[axis * count + found] = static_cast<std::int64_t>(rest % x[axis]);
            ++found;
        }
        return {};
    }
};

using search_ops = op_set<arg_max, arg_min, top_k, non_zero>;

}  // namespace xq::ops
