// OpenVINO's CompressQuantizeWeights. Before: FakeQuantize(w, limits) with constant inputs and 3 to 256 levels. After:
//
//   levels   FakeQuantize(float(uint8 k), 0, levels - 1, output limits), which gives the same bits
//   affine   (float(codes) - zero_point) * scale, with 4-bit codes for up to 16 levels
//
// Where the model itself casts the result to integers, those integers are stored. A DequantizeLinear with a scale of 1
// is the conversion to float, since nothing folds it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "xquant/codec/compress_levels.hpp"
#include "xquant/graph/pass.hpp"
#include "xquant/graph/session.hpp"
#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/cast.hpp"
#include "xquant/ops/quantized/level_quantize.hpp"
#include "xquant/passes/patterns/constant_inputs.hpp"
#include "xquant/passes/patterns/layer_choice.hpp"
#include "xquant/passes/weights/linear_weight.hpp"

namespace xq {

enum class level_form : std::uint8_t { affine, levels };

struct compress_level_weights {
    static constexpr auto name = "compress_level_weights";

    level_form form = level_form::affine;
    std::vector<std::string> skip{};

    [[nodiscard]] bool match(const any_graph& g, node_id node) const {
        const auto* op = g.as<ops::level_quantize>(node);
        if (op == nullptr || op->levels.value_or(0) < 3 || op->levels.value_or(0) > 256) return false;
        for (const value_id input : g.inputs(node)) {
            if (g.values(input).type() != element_type::float32) return false;
        }
        return detail::skipped_by(g, node, skip) == nullptr;
    }

    error rewrite(rewriter& edit, node_id node) const {
        const any_graph& g = edit.graph();
        const std::string weight = g.name(g.input(node));
        const node_id narrowing = g.sole_user(g.result(node));
        const code_storage* storage = detail::storage_of(g.element(g.result(narrowing)));
        error failed;
        if (g.is<ops::cast>(narrowing) && storage != nullptr && storage->format.format == format_kind::integer) {
            failed = store_own_codes(edit, node, narrowing, weight);
        } else {
            failed = form == level_form::levels ? store_levels(edit, node, weight) : store_affine(edit, node, weight);
        }
        return detail::about_tensor(weight, failed);
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    using code_storage = detail::code_storage;

    static level_limits limits_of(const any_graph& g, node_id node) {
        return g.as<ops::level_quantize>(node)->limits([&](std::size_t i) { return g.values(g.input(node, i)); });
    }

    static value_id as_floats(rewriter& edit, const std::string& weight, const tensor& codes) {
        return detail::add_decoder(edit.graph(), weight, {codes, tensor::scalar(1.0F), {}});
    }

    static error store_levels(rewriter& edit, node_id node, const std::string& weight) {
        const any_graph& g = edit.graph();
        const tensor values = g.values(g.input(node));
        const level_limits given = limits_of(g, node);
        const tensor codes = tensor::allocate(element_type::uint8, values.shape());
        if (const status done = quantize_levels(given, values.values<float>(), codes.writable<std::uint8_t>());
            !done.ok())
            return error{done};
        edit.set_input(node, 0, as_floats(edit, weight, codes));
        edit.set_input(node, 1, edit.constant(weight + ".low", tensor::scalar(0.0F)));
        edit.set_input(node, 2, edit.constant(weight + ".high", tensor::scalar(static_cast<float>(given.levels - 1))));
        return {};
    }

    static error store_affine(rewriter& edit, node_id node, const std::string& weight) {
        const any_graph& g = edit.graph();
        const tensor values = g.values(g.input(node));
        const level_limits given = limits_of(g, node);
        if (!param_shape(given).valid()) return error{errc::shape_mismatch};
        const tensor scales = tensor::allocate(element_type::float32, param_shape(given));
        const tensor zero_points = tensor::allocate(element_type::float32, scales.shape());
        std::vector<std::byte> codes(values.size());
        const auto kind =
            compress_levels(given, values.values<float>(), codes, {scales.writable<float>().data(), scales.size()},
                            {zero_points.writable<float>().data(), scales.size()});
        if (!kind.ok()) return error{kind.status()};

        const descriptor format{.bits = kind.value().bits, .q_min = kind.value().is_signed ? -1 : 0};
        const auto code = [&](std::size_t i) { return std::to_integer<int>(codes[i]); };
        value_id made =
            as_floats(edit, weight, detail::pack_codes(detail::storage_for(format)->type, values.shape(), code));
        if (kind.value().has_zero_points)
            made = edit.apply(ops::sub{}, made, edit.constant(weight + ".shift", zero_points));
        edit.replace(node, edit.apply(ops::mul{}, made, edit.constant(weight + ".step", scales)));
        return {};
    }

    static error store_own_codes(rewriter& edit, node_id node, node_id narrowing, const std::string& weight) {
        const any_graph& g = edit.graph();
        auto codes = evaluate(g.op(node), detail::constant_inputs(g, node));
        if (codes.ok()) codes = evaluate(g.op(narrowing), codes.value());
        if (!codes.ok()) return codes.status();
        const node_id widening = g.sole_user(g.result(narrowing));
        if (g.is<ops::cast>(widening) && g.element(g.result(widening)) == element_type::float32) {
            edit.replace(widening, as_floats(edit, weight, codes.value()[0]));
        } else {
            edit.replace(narrowing, edit.constant(weight + ".codes", codes.value()[0]));
        }
        return {};
    }
};

}  // namespace xq
