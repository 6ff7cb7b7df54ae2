// The input range outside which a value's readers are constant, as Relu is below 0 and Sigmoid is beyond 15. It is
// found by evaluating the readers, so it covers composed activations and custom operators.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <map>
#include <vector>

#include "xquant/graph/session.hpp"
#include "xquant/passes/patterns/moved_values.hpp"
#include "xquant/passes/quantizing/quantizers.hpp"

namespace xq::detail {

inline constexpr range unbounded_range{-std::numeric_limits<float>::infinity(), std::numeric_limits<float>::infinity()};

// Tabulates the elementwise functions of one value on a geometric grid: 0, and from 1/16 to 2^20 on either side.
class saturation_probe {
public:
    explicit saturation_probe(const graph_view& g) : g_{&g} {
        constexpr int steps_per_octave = 8;
        for (int step = -4 * steps_per_octave; step <= 20 * steps_per_octave; ++step) {
            const float magnitude = std::exp2(static_cast<float>(step) / steps_per_octave);
            grid_.insert(grid_.end(), {-magnitude, magnitude});
        }
        std::ranges::sort(grid_);
    }

    range find_range(value_id value) {
        constexpr std::size_t max_table_count = 32;
        const tensor grid = tensor::copy_of(grid_);
        std::vector<use> pending;
        for (std::vector<value_id> sources{value}; !sources.empty();) {
            const std::vector<use> uses = find_final_uses(*g_, sources.back());
            sources.pop_back();
            for (const use read : uses) {
                if (quantizes(*g_, read.node) || g_->facts(read.node).on_codes == code_role::joins) {
                    sources.push_back(g_->result(read.node));
                    continue;
                }
                if (!g_->facts(read.node).elementwise) return unbounded_range;
                tables_[g_->input(read.node, read.input)] = grid;
                pending.push_back(read);
            }
        }
        for (std::size_t i = 0; i < pending.size() && tables_.size() < max_table_count; ++i) {
            if (!tabulate(pending[i].node)) continue;
            const std::vector<use> uses = g_->uses(g_->result(pending[i].node));
            pending.insert(pending.end(), uses.begin(), uses.end());
        }

        range bounds{0, 0};
        for (const auto& [tabulated, table] : tables_) {
            const auto is_tabulated = [&](use read) { return tables_.contains(g_->result(read.node)); };
            if (!g_->is_output(tabulated) && std::ranges::all_of(g_->uses(tabulated), is_tabulated)) continue;
            const range varying = find_varying_range(table.values<float>());
            bounds = {std::min(bounds.min, varying.min), std::max(bounds.max, varying.max)};
        }
        return bounds;
    }

private:
    // Returns whether the node's result has a new table.
    bool tabulate(node_id node) {
        if (!g_->facts(node).elementwise || g_->results(node).size() != 1 || tables_.contains(g_->result(node)))
            return false;
        std::vector<tensor> inputs;
        for (const value_id input : g_->inputs(node)) {
            const tensor& constant = g_->values(input);
            const auto table = tables_.find(input);
            if (input && table == tables_.end() && (!constant.defined() || constant.size() != 1)) return false;
            inputs.push_back(table != tables_.end() ? table->second : constant.reshaped({}));
        }
        const auto results = evaluate(g_->op(node), inputs);
        if (!results.ok() || results.value()[0].type() != element_type::float32) return false;
        tables_[g_->result(node)] = results.value()[0];
        return true;
    }

    // A function is saturated where it stays within 2^-20 of its limit, relative to its variation over [-1, 1].
    [[nodiscard]] range find_varying_range(view<const float> table) const {
        const auto get_value = [&](float x) {
            return table[static_cast<std::size_t>(std::ranges::lower_bound(grid_, x) - grid_.begin())];
        };
        const float tolerance =
            (std::abs(get_value(1) - get_value(0)) + std::abs(get_value(0) - get_value(-1))) * 0x1p-20F;
        if (!std::isfinite(tolerance)) return unbounded_range;
        std::size_t low = 0;
        std::size_t high = grid_.size() - 1;
        while (low < high && std::abs(table[low + 1] - table[0]) <= tolerance) ++low;
        while (high > low && std::abs(table[high - 1] - table[grid_.size() - 1]) <= tolerance) --high;
        return {low == 0 ? unbounded_range.min : grid_[low],
                high == grid_.size() - 1 ? unbounded_range.max : grid_[high]};
    }

    const graph_view* g_;
    std::vector<float> grid_{0};
    std::map<value_id, tensor> tables_;
};

// The range holds 0. An end is infinite where some reader does not saturate.
inline range find_unsaturated_range(const graph_view& g, value_id value) {
    return saturation_probe{g}.find_range(value);
}

}  // namespace xq::detail
