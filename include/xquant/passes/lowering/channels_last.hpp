// Each integer convolution and pool is made between two Transposes. This pushes the second through the integer
// operators that follow, until it meets the next one's first and both go, or a fully connected layer's weights take it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "xquant/ops/integer.hpp"
#include "xquant/ops/reshape.hpp"
#include "xquant/passes/lowering/layer_constants.hpp"

namespace xq::detail::lowering {

template <class = void>
class layout_keeper {
public:
    explicit layout_keeper(rewriter& edit) : edit_{&edit}, g_{&edit.graph()} {}

    // For each node in order.
    void visit(node_id node) {
        if (g_->is<ops::integer_conv>(node) || g_->is<ops::integer_pool>(node)) mark(g_->result(node));
        if (g_->is<ops::transpose>(node) && integer_type_for(g_->element(g_->input(node)))) join_transposes(node);
        if (g_->is<ops::integer_fully_connected>(node)) absorb_in_weights(node);
        if (const std::size_t count = tensor_inputs(node); count != 0) push_through(node, count);
    }

private:
    void mark(value_id value) {
        channels_last_.resize(store_of(*g_).values.size());
        channels_last_[value.index] = true;
    }
    [[nodiscard]] bool is_marked(value_id value) const {
        return value.index < channels_last_.size() && channels_last_[value.index];
    }

    // The channels-last tensor of which the value is the channels-first form.
    [[nodiscard]] value_id behind(value_id value) const {
        const std::vector<std::int64_t> order = order_of(*g_, g_->producer(value));
        const bool fits = order.size() > 2 && order == moving_axis(order.size(), order.size() - 1, 1);
        return fits ? g_->input(g_->producer(value)) : value_id{};
    }

    // How many leading inputs an operator has whose axes may be in any order.
    [[nodiscard]] std::size_t tensor_inputs(node_id node) const {
        if (g_->is<ops::integer_table>(node)) return 1;
        const bool takes_any = g_->is<ops::integer_add>(node) || g_->is<ops::integer_mul>(node) ||
                               g_->is<ops::integer_rescale>(node) || g_->is<ops::integer_concat>(node);
        return takes_any ? g_->inputs(node).size() : 0;
    }

    void join_transposes(node_id node) {
        const node_id first = g_->producer(g_->input(node));
        const std::vector<std::int64_t> inner = order_of(*g_, first);
        if (inner.empty()) return;
        std::vector<std::int64_t> order = order_of(*g_, node);
        for (std::int64_t& axis : order) axis = inner[static_cast<std::size_t>(axis)];
        if (std::is_sorted(order.begin(), order.end())) return pass_on(*edit_, g_->result(node), g_->input(first));
        edit_->replace(node, g_->apply(ops::transpose{.perm = order}, g_->input(first)));
    }

    void push_through(node_id node, std::size_t count) {
        node_spec spec{.op = g_->op(node), .inputs{g_->inputs(node).begin(), g_->inputs(node).end()}};
        const std::span<value_id> tensors = std::span{spec.inputs}.first(count);
        if (std::any_of(tensors.begin(), tensors.end(), [&](value_id each) { return is_marked(each); }))
            return mark(g_->result(node));
        const dims result = g_->shape(g_->result(node));
        const std::size_t rank = result.rank();
        const auto is_turned = [&](value_id each) { return is_marked(behind(each)) && g_->shape(each).rank() == rank; };
        if (std::none_of(tensors.begin(), tensors.end(), is_turned)) return;

        for (value_id& each : tensors) each = turned(each, rank);
        if (const auto* given = g_->as<ops::integer_concat>(node)) {
            ops::integer_concat moved = *given;
            moved.axis = moving_axis(rank, rank - 1, 1)[result.axis(given->axis).value_or(0)];
            spec.op = moved;
        }
        const value_id made = g_->result(g_->add(spec));
        mark(made);
        edit_->replace(node, move_axis(*g_, made, rank, rank - 1, 1));
    }

    // In channels-last order, at that rank.
    value_id turned(value_id value, std::size_t rank) {
        const dims extents = g_->shape(value);
        if (extents.rank() == rank && behind(value)) return behind(value);
        if (extents.size() == 1) return value;
        if (extents.rank() < rank) {
            const value_id axes = g_->constant("axes", moving_axis(rank - extents.rank(), 0, 0));
            value = folded(*edit_, g_->apply(ops::unsqueeze{}, value, axes));
        }
        return folded(*edit_, move_axis(*g_, value, rank, 1, rank - 1));
    }

    // Before: layer(Flatten(Transpose(x)), w). After: layer(Flatten(x), w with its columns in x's order).
    void absorb_in_weights(node_id node) {
        value_id image = g_->input(node);
        while (g_->facts(g_->producer(image)).only_reshapes) image = g_->input(g_->producer(image));
        const value_id source = behind(image);
        const tensor weights = g_->values(g_->input(node, 1));
        if (!source || !weights.defined() || g_->shape(g_->input(node)).rank() != 2 || weights.size() == 0) return;
        const std::size_t depth = weights.shape()[1];
        const dims extents = g_->shape(image);
        const bool keeps_batch = extents.size(1) == depth || same(extents[0], g_->shape(g_->input(node))[0]);
        if (!keeps_batch || !extents[1].known() || extents[1] == 0 || depth % extents[1].size() != 0) return;

        if (const std::size_t channels = extents[1].size(); channels != depth) {
            std::vector<std::int8_t> codes(weights.size());
            arrange_weights(in_whole_bytes(weights).bytes().data(),
                            {.outputs = weights.shape()[0], .inputs = channels, .taps = depth / channels}, 0,
                            codes.data());
            const tensor moved = stored_codes(codes, weights.shape(), bits_of(weights.type()));
            edit_->set_input(node, 1, g_->constant(std::string{g_->name(g_->input(node, 1))}, moved));
        }
        edit_->set_input(node, 0, g_->apply(ops::flatten{}, source));
    }

    rewriter* edit_;
    any_graph* g_;
    std::vector<bool> channels_last_;  // by value: made by an integer convolution or pool, or elementwise from one
};

}  // namespace xq::detail::lowering
