// Helpers for the tests of quantize_graph.
#pragma once

#include <string>
#include <vector>

#include "passes/quantizing.hpp"
#include "xquant/passes/for_inference.hpp"
#include "xquant/passes/quantize_graph.hpp"

namespace quantizing {

struct quantize_result {
    xq::any_graph graph;
    xq::quantize_report report;

    [[nodiscard]] double get_sqnr() const { return report.outputs.at(0).loss.sqnr(); }
};

inline quantize_result quantize_copy(xq::any_graph g, const xq::batch_source& samples,
                                     const xq::quantize_options& options = {}) {
    auto report = xq::quantize_graph(g, samples, options);
    require_ok(report.status());
    return {std::move(g), report.value()};
}

inline xq::batch_list make_samples(const xq::shape& batch_shape, std::size_t batch_count = 2, std::uint64_t seed = 5) {
    sketch source{seed};
    xq::batch_list samples;
    for (std::size_t i = 0; i < batch_count; ++i) samples.add({source.random(batch_shape)});
    return samples;
}

// Of the first output, on the integer kernels wherever `actual` lowers.
inline double measure_sqnr(const xq::any_graph& expected, xq::any_graph actual, const xq::batch_source& samples) {
    require_ok(xq::for_inference{}(actual));
    xq::error_meter loss;
    for (std::size_t i = 0; i < samples.batch_count(); ++i) {
        const std::vector<tensor> inputs = samples.read(i).value().inputs;
        REQUIRE(loss.add(run(expected, inputs)[0].values<float>(), run(actual, inputs)[0].values<float>()).ok());
    }
    return loss.sqnr();
}

// Returns whether lowering leaves only a Q for each input and a DQ for each output.
inline bool is_integer_only(xq::any_graph g) {
    require_ok(xq::for_inference{}(g));
    for (const node_id node : g.nodes()) {
        const bool is_float = g.element(g.result(node)) == xq::element_type::float32;
        if (is_float && !g.is<ops::dequantize_linear>(node)) return false;
    }
    return g.count<ops::dequantize_linear>() == g.outputs().size();
}

}  // namespace quantizing
