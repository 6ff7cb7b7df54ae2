// Before: FakeQuant(x), of an activation. After: DequantizeLinear(QuantizeLinear(x)), and the same pair again after
// each operator that only moves those values.
//
// QuantizeLinear fills its type and rounds as ONNX does. A narrower range gets a Clip before it. Another rounding keeps
// the FakeQuant there, from whose values it finds the same codes, unless only standard operators will do.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "xquant/ops/activations.hpp"
#include "xquant/passes/patterns/moved_values.hpp"
#include "xquant/passes/quantizing/quantizers.hpp"
#include "xquant/passes/weights/linear_weight.hpp"

namespace xq::detail {

inline bool rounds_like_onnx(const descriptor& scheme) {
    const bool divides = scheme.convention == convention_kind::onnx || scheme.convention == convention_kind::tflite;
    const bool is_usual = scheme.rounding == rounding_kind::by_convention;
    return divides && (is_usual ? default_rounding(scheme.convention) : scheme.rounding) == rounding_kind::ties_to_even;
}

// Why no pair can stand for the node, or null.
inline const char* get_pair_incompatibility(const descriptor& scheme, bool has_parameters) {
    if (const char* why = get_linear_incompatibility(scheme)) return why;
    if (scheme.granularity.kind != tiling_kind::tensor) return "activations take one scale for the whole tensor";
    if (has_parameters || scheme == describe<default_activations>()) return nullptr;
    return "ONNX chooses parameters in each run only for uint8; give it an observer, and calibrate";
}

class activation_freezer {
public:
    activation_freezer(rewriter& edit, bool standard) : edit_{&edit}, g_{&edit.graph()}, standard_{standard} {}

    error freeze(node_id node) {
        ops::fake_quant op = *g_->as<ops::fake_quant>(node);
        op.label = label_of(*g_, node);
        const block_parameters given = parameters_of(*g_, node);
        const char* obstacle = get_pair_incompatibility(op.scheme, given.firsts.defined());
        if (obstacle != nullptr && standard_) return error{obstacle};
        if (!standard_ && (obstacle != nullptr || !rounds_like_onnx(op.scheme))) stop_observing(node, op);
        if (obstacle != nullptr) return {};
        if (!given.firsts.defined()) return edit_->replace(node, dynamic_pair(g_->input(node))), error{};

        float probe[]{0};
        if (const status valid = given.fake_quantize(op.scheme, probe, probe); !valid.ok()) return error{valid};
        const params chosen{linear_scale(op.scheme, given.firsts.values<float>()[0]),
                            given.seconds.defined() ? code_at(given.seconds, 0) : default_zero_point(op.scheme)};
        const bool stays = !standard_ && !rounds_like_onnx(op.scheme);
        const bool has_pair = is_quantizer(g_->sole_user(g_->result(node)), op.scheme, chosen);
        if (stays && has_pair) return {};
        if (stays) edit_->after(g_->result(node));
        if (!stays && !rounds_like_onnx(op.scheme))
            edit_->note(in_quotes(op.label) + " now rounds as ONNX does, so a code may differ by one");
        const value_id source = stays ? g_->result(node) : clipped(g_->input(node), op, chosen);
        edit_->replace(node, has_pair ? source : pair(source, op, chosen));
        return {};
    }

    void propagate_through(node_id node) {
        const node_id decoder = g_->producer(g_->input(node));
        if (!moves_values(*g_, node) || !decoders_.contains(decoder)) return;
        const operation encoder = g_->op(g_->producer(g_->input(decoder)));
        for (std::size_t index = 0; index < g_->results(node).size(); ++index) {
            const value_id result = g_->result(node, index);
            if (g_->element(result) != element_type::float32 || g_->use_count(result) == 0) continue;
            edit_->after(result);
            edit_->replace(result,
                           pair(result, g_->name(result), encoder, g_->input(decoder, 1), g_->input(decoder, 2)));
        }
    }

private:
    // Four-bit activations are held in bytes, as every integer kernel wants them.
    static const code_storage& storage(descriptor scheme) {
        if (scheme.format == format_kind::integer) scheme.bits = std::max(scheme.bits, 8);
        return *storage_for(scheme);
    }
    static tensor zero_point(const descriptor& scheme, params chosen) {
        return pack_codes(storage(scheme).type, {}, [&](std::size_t) { return chosen.zero_point; });
    }

    void stop_observing(node_id node, ops::fake_quant op) {
        if (!std::exchange(op.observer, std::nullopt)) return;
        edit_->set_input(node, 3, {});
        edit_->set_op(node, op);
    }

    [[nodiscard]] bool is_quantizer(node_id node, const descriptor& scheme, params chosen) const {
        return g_->is<ops::quantize_linear>(node) && g_->values(g_->input(node, 1)) == tensor::scalar(chosen.scale) &&
               g_->values(g_->input(node, 2)) == zero_point(scheme, chosen);
    }

    value_id clipped(value_id x, const ops::fake_quant& op, params chosen) {
        if (op.scheme.format == format_kind::small_float) return x;
        code_range codes{op.scheme.q_min, op.scheme.q_max};
        if (const auto reach = static_cast<std::int32_t>(codes.reach); op.scheme.convention == convention_kind::paddle)
            codes = {std::max(codes.q_min, chosen.zero_point - reach),
                     std::min(codes.q_max, chosen.zero_point + reach)};
        const descriptor& held = storage(op.scheme).format;
        if (codes.q_min == held.q_min && codes.q_max == held.q_max) return x;
        const auto end = [&](const char* suffix, std::int32_t code) {
            return g_->constant(op.label + suffix, tensor::scalar(to_float(code - chosen.zero_point) * chosen.scale));
        };
        return g_->result(g_->add({.op = ops::clip{},
                                   .inputs{x, end(".low", codes.q_min), end(".high", codes.q_max)},
                                   .results{op.label + ".clipped"}}));
    }

    value_id pair(value_id x, const ops::fake_quant& op, params chosen) {
        const value_id scale = g_->constant(op.label + ".scale", tensor::scalar(chosen.scale));
        const bool saturates = op.scheme.format != format_kind::small_float || op.scheme.floats.saturates;
        return pair(x, op.label, ops::quantize_linear{.saturate = saturates}, scale,
                    g_->constant(op.label + ".zero_point", zero_point(op.scheme, chosen)));
    }

    // NOLINTNEXTLINE(performance-unnecessary-value-param): the name may be a value's, which moves
    value_id pair(value_id x, const std::string name, const operation& encoder, value_id scale, value_id zero) {
        const value_id codes = g_->result(g_->add({.op = encoder, .inputs{x, scale, zero}, .results{name + ".codes"}}));
        const node_id decoder =
            g_->add({.op = ops::dequantize_linear{}, .inputs{codes, scale, zero}, .results{name + ".quantized"}});
        decoders_.insert(decoder);
        return g_->result(decoder);
    }

    value_id dynamic_pair(value_id x) {
        const std::string name = g_->name(x);
        const node_id made = g_->add({.op = ops::dynamic_quantize_linear{},
                                      .inputs{x},
                                      .results{name + ".codes", name + ".scale", name + ".zero_point"}});
        return g_->apply(ops::dequantize_linear{}, g_->result(made), g_->result(made, 1), g_->result(made, 2));
    }

    rewriter* edit_;
    any_graph* g_;
    bool standard_;
    std::set<node_id> decoders_;
};

}  // namespace xq::detail
