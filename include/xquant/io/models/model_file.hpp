// What the jobs on ONNX files share: a graph with the files that it came from.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "xquant/io/onnx.hpp"

namespace xq::detail {

// A model must not replace the samples or the labels of its own job, which are .npy or .npz files under any name.
inline error check_not_sample_file(const std::filesystem::path& output) {
    const auto file = input_file::open(output);
    const auto start = file.ok() ? file.value().text(0, 6) : file.status();
    if (!start.ok() || !(start.value() == "\x93NUMPY" || start.value().starts_with("PK\x03\x04"))) return {};
    return file.value().failure("is a NumPy file or a zip archive, not a model; give the output another name");
}

struct model_file {
    graph g;
    onnx::source_files source;

    static result<model_file, error> load(const std::filesystem::path& path, onnx::data_access access) {
        model_file model;
        const error failed = onnx::read_model_file(path, makers_of<graph::operators>, model.g, &model.source, access);
        if (!failed.ok()) return failed;
        return model;
    }

    // For a job that will write `out`, which it then need not find refused after all its work.
    static result<model_file, error> load_for(const std::filesystem::path& path, const std::filesystem::path& out,
                                              onnx::data_access access) {
        auto model = load(path, access);
        if (!model.ok()) return model;
        error conflict = check_writable(out);
        if (conflict.ok()) conflict = check_not_sample_file(out);
        if (conflict.ok()) conflict = onnx::check_unreferenced(out, out, path);
        if (!conflict.ok()) return conflict;
        return model;
    }

    // Up to IR version 3 every weight had to be an input too, so there no default is meant to be replaced.
    [[nodiscard]] bool defaults_are_weights() const { return describe_onnx(g).ir_version <= 3; }

    // Gives the bytes written.
    [[nodiscard]] result<std::uint64_t, error> save(const std::filesystem::path& out,
                                                    const onnx_options& options = {}) const {
        return onnx::save_model(g, out, options, source);
    }

    // And tells a report the bytes that were read and written.
    error save_and_count(const std::filesystem::path& out, auto& report) const {
        const auto written = save(out);
        if (!written.ok()) return written.status();
        report.input_bytes = source.bytes;
        report.output_bytes = written.value();
        return {};
    }
};

}  // namespace xq::detail
