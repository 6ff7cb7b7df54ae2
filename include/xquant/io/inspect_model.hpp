// What a model's file holds, as a summary or as a drawing.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "xquant/graph/draw.hpp"
#include "xquant/graph/runnable.hpp"
#include "xquant/io/models/model_file.hpp"
#include "xquant/passes/patterns/layer_choice.hpp"
#include "xquant/passes/prepare_to_run.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"

namespace xq {

struct model_summary {
    struct port {
        std::string name;
        tensor_type type;
        std::string type_text;  // such as "float32[batch, 3]"
        bool has_default = false;
    };
    struct obstacle {
        std::string node;
        std::string reason;
    };

    onnx_description file;
    std::vector<symbol> symbols;  // of the ports' shapes
    std::vector<port> inputs;
    std::vector<port> outputs;
    std::map<std::string, std::size_t> operators;   // nodes at every depth, by "Conv" or "domain.Name"
    std::map<element_type, tensor_sums> constants;  // and the inputs' defaults
    std::vector<obstacle> cannot_run;
    pass_trace trace;
};

namespace detail {

inline result<graph, error> load_prepared(const std::filesystem::path& path, preparation passes, pass_trace* trace) {
    auto loaded = model_file::load(path, onnx::data_access::mapped);
    if (!loaded.ok()) return loaded.status();
    graph& g = loaded.value().g;
    const error failed = passes == preparation::none ? error{} : prepare_to_run(g, passes, {}, trace);
    if (!failed.ok()) return failed.within(path.string());
    return std::move(g);
}

inline std::string obstacle_left(const any_graph& g, node_id node) {
    return runs_once_expanded(g, node) ? std::string{} : obstacle(g, node);
}

inline void count_constant(const tensor& values, model_summary& summary) {
    if (!values.defined()) return;
    tensor_sums& sums = summary.constants[values.type()];
    ++sums.tensors;
    sums.elements += values.size();
    sums.bytes += values.bytes().size();
}

}  // namespace detail

// With passes, of the graph that they make, which is the one that would run.
inline result<model_summary, error> inspect_model(const std::filesystem::path& path,
                                                  preparation passes = preparation::none) {
    model_summary summary;
    const auto loaded = detail::load_prepared(path, passes, &summary.trace);
    if (!loaded.ok()) return loaded.status();
    const graph& g = loaded.value();
    summary.file = describe_onnx(g);
    summary.symbols.assign(g.symbols().begin(), g.symbols().end());
    for (const value_id input : g.inputs()) {
        summary.inputs.push_back({g.name(input), g.type(input), g.text(g.type(input)), g.default_of(input).defined()});
        detail::count_constant(g.default_of(input), summary);
    }
    for (std::size_t i = 0; i < g.outputs().size(); ++i)
        summary.outputs.push_back({g.output_name(i), g.type(g.outputs()[i]), g.text(g.type(g.outputs()[i]))});
    for (const value_id constant : g.constants()) detail::count_constant(g.values(constant), summary);
    for (const node_id node : g.nodes()) {
        const std::string domain{g.op(node).domain()};
        ++summary.operators[(domain.empty() ? "" : domain + ".") + std::string{g.op(node).name()}];
        if (const std::string why = detail::obstacle_left(g, node); !why.empty())
            summary.cannot_run.push_back({g.text(node), why});
    }
    return summary;
}

// Graphviz text. The nodes that a glob names, as it would for skipping, are marked, and so are those that cannot run.
inline result<std::string, error> draw_model(const std::filesystem::path& path,
                                             const std::vector<std::string>& marked = {},
                                             preparation passes = preparation::none) {
    const auto loaded = detail::load_prepared(path, passes, nullptr);
    if (!loaded.ok()) return loaded.status();
    const graph& g = loaded.value();
    return draw(g, [&](node_id node) {
        return detail::skipped_by(g, node, marked) != nullptr || !detail::obstacle_left(g, node).empty();
    });
}

}  // namespace xq
