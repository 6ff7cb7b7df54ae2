// Operators that read or write at the places that a tensor of indices gives. A negative index counts from the end, and
// one that is out of range is an error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "xquant/graph/op_set.hpp"
#include "xquant/ops/common/elementwise.hpp"
#include "xquant/ops/common/indexing.hpp"

namespace xq::ops {

struct gather {
    static constexpr auto name = "Gather";
    static constexpr op_facts facts{.inputs{2}, .alike = 1, .only_moves_values = true};
    std::int64_t axis = 0;

    void attributes(attribute_visitor& visit) { visit("axis", axis); }
    static error types(inference& node) { return detail::require_integers(node, 1); }

    error shapes(inference& node) const {
        const dims& x = node.shape(0);
        XQUANT_TRY(detail::require_axis(node, x.rank(), axis));
        error given =
            detail::give_shape(node, detail::gathered_dims(x, detail::normalize_axis(axis, x.rank()), node.shape(1)));
        if (x.rank() != 1 || detail::followed_count(node) == 0) return given;
        const dims all = detail::contents_of(node, 0);
        dims some;
        for (const dim index : detail::contents_of(node, 1))
            some.push_back(index.known() && all.axis(index.value()) ? all[index.value()] : dim{});
        detail::give_contents(node, some);
        return given;
    }

    error forward(evaluation& node) const {
        const tensor& x = node.input(0);
        const std::span<std::int64_t> places = detail::indices_of(node, node.input(1));
        for (std::int64_t& index : places) {
            XQUANT_TRY(detail::normalize_index(index, x.shape()[axis]));
        }
        detail::take_along(node, x, detail::normalize_axis(axis, x.shape().rank()), places, node.output());
        return {};
    }
};

struct gather_elements {
    static constexpr auto name = "GatherElements";
    static constexpr op_facts facts{
        .since = 11, .inputs{2}, .alike = 1, .runs_on = type_sets::whole_bytes, .only_moves_values = true};
    std::int64_t axis = 0;

    void attributes(attribute_visitor& visit) { visit("axis", axis); }
    static error types(inference& node) { return detail::require_integers(node, 1); }

    error shapes(inference& node) const {
        const dims& x = node.shape(0);
        const dims& y = node.output().shape = node.shape(1);
        if (x.rank() != y.rank())
            return detail::refusal("the input has {} axes, and the indices {}", {x.rank(), y.rank()});
        for (std::size_t other = 0; other < x.rank(); ++other) {
            if (other != detail::normalize_axis(axis, x.rank()) && differ(x[other], y[other]) &&
                y[other].size() > x[other].size())
                return detail::refusal("the indices reach past the input on axis {}", {other});
        }
        return detail::require_axis(node, x.rank(), axis);
    }

    error forward(evaluation& node) const {
        const shape& x = node.input(0).shape();
        const shape& y = node.output().shape();
        const std::span<std::int64_t> indices = detail::indices_of(node, node.input(1));
        detail::placement source = detail::placement_of(x);
        const std::size_t stride = std::exchange(source.strides[detail::normalize_axis(axis, x.rank())], 0);
        const detail::strided_walk walk{y, {detail::placement_of(y), source}};
        const detail::element_copier copy{node.input(0), node.output()};
        for (detail::strided_walk::cursor at{walk, {}}; at.next(1);) {
            std::int64_t index = indices[at.at[0]];
            XQUANT_TRY(detail::normalize_index(index, x[axis]));
            copy({at.at[1] + static_cast<std::size_t>(index) * stride}, {at.at[0]}, 1);
        }
        return {};
    }
};

struct gather_nd {
    static constexpr auto name = "GatherND";
    static constexpr op_facts facts{.since = 11, .inputs{2}, .alike = 1, .only_moves_values = true};
    std::int64_t batch_dims = 0;

    void attributes(attribute_visitor& visit) { visit.since(12)("batch_dims", batch_dims); }
    static error types(inference& node) { return detail::require_integers(node, 1); }

    error shapes(inference& node) const {
        dims y = dims::unranked();
        XQUANT_TRY(detail::tuple_dims(node.shape(0), node.shape(1), batch_dims, y));
        return node.shape(1)[-1].known() ? detail::give_shape(node, y) : error{};
    }

    error forward(evaluation& node) const {
        const tensor& x = node.input(0);
        const auto batch = static_cast<std::size_t>(batch_dims);
        std::span<std::int64_t> slices;
        XQUANT_TRY(detail::normalize_tuples(node, batch, slices));
        const std::size_t inner = node.output().size() / slices.size();
        detail::take_along(node, x.reshaped({x.size() / inner, inner}), 0, slices, node.output());
        return {};
    }
};

// Inputs: x, tuples of indices, and the slices that go there, in order.
struct scatter_nd {
    enum class merging : std::uint8_t { none, add, mul, max, min };

    static constexpr auto name = "ScatterND";
    static constexpr op_facts facts{.since = 11, .inputs{3}, .alike = 1, .runs_on = type_sets::whole_bytes};
    merging reduction = merging::none;

    void attributes(attribute_visitor& visit) {
        visit.since(reduction < merging::max ? 16 : 18)("reduction", reduction, {"none", "add", "mul", "max", "min"});
    }
    error types(inference& node) const {
        if (reduction != merging::none) node.runs_on(0, type_sets::numbers);
        XQUANT_TRY(detail::require_integers(node, 1, 1));
        return detail::require_type(node, 2, {node.element(0)}, name_of(node.element(0)));
    }

    static error shapes(inference& node) {
        node.output().shape = node.shape(0);
        dims wanted = node.shape(2);
        XQUANT_TRY(detail::tuple_dims(node.shape(0), node.shape(1), 0, wanted));
        return !wanted.ranked() || differ(wanted, node.shape(2)) ? detail::refusal("the updates do not fit the indices")
                                                                 : error{};
    }

    error forward(evaluation& node) const {
        using detail::formula;
        constexpr formula merges[]{{}, formula::add, formula::multiply, formula::larger, formula::smaller};
        const tensor& y = node.output();
        std::span<std::int64_t> slices;
        XQUANT_TRY(detail::normalize_tuples(node, 0, slices));
        detail::copy_broadcast(node, node.input(0), y);
        const std::size_t inner = detail::size_between(y.shape(), node.input(1).shape()[-1]);
        const detail::element_copier copy{node.input(2), y};
        for (std::size_t i = 0; i < slices.size(); ++i) {
            const std::size_t first = static_cast<std::size_t>(slices[i]) * inner;
            if (reduction == merging::none) {
                copy({i * inner}, {first}, inner);
                continue;
            }
            const tensor target = run_of(y, first, inner);
            detail::calculate_over(node, {merges[static_cast<std::size_t>(reduction)]}, detail::wide_type_of(y.type()),
                                   {inner}, target, run_of(node.input(2), i * inner, inner), target);
        }
        return {};
    }

private:
    static tensor run_of(const tensor& whole, std::size_t first, std::size_t count) {
        return detail::tensor_at(&whole.bytes()[first * bits_of(whole.type()) / 8], whole.type(), {count});
    }
};

using gather_ops = op_set<gather, gather_elements, gather_nd, scatter_nd>;

}  // namespace xq::ops
