// From a float ONNX classifier, samples and their labels to a file of standard Q/DQ.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <cstdint>
#include <filesystem>

#include "xquant/io/evaluate_model.hpp"
#include "xquant/io/models/model_file.hpp"
#include "xquant/io/models/open_model.hpp"
#include "xquant/train/finetune/finetune_graph.hpp"

namespace xq {
namespace detail {

inline result<tensor, error> read_labels(const std::filesystem::path& path, std::size_t samples) {
    auto file = open_labels(path.string(), samples);
    if (!file.ok()) return file.status();
    const auto stored = file.value().read();
    if (!stored.ok()) return stored.status();
    auto labels = without_loss(stored.value(), element_type::int64);
    if (!labels.ok()) return file.value().failure(labels.status().message());
    return labels.value().owned();
}

}  // namespace detail

// The data and the labels are as evaluate_model takes them. After a failure `out` is as it was.
inline result<finetune_report, error> finetune_model(const std::filesystem::path& in, const std::filesystem::path& out,
                                                     const data_options& data, const std::filesystem::path& labels_path,
                                                     const finetune_options& options = {},
                                                     const job_options& job = {}) {
    auto loaded = detail::model_file::load_for(in, out, detail::onnx::data_access::copied);
    if (!loaded.ok()) return loaded.status();
    graph& g = loaded.value().g;
    const auto samples = detail::samples_to_fit(g, in, data);
    if (!samples.ok()) return samples.status();
    const auto labels = detail::read_labels(labels_path, samples.value().sample_count());
    if (!labels.ok()) return labels.status();

    const view<const std::int64_t> classes = labels.value().values<std::int64_t>();
    auto made = finetune_graph(g, samples.value(), {classes.data(), classes.size()}, options, job);
    if (!made.ok()) return made.status().within(in.string());
    XQUANT_TRY(loaded.value().save_and_count(out, made.value()));
    return made;
}

}  // namespace xq
