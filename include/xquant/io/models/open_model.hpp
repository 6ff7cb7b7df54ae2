// From a model's file and its data's to a session and its batches: what running and evaluating share.
#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "xquant/graph/session.hpp"
#include "xquant/io/models/model_file.hpp"
#include "xquant/io/models/sample_reader.hpp"
#include "xquant/passes/prepare_to_run.hpp"

namespace xq::detail {

struct fed_model {
    session model;
    sample_reader samples;
    std::vector<std::string> notes;  // of lowering
};

// For a job that changes the model: the samples of the inputs that are left once the unfed ones are frozen.
inline result<sample_reader, error> samples_to_fit(graph& g, const std::filesystem::path& path,
                                                   const data_options& data) {
    auto samples = sample_reader::open(g, data);
    if (!samples.ok()) return samples;
    const error failed = freeze_unbound_inputs(g, samples.value().keep_bound_inputs(g));
    if (!failed.ok()) return failed.within(path.string());
    return samples;
}

// What is wrong with the model, and then with the data, is said before any pass runs.
inline result<fed_model, error> open_model(const std::filesystem::path& path, const data_options& data, batching cut,
                                           preparation passes, const job_options& job) {
    auto loaded = load_onnx(path);
    if (!loaded.ok()) return loaded.status();
    graph& g = loaded.value();
    error failed = prepare_to_run(g, preparation::none);
    if (failed.ok()) failed = check_runnable(g);
    if (!failed.ok()) return failed.within(path.string());
    auto samples = sample_reader::open(g, data, cut);
    if (!samples.ok()) return samples.status();

    pass_trace trace;
    if (passes != preparation::none) failed = prepare_to_run(g, passes, samples.value().keep_bound_inputs(g), &trace);
    if (!failed.ok()) return failed.within(path.string());
    auto model = session::open(std::move(g), job);
    if (!model.ok()) return model.status().within(path.string());
    fed_model made{std::move(model).value(), std::move(samples).value(), {}};
    for (pass_step& step : trace) {
        if (step.pass == lowering::lower_nodes::name) made.notes = std::move(step.notes);
    }
    return made;
}

}  // namespace xq::detail
