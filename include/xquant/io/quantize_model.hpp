// From a float ONNX file and samples of its inputs to a file of standard Q/DQ.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <filesystem>
#include <string>

#include "xquant/io/models/model_file.hpp"
#include "xquant/io/models/open_model.hpp"
#include "xquant/passes/quantize_graph.hpp"

namespace xq {
namespace detail {

inline error nothing_to_quantize(const graph_view& g, const quantize_report& report) {
    if (g.count<ops::dequantize_linear>() != 0) return error{"is quantized already; start from the original"};
    for (const quantize_report::in_float& each : report.left_in_float) {
        if (each.has_weight) return error{"no layer can be quantized; " + in_quotes(each.name) + ": " + each.reason};
    }
    return error{"no layer can be quantized: it has no convolution or matrix product with a weight"};
}

}  // namespace detail

// An input's default is taken for a constant, unless the data replaces it. After a failure `out` is as it was.
inline result<quantize_report, error> quantize_model(const std::filesystem::path& in, const std::filesystem::path& out,
                                                     const data_options& data, const quantize_options& options = {},
                                                     const job_options& job = {}) {
    auto loaded = detail::model_file::load_for(in, out, detail::onnx::data_access::copied);
    if (!loaded.ok()) return loaded.status();
    graph& g = loaded.value().g;
    const auto samples = detail::samples_to_fit(g, in, data);
    if (!samples.ok()) return samples.status();

    auto made = quantize_graph(g, samples.value(), options, job);
    if (!made.ok()) return made.status().within(in.string());
    quantize_report& report = made.value();
    if (report.layers.empty() && report.raised.empty())
        return detail::nothing_to_quantize(g, report).within(in.string());
    XQUANT_TRY(loaded.value().save_and_count(out, report));
    return made;
}

}  // namespace xq
