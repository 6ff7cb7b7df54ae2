// Rewrites the Q/DQ patterns that the default optimizations of ONNX Runtime or OpenVINO compute wrongly. Every rewrite
// keeps the model's values, and `lower` still finds the same integer operators.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "xquant/ops/matmul.hpp"
#include "xquant/ops/pad.hpp"
#include "xquant/ops/pool.hpp"
#include "xquant/ops/reduce.hpp"
#include "xquant/ops/reshape.hpp"
#include "xquant/passes/patterns/fusion_barrier.hpp"
#include "xquant/passes/patterns/moved_values.hpp"
#include "xquant/passes/weights/guard_pointwise_weights.hpp"
#include "xquant/passes/weights/linear_weight.hpp"

namespace xq {
namespace detail {

class portable_rewriter {
public:
    explicit portable_rewriter(rewriter& edit) : edit_{&edit}, g_{&edit.graph()} {}

    void visit(node_id node) {
        const node_id decoder = find_source_node(*g_, g_->input(node));
        const bool has_codes = g_->is<ops::dequantize_linear>(decoder) && !g_->is_constant(g_->input(decoder));
        const bool has_8_bit_codes = has_codes && bits_of(g_->element(g_->input(decoder))) == 8;
        if (!has_8_bit_codes) keep_input_precision(node);
        if (!has_codes)
            return keep_reduced_axes<ops::reduce_max, ops::reduce_min, ops::reduce_sum, ops::reduce_mean>(node);
        if (g_->is<ops::average_pool>(node)) return rewrite_average_pool(node, decoder);
        const auto facts = g_->weights(node);
        if (!facts) return;
        const value_id weight = g_->input(node, facts->weight);
        const node_id weight_decoder = find_source_node(*g_, weight);
        if (has_8_bit_codes) avoid_saturation(weight_decoder);
        if (g_->is<ops::dequantize_linear>(weight_decoder) && !g_->is_constant(g_->input(weight_decoder)))
            avoid_saturation(decoder);
        // ONNX Runtime would quantize a float weight or bias here by itself, to saturating or overflowing codes.
        if (g_->is_constant(weight) || (facts->bias && g_->is_constant(g_->input(node, *facts->bias))))
            insert_fusion_barrier(*edit_, g_->result(node));
    }

private:
    // ONNX Runtime fuses a product with the DQ of its weight into a kernel that rounds the other input to 8 bits.
    void keep_input_precision(node_id node) {
        const node_id decoder = find_source_node(*g_, g_->input(node, 1));
        if ((!g_->is<ops::matmul>(node) && !g_->is<ops::gemm>(node)) || !g_->is<ops::dequantize_linear>(decoder) ||
            !g_->is_constant(g_->input(decoder))) {
            return;
        }
        edit_->name_like({});
        edit_->set_input(node, 1, g_->apply(ops::sum{}, g_->input(node, 1)));
    }

    // OpenVINO moves a layer's per-channel scales past a reduction, and applies them to the wrong axis if that drops
    // one.
    template <class Reduction, class... Others>
    void keep_reduced_axes(node_id node) {
        if (const auto* op = g_->as<Reduction>(node); op != nullptr && !op->keep_dims) {
            const value_id axes = g_->input(node, 1);
            if (!g_->is_constant(axes) || g_->values(axes).size() == 0) return;
            const value_id reduced = g_->apply(Reduction{}, g_->input(node), axes);
            edit_->name_like({});
            edit_->replace(node, g_->apply(ops::squeeze{}, reduced, axes));
        } else if constexpr (sizeof...(Others) != 0) {
            keep_reduced_axes<Others...>(node);
        }
    }

    // Both runtimes multiply uint8 by uint8 exactly, so an operand with large int8 codes gets 128 added to them.
    void avoid_saturation(node_id decoder) {
        const auto* op = g_->as<ops::dequantize_linear>(decoder);
        const value_id codes = g_->input(decoder);
        const value_id zero_points = g_->input(decoder, 2);
        if (op == nullptr || op->block_size != 0 || g_->values(zero_points).type() != element_type::int8) return;
        if (g_->is_constant(codes)) {
            const auto is_small = [](std::int8_t code) { return -64 <= code && code <= 64; };
            if (std::ranges::all_of(g_->values(codes).values<std::int8_t>(), is_small)) return;
            make_unsigned(codes);
        }
        make_unsigned(zero_points);
    }

    void make_unsigned(value_id constant) {
        const tensor shifted = tensor::allocate(element_type::uint8, g_->values(constant).shape());
        std::ranges::transform(g_->values(constant).bytes(), shifted.writable_bytes().begin(),
                               [](std::byte code) { return code ^ std::byte{0x80}; });
        const value_id replacement = edit_->constant_like(constant, shifted);
        for (const use read : g_->uses(constant)) edit_->set_input(read.node, read.input, replacement);
    }

    // With count_include_pad, OpenVINO pads with the code 0 rather than the zero point, and both runtimes divide
    // wrongly under ceil_mode. ONNX Runtime fails to load a quantized pool that has a dilations attribute.
    void rewrite_average_pool(node_id node, node_id decoder) {
        ops::average_pool op = *g_->as<ops::average_pool>(node);
        const auto is_one = [](std::int64_t dilation) { return dilation == 1; };
        if (std::ranges::all_of(op.window.dilations, is_one)) op.window.dilations.clear();
        const bool pads_with_code_0 = g_->values(g_->input(decoder, 2)).is_zero();
        if (op.count_include_pad && (op.window.ceil_mode || !pads_with_code_0)) {
            if (const auto pads = find_explicit_pads(op.window, g_->shape(g_->input(node)))) {
                if (std::ranges::max(*pads) != 0) edit_->set_input(node, 0, add_padding(node, decoder, *pads));
                op.window.pads.clear();
                op.window.auto_pad = padding::given;
                op.count_include_pad = false;
            }
        }
        if (operation{op} != g_->op(node)) edit_->set_op(node, op);
        if (!op.window.dilations.empty() || (op.count_include_pad && op.window.ceil_mode))
            insert_fusion_barrier(*edit_, g_->result(node));
    }

    // Returns the amounts of a Pad that can replace the window's own padding.
    static std::optional<std::vector<std::int64_t>> find_explicit_pads(const ops::sliding& window, const dims& input) {
        const std::size_t axis_count = window.kernel_shape.size();
        const std::size_t rank = axis_count + 2;
        // Any extent gives the same padding, unless auto_pad derives it from the extent and a stride.
        dims extents = input.ranked() ? input : dims::filled(rank);
        std::vector<std::int64_t> pads(2 * rank);
        for (std::size_t axis = 0; axis < axis_count; ++axis) {
            const bool has_stride = !window.strides.empty() && window.strides[axis] != 1;
            if (extents[axis + 2].known()) continue;
            if (has_stride && window.auto_pad >= padding::same) return std::nullopt;
            extents[axis + 2] = INT32_MAX;
        }
        if (axis_count > max_window_axes) return std::nullopt;
        for (std::size_t axis = 0; axis < axis_count; ++axis) {
            const auto [slide, padded] =
                window_over{window, extents, nullptr}.along(axis + max_window_axes - axis_count);
            const std::size_t after = padded - slide.inputs - static_cast<std::size_t>(slide.before);
            // Under ceil_mode, a window that starts in the end padding is dropped, but one that starts in a Pad is not.
            if (window.ceil_mode && after != 0 && after + slide.stride > slide.span()) return std::nullopt;
            pads[axis + 2] = slide.before;
            pads[rank + axis + 2] = static_cast<std::int64_t>(after);
        }
        return pads;
    }

    value_id add_padding(node_id pool, node_id decoder, const std::vector<std::int64_t>& pads) {
        const value_id scale = g_->input(decoder, 1);
        const value_id zero_point = g_->input(decoder, 2);
        edit_->name_like({});
        const value_id padded = g_->apply(ops::pad{}, g_->input(pool), g_->constant("pads", pads));
        const value_id codes = g_->apply(ops::quantize_linear{}, padded, scale, zero_point);
        return g_->apply(ops::dequantize_linear{}, codes, scale, zero_point);
    }

    rewriter* edit_;
    any_graph* g_;
};

}  // namespace detail

struct make_portable {
    static constexpr auto name = "make_portable";

    static error run(rewriter& edit) {
        if (edit.graph().count<ops::dequantize_linear>() == 0) return {};
        detail::portable_rewriter portable{edit};
        edit.for_each_node([&](node_id node) { portable.visit(node); });
        return detail::apply_rule(detail::guard_pointwise_weights{}, edit);
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
