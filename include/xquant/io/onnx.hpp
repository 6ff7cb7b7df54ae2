// ONNX models and tensors, in and out.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "xquant/ops/standard.hpp"
#include "xquant/serialization/onnx/read_model.hpp"
#include "xquant/serialization/onnx/save_files.hpp"

namespace xq {

// An operator that is not in the graph's set is kept as an unknown one.
template <class Graph = graph>
result<Graph, error> load_onnx(const std::filesystem::path& path) {
    Graph g;
    error failed = detail::onnx::read_model_file(path, detail::makers_of<typename Graph::operators>, g);
    if (!failed.ok()) return failed;
    return g;
}

// From the bytes of a file without external data. The graph does not refer to them.
template <class Graph = graph>
result<Graph, error> parse_onnx(std::string_view bytes) {
    Graph g;
    error failed = detail::onnx::read_model_bytes(bytes, detail::makers_of<typename Graph::operators>, g);
    if (!failed.ok()) return failed;
    return g;
}

inline error save_onnx(const any_graph& g, const std::filesystem::path& path, const onnx_options& options = {}) {
    return detail::onnx::save_model(g, path, options).status();
}

inline result<std::string, error> serialize_onnx(const any_graph& g) {
    std::string bytes;
    error failed = detail::catch_bad_alloc([&] {
        detail::onnx::model_writer writer{g};
        XQUANT_TRY(writer.prepare());
        const detail::wire_writer model = writer.write();
        if (model.size() > detail::onnx::largest_message) return error{"the model is over 2 GB, so it needs two files"};
        bytes = model.joined();
        return error{};
    });
    if (!failed.ok()) return failed;
    return bytes;
}

// What the file that the graph came from said of itself.
inline onnx_description describe_onnx(const graph_view& g) {
    return detail::onnx::description_in(detail::store_of(g)[detail::root_block].notes.fields);
}

// A file that holds one TensorProto, such as a test case's input_0.pb.
inline result<tensor, error> load_onnx_tensor(const std::filesystem::path& path) {
    const auto file = detail::input_file::open(path);
    if (!file.ok()) return file.status();
    detail::wire_source source{file.value()};
    detail::onnx::external_reader external{path};
    tensor values;
    const error failed = detail::catch_bad_alloc([&] {
        values = detail::onnx::tensor_reader{source, source.all(), external}.read().values;
        return source.failure();
    });
    if (!failed.ok()) return detail::not_a_file_of("an ONNX tensor", file.value(), failed.message());
    return values;
}

}  // namespace xq
