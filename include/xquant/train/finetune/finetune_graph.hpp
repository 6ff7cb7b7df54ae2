// Quantization-aware training of a classifier: quantize_graph's way, with training between calibration and export.
// Batch norms are folded first, so what is trained is the very graph that is exported.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "xquant/ops/common/class_scores.hpp"
#include "xquant/passes/quantizing/quantizing_steps.hpp"
#include "xquant/train/finetune/classifier_training.hpp"

namespace xq {
namespace detail {

class finetuner {
public:
    finetuner(const batch_source& samples, std::span<const std::int64_t> labels, const finetune_options& options,
              const job_options& job)
        : samples_{samples}, labels_{labels}, options_{&options}, job_{&job} {}

    finetune_report report;

    error run(any_graph& g) {
        constexpr std::size_t enough_to_calibrate = 512;
        if (options_->epochs == 0 || options_->batch == 0) return error{"the epochs and the batch must be at least 1"};
        if (!(options_->learning_rate > 0) || !std::isfinite(options_->learning_rate))
            return error{"the learning rate must be finite and above 0"};
        XQUANT_TRY(samples_.open(g, enough_to_calibrate));
        samples_.shuffle(options_->seed, 0);
        any_graph made = g;
        dropout_plan dropouts;
        XQUANT_TRY(dropouts.extract(made));
        XQUANT_TRY(check_classes(made));

        const quantizing_steps steps{options_->quantizing};
        XQUANT_TRY(insert(steps, made));
        job_options quietly = *job_;
        quietly.progress = {};  // It counts the samples of training.
        XQUANT_TRY(steps.calibrate(made, samples_, quietly, report.notes));
        classifier_training training{samples_, labels_, output_, *options_, *job_, report};
        XQUANT_TRY(training.run(made, dropouts));
        XQUANT_TRY(steps.finish(made, report.notes));
        g = std::move(made);
        return {};
    }

private:
    error check_classes(const any_graph& g) {
        report.samples = samples_.order().size();
        report.measured_samples = samples_.sample_count();
        if (labels_.size() != report.samples)
            return refusal("there are {} labels for {} samples", {labels_.size(), report.samples});
        const auto output = find_scores(g, options_->scores);
        if (!output.ok()) return output.status();
        output_ = output.value();
        const auto fed = samples_.run(0, min(min(samples_.run_size(), report.samples), 2));
        if (!fed.ok()) return fed.status();
        const auto made = evaluate(g, fed.value().inputs);
        if (!made.ok()) return made.status();
        const auto classes = classes_in(made.value()[output_], fed.value().samples + fed.value().padding);
        if (!classes.ok()) return classes.status().within("output " + in_quotes(g.output_name(output_)));
        report.classes = classes.value();
        for (std::size_t i = 0; i < labels_.size(); ++i) {
            XQUANT_TRY(check_label(i, labels_[i], report.classes));
        }
        return {};
    }

    // Weights start at the scales of least error, as training can mend what clips.
    error insert(const quantizing_steps& steps, any_graph& g) {
        if (g.count<ops::dequantize_linear>() != 0) return error{"is quantized already; start from the original"};
        XQUANT_TRY(steps.prepare(g));
        const any_graph plain = g;
        XQUANT_TRY(steps.insert(g));
        XQUANT_TRY(run_pass(settle_weight_steps{true}, g));
        for (const node_id node : plain.nodes()) report.quantized_layers += fake_quantized_layer(g, node) ? 1U : 0U;
        report.left_in_float = steps.left_in_float(plain, plain);
        return report.quantized_layers != 0 ? error{} : error{"no layer can be quantized"};
    }

    shuffled_samples samples_;
    std::span<const std::int64_t> labels_;
    const finetune_options* options_;
    const job_options* job_;
    std::size_t output_ = 0;
};

}  // namespace detail

// From a float classifier to standard Q/DQ. There is a label for each sample. After a failure the graph is as it was.
inline result<finetune_report, error> finetune_graph(any_graph& g, const batch_source& samples,
                                                     std::span<const std::int64_t> labels,
                                                     const finetune_options& options = {},
                                                     const job_options& job = {}) {
    detail::finetuner tuner{samples, labels, options, job};
    if (error failed = detail::catch_bad_alloc([&] { return tuner.run(g); }); !failed.ok()) return failed;
    return std::move(tuner.report);
}

}  // namespace xq
