// Saves eager layers, or the graph traced from them, as an ONNX model for inference.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

#include "xquant/io/onnx.hpp"
#include "xquant/passes/quantizing/freeze.hpp"
#include "xquant/train/eager/tracing.hpp"

namespace xq {
namespace detail {

inline void mark_float_layers(any_graph& g) {
    if (g.count<ops::fake_quant>() == 0) return;
    for (const node_id node : g.nodes()) {
        const auto facts = g.weights(node);
        if (facts && !quantizes(g, g.producer(g.input(node, facts->data))))
            g.annotations["skip_quant:" + g.name(g.result(node))] = "true";
    }
}

}  // namespace detail

namespace nn {

enum class saved_form : std::uint8_t {
    fake_quant,  // our own operator, so that training can go on
    qdq,         // standard Q/DQ, with the weights as integers
};

// The observers of outputs become recorded thresholds, and each layer with a weight that stays in float is marked.
inline error save_for_inference(any_graph g, const std::filesystem::path& path, saved_form form = saved_form::qdq) {
    XQUANT_TRY(detail::check_all_settled(g));
    XQUANT_TRY(record_thresholds{}(g));
    detail::mark_float_layers(g);
    XQUANT_TRY(form == saved_form::qdq ? export_qdq{}(g) : error{});
    return save_onnx(g, path);
}

inline error save_for_inference(layer& model, const dims& input, const std::filesystem::path& path,
                                saved_form form = saved_form::qdq) {
    auto traced = trace(model, input);
    return traced.ok() ? save_for_inference(std::move(traced).value(), path, form) : traced.status();
}

}  // namespace nn
}  // namespace xq
