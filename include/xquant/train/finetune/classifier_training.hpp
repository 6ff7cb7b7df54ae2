// The epochs of fine-tuning: Adam on a classifier's cross-entropy, with a schedule and a watch for divergence.
//
// Folded batch norms leave layers whose weights differ in size by orders of magnitude, so each tensor's learning rate
// is relative to its own.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xquant/host/stopwatch.hpp"
#include "xquant/train/finetune/dropout_plan.hpp"
#include "xquant/train/finetune/finetune_options.hpp"
#include "xquant/train/finetune/shuffled_samples.hpp"
#include "xquant/train/trainer.hpp"

namespace xq::detail {

// The loss is better conditioned before a final softmax, whose small results a quantizer would round to zero.
inline value_id before_softmax(const graph_view& g, value_id scores) {
    node_id last = g.producer(scores);
    while (g.is<ops::fake_quant>(last) || g.is<seeded_dropout>(last) || g.facts(last).only_reshapes)
        last = g.producer(g.input(last));
    return g.is<ops::softmax>(last) || g.is<ops::log_softmax>(last) ? g.input(last) : scores;
}

// Up in a line over the first twentieth of the steps, then down to zero along a cosine.
inline float rate_share(std::size_t step, std::size_t steps) {
    const double warm = static_cast<double>(step + 1) / (1 + static_cast<double>(steps) / 20);
    const double done = static_cast<double>(step) / static_cast<double>(steps);
    return static_cast<float>(std::min(warm, 1.0) * (1 + std::cos(std::numbers::pi * done)) / 2);
}

// Behind a quantizer that clips, weights can run away while the loss stays small.
inline error check_growth(const graph_view& start, const graph_view& now) {
    for (const value_id each : trainable_constants(start)) {
        const tensor& values = now.values(now.find(start.name(each)));
        if (!values.defined() || size_of_parameter(values) <= 100 * size_of_parameter(start.values(each))) continue;
        return error{"the loss has diverged, and " + in_quotes(start.name(each)) +
                     " has grown over 100 times; try a lower learning rate"};
    }
    return {};
}

class classifier_training {
public:
    // `scores` is the place of that output. The report has its counts of samples and classes, and gets the losses.
    classifier_training(shuffled_samples& samples, std::span<const std::int64_t> labels, std::size_t scores,
                        const finetune_options& options, const job_options& job, finetune_report& report)
        : samples_{&samples}, labels_{labels}, scores_{scores}, options_{&options}, job_{&job}, report_{&report} {}

    error run(any_graph& faked, const dropout_plan& dropouts) {
        any_graph g = faked;
        g.admit_any_operator();
        const value_id dropout_key = g.input<std::int64_t>(unused_name(g, "dropout_key"), {});
        XQUANT_TRY(dropouts.insert(g, dropout_key, report_->notes));
        add_loss(g);
        training_options how{.learns_steps = true, .relative_rates = true, .job = *job_};
        how.parameters = trainable_constants(faked);
        how.rules = standard_gradients().with<seeded_dropout>();
        how.batch_statistics = false;
        // Small floats are neither masked nor do they learn their steps.
        const bool is_even = has_even_steps(options_->quantizing.activations.scheme);
        how.straight_through = is_even ? estimator::masked : estimator::unmasked;
        if (!g.mistake().ok()) return g.mistake();
        auto opened = trainer::open(g, g.outputs().back(), adam{}, how);
        if (!opened.ok()) return opened.status();
        XQUANT_TRY(measure(g, report_->calibrated_loss));
        recent_ = report_->calibrated_loss;
        for (std::size_t epoch = 0; epoch < options_->epochs; ++epoch) {
            XQUANT_TRY(run_epoch(opened.value(), g, epoch));
        }
        any_graph trained = opened.value().trained();
        XQUANT_TRY(check_growth(g, trained));
        g = std::move(trained);
        XQUANT_TRY(measure(g, report_->trained_loss));
        // Clipping keeps the loss of a ruined model finite.
        if (!(report_->trained_loss <= 1.5 * report_->calibrated_loss + 0.1)) return diverged(report_->trained_loss);

        rewriter edit{g};
        std::vector<std::string> outputs;
        for (std::size_t i = 0; i < faked.outputs().size(); ++i) outputs.push_back(faked.output_name(i));
        edit.set_outputs(outputs);
        edit.finish();
        dropout_plan::remove(edit);
        edit.remove_inputs({dropout_key, g.inputs().back()});
        edit.finish();
        if (!g.mistake().ok()) return g.mistake();
        restore_operator_set(g, faked);
        faked = std::move(g);
        return {};
    }

private:
    static constexpr std::int64_t no_label = -1;  // of padding

    static std::string unused_name(const graph_view& g, std::string name) {
        while (g.find(name)) name += '_';
        return name;
    }

    // The labels become the last input, and the loss the last output.
    void add_loss(any_graph& g) const {
        const value_id labels = g.input<std::int64_t>(unused_name(g, "labels"), dims::filled(1));
        const value_id rows = g.apply(ops::reshape{}, before_softmax(g, g.outputs()[scores_]),
                                      list_constant(g, {-1, static_cast<std::int64_t>(report_->classes)}));
        g.output(unused_name(g, "loss"), g.apply(ops::cross_entropy{.ignored_label = no_label}, rows, labels));
    }

    result<std::vector<tensor>, error> feed(const graph_view& g, std::size_t first, std::size_t count,
                                            std::int64_t dropout_key) const {
        auto fed = samples_->run(first, count);
        if (!fed.ok()) return fed.status();
        std::vector<std::int64_t> labels(count + fed.value().padding, no_label);
        for (std::size_t i = 0; i < count; ++i) labels[i] = labels_[samples_->order()[first + i]];
        std::vector<tensor> inputs = std::move(fed.value().inputs);
        inputs.resize(g.inputs().size() - 2);
        inputs.push_back(tensor::scalar(dropout_key));
        inputs.push_back(tensor::copy_of(labels));
        return inputs;
    }

    // On the samples that calibrate.
    error measure(const any_graph& g, double& loss) {
        samples_->shuffle(options_->seed, 0);
        auto model = session::open(g, *job_);
        if (!model.ok()) return model.status();
        for (std::size_t first = 0; first < report_->measured_samples; first += samples_->run_size()) {
            const std::size_t count = std::min(samples_->run_size(), report_->measured_samples - first);
            const auto inputs = feed(g, first, count, seeded_dropout::inactive_key);
            XQUANT_TRY(inputs.ok() ? model.value().run(inputs.value()) : inputs.status());
            loss += model.value().outputs().back().values<float>()[0] * share(count, report_->measured_samples);
        }
        return {};
    }

    static double share(std::size_t part, std::size_t whole) {
        return static_cast<double>(part) / static_cast<double>(whole);
    }

    error diverged(double loss) const {
        return error{"the loss has diverged, from " + std::to_string(report_->calibrated_loss) + " to " +
                     std::to_string(loss) + "; try a lower learning rate"};
    }

    error run_epoch(trainer& pupil, const graph_view& g, std::size_t epoch) {
        const std::size_t size = std::min(options_->batch, report_->samples);
        const double far_worse =
            4 * std::max(report_->calibrated_loss, std::log(static_cast<double>(report_->classes)));
        samples_->shuffle(options_->seed, epoch + 1);
        double mean = 0;
        for (std::size_t first = 0; first < report_->samples; first += size) {
            const std::size_t count = std::min(size, report_->samples - first);
            const float rate = rate_share(report_->steps++, options_->epochs * divide_up(report_->samples, size));
            pupil.optimizer().set_learning_rate(options_->learning_rate * rate);
            stopwatch time;
            double loss = 0;
            error failed = step(pupil, g, {first, first + count}, loss);
            // Over some 256 samples, so that one hard sample is no divergence.
            recent_ += (loss - recent_) * std::min(share(count, 256), 0.5);
            if (failed.ok() && recent_ > far_worse) failed = diverged(recent_);
            if (failed.ok() && std::has_single_bit(report_->steps)) failed = check_growth(g, pupil.trained());
            if (!failed.ok()) return failed.within("step " + std::to_string(report_->steps));

            const double seconds = time.lap();
            report_->seconds += seconds;
            if (count == size && (report_->steps == 1 || seconds < report_->best_step_seconds))
                report_->best_step_seconds = seconds;
            mean += loss * share(count, report_->samples);
            if (options_->on_step) options_->on_step(epoch, recent_);
            if (job_->progress)
                job_->progress(epoch * report_->samples + first + count, options_->epochs * report_->samples);
        }
        report_->epoch_losses.push_back(mean);
        return {};
    }

    // Non-negative, and different for each seed, step and run of a step.
    [[nodiscard]] std::int64_t get_dropout_key(std::size_t first_sample) const {
        const std::uint64_t step_key = draw::key_of(draw::key_of(~options_->seed) + report_->steps);
        return static_cast<std::int64_t>(draw::key_of(step_key + first_sample) >> 1U);
    }

    error step(trainer& pupil, const graph_view& g, interval places, double& loss) const {
        for (std::size_t first = places.first; first < places.last; first += samples_->run_size()) {
            const std::size_t count = std::min(samples_->run_size(), places.last - first);
            const double weight = share(count, places.last - places.first);
            const auto inputs = feed(g, first, count, get_dropout_key(first));
            if (!inputs.ok()) return inputs.status();
            const auto found = pupil.accumulate(inputs.value(), static_cast<float>(weight));
            if (!found.ok()) return found.status();
            loss += found.value() * weight;
        }
        return pupil.update();
    }

    shuffled_samples* samples_;
    std::span<const std::int64_t> labels_;
    std::size_t scores_;
    const finetune_options* options_;
    const job_options* job_;
    finetune_report* report_;
    double recent_ = 0;
};

}  // namespace xq::detail
