// Reads a ModelProto into a graph, whatever its set of operators.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "xquant/graph/verify.hpp"
#include "xquant/serialization/checkpoint/foreign_file.hpp"
#include "xquant/serialization/onnx/build_graph.hpp"
#include "xquant/serialization/onnx/node_order.hpp"
#include "xquant/serialization/onnx/read_graph.hpp"

namespace xq::detail::onnx {

inline error take_opset(const onnx_description& model, any_graph& g) {
    if (model.opsets.empty()) return error{"imports no opset: it is cut short, or older than ONNX 1.0"};
    const auto standard = model.opsets.find("");
    g.opset = standard == model.opsets.end() ? oldest_opset : standard->second;
    if (g.opset >= oldest_opset && g.opset <= newest_opset) return {};
    return error{"its opset is " + std::to_string(g.opset) + ", and xquant reads " + std::to_string(oldest_opset) +
                 " to " + std::to_string(newest_opset) + "; onnx.version_converter changes it"};
}

inline error read_model(wire_source& source, external_reader& external, std::span<const op_maker> makers,
                        any_graph& g) {
    // A field takes two bytes at least.
    if (std::uint64_t left = file_limits::model_fields; source.all().size() / 2 > left)
        count_fields({source, source.all()}, message::model, left);
    graph_reader reader{source, external, g};
    graph_proto root;
    onnx_description model;
    wire_writer notes;
    bool has_graph = false;
    for (wire_reader field{source, source.all()}; field.next();) {
        describe(field, model);
        if (field.number() == model_field::graph) {
            reader.read(field.message(), root);
            has_graph = true;
        } else if (field.number() == model_field::metadata &&
                   model.metadata.back().first.starts_with(annotation_prefix)) {
            g.annotations[model.metadata.back().first.substr(annotation_prefix.size())] = model.metadata.back().second;
        } else if (const message inner = message_in(message::model, field.number()); inner != message::other) {
            notes.text(field.number(), carried(field, inner, external));
        } else {
            notes.verbatim(field.verbatim());
        }
    }
    if (!source.ok()) return source.failure();
    if (!has_graph) return error{"has no graph: it is cut short, or not an ONNX model"};
    XQUANT_TRY(take_opset(model, g));
    XQUANT_TRY(node_sorter{root}.sort());

    graph_store& store = store_to_annotate(g);
    store.nodes.reserve(store.nodes.size() + root.nodes.size());
    store.values.reserve(store.values.size() + root.nodes.size() + root.constants.size() + root.inputs.size());
    graph_builder builder{g, makers, model};
    builder.build(root);
    builder.declare_outputs(root_block, root);
    store.given_bytes -= std::min(store.given_bytes, reader.dense_bytes());  // Claims earn no memory.
    store[root_block].notes.fields = notes.joined() + noted(model_field::graph, root.rest);
    return verify(g);
}

inline error read_model_bytes(std::string_view bytes, std::span<const op_maker> makers, any_graph& g) {
    wire_source source{bytes};
    external_reader no_directory;
    return catch_bad_alloc([&] { return read_model(source, no_directory, makers, g); });
}

inline error read_model_file(const std::filesystem::path& path, std::span<const op_maker> makers, any_graph& g,
                             source_files* files = nullptr, data_access access = data_access::copied) {
    const auto file = input_file::open(path);
    if (!file.ok()) return file.status();
    wire_source source{file.value()};
    external_reader external{path, access};
    const error failed = catch_bad_alloc([&] { return read_model(source, external, makers, g); });
    if (!failed.ok()) return not_a_file_of("ONNX", file.value(), failed.message());
    if (files != nullptr) {
        *files = external.source();
        files->bytes += file.value().size();
    }
    return {};
}

}  // namespace xq::detail::onnx
