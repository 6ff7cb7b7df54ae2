// Runs a model's file on arrays, and writes each output as a .npy file.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "xquant/host/stopwatch.hpp"
#include "xquant/io/models/check_not_input.hpp"
#include "xquant/io/models/open_model.hpp"

namespace xq {

struct run_options {
    preparation passes = preparation::all;
    std::size_t repeat = 1;  // runs of each batch, whose best time counts
};

struct run_report {
    struct output {
        std::string name;
        std::filesystem::path file;
        element_type type = element_type::undefined;
        xq::shape shape;
    };

    std::vector<output> outputs;
    std::vector<std::string> notes;  // of a Q/DQ model: each node that was not lowered, and why
    std::size_t samples = 0;
    std::size_t batches = 0;
    double seconds = 0;  // in the model alone, for all samples once
};

namespace detail {

inline std::filesystem::path get_output_path(const std::filesystem::path& directory, std::size_t output_index) {
    return directory / ("output_" + std::to_string(output_index) + ".npy");
}

// Joins what each batch gives for each output.
class output_directory {
public:
    output_directory(std::filesystem::path directory, const sample_reader& samples)
        : directory_{std::move(directory)}, samples_{&samples} {}

    error append(const session& model, const batch& fed) {
        for (std::size_t i = 0; i < model.outputs().size(); ++i) {
            const std::string& name = model.graph().output_name(i);
            const auto rows = rows_of(model.outputs()[i], fed, i);
            if (!rows.ok()) return rows.status().within("output " + in_quotes(name));
            if (i == files_.size()) {
                XQUANT_TRY(start(name, rows.value()));
            }
            if (in_all(rows.value().shape()) != outputs_[i].shape)
                return error{"its shape differs from one batch to the next"}.within("output " + in_quotes(name));
            XQUANT_TRY(files_[i].append(rows.value()));
        }
        return {};
    }

    result<std::vector<run_report::output>, error> commit() {
        XQUANT_TRY(npy_output::commit_all(files_));
        return outputs_;
    }

private:
    // With a row for each sample. A run on one sample may give a result without that axis, which then gets it.
    result<tensor, error> rows_of(const tensor& made, const batch& fed, std::size_t output) {
        if (samples_->is_whole()) return made;
        const std::size_t rows = fed.samples + fed.padding;
        const bool has_rows = samples_->has_sample_axis() && made.shape().rank() != 0 && made.shape()[0] == rows;
        if (output == stacked_.size()) stacked_.push_back(!has_rows && rows == 1);
        shape extents = made.shape();
        if (stacked_[output]) {
            extents = {1};
            for (const std::size_t extent : made.shape()) extents.push_back(extent);
        } else if (!has_rows) {
            return error{"it is " + shape_text(made.shape()) + " for a batch of " + std::to_string(rows) +
                         ", so its axis 0 does not count samples"};
        }
        extents[0] = fed.samples;
        return tensor{made.type(), extents, made.bytes().first(made.bytes().size() / rows * fed.samples)};
    }

    [[nodiscard]] shape in_all(shape extents) const {
        if (!samples_->is_whole()) extents[0] = samples_->sample_count();
        return extents;
    }

    error start(const std::string& name, const tensor& rows) {
        const auto path = get_output_path(directory_, files_.size());
        outputs_.push_back({name, path, rows.type(), in_all(rows.shape())});
        auto file = npy_output::create(path, rows.type(), outputs_.back().shape);
        if (!file.ok()) return file.status();
        files_.push_back(std::move(file).value());
        return {};
    }

    std::filesystem::path directory_;
    const sample_reader* samples_;
    std::vector<bool> stacked_;
    std::vector<npy_output> files_;
    std::vector<run_report::output> outputs_;
};

}  // namespace detail

// Writes FOLDER/output_0.npy and so on. They appear only when every sample has run, and never replace an input.
inline result<run_report, error> run_model(const std::filesystem::path& path, const std::filesystem::path& directory,
                                           const data_options& data, const run_options& options = {},
                                           const job_options& job = {}) {
    auto opened = detail::open_model(path, data, detail::batching::whole_if_it_fits, options.passes, job);
    if (!opened.ok()) return opened.status();
    session& model = opened.value().model;
    const detail::sample_reader& samples = opened.value().samples;
    const std::size_t repeats = std::max<std::size_t>(options.repeat, 1);

    for (std::size_t index = 0; index < model.graph().outputs().size(); ++index) {
        error conflict = detail::check_not_input(detail::get_output_path(directory, index), path, data.inputs);
        if (!conflict.ok()) return conflict;
    }
    auto made = detail::new_directory::make(directory);
    if (!made.ok()) return made.status();
    detail::output_directory files{directory, samples};
    run_report report{
        .outputs{}, .notes = opened.value().notes, .samples = samples.sample_count(), .batches = samples.batch_count()};
    for (std::size_t index = 0; index < report.batches; ++index) {
        const auto fed = samples.read(index);
        if (!fed.ok()) return fed.status();
        double best = std::numeric_limits<double>::infinity();
        for (std::size_t turn = 0; turn < repeats; ++turn) {
            if (job.progress) job.progress(index * repeats + turn, report.batches * repeats);
            detail::stopwatch time;
            if (const error failed = model.run(fed.value().inputs); !failed.ok()) return failed.within(path.string());
            best = std::min(best, time.lap());
        }
        report.seconds += best;
        XQUANT_TRY(files.append(model, fed.value()));
    }
    auto written = files.commit();
    if (!written.ok()) return written.status();
    made.value().keep();
    report.outputs = std::move(written).value();
    return report;
}

}  // namespace xq
