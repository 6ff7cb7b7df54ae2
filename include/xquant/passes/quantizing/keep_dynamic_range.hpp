// Before: Log(f(FakeQuant(x))), where f scales with its input, as a spectrum's power and mel filters do. After:
// Log(f(x)). A logarithm turns relative errors into absolute ones, and 8-bit codes give quiet frames huge relative
// errors.
#pragma once

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>

#include "xquant/ops/maths.hpp"
#include "xquant/ops/pad.hpp"
#include "xquant/ops/reduce.hpp"
#include "xquant/ops/slice.hpp"
#include "xquant/passes/patterns/channel_affine.hpp"
#include "xquant/passes/patterns/clamp.hpp"
#include "xquant/passes/patterns/moved_values.hpp"
#include "xquant/passes/quantizing/quantizers.hpp"

namespace xq::detail {

struct keep_dynamic_range {
    static constexpr auto name = "keep_dynamic_range";

    static void run(rewriter& edit) {
        const any_graph& g = edit.graph();
        std::set<value_id> needs_relative_precision;
        for (const node_id node : g.nodes() | std::views::reverse) {
            const bool passes_need = needs_relative_precision.contains(g.result(node)) && scales_with_input(g, node);
            if (passes_need || g.is<ops::log>(node)) needs_relative_precision.insert_range(g.inputs(node));
        }
        edit.for_each_node([&](node_id node) {
            if (quantizes(g, node) && !g.is_constant(g.input(node)) &&
                needs_relative_precision.contains(g.result(node)))
                edit.replace(node, g.input(node));
        });
    }

private:
    // A uniform constant that is added counts as the epsilon that keeps the logarithm finite.
    static bool scales_with_input(const graph_view& g, node_id node) {
        const auto is_offset = [&](value_id input) {
            const tensor& constant = g.values(quantizes(g, g.producer(input)) ? g.input(g.producer(input)) : input);
            if (constant.type() != element_type::float32) return false;
            const view<const float> values = constant.values<float>();
            return std::ranges::adjacent_find(values, std::not_equal_to{}) != values.end();
        };
        if (const auto facts = g.weights(node))
            return facts->linear && !(facts->bias && is_offset(g.input(node, *facts->bias)));
        if (shifts(g, node)) return std::ranges::none_of(g.inputs(node), is_offset);
        return quantizes(g, node) || moves_values(g, node) || clamp_of(g, node) || scales(g, node) ||
               is_any_of<ops::pow, ops::sqrt, ops::abs, ops::neg, ops::max, ops::pad, ops::concat, ops::reduce_sum,
                         ops::reduce_mean, ops::reduce_l2, ops::reduce_sum_square>(g, node);
    }

    template <class... Ops>
    static bool is_any_of(const graph_view& g, node_id node) {
        return (g.is<Ops>(node) || ...);
    }
};

}  // namespace xq::detail
