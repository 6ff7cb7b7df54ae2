// What each node of a float graph could do on codes, taken by itself, or why it could do nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xquant/codec/min_max.hpp"
#include "xquant/codec/observers/range_observers.hpp"
#include "xquant/ops/quantized/quantize_linear.hpp"
#include "xquant/passes/patterns/channel_affine.hpp"
#include "xquant/passes/patterns/clamp.hpp"
#include "xquant/passes/patterns/layer_choice.hpp"
#include "xquant/passes/quantizing/attention_masks.hpp"
#include "xquant/passes/quantizing/deployment_target.hpp"

namespace xq::detail {

struct coded_node {
    enum class kind : std::uint8_t {
        none,
        layer,    // it has a constant weight
        tail,     // a bias, a batch norm or a clamp that is one operator with the layer before it
        carries,  // its results keep its input's parameters
        clamps,
        computes,
    };

    kind is = kind::none;
    std::vector<std::uint32_t> data;  // the inputs that would hold codes
    std::string float_reason;         // empty for a node that makes no floats
};

class coded_nodes {
public:
    using enum coded_node::kind;

    // Given `operators`, only nodes with those names count, and the tails of their layers.
    coded_nodes(const graph_view& g, std::span<const std::string> skip, std::span<const std::string> operators,
                deployment_target target)
        : g_{&g}, skip_{skip}, operators_{operators}, target_{target}, nodes_(store_of(g).nodes.size()) {
        for (const node_id node : g.nodes()) {
            if ((*this)[node].is == tail) continue;
            nodes_[node.index] = classify(node);
            if ((*this)[node].is == layer) mark_tails(node);
        }
    }

    [[nodiscard]] const coded_node& operator[](node_id node) const { return nodes_[node.index]; }
    [[nodiscard]] bool takes_codes(use read) const {
        const std::vector<std::uint32_t>& data = (*this)[read.node].data;
        return std::find(data.begin(), data.end(), read.input) != data.end();
    }
    void leave(node_id node, std::string why) { nodes_[node.index] = refused(std::move(why)); }

private:
    static coded_node refused(std::string why) { return {none, {}, std::move(why)}; }

    [[nodiscard]] coded_node classify(node_id node) const {
        const element_type type = g_->element(g_->result(node));
        if (type != element_type::undefined && !type_sets::floats.has(type)) return {};
        if (g_->is<ops::dequantize_linear>(node) || !g_->bodies(node).empty()) return {};
        if (const std::string* glob = skipped_by(*g_, node, skip_)) return refused("skipped by " + in_quotes(*glob));
        if (!is_selected(*g_, node, operators_)) return refused("its operator is not among those asked for");
        if (type != element_type::float32)
            return refused(type == element_type::undefined ? "its type is unknown" : "only float32 is quantized");

        if (const auto facts = g_->weights(node)) {
            const value_id weight = g_->input(node, facts->weight);
            if (g_->values(weight).defined() && g_->values(weight).size() != 0)
                return {layer, {static_cast<std::uint32_t>(facts->data)}, {}};
            const node_id source = g_->producer(weight);
            if (g_->is<ops::dequantize_linear>(source) && g_->is_constant(g_->input(source)))
                return refused("its weight is quantized already");
            if (g_->default_of(weight).defined()) return refused("its weight is an input, which a run may replace");
            if (g_->facts(node).on_codes == code_role::none) return refused("its weight is not a constant");
        }
        return classify_weightless(node);
    }

    [[nodiscard]] coded_node classify_weightless(node_id node) const {
        const op_facts& facts = g_->facts(node);
        const bool moves = moves_values(*g_, node);
        const bool is_clamp = clamp_of(*g_, node).has_value();
        if (!moves && !is_clamp && facts.on_codes == code_role::none) return refused("it has no integer form");
        const bool has_one = moves || is_clamp || facts.on_codes == code_role::maps;

        coded_node made{is_clamp ? clamps : computes, {}, {}};
        if (moves) made.is = carries;
        bool varies = false;
        for (std::uint32_t index = 0; index < g_->inputs(node).size(); ++index) {
            const value_id input = g_->input(node, index);
            if (made.is == computes && ruins_range({node, index}))
                return refused("the constant " + in_quotes(g_->name(input)) +
                               " is a mask or huge, and would ruin a range");
            if (has_one && index > 0) {
                if (made.is == computes && facts.elementwise && !is_scalar_constant(input))
                    return refused("its second input is not one constant");
            } else if (g_->element(input) == element_type::float32) {
                made.data.push_back(index);
                varies = varies || !g_->is_constant(input);
            }
        }
        return varies ? made : refused("it only reads constants");
    }

    [[nodiscard]] bool is_scalar_constant(value_id value) const {
        return g_->is_constant(value) && g_->values(value).size() == 1;
    }

    // Returns whether the input is a constant whose values would dominate the range of the node's result. Firmware has
    // no float to fall back on: it clamps attention masks, and takes any other finite constant.
    [[nodiscard]] bool ruins_range(use read) const {
        const tensor& constant = g_->values(g_->input(read.node, read.input));
        if (constant.type() != element_type::float32) return false;
        const bool is_attention_mask = find_mask_input(*g_, read.node) == read.input;
        const result<range> ends = min_max(constant.values<float>());
        if (target_ == deployment_target::firmware) return !ends.ok() && !is_attention_mask;
        return is_attention_mask || !ends.ok() || abs_max(ends.value()) >= 1e4F ||
               (ends.value().min <= -100 && ends.value().max == 0);
    }

    void mark_tails(node_id node) {
        const weight_facts facts = g_->weights(node).value_or(weight_facts{});
        const std::size_t channels = facts.channels_of(g_->values(g_->input(node, facts.weight)).shape());
        bool clamped = false;
        for (value_id value = g_->result(node); const node_id next = g_->sole_user(value); value = g_->result(next)) {
            const bool is_clamp = g_->input(next) == value && clamp_of(*g_, next);
            clamped = clamped || is_clamp;
            if (!is_clamp && (clamped || !affine_after(*g_, next, value, facts.result_axis, channels))) return;
            if (skipped_by(*g_, next, skip_) != nullptr) return;
            nodes_[next.index] = {tail, {g_->input(next) == value ? 0U : 1U}, {}};
        }
    }

    const graph_view* g_;
    std::span<const std::string> skip_;
    std::span<const std::string> operators_;
    deployment_target target_;
    std::vector<coded_node> nodes_;
};

}  // namespace xq::detail
