// Before: op(x, w), with w a float constant. After: op(x, DequantizeLinear(codes, scales)). Activations stay float.
//
// A weight is stored once, however many layers read it and through whatever transposes, reshapes and casts. A table of
// a lookup counts as a weight whose rows are channels; where ONNX can gather its codes, only the rows that are read are
// decoded.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xquant/graph/pass.hpp"
#include "xquant/host/compress_options.hpp"
#include "xquant/host/error_meter.hpp"
#include "xquant/host/sensitive_tensors.hpp"
#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/cast.hpp"
#include "xquant/passes/patterns/layer_choice.hpp"
#include "xquant/passes/patterns/lookups.hpp"
#include "xquant/passes/scheme_choice.hpp"
#include "xquant/passes/weights/linear_weight.hpp"
#include "xquant/passes/weights/output_layers.hpp"
#include "xquant/passes/weights/weight_uses.hpp"

namespace xq {

struct weight_outcome {
    std::string name;
    element_type type = element_type::float32;
    xq::shape shape;
    descriptor scheme;  // as applied; axis 0 means the output channel, and the last the one summed over
    std::size_t stored_bytes = 0;
    error_meter loss;
    std::string why_kept;        // of one that stays as it was
    std::string why_fallback{};  // of one that has another granularity than was asked for
    std::string why_raised{};    // of one that got more bits than was asked for
};

namespace detail {

template <class = void>
class weight_compressor {
public:
    weight_compressor(rewriter& edit, const compress_options& options, std::vector<weight_outcome>* outcomes)
        : edit_{&edit}, g_{&edit.graph()}, options_{&options}, outcomes_{outcomes} {}

    void compress_all() {
        const std::vector<weight_use> uses = find_weight_uses(*g_);
        if (!options_->pure) output_layers_ = find_output_layers(*g_, uses);
        std::map<value_id, std::vector<weight_use>> uses_by_weight;
        for (const weight_use& use : uses) uses_by_weight[use.weight].push_back(use);
        for (const weight_use& use : uses) {
            const auto entry = uses_by_weight.extract(use.weight);
            if (!entry.empty() && g_->mistake().ok()) compress_weight(use.weight, entry.mapped());
        }
    }

private:
    struct stored_weight {
        descriptor scheme;
        std::string name;
        ops::dequantize_linear decoder;
        value_id codes, scales, zero_points;
    };

    void compress_weight(value_id weight, std::span<const weight_use> uses) {
        const tensor values = g_->values(weight);
        weight_outcome outcome{g_->name(weight), values.type(), values.shape(), options_->scheme, 0, {}, {}};
        for (const std::string& glob : options_->skip) {
            if (names_any_use(glob, uses)) return keep(std::move(outcome), "skipped by " + in_quotes(glob));
        }
        if (g_->is_output(weight)) return keep(std::move(outcome), "an output of the graph");
        const tensor_role role = get_role(uses);
        choose_scheme(uses, role, outcome);

        // The first product decides the axes, since a lookup sums over none.
        const auto product = std::ranges::find(uses, false, &weight_use::is_table);
        const weight_use& main_use = product != uses.end() ? *product : uses.front();
        const descriptor scheme = scheme_for_weight(
            outcome.scheme, {.channel_axis = main_use.channel_axis, .summed_axis = main_use.summed_axis},
            values.shape());
        if (scheme.granularity.kind != outcome.scheme.granularity.kind) {
            outcome.why_fallback = std::to_string(values.shape()[main_use.summed_axis]) +
                                   " input channels are fewer than a group of " +
                                   std::to_string(outcome.scheme.granularity.extents[0]);
            outcome.scheme.granularity = {tiling_kind::channel, 0};
        }
        const std::optional<stored_weight> stored = store(values, scheme, std::move(outcome));
        if (!stored) return;

        // A lookup's result is replaced; every other reader, of any kind, gets the decoded weight.
        value_id decoded;
        for (const use reader : g_->uses(weight)) {
            if (reader.input == 0 && is_lookup(*g_, reader.node) && can_gather(*stored)) {
                edit_->before(reader.node);
                edit_->replace(reader.node, decode_rows(reader.node, *stored, values.type()));
                continue;
            }
            if (!decoded) {
                edit_->after(weight);
                decoded = decode(*stored, stored->codes, get_float_scales(*stored), stored->zero_points);
                // ONNX Runtime fuses DequantizeLinear and MatMul into a kernel that rounds the activations to 8 bits,
                // which an output layer tolerates as badly as rounded weights. A Sum of one input prevents that.
                if (role == tensor_role::output_layer) decoded = g_->apply(ops::sum{}, decoded);
                decoded = cast_from_float(decoded, values.type());
            }
            edit_->set_input(reader.node, reader.input, decoded);
        }
    }

    [[nodiscard]] bool names_any_use(const std::string& glob, std::span<const weight_use> uses) const {
        return std::ranges::any_of(uses, [&](const weight_use& use) { return names_weight(glob, *g_, use); });
    }

    [[nodiscard]] tensor_role get_role(std::span<const weight_use> uses) const {
        if (options_->pure) return tensor_role::hidden_layer;
        const auto is_output_layer = [&](const weight_use& use) {
            return !use.is_table && output_layers_.contains(use.node);
        };
        if (std::ranges::any_of(uses, is_output_layer)) return tensor_role::output_layer;
        return std::ranges::any_of(uses, &weight_use::is_table) ? tensor_role::embedding : tensor_role::hidden_layer;
    }

    void choose_scheme(std::span<const weight_use> uses, tensor_role role, weight_outcome& outcome) const {
        for (const auto& [glob, scheme] : options_->overrides) {
            if (!names_any_use(glob, uses)) continue;
            outcome.scheme = scheme;
            return;
        }
        outcome.scheme = raise_scheme(options_->scheme, role);
        if (outcome.scheme != options_->scheme) outcome.why_raised = get_role_name(role);
    }

    void keep(weight_outcome outcome, const std::string& why) {
        edit_->note("tensor " + in_quotes(outcome.name) + " stays as it is: " + why);
        outcome.why_kept = why;
        if (outcomes_ != nullptr) outcomes_->push_back(std::move(outcome));
    }

    std::optional<stored_weight> store(const tensor& values, const descriptor& scheme, weight_outcome outcome) {
        const tensor floats =
            values.type() == element_type::float32 ? values : converted(values, element_type::float32);
        mask_detector detector{floats.shape()};
        detector.add_values({floats.values<float>().data(), floats.size()});
        if (detector.is_mask()) {
            keep(std::move(outcome), "a mask");
            return std::nullopt;
        }
        const auto packed = compress(scheme, floats.values<float>());
        if (packed.status().code() == errc::invalid_axis || packed.status().code() == errc::scale_overflow) {
            keep(std::move(outcome), packed.status().message());
            return std::nullopt;
        }
        if (!packed.ok()) {
            edit_->fail(about_tensor(outcome.name, error{packed.status()}));
            return std::nullopt;
        }
        linear_tensor linear = to_linear(packed.value());
        if (scheme.scale == scale_kind::f16) linear.scales = converted(linear.scales, element_type::float16);
        if (scheme.scale == scale_kind::bf16) linear.scales = converted(linear.scales, element_type::bfloat16);

        const std::string name = outcome.name;
        if (outcomes_ != nullptr) {
            outcome.stored_bytes =
                linear.codes.bytes().size() + linear.scales.bytes().size() + linear.zero_points.bytes().size();
            outcome.loss = loss_of(floats, packed.value());
            outcomes_->push_back(std::move(outcome));
        }
        return stored_weight{
            scheme,
            name,
            {.axis = linear.axis, .block_size = linear.block_size},
            g_->constant(name + ".codes", linear.codes),
            g_->constant(name + ".scale", linear.scales),
            linear.zero_points.defined() ? g_->constant(name + ".zero_point", linear.zero_points) : value_id{}};
    }

    static error_meter loss_of(const tensor& floats, const quantized<descriptor>& packed) {
        error_meter loss;
        std::vector<float> piece;
        for (std::size_t first = 0; first < floats.size(); first += piece.size()) {
            piece.resize(std::min<std::size_t>(floats.size() - first, 1U << 14U));
            const std::span original{floats.values<float>().data() + first, piece.size()};
            if (!decompress_range(packed, first, piece).ok() || !loss.add(original, piece).ok()) trap();
        }
        return loss;
    }

    // These two take the type from the caller, as values after an unknown operator have none.
    value_id cast_from_float(value_id value, element_type type) {
        return type == element_type::float32 ? value : g_->apply(ops::cast{.to = type}, value);
    }
    value_id cast_to_float(value_id value, element_type type) {
        return type == element_type::float32 ? value : g_->apply(ops::cast{.to = element_type::float32}, value);
    }
    value_id get_float_scales(const stored_weight& form) {
        return cast_to_float(form.scales, g_->element(form.scales));
    }

    value_id decode(const stored_weight& form, value_id codes, value_id scales, value_id zero_points) {
        return g_->result(
            g_->add({.op = form.decoder, .inputs{codes, scales, zero_points}, .results{form.name + ".decoded"}}));
    }

    // Whether the codes are symmetric int8, and each scale belongs to one row or to all.
    [[nodiscard]] bool can_gather(const stored_weight& form) const {
        const bool has_row_scales = form.decoder.axis == (form.decoder.block_size == 0 ? 0 : 1);
        return g_->shape(form.codes).rank() == 2 && (has_row_scales || g_->shape(form.scales).rank() == 0) &&
               g_->element(form.codes) == element_type::int8 && form.scheme.mapping != mapping_kind::asymmetric;
    }

    value_id decode_rows(node_id node, const stored_weight& form, element_type type) {
        const value_id codes = look_up_in(*g_, node, form.codes);
        if (g_->shape(form.scales).rank() == 0)
            return cast_from_float(decode(form, codes, get_float_scales(form), {}), type);
        const value_id element_scales = look_up_scales(node, form);
        return cast_from_float(g_->apply(ops::mul{}, cast_to_float(codes, element_type::int8), element_scales), type);
    }

    // Float32 scales that broadcast against the rows that `node` reads. OpenVINO cannot apply a blocked
    // DequantizeLinear to rows of a dynamic shape, so a second Gather repeats each block's scale.
    value_id look_up_scales(node_id node, const stored_weight& form) {
        const tensor scales = g_->values(form.scales);
        if (form.decoder.block_size == 0) {
            const value_id column = g_->constant(form.name + ".row_scale", scales.reshaped({scales.size(), 1}));
            return cast_to_float(look_up_in(*g_, node, column), scales.type());
        }
        std::vector<std::int32_t> block_indices(g_->values(form.codes).shape()[1]);
        for (std::size_t i = 0; i < block_indices.size(); ++i)
            block_indices[i] = static_cast<std::int32_t>(i / static_cast<std::size_t>(form.decoder.block_size));
        const value_id block_scales = cast_to_float(look_up_in(*g_, node, form.scales), scales.type());
        return g_->apply(ops::gather{.axis = -1}, block_scales,
                         g_->constant(form.name + ".block_index", block_indices));
    }

    rewriter* edit_;
    any_graph* g_;
    const compress_options* options_;
    std::vector<weight_outcome>* outcomes_;
    std::set<node_id> output_layers_;
};

}  // namespace detail

// Scheme is a scheme's type, or `descriptor`. Its axis 0 is the output channel, and its last the one summed over.
template <detail::any_scheme Scheme = descriptor>
struct compress_weights {
    static constexpr auto name = "compress_weights";

    Scheme scheme{};
    std::vector<std::string> skip{};
    std::vector<scheme_override> overrides{};
    std::vector<weight_outcome>* outcomes = nullptr;  // gets an entry for each weight
    bool pure = true;                                 // false gives output layers and tables at least 8 bits

    error run(rewriter& edit) const {
        const compress_options options{
            .scheme = scheme_choice{scheme}.scheme, .skip = skip, .overrides = overrides, .pure = pure};
        if (const char* why = detail::get_linear_incompatibility(options.scheme)) return error{why};
        for (const auto& [glob, its] : overrides) {
            if (const char* why = detail::get_linear_incompatibility(its))
                return error{why}.within(detail::in_quotes(glob));
        }
        detail::weight_compressor<>{edit, options, outcomes}.compress_all();
        return {};
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

template <detail::any_scheme Scheme>
compress_weights(Scheme, auto...) -> compress_weights<Scheme>;

}  // namespace xq
