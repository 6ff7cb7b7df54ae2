// Operators that cut a tensor into parts, or join parts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "xquant/graph/any_graph.hpp"
#include "xquant/ops/common/copy.hpp"
#include "xquant/ops/common/shapes.hpp"
#include "xquant/ops/generate.hpp"

namespace xq::detail {

// What a slice takes of one axis.
struct axis_cut {
    dim first;
    dim count;

    axis_cut(dim extent, dim start, dim end, dim step) {
        if (extent.known() && start.known() && end.known() && step.known()) {
            const std::int64_t size = extent.value();
            const std::int64_t back = step.value() < 0 ? 1 : 0;
            first = clamped_place(start.value(), size, 0, size - back);
            count = steps_before(first.value(), clamped_place(end.value(), size, -back, size - back), step.value());
        } else if (start == 0 && step == 1) {
            constexpr std::int64_t past_any_extent = std::int64_t{1} << 62U;
            const dim number = end.known() ? end : extent;
            if (number.known() && number.value() > 0) count = (end.known() ? extent : end).capped();
            if (same(end, extent) || (end.known() && end.value() >= past_any_extent)) count = extent;
        }
    }
};

}  // namespace xq::detail

namespace xq::ops {

// Inputs: x, starts, ends, and optionally axes and steps.
struct slice {
    static constexpr auto name = "Slice";
    static constexpr op_facts facts{.since = 10, .inputs{3, 5}, .alike = 1, .only_moves_values = true};

    static error types(inference& node) { return detail::require_integers(node, 1); }

    static error shapes(inference& node) {
        const dims& x = node.shape(0);
        dims& y = node.output().shape = dims::filled(x.rank());
        integer_list lists[5];
        for (std::size_t input = 1; input < node.input_count(); ++input) {
            const std::optional<integer_list> list = node.integers(input);
            if (!list) return {};
            lists[input] = *list;
            if (node.has(input) && list->size() != lists[1].size())
                return detail::refusal("input {} has {} values, and input 1 has {}",
                                       {input, list->size(), lists[1].size()});
        }
        if (!lists[3].known()) return {};
        const dims axes = node.has(3) ? lists[3].as_dims() : detail::first_axes(lists[1].size());
        XQUANT_TRY(detail::require_axes(node, x.rank(), axes));
        y = x;
        for (std::size_t i = 0; i < axes.rank(); ++i) {
            const dim step = node.has(4) ? lists[4][i] : 1;
            if (step == 0) return detail::refusal("a step is 0");
            const detail::axis_cut cut{x[axes[i].value()], lists[1][i], lists[2][i], step};
            y[axes[i].value()] = cut.count;
            if (x.rank() == 1 && cut.first.known()) follow(node, cut, step);
        }
        return {};
    }

    static bool changes_nothing(const inference& node) {
        const std::optional<integer_list> ends = node.integers(2);
        const std::optional<integer_list> axes = node.integers(3);
        bool keeps = ends && axes && axes->known() && node.shape(0).ranked() && node.is_all(1, 0) && node.is_all(4, 1);
        for (std::size_t i = 0; keeps && i < ends->size(); ++i) {
            const dim extent = node.shape(0)[node.has(3) ? (*axes)[i].value() : static_cast<std::int64_t>(i)];
            keeps = (*ends)[i] == INT64_MAX || same(detail::axis_cut{extent, 0, (*ends)[i], 1}.count, extent);
        }
        return keeps;
    }

    static error forward(evaluation& node) {
        const shape& x = node.input(0).shape();
        detail::placement source = detail::placement_of(x);
        for (std::size_t i = 0; i < node.input(1).size(); ++i) {
            const std::size_t axis = node.has(3) ? detail::normalize_axis(node.integers(3)[i].value(), x.rank()) : i;
            const dim step = node.has(4) ? node.integers(4)[i] : 1;
            source.origin += detail::axis_cut{x[axis], node.integers(1)[i], node.integers(2)[i], step}.first.size() *
                             source.strides[axis];
            source.strides[axis] *= step.size();
        }
        detail::copy_from(node, node.input(0), source, node.output());
        return {};
    }

private:
    static void follow(inference& node, detail::axis_cut cut, dim step) {
        const dims all = detail::contents_of(node, 0);
        dims some;
        for (std::size_t i = 0; all.ranked() && i < cut.count.size(); ++i)
            some.push_back(all[cut.first.size() + i * step.size()]);
        detail::give_contents(node, some);
    }
};

// Inputs: x, and optionally the parts' sizes. Without them the parts are equal; with `num_outputs` the last may be
// smaller.
struct split {
    static constexpr auto name = "Split";
    static constexpr former_attribute former[]{{"split", 1, 13, true}};
    static constexpr op_facts facts{
        .inputs{1, 2}, .outputs{1, any_number}, .alike = 1, .only_moves_values = true, .former_attributes = former};
    std::int64_t axis = 0;
    std::optional<std::int64_t> num_outputs{};

    void attributes(attribute_visitor& visit) {
        visit("axis", axis);
        visit.since(18)("num_outputs", num_outputs);
    }

    error types(inference& node) const {
        if (!node.has(1) && !num_outputs) node.needs_opset(1, 17);
        if (node.has(1) && num_outputs) return detail::refusal("it has both sizes and num_outputs");
        const dim parts = node.has(1) ? node.shape(1).size() : num_outputs.value_or(node.output_count());
        if (differ(parts, node.output_count()))
            return detail::refusal("it has {} results for {} parts", {node.output_count(), parts});
        return detail::require_integers(node, 1);
    }

    error shapes(inference& node) const {
        XQUANT_TRY(detail::require_axis(node, node.shape(0).rank(), axis));
        const dim whole = node.shape(0)[axis];
        const std::size_t parts = node.output_count();
        const std::optional<integer_list> sizes = node.integers(1);
        const dim each = whole.known() && !node.has(1) ? detail::divide_up(whole.size(), parts) : dim{};
        dim left = whole;
        for (std::size_t i = 0; i < parts; ++i) {
            dim size = num_outputs && i + 1 == parts ? left : each;
            if (node.has(1) && sizes) size = (*sizes)[i];
            if (size.known() && (size.value() < 0 || (left.known() && size.value() > left.value())))
                return detail::refusal("part {} of {} elements does not fit into an axis of {}", {i, size, whole});
            node.output(i).shape = node.shape(0);
            node.output(i).shape[axis] = size;
            left = left - size;
        }
        return differ(left, 0) ? detail::refusal("the parts leave {} of {} elements over", {left, whole}) : error{};
    }

    static bool changes_nothing(const inference& node) { return node.output_count() == 1; }

    error forward(evaluation& node) const {
        const tensor& x = node.input(0);
        detail::placement source = detail::placement_of(x.shape());
        for (std::size_t i = 0; i < node.output_count(); ++i) {
            detail::copy_from(node, x, source, node.output(i));
            source.origin +=
                node.output(i).shape()[axis] * source.strides[detail::normalize_axis(axis, x.shape().rank())];
        }
        return {};
    }

    // From opset 18, equal parts must be counted in the attribute. Only the node itself knows how many they are.
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        if (g.opset < 18 || num_outputs || inputs.size() > 1) return {};
        std::size_t parts = 0;
        for (const use each : g.uses(inputs[0])) {
            if (g.as<split>(each.node) == this) parts = g.results(each.node).size();
        }

        const auto made = g.results(
            g.add({.op = split{axis, parts}, .inputs{inputs[0]}, .results = std::vector<std::string>(parts)}));
        return {made.begin(), made.end()};
    }
};

struct concat {
    static constexpr auto name = "Concat";
    static constexpr op_facts facts{.inputs{1, any_number}, .on_codes = code_role::joins};
    std::int64_t axis = 0;

    void attributes(attribute_visitor& visit) { visit.required()("axis", axis); }

    error shapes(inference& node) const {
        dims y = node.shape(0);
        XQUANT_TRY(detail::require_axis(node, y.rank(), axis));
        for (std::size_t input = 1; input < node.input_count(); ++input) {
            dims next = node.shape(input);
            const dim total = y[axis] + next[axis];
            y[axis] = next[axis] = total;
            if (differ(y, next))
                return detail::refusal("input {} differs from those before it on another axis", {input});
            for (std::size_t other = 0; other < y.rank(); ++other) {
                if (next[other].known() || y[other] == dim{}) y[other] = next[other];
            }
        }
        error given = detail::give_shape(node, y);
        dims joined;
        for (std::size_t input = 0; y.rank() == 1 && detail::followed_count(node) != 0 && input < node.input_count();
             ++input)
            detail::append_dims(joined, detail::contents_of(node, input));
        detail::give_contents(node, joined);
        return given;
    }

    static bool changes_nothing(const inference& node) { return node.input_count() == 1; }

    error forward(evaluation& node) const {
        const tensor& y = node.output();
        detail::placement target = detail::placement_of(y.shape());
        for (std::size_t input = 0; input < node.input_count(); ++input) {
            const tensor& x = node.input(input);
            detail::copy_along(node, {x.shape(), {target, detail::placement_of(x.shape())}}, x, y);
            target.origin += x.shape()[axis] * target.strides[detail::normalize_axis(axis, y.shape().rank())];
        }
        return {};
    }
};

using slice_ops = op_set<slice, split, concat>;

}  // namespace xq::ops
