// The float passes, from one ONNX file to another.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "xquant/host/stopwatch.hpp"
#include "xquant/io/models/model_file.hpp"
#include "xquant/passes/floats/prune_to.hpp"
#include "xquant/passes/pipelines.hpp"
#include "xquant/passes/prepare_to_run.hpp"

namespace xq {

struct optimize_options {
    std::vector<std::string> keep{};  // the tensors to prune the model to; empty to keep its outputs
    bool freeze_defaults = false;     // Up to IR version 3, where every weight is an input, they are frozen anyway.
    std::int64_t opset = 0;           // to save as, unless a node needs a later one; 0 to keep the model's
    bool external_data = false;       // as in onnx_options
};

struct optimize_report {
    pass_trace trace;
    std::size_t nodes_before = 0;
    std::size_t nodes_after = 0;
    double seconds_to_load = 0;
    double seconds_in_passes = 0;
    double seconds_to_save = 0;
};

inline result<optimize_report, error> optimize_model(const std::filesystem::path& in, const std::filesystem::path& out,
                                                     const optimize_options& options = {},
                                                     const job_options& job = {}) {
    optimize_report report;
    detail::stopwatch time;
    std::size_t stages_done = 0;
    const auto end_stage = [&](double& seconds) {
        seconds = time.lap();
        if (job.progress) job.progress(++stages_done, 3);
    };

    auto loaded = detail::model_file::load_for(in, out, detail::onnx::data_access::mapped);
    if (!loaded.ok()) return loaded.status();
    graph& g = loaded.value().g;
    report.nodes_before = g.nodes().size();
    end_stage(report.seconds_to_load);

    error failed;
    if (options.freeze_defaults || loaded.value().defaults_are_weights())
        failed = detail::freeze_unbound_inputs(g, {}, &report.trace);
    if (failed.ok() && !options.keep.empty()) failed = prune_to{options.keep}(g, &report.trace);
    if (failed.ok()) failed = optimize{}(g, &report.trace);
    if (!failed.ok()) return failed.within(in.string());
    report.nodes_after = g.nodes().size();
    end_stage(report.seconds_in_passes);

    if (options.opset != 0) g.opset = options.opset;
    if (failed = loaded.value().save(out, {options.external_data}).status(); !failed.ok()) return failed;
    end_stage(report.seconds_to_save);
    return report;
}

}  // namespace xq
