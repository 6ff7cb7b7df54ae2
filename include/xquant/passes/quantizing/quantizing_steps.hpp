// The steps from a float graph to standard Q/DQ. Fine-tuning trains between the last two.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xquant/passes/pipelines.hpp"
#include "xquant/passes/quantizing/bias_correction.hpp"
#include "xquant/passes/quantizing/calibrate.hpp"
#include "xquant/passes/quantizing/fit_quantizers.hpp"
#include "xquant/passes/quantizing/fold_gemm_factors.hpp"
#include "xquant/passes/quantizing/freeze.hpp"
#include "xquant/passes/quantizing/insert_fake_quant.hpp"
#include "xquant/passes/quantizing/keep_dynamic_range.hpp"
#include "xquant/passes/quantizing/portable_qdq.hpp"
#include "xquant/passes/quantizing/quantize_options.hpp"
#include "xquant/passes/weights/compress_weights.hpp"

namespace xq::detail {

class quantizing_steps {
public:
    explicit quantizing_steps(const quantize_options& options)
        : options_{&options},
          insert_{.weights = options.weights,
                  .activations = options.activations,
                  .observer = options.observer,
                  .where = options.where,
                  .overrides = options.overrides,
                  .target = options.target} {
        insert_.skip.append_range(options.skip);
        const bool is_firmware = target() == deployment_target::firmware;
        if (has_default_activations() && is_firmware) insert_.activations = firmware_activations{};
        if (has_default_weights() && !is_firmware && insert_.activations.scheme.bits == 8)
            insert_.weights = portable_weights{};
    }

    [[nodiscard]] deployment_target target() const { return options_->target; }
    [[nodiscard]] bool has_default_schemes() const { return has_default_weights() && has_default_activations(); }
    // A table is not multiplied, so it keeps 8 bits under the portable target.
    [[nodiscard]] const descriptor& table_scheme() const { return options_->weights.scheme; }

    [[nodiscard]] bool is_overridden(const graph_view& g, node_id layer) const {
        return std::ranges::any_of(options_->overrides,
                                   [&](const scheme_override& rule) { return names_layer(rule.glob, g, layer); });
    }
    [[nodiscard]] descriptor get_requested_scheme(const graph_view& g, node_id layer) const {
        return scheme_of_layer(g, layer, insert_.overrides, insert_.weights.scheme);
    }

    error prepare(any_graph& g) const {
        if (const char* why = get_linear_incompatibility(options_->weights.scheme)) return error{why}.within("weights");
        std::vector<std::string> override_globs;
        for (const auto& [glob, scheme] : options_->overrides) {
            if (const char* why = get_linear_incompatibility(scheme))
                return error{why}.within("the weights of " + in_quotes(glob));
            override_globs.push_back(glob);
        }
        if (const char* why = get_pair_incompatibility(options_->activations.scheme, true))
            return error{why}.within("activations");
        XQUANT_TRY(verify(g));
        if (g.count<ops::fake_quant>() != 0)
            return error{"it has fake-quant nodes already: calibrate or train it, and export it"};
        // A layer runs on integers only with a constant weight, which for firmware is worth a second copy of a tied
        // one.
        const fold_constants fold_weights{.copies_shared_weights = target() == deployment_target::firmware};
        XQUANT_TRY((fold_weights | optimize{} | fold_gemm_factors{})(g));
        const error unmatched_skip = check_globs(g, "skip", options_->skip);
        return unmatched_skip.ok() ? check_globs(g, "override", override_globs) : unmatched_skip;
    }

    error insert(any_graph& g) const {
        const any_graph float_graph = g;
        XQUANT_TRY(run_insertion(g, insert_));
        rewriter edit{g};
        widen_weights(edit, float_graph, [&](use read) { return !find_quantizer(g, g.input(read.node, read.input)); });
        edit.finish();
        return g.mistake();
    }

    // A layer with a float input cannot saturate, so its default 7-bit weights get the eighth bit. So do those
    // of a convolution of an image, which make_portable then stores as uint8.
    void widen_weights(rewriter& edit, const graph_view& float_graph, const std::function<bool(use)>& is_float) const {
        const any_graph& g = edit.graph();
        if (!has_default_weights() || insert_.weights.scheme == options_->weights.scheme) return;
        const auto can_widen = [&](use read) {
            const auto facts = fake_quantized_layer(g, read.node);
            return facts && facts->weight == read.input && !is_overridden(float_graph, read.node) &&
                   (convolves_image(g, read.node) || is_float({read.node, static_cast<std::uint32_t>(facts->data)}));
        };
        for (const node_id node : g.nodes()) {
            const std::vector<use> uses = g.uses(g.result(node));
            if (!quantizes(g, node) || uses.empty() || !std::ranges::all_of(uses, can_widen)) continue;
            ops::fake_quant op = *g.as<ops::fake_quant>(node);
            const tiling granularity = std::exchange(op.scheme, options_->weights.scheme).granularity;
            op.scheme.granularity = granularity;
            edit.set_op(node, op);
        }
    }

    // Adds the same nodes as `insert`, with 16-bit activations where the target can compute on them.
    error insert_wide(any_graph& g) const {
        insert_fake_quant wide = insert_;
        wide.activations = wide_activations{};
        return run_insertion(g, wide);
    }

    // Gives the fake-quant nodes their ranges, and `corrector`, unless it is null, the layers' inputs.
    error observe(any_graph& g, const batch_source& samples, const job_options& job, bias_corrector* corrector,
                  std::vector<std::string>& notes) const {
        calibration::listener listen;
        if (corrector != nullptr && options_->correct_biases) listen = std::bind_front(&bias_corrector::see, corrector);
        rewriter edit{g};
        calibration observers{edit, calibration::values::signal};
        XQUANT_TRY(fuse{}(observers.plain));
        XQUANT_TRY(observers.run(samples, job, listen));
        edit.finish();
        notes.append_range(edit.notes());
        return g.mistake();
    }

    static error correct_biases(any_graph& g, const bias_corrector& corrector) {
        rewriter edit{g};
        XQUANT_TRY(corrector.correct(edit));
        edit.finish();
        return g.mistake();
    }

    error calibrate(any_graph& g, const batch_source& samples, const job_options& job,
                    std::vector<std::string>& notes) const {
        bias_corrector corrector{g, samples};
        const error failed = observe(g, samples, job, &corrector, notes);
        return failed.ok() ? correct_biases(g, corrector) : failed;
    }

    // Tables have no fake-quant, so they are compressed after the export. `float_weights` names those that are not.
    error finish(any_graph& g, std::vector<std::string>& notes, std::vector<weight_outcome>* tables = nullptr,
                 std::span<const std::string> float_weights = {}) const {
        pass_trace trace;
        XQUANT_TRY(export_qdq{}(g, &trace));
        for (const pass_step& step : trace) notes.append_range(step.notes);
        compress_weights<> compress{
            .scheme = table_scheme(), .skip = insert_.skip, .overrides = insert_.overrides, .outcomes = tables};
        compress.skip.append_range(float_weights);
        return target() == deployment_target::portable ? (compress | make_portable{})(g) : compress(g);
    }

    // The nodes of the prepared graph that get no fake-quant, and that `result` still has.
    [[nodiscard]] std::vector<quantize_report::in_float> left_in_float(const graph_view& prepared,
                                                                       const graph_view& result) const {
        const placement_plan plan{prepared, insert_.where, insert_.skip, {}, target()};
        std::vector<quantize_report::in_float> float_nodes;
        for (const node_id node : prepared.nodes()) {
            const std::string& reason = plan.nodes[node].float_reason;
            if (reason.empty() || !result.exists(node)) continue;
            float_nodes.push_back({layer_name(prepared, node), std::string{prepared.op(node).name()}, reason,
                                   prepared.weights(node).has_value()});
        }
        return float_nodes;
    }

private:
    static bool is_default(const scheme_choice& choice, const scheme_choice& default_choice) {
        return choice.is_default && choice.scheme == default_choice.scheme;
    }
    [[nodiscard]] bool has_default_weights() const { return is_default(options_->weights, default_weights{}); }
    [[nodiscard]] bool has_default_activations() const {
        return is_default(options_->activations, default_activations{});
    }

    // Neighbouring pixels are correlated, so the rounding errors of such a layer's few weights add coherently.
    static bool convolves_image(const graph_view& g, node_id layer) {
        constexpr std::size_t max_channel_count = 3;
        const auto* conv = g.as<ops::conv>(layer);
        if (conv == nullptr || conv->group != 1) return false;
        const dims& weight = g.shape(g.input(layer, 1));
        return weight.rank() == 4 && weight[1].size() <= max_channel_count;
    }

    static error check_globs(const graph_view& g, const std::string& option, std::span<const std::string> globs) {
        const std::vector<std::string> unmatched_globs = unmatched(g, globs);
        if (unmatched_globs.empty()) return {};
        return error{option + " " + in_quotes(unmatched_globs.front()) +
                     " matches no whole name of a node, result or weight of the optimized model"};
    }

    static error run_insertion(any_graph& g, const insert_fake_quant& insertion) {
        const auto fitted = insertion | fit_quantizers{insertion.target};
        return insertion.target == deployment_target::portable ? (fitted | keep_dynamic_range{})(g) : fitted(g);
    }

    const quantize_options* options_;
    insert_fake_quant insert_;
};

}  // namespace xq::detail
