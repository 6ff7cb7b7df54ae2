// Removes from an observed tensor the values that cannot change what its readers compute, so that they do not set its
// range. At run time those values saturate, with the same effect on the readers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

#include "xquant/ops/matmul.hpp"
#include "xquant/ops/pad.hpp"
#include "xquant/ops/pool.hpp"
#include "xquant/ops/softmax.hpp"
#include "xquant/passes/patterns/mask_values.hpp"
#include "xquant/passes/patterns/moved_values.hpp"
#include "xquant/passes/quantizing/attention_masks.hpp"
#include "xquant/passes/quantizing/saturation_range.hpp"

namespace xq::detail {

class signal_filter {
public:
    // Passes every value.
    signal_filter() = default;

    signal_filter(const graph_view& g, node_id quantizer) {
        const value_id value = g.result(quantizer);
        const std::vector<use> uses = g.uses(value);
        if (g.is_output(value) || uses.empty()) return;
        bounds_ = find_unsaturated_range(g, value);
        if (const auto* softmax = g.as<ops::softmax>(g.sole_user(value))) softmax_ = *softmax;

        const node_id producer = g.producer(g.input(quantizer));
        const tensor& fill = g.values(g.input(producer, 2));
        if (g.is<ops::pad>(producer) && is_max_pooled(g, value) && fill.type() == element_type::float32 &&
            fill.size() == 1 && fill.values<float>()[0] < 0) {
            max_pool_padding_ = fill.values<float>()[0];
        }
        may_be_mask_ =
            std::ranges::all_of(find_final_uses(g, value), [&](use read) { return adds_to_scores(g, read.node); });
        find_unread_channels(g, value, uses);
    }

    // `x` is float32. It is returned without a copy if no rule applies.
    [[nodiscard]] tensor apply(const tensor& x) const {
        const bool has_bounds = std::isfinite(bounds_.min) || std::isfinite(bounds_.max);
        const std::optional<float> mask_bound = may_be_mask_ ? find_mask_bound(x.values<float>()) : std::nullopt;
        if (x.size() == 0 || (!has_bounds && !mask_bound && !softmax_ && !max_pool_padding_ && is_unread_.empty()))
            return x;
        const tensor filtered = x.borrowed().owned();
        const view<float> values = filtered.writable<float>();
        if (has_bounds) {
            for (float& value : values) value = std::clamp(value, bounds_.min, bounds_.max);
        }
        if (mask_bound) {
            for (float& value : values) value = value <= *mask_bound ? std::max(value, -max_mask_spread) : value;
        }
        if (max_pool_padding_) std::ranges::replace(values, *max_pool_padding_, 0.0F);
        if (softmax_) clamp_suppressed_scores(values, *softmax_);
        if (!is_unread_.empty()) {
            const std::size_t stride = dims{x.shape()}.size(channel_axis_ + 1).size();
            for (std::size_t first = 0; first < values.size(); first += stride) {
                if (is_unread_[first / stride % is_unread_.size()]) std::fill_n(&values[first], stride, 0.0F);
            }
        }
        return filtered;
    }

private:
    // NOLINTNEXTLINE(misc-no-recursion): as deep as a chain of moves is long
    static bool is_max_pooled(const graph_view& g, value_id value) {
        bool is_pooled = !g.is_output(value);
        for (const use read : g.uses(value)) {
            is_pooled = is_pooled && (g.is<ops::max_pool>(read.node) ||
                                      (moves_values(g, read.node) && g.results(read.node).size() == 1 &&
                                       is_max_pooled(g, g.result(read.node))));
        }
        return is_pooled;
    }

    // The scores more than ln(length) + 7 below their row's maximum have a total probability under 0.001.
    static void clamp_suppressed_scores(view<float> scores, const ops::softmax& softmax) {
        const std::size_t axis = normalize_axis(softmax.axis, scores.shape().rank());
        const std::size_t block_size = size_between(scores.shape(), axis);
        const std::size_t length = softmax.flattens ? block_size : scores.shape()[axis];
        const std::size_t stride = block_size / length;
        const float margin = std::log(static_cast<float>(length)) + 7;
        for (std::size_t row = 0; row < scores.size() / length; ++row) {
            float* const first = &scores[row / stride * block_size + row % stride];
            float max = first[0];
            for (std::size_t i = 0; i < length; ++i) max = std::max(max, first[i * stride]);
            for (std::size_t i = 0; i < length; ++i) first[i * stride] = std::max(first[i * stride], max - margin);
        }
    }

    // Finds the channels whose weights are zero in every layer that reads `value`.
    void find_unread_channels(const graph_view& g, value_id value, const std::vector<use>& uses) {
        const dims& extents = g.shape(value);
        std::vector<bool> is_unread;
        for (const use read : uses) {
            const auto facts = g.weights(read.node);
            const auto* gemm = g.as<ops::gemm>(read.node);
            if (!facts || read.input != facts->data || extents.rank() < 2 || (gemm != nullptr && gemm->trans_a)) return;
            const std::size_t axis = facts->result_axis == 1 ? 1 : extents.rank() - 1;
            if (!extents[axis].known() || (!is_unread.empty() && axis != channel_axis_)) return;
            channel_axis_ = axis;
            is_unread.resize(extents[axis].size(), true);
            const value_id weight = g.input(read.node, facts->weight);
            const value_id stored = g.is<ops::fake_quant>(g.producer(weight)) ? g.input(g.producer(weight)) : weight;
            if (!mark_read_channels(g.values(stored), *facts, is_unread)) return;
        }
        is_unread_ = std::move(is_unread);
    }

    // Returns whether any channel remains unread.
    static bool mark_read_channels(const tensor& weight, const weight_facts& facts, std::vector<bool>& is_unread) {
        if (weight.type() != element_type::float32) return false;
        const bool is_depthwise = weight.shape()[facts.summed_axis] == 1 && is_unread.size() != 1;
        const std::size_t axis = is_depthwise ? facts.channel_axis : facts.summed_axis;
        const result<range> ends = min_max(weight.values<float>());
        if (weight.shape()[axis] != is_unread.size() || !ends.ok()) return false;
        const float negligible = abs_max(ends.value()) * 0x1p-24F;
        const std::size_t stride = dims{weight.shape()}.size(axis + 1).size();
        auto unread_count = std::ranges::count(is_unread, true);
        for (std::size_t first = 0; first < weight.size() && unread_count != 0; first += stride) {
            const std::size_t channel = first / stride % is_unread.size();
            const std::span row{&weight.values<float>()[first], stride};
            if (!is_unread[channel] || std::ranges::all_of(row, [&](float w) { return std::abs(w) <= negligible; }))
                continue;
            is_unread[channel] = false;
            --unread_count;
        }
        return unread_count != 0;
    }

    range bounds_ = unbounded_range;
    std::optional<ops::softmax> softmax_;
    std::optional<float> max_pool_padding_;
    bool may_be_mask_ = false;
    std::vector<bool> is_unread_;
    std::size_t channel_axis_ = 0;
};

}  // namespace xq::detail
