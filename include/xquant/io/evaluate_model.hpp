// How often a classifier's file gives each sample's label the highest score, or one of the five highest.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xquant/host/stopwatch.hpp"
#include "xquant/io/models/open_model.hpp"
#include "xquant/ops/common/class_scores.hpp"

namespace xq {

struct evaluate_options {
    preparation passes = preparation::all;
    std::string scores{};  // the output that holds them; the first, if empty
};

// A class that ties with the label, or whose score is NaN, counts as ahead of it.
struct evaluate_report {
    std::size_t samples = 0;
    std::size_t classes = 0;
    std::size_t top1_hits = 0;
    std::size_t top5_hits = 0;
    std::size_t ties = 0;              // misses of the top 1 in which the label shares the highest score
    std::size_t samples_with_nan = 0;  // among their scores
    double seconds = 0;                // in the model alone
    std::vector<std::string> notes;    // of a Q/DQ model: each node that was not lowered, and why

    // From 0 to 1.
    [[nodiscard]] double top1() const { return static_cast<double>(top1_hits) / static_cast<double>(samples); }
    [[nodiscard]] double top5() const { return static_cast<double>(top5_hits) / static_cast<double>(samples); }
};

namespace detail {

inline void count_sample(std::span<const double> scores, std::size_t label, evaluate_report& report) {
    std::size_t above = 0;
    std::size_t level = 0;  // with the label itself
    std::size_t nans = 0;
    for (const double score : scores) {
        above += score > scores[label] ? 1U : 0U;
        level += score == scores[label] ? 1U : 0U;
        nans += std::isnan(score) ? 1U : 0U;
    }
    const std::size_t place = level == 0 ? any_number : above + level + nans;
    report.top1_hits += place == 1 ? 1U : 0U;
    report.top5_hits += place <= 5 ? 1U : 0U;
    report.ties += above + nans == 0 && level > 1 ? 1U : 0U;
    report.samples_with_nan += nans != 0 ? 1U : 0U;
    ++report.samples;
}

inline result<array_reader, error> open_labels(const std::string& file, std::size_t samples) {
    auto labels = open_one_array(file, "labels");
    if (!labels.ok()) return labels;
    const array_reader& array = labels.value();
    if (array.rows() == samples && array.shape().size() == samples && convertible_types.has(array.type()))
        return labels;
    return array.failure("is " + type_text(array) + ", but must hold one class number for each of " +
                         std::to_string(samples) + " samples");
}

inline error count_batch(const tensor& scores, std::size_t samples, array_reader& labels, evaluate_report& report) {
    const auto stored = labels.read(report.samples, samples);
    if (!stored.ok()) return stored.status();
    const auto wanted = without_loss(stored.value(), element_type::int64);
    if (!wanted.ok()) return labels.failure(wanted.status().message());
    const tensor wide = converted(scores, element_type::float64);
    const std::span all{wide.values<double>().data(), wide.size()};
    for (std::size_t i = 0; i < samples; ++i) {
        const std::int64_t label = wanted.value().values<std::int64_t>().data()[i];
        if (const error wrong = check_label(report.samples, label, report.classes); !wrong.ok())
            return labels.failure(wrong.message());
        count_sample(all.subspan(i * report.classes, report.classes), static_cast<std::size_t>(label), report);
    }
    return {};
}

}  // namespace detail

// The labels are a .npy file, or an .npz's only array, or its array "labels".
inline result<evaluate_report, error> evaluate_model(const std::filesystem::path& path, const data_options& data,
                                                     const std::filesystem::path& labels_path,
                                                     const evaluate_options& options = {},
                                                     const job_options& job = {}) {
    auto opened = detail::open_model(path, data, detail::batching::by_samples, options.passes, job);
    if (!opened.ok()) return opened.status();
    session& model = opened.value().model;
    const detail::sample_reader& samples = opened.value().samples;
    const auto output = detail::find_scores(model.graph(), options.scores);
    if (!output.ok()) return output.status().within(path.string());
    auto labels = detail::open_labels(labels_path.string(), samples.sample_count());
    if (!labels.ok()) return labels.status();

    evaluate_report report;
    report.notes = opened.value().notes;
    for (std::size_t index = 0; index < samples.batch_count(); ++index) {
        if (job.progress) job.progress(report.samples, samples.sample_count());
        const auto read = samples.read(index);
        if (!read.ok()) return read.status();
        const batch& fed = read.value();
        detail::stopwatch time;
        if (const error failed = model.run(fed.inputs); !failed.ok()) return failed.within(path.string());
        report.seconds += time.lap();

        const tensor& scores = model.outputs()[output.value()];
        const auto classes = detail::classes_in(scores, fed.samples + fed.padding);
        if (!classes.ok()) {
            const std::string& name = model.graph().output_name(output.value());
            return classes.status().within("output " + detail::in_quotes(name)).within(path.string());
        }
        report.classes = classes.value();
        XQUANT_TRY(detail::count_batch(scores, fed.samples, labels.value(), report));
    }
    return report;
}

}  // namespace xq
