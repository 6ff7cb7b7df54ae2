// The reports on models, for programs.
#pragma once

#include <cstddef>
#include <iostream>
#include <string>
#include <vector>

#include "as_json.hpp"
#include "xquant/codegen/report.hpp"
#include "xquant/io/evaluate_model.hpp"
#include "xquant/io/inspect_model.hpp"
#include "xquant/io/optimize_model.hpp"
#include "xquant/io/run_model.hpp"
#include "xquant/passes/quantize_graph.hpp"
#include "xquant/train/finetune/finetune_options.hpp"

namespace cli {

inline void print_line(const json& document) { std::cout << ascii_text(document) << '\n'; }

// A dimension is a number, a symbol's name, or null if it is unknown. So is the whole, if the rank is.
inline json to_json(const xq::dims& shape, const std::vector<xq::symbol>& symbols = {}) {
    if (!shape.ranked()) return nullptr;
    json list = json::array();
    for (const xq::dim each : shape) {
        json& entry = list.emplace_back();
        if (each.known()) entry = each.value();
        if (each.is_symbol()) entry = symbols.at(each.symbol()).name;
    }
    return list;
}

inline json to_json(const xq::pass_trace& trace) {
    json list = json::array();
    for (const xq::pass_step& step : trace) {
        list.push_back({{"pass", step.pass},
                        {"nodes_added", step.nodes_added},
                        {"nodes_removed", step.nodes_removed},
                        {"other_edits", step.other_edits},
                        {"notes", step.notes}});
    }
    return list;
}

inline void print_json(const xq::run_report& report) {
    json outputs = json::array();
    for (const auto& [name, file, type, shape] : report.outputs)
        outputs.push_back(
            {{"name", name}, {"file", file.string()}, {"dtype", xq::name_of(type)}, {"shape", to_json(shape)}});
    print_line({{"outputs", outputs},
                {"samples", report.samples},
                {"batches", report.batches},
                {"notes", report.notes},
                {"seconds", report.seconds}});
}

inline json to_json(const std::vector<xq::firmware_port>& ports) {
    json list = json::array();
    for (const auto& [name, type, shape, zero_point, scales, scale_run, offset] : ports) {
        list.push_back({{"name", name},
                        {"dtype", xq::name_of(type)},
                        {"shape", to_json(shape)},
                        {"zero_point", zero_point},
                        {"scales", scales},
                        {"scale_run", scale_run},
                        {"offset", offset}});
    }
    return list;
}

inline void print_json(const xq::emit_report& report) {
    json files = json::array();
    for (const auto& file : report.files) files.push_back(file.string());
    json layers = json::array();
    for (const auto& [plan, name, shape, weight_bytes, arena_bytes] : report.layers) {
        layers.push_back({{"plan", plan},
                          {"name", name},
                          {"shape", to_json(shape)},
                          {"weight_bytes", weight_bytes},
                          {"arena_bytes", arena_bytes}});
    }
    print_line({{"files", files},
                {"inputs", to_json(report.inputs)},
                {"outputs", to_json(report.outputs)},
                {"layers", layers},
                {"weight_bytes", report.weight_bytes},
                {"arena_bytes", report.arena_bytes},
                {"peak_bytes", report.peak_bytes}});
}

inline void print_json(const xq::evaluate_report& report) {
    print_line({{"samples", report.samples},
                {"classes", report.classes},
                {"top1", report.top1()},
                {"top5", report.top5()},
                {"top1_hits", report.top1_hits},
                {"top5_hits", report.top5_hits},
                {"ties", report.ties},
                {"samples_with_nan", report.samples_with_nan},
                {"notes", report.notes},
                {"seconds", report.seconds}});
}

inline void print_json(const xq::optimize_report& report) {
    print_line({{"nodes_before", report.nodes_before},
                {"nodes_after", report.nodes_after},
                {"trace", to_json(report.trace)},
                {"seconds_to_load", report.seconds_to_load},
                {"seconds_in_passes", report.seconds_in_passes},
                {"seconds_to_save", report.seconds_to_save}});
}

inline void print_json(const xq::quantize_report& report) {
    json document{{"notes", report.notes},
                  {"warnings", report.warnings},
                  {"samples", report.samples},
                  {"measured_samples", report.measured_samples},
                  {"input_bytes", report.input_bytes},
                  {"output_bytes", report.output_bytes}};
    for (const char* list : {"layers", "left_in_float", "raised", "outputs"}) document[list] = json::array();
    for (const auto& layer : report.layers) {
        const json entry{{"name", layer.name},
                         {"operator", layer.op},
                         {"weights", layer.weights},
                         {"activations", layer.activations},
                         {"float_bytes", layer.float_bytes},
                         {"bytes", layer.bytes}};
        document["layers"].push_back(with_loss(entry, layer.loss));
    }
    for (const auto& each : report.left_in_float)
        document["left_in_float"].push_back({{"name", each.name}, {"operator", each.op}, {"reason", each.reason}});
    for (const auto& [name, is_weight, precision] : report.raised)
        document["raised"].push_back({{"name", name}, {"is_weight", is_weight}, {"precision", precision}});
    for (const auto& [name, loss] : report.outputs) document["outputs"].push_back(with_loss({{"name", name}}, loss));
    print_line(document);
}

inline void print_json(const xq::finetune_report& report) {
    json document{{"samples", report.samples},
                  {"classes", report.classes},
                  {"steps", report.steps},
                  {"quantized_layers", report.quantized_layers},
                  {"epoch_losses", report.epoch_losses},
                  {"measured_samples", report.measured_samples},
                  {"calibrated_loss", report.calibrated_loss},
                  {"trained_loss", report.trained_loss},
                  {"left_in_float", json::array()},
                  {"notes", report.notes},
                  {"seconds", report.seconds},
                  {"best_step_seconds", report.best_step_seconds},
                  {"input_bytes", report.input_bytes},
                  {"output_bytes", report.output_bytes}};
    for (const auto& each : report.left_in_float)
        document["left_in_float"].push_back({{"name", each.name}, {"operator", each.op}, {"reason", each.reason}});
    print_line(document);
}

inline void print_json(const xq::model_summary& model) {
    json summary{{"ir_version", model.file.ir_version},
                 {"opsets", model.file.opsets},
                 {"producer", model.file.producer},
                 {"producer_version", model.file.producer_version},
                 {"doc", model.file.doc},
                 {"operators", model.operators},
                 {"trace", to_json(model.trace)}};
    for (const char* list : {"inputs", "outputs", "cannot_run"}) summary[list] = json::array();
    for (const char* table : {"metadata", "constants"}) summary[table] = json::object();
    for (const auto* ports : {&model.inputs, &model.outputs}) {
        for (const auto& [name, type, type_text, has_default] : *ports) {
            json entry{
                {"name", name}, {"dtype", xq::name_of(type.element)}, {"shape", to_json(type.shape, model.symbols)}};
            if (ports == &model.inputs) entry["has_default"] = has_default;
            summary[ports == &model.inputs ? "inputs" : "outputs"].push_back(entry);
        }
    }
    for (const auto& [key, value] : model.file.metadata) summary["metadata"][key] = value;
    for (const auto& [type, sums] : model.constants) {
        summary["constants"][xq::name_of(type)] = {
            {"tensors", sums.tensors}, {"elements", sums.elements}, {"bytes", sums.bytes}};
    }
    for (const auto& [node, reason] : model.cannot_run)
        summary["cannot_run"].push_back({{"node", node}, {"reason", reason}});
    print_line(summary);
}

}  // namespace cli
