// Softmax and its logarithm. Before opset 13 they ran over all the axes from `axis` on, which `flattens` keeps.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "xquant/graph/any_graph.hpp"
#include "xquant/ops/common/shapes.hpp"
#include "xquant/ops/floats/work.hpp"
#include "xquant/ops/generate.hpp"
#include "xquant/ops/rearrange.hpp"
#include "xquant/ops/reshape.hpp"

namespace xq {
namespace detail {

// `spare` is as long as the row. y may be x.
inline void softmax_row(bool logarithm, const float* x, float* y, std::size_t count, float* spare) {
    const auto [peak, sum] = floating::best<floating::softmax_loop>()(x, logarithm ? spare : y, count);
    if (!logarithm) return;
    const float log_of_sum = std::log(sum);
    combine(floating::arithmetic::subtract, x, 1, &peak, 0, y, count);
    combine(floating::arithmetic::subtract, y, 1, &log_of_sum, 0, y, count);
}

inline void run_softmax(evaluation& node, std::int64_t given_axis, bool flattens, bool logarithm) {
    const auto x = node.input<float>(0);
    const auto y = node.output<float>();
    const std::size_t axis = normalize_axis(given_axis, x.shape().rank());
    const std::size_t slab = size_between(x.shape(), axis);
    const std::size_t length = flattens ? slab : x.shape()[axis];
    const std::size_t inner = slab / length;
    // Along an inner axis, so many columns at a time are turned into rows.
    const auto at_once = min<std::size_t>(inner, 64);
    const std::size_t pieces = divide_up(inner, at_once);
    const floating::shared_tasks all{node, x.size() / slab * pieces, at_once * length, (at_once + 1) * length};
    all.run([&](interval tasks, float* spare) {
        float* const rows = spare + length;
        for (std::size_t task = tasks.first; task < tasks.last; ++task) {
            if (inner == 1) {
                softmax_row(logarithm, x.data() + task * slab, y.data() + task * slab, length, spare);
                continue;
            }
            const std::size_t start = task / pieces * slab + task % pieces * at_once;
            const std::size_t count = min(at_once, inner - task % pieces * at_once);
            floating::transpose(x.data() + start, inner, rows, length, length, count);
            for (std::size_t i = 0; i < count; ++i)
                softmax_row(logarithm, rows + i * length, rows + i * length, length, spare);
            floating::transpose(rows, length, y.data() + start, inner, count, length);
        }
    });
}

template <bool Logarithm>
struct basic_softmax {
    static constexpr auto name = Logarithm ? "LogSoftmax" : "Softmax";
    static constexpr op_facts facts{.runs_on = floating::float32_only,
                                    .on_codes = Logarithm ? code_role::none : code_role::maps};
    std::int64_t axis = -1;
    bool flattens = false;

    // The default axis changed too, so it is always written.
    void attributes(attribute_visitor& visit) {
        if (visit.reading() && visit.opset() < 13) *this = {1, true};
        (visit.reading() ? visit : visit.required())("axis", axis);
    }
    error types(inference& node) const {
        if (!is_last(node.shape(0))) node.needs_opset(flattens ? 1 : 13, flattens ? 12 : newest_opset);
        return {};
    }
    error shapes(inference& node) const {
        node.output().shape = node.shape(0);
        return require_axis(node, node.shape(0).rank(), axis);
    }
    error forward(evaluation& node) const {
        run_softmax(node, axis, flattens, Logarithm);
        return {};
    }
    // Either meaning, by a softmax along the last axis, if the graph's opset has the other.
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        const value_id x = inputs[0];
        const dims extents = g.shape(x);
        if (is_last(extents) || flattens == (g.opset < 13)) return {};
        if (flattens) {
            const value_id rows = g.apply(basic_softmax{}, g.apply(ops::flatten{axis}, x));
            return {g.apply(ops::reshape{}, rows, g.apply(ops::shape_of{}, x))};
        }
        const auto place = extents.axis(axis);
        if (!place) return {};
        ops::transpose swap;
        for (std::size_t i = 0; i < extents.rank(); ++i) swap.perm.push_back(static_cast<std::int64_t>(i));
        std::swap(swap.perm[*place], swap.perm.back());
        return {g.apply(swap, g.apply(basic_softmax{}, g.apply(swap, x)))};
    }

private:
    // Then both meanings agree.
    [[nodiscard]] bool is_last(const dims& x) const {
        return axis == -1 || (x.ranked() && x.axis(axis) == x.rank() - 1);
    }
};

}  // namespace detail

namespace ops {

using softmax = detail::basic_softmax<false>;
using log_softmax = detail::basic_softmax<true>;

using softmax_ops = op_set<softmax, log_softmax>;

}  // namespace ops
}  // namespace xq
