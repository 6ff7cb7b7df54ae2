// Compresses the weights of an ONNX model. The result is standard ONNX, which computes in float.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "xquant/io/compress_file.hpp"
#include "xquant/io/models/model_file.hpp"
#include "xquant/passes/floats/fold_constants.hpp"
#include "xquant/passes/floats/remove_identities.hpp"
#include "xquant/passes/prepare_to_run.hpp"
#include "xquant/passes/weights/compress_weights.hpp"
#include "xquant/passes/weights/guard_pointwise_weights.hpp"
#include "xquant/passes/weights/tie_weights.hpp"
#include "xquant/passes/weights/uncompressed_tensors.hpp"

namespace xq {
namespace detail {

inline dtype get_dtype(element_type type) {
    if (type == element_type::float16) return dtypes::f16;
    if (type == element_type::bfloat16) return dtypes::bf16;
    if (type == element_type::float32) return dtypes::f32;
    return type == element_type::float64 ? dtypes::f64 : dtype{name_of(type), bits_of(type), ""};
}

inline void report_weight(compress_report& report, const weight_outcome& weight) {
    tensor_info& listed = report.written.tensors.emplace_back();
    listed.name = weight.name;
    listed.type = get_dtype(weight.type);
    listed.shape.assign(weight.shape.begin(), weight.shape.end());
    if (!weight.why_kept.empty()) {
        report.outcomes.push_back({{}, weight.why_kept, {}});
        return;
    }
    const layout stored{weight.shape, {}, {}, weight.stored_bytes};
    listed.encoding = std::make_shared<const tensor_encoding>(tensor_encoding{weight.scheme, stored});
    report.outcomes.push_back({weight.loss, {}, weight.why_fallback, weight.why_raised});
    report.loss.merge(weight.loss);
}

// Function bodies and the attributes of unknown operators are copied as bytes, and may hide weights.
inline void note_unlisted_bytes(compress_report& report) {
    const std::uint64_t listed_bytes = totals_of(report.written).all.bytes;
    const std::uint64_t unlisted_bytes = report.output_bytes - std::min(listed_bytes, report.output_bytes);
    if (unlisted_bytes < std::max<std::uint64_t>(file_limits::megabyte, report.output_bytes / 10)) return;
    report.notes.push_back(std::to_string(unlisted_bytes) +
                           " bytes of the output are not in the listed tensors: nodes, small constants, and any "
                           "tensors in local functions or in attributes of unknown operators");
}

// Folding renames weights. Returns `glob`, and the names under which the constants that it matches may reappear.
inline std::vector<std::string> expand_glob(const graph_view& g, const std::string& glob) {
    std::vector<std::string> globs{glob};
    std::set<value_id> foldable;
    std::set<value_id> matched;
    for (const node_id node : g.nodes()) {
        const auto is_known = [&](value_id input) {
            return !input || g.is_constant(input) || foldable.contains(input);
        };
        if (!g.facts(node).folds || !std::ranges::all_of(g.inputs(node), is_known)) continue;
        foldable.insert(g.results(node).begin(), g.results(node).end());
        const auto is_matched = [&](value_id input) { return matched.contains(input); };
        if (!names_layer(glob, g, node) && std::ranges::none_of(g.inputs(node), is_matched)) continue;
        for (const value_id result : g.results(node)) {
            if (type_sets::floats.has(g.element(result)) && matched.insert(result).second)
                globs.push_back(g.name(result));
        }
        if (g.changes_nothing(node)) globs.push_back(g.name(g.input(node)));
    }
    return globs;
}

inline error compress_graph(graph& g, const compress_options& options, std::vector<weight_outcome>& weights) {
    compress_weights<> compress{.scheme = options.scheme, .outcomes = &weights, .pure = options.pure};
    for (const std::string& glob : options.skip) compress.skip.append_range(expand_glob(g, glob));
    tie_weights tie{compress.skip};
    for (const auto& [glob, scheme] : options.overrides) {
        for (const std::string& name : expand_glob(g, glob)) {
            compress.overrides.push_back({name, scheme});
            tie.skip.push_back(name);
        }
    }
    // Exporters leave some weights behind an Identity, a Transpose, a Cast or a weight normalization.
    const auto fold = remove_identities{} | fold_constants{.copies_shared_weights = false};
    XQUANT_TRY((fold | tie)(g));

    const std::vector<weight_outcome> others = list_uncompressed_tensors(g);
    XQUANT_TRY((compress | guard_pointwise_weights{})(g));
    if (weights.empty() && g.count<ops::dequantize_linear>() != 0)
        return error{"is compressed already; start from the original"};
    weights.append_range(others);
    return {};
}

}  // namespace detail

// The report lists the weights of layers, and then every other large constant with the reason why it was copied.
inline result<compress_report, error> compress_model(const std::filesystem::path& input,
                                                     const std::filesystem::path& output,
                                                     const compress_options& options) {
    auto loaded = detail::model_file::load_for(input, output, detail::onnx::data_access::mapped);
    if (!loaded.ok()) return loaded.status();
    graph& g = loaded.value().g;
    error failed = loaded.value().defaults_are_weights() ? detail::freeze_unbound_inputs(g) : error{};
    const auto has_match = [&](const std::string& glob) {
        const auto is_matched = [&](value_id value) {
            return g.default_of(value).defined() && detail::matches(glob, g.name(value));
        };
        return detail::unmatched(g, {&glob, 1}).empty() || std::ranges::any_of(g.inputs(), is_matched);
    };
    if (failed.ok()) failed = detail::check_globs(options, has_match);
    std::vector<weight_outcome> weights;
    if (failed.ok()) failed = detail::compress_graph(g, options, weights);
    if (!failed.ok()) return failed.within(input.string());

    compress_report report;
    XQUANT_TRY(loaded.value().save_and_count(output, report));
    report.written.is_compressed = true;
    for (const weight_outcome& weight : weights) detail::report_weight(report, weight);
    detail::note_unlisted_bytes(report);
    return report;
}

}  // namespace xq
