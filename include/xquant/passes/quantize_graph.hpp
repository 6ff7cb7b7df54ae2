// The whole way from a float graph to standard Q/DQ, and a report of what it cost:
//
//   optimize | insert_fake_quant | calibrate | export_qdq | measure the outputs | raise precision, if they need it
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include "xquant/passes/for_inference.hpp"
#include "xquant/passes/quantizing/precision_search.hpp"
#include "xquant/passes/quantizing/quantization_loss.hpp"

namespace xq {
namespace detail {

class graph_quantizer {
public:
    graph_quantizer(const batch_source& samples, const quantize_options& options, const job_options& job)
        : samples_{&samples}, options_{&options}, job_{&job}, steps_{options}, meter_{samples, job} {}

    quantize_report report;

    error run(any_graph& g) {
        if (!std::isfinite(options_->min_sqnr))
            return error{std::format("min_sqnr is {}, expected a finite number of decibels", options_->min_sqnr)};
        float_graph_ = g;
        XQUANT_TRY(steps_.prepare(float_graph_));

        any_graph faked = float_graph_;
        XQUANT_TRY(steps_.insert(faked));
        if (faked.count<ops::fake_quant>() == 0) {
            report.left_in_float = steps_.left_in_float(float_graph_, float_graph_);
            return {};
        }
        mixed_precision_builder builder{steps_, float_graph_, std::move(faked), *samples_};
        XQUANT_TRY(builder.calibrate(*job_));
        XQUANT_TRY(meter_.record(float_graph_));
        XQUANT_TRY(build_and_measure(builder, {}));
        if (steps_.has_default_schemes() &&
            get_worst_noise(output_meter::merge(losses_)) > to_noise(options_->min_sqnr)) {
            XQUANT_TRY(raise_precision(builder));
        }

        XQUANT_TRY(report_layers());
        report_outputs(g);
        XQUANT_TRY(is_firmware() ? warn_of_float_node() : error{});
        g = std::move(model_.frozen);
        return {};
    }

private:
    [[nodiscard]] bool is_firmware() const { return options_->target == deployment_target::firmware; }

    error build_and_measure(const mixed_precision_builder& builder, std::span<const precision> precisions) {
        auto model = builder.build(precisions);
        if (!model.ok()) return model.status();
        model_ = std::move(model).value();
        auto losses = meter_.measure(model_.frozen, meter_.probes());
        if (losses.ok()) losses_ = losses.value();
        return losses.status();
    }

    error raise_precision(mixed_precision_builder& builder) {
        XQUANT_TRY(builder.find_sources(model_, *job_));
        const auto raised = precision_search{builder, meter_, *job_}.run(options_->min_sqnr, losses_);
        if (!raised.ok() || raised.value().empty()) return raised.status();
        std::vector precisions(builder.sources().size(), precision::base);
        for (const std::size_t index : raised.value()) {
            const noise_source& source = builder.sources()[index];
            precisions[index] = precision::raised;
            report.raised.push_back({source.name, source.is_weight, is_firmware() ? "int16" : "float32"});
        }
        return build_and_measure(builder, precisions);
    }

    // Of the constants from which the node's inputs are made.
    static std::uint64_t count_stored_bytes(const graph_view& g, node_id node, const weight_facts& facts) {
        std::uint64_t bytes = 0;
        for (const value_id input :
             {g.input(node, facts.weight), facts.bias ? g.input(node, *facts.bias) : value_id{}}) {
            bytes += g.values(input).bytes().size();
            node_id decoder = g.producer(input);
            while (is_fusion_barrier(g, decoder)) decoder = g.producer(g.input(decoder));
            for (const value_id part : g.inputs(decoder)) bytes += g.values(part).bytes().size();
        }
        return bytes;
    }

    // The scheme of a layer's input. A weight's axes are spelled as in the options.
    [[nodiscard]] std::string describe_input(node_id layer, std::size_t index, bool is_weight) const {
        const node_id quantizer = find_quantizer(model_.faked, model_.faked.input(layer, index));
        if (!quantizer) return "float32";
        descriptor scheme = model_.faked.as<ops::fake_quant>(quantizer)->scheme;
        if (is_weight && scheme.granularity.kind != tiling_kind::tensor)
            scheme.granularity = steps_.get_requested_scheme(float_graph_, layer).granularity;
        return scheme_text(scheme).value();
    }

    error report_layers() {
        constexpr std::size_t max_batch_count = 2;
        constexpr std::size_t max_batch_size = 4;
        std::vector<batch> batches;
        for (const output_meter::probe& probe : meter_.probes() | std::views::take(max_batch_count)) {
            const auto input = meter_.read_batch(float_graph_, probe);
            if (!input.ok()) return input.status();
            batches.push_back(select_samples(float_graph_, input.value(), max_batch_size));
        }
        layer_meter layers;
        XQUANT_TRY(layers.measure(float_graph_, model_.faked, batches, *job_));

        report.left_in_float = steps_.left_in_float(float_graph_, model_.frozen);
        for (const node_id node : float_graph_.nodes()) {
            const auto facts = float_graph_.weights(node);
            if (!facts) continue;
            const std::string name = layer_name(float_graph_, node);
            const std::string op{float_graph_.op(node).name()};
            if (fake_quantized_layer(model_.faked, node)) {
                report.layers.push_back({name, op, describe_input(node, facts->weight, true),
                                         describe_input(node, facts->data, false),
                                         count_stored_bytes(float_graph_, node, *facts),
                                         count_stored_bytes(model_.frozen, node, *facts), layers.losses[node]});
            } else if (std::ranges::contains(report.raised, float_graph_.name(float_graph_.input(node, facts->weight)),
                                             &quantize_report::raised_tensor::name)) {
                report.left_in_float.push_back(
                    {name, op, std::format("its weight was raised to reach an SQNR of {} dB", options_->min_sqnr),
                     true});
            }
        }
        for (const weight_outcome& table : model_.tables) {
            if (!table.why_kept.empty()) continue;
            report.layers.push_back({table.name, "table", scheme_text(table.scheme).value(), "",
                                     bytes_of(table.type, table.shape), table.stored_bytes, table.loss});
        }
        std::ranges::stable_sort(report.layers, {}, [](const auto& layer) { return layer.loss.sqnr(); });
        return {};
    }

    void report_outputs(const graph_view& g) {
        for (const error_meter& loss : output_meter::merge(losses_)) {
            const std::string& name = g.output_name(report.outputs.size());
            report.outputs.push_back({name, loss});
            if (loss.sqnr() >= options_->min_sqnr) continue;
            const bool has_chosen_scheme = !steps_.has_default_schemes() || !options_->overrides.empty();
            report.warnings.push_back(std::format(
                "output {} has an SQNR of {:.1f} dB, below the minimum of {} dB, {}", in_quotes(name), loss.sqnr(),
                options_->min_sqnr, has_chosen_scheme ? "under the chosen schemes" : "even with raised precision"));
        }
        report.notes = model_.notes;
        report.samples = samples_->sample_count();
        report.measured_samples = meter_.sample_count();
    }

    // Lowers the result as `emit` will. A node may move floats before an input's Q or after an output's DQ.
    template <class = void>
    error warn_of_float_node() {
        any_graph lowered = model_.frozen;
        XQUANT_TRY(for_inference{}(lowered));
        const auto is_float = [&](value_id value) { return type_sets::floats.has(lowered.element(value)); };
        for (const node_id node : lowered.nodes()) {
            if (lowered.is<ops::quantize_linear>(node) || lowered.is<ops::dequantize_linear>(node) ||
                lowered.is<ops::shape_of>(node) || moves_values(lowered, node) || lowering::only_moves(lowered, node) ||
                (!is_float(lowered.input(node)) && !is_float(lowered.result(node)))) {
                continue;
            }
            report.warnings.push_back("emit will refuse this model, because " + lowered.text(node) + " stays in float");
            break;
        }
        return {};
    }

    const batch_source* samples_;
    const quantize_options* options_;
    const job_options* job_;
    quantizing_steps steps_;
    output_meter meter_;
    any_graph float_graph_;
    quantized_model model_;
    std::vector<output_meter::losses> losses_;  // of model_, on each probe
};

}  // namespace detail

// After a failure the graph is as it was. So is one with no layer left to quantize, and then the report lists none.
inline result<quantize_report, error> quantize_graph(any_graph& g, const batch_source& samples,
                                                     const quantize_options& options = {},
                                                     const job_options& job = {}) {
    detail::graph_quantizer quantizer{samples, options, job};
    if (error failed = detail::catch_bad_alloc([&] { return quantizer.run(g); }); !failed.ok()) return failed;
    return std::move(quantizer.report);
}

}  // namespace xq
