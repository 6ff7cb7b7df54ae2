// The reports on models, for people.
#pragma once

#include <cstddef>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "as_text.hpp"
#include "xquant/codegen/report.hpp"
#include "xquant/io/evaluate_model.hpp"
#include "xquant/io/inspect_model.hpp"
#include "xquant/io/optimize_model.hpp"
#include "xquant/io/run_model.hpp"
#include "xquant/passes/quantize_graph.hpp"
#include "xquant/train/finetune/finetune_options.hpp"

namespace cli {

inline std::string time_text(double seconds) {
    return seconds >= 1 ? fixed(seconds, 2) + " s" : fixed(seconds * 1000, seconds >= 0.01 ? 1 : 3) + " ms";
}

inline std::string speed_text(std::size_t samples, double seconds) {
    const std::string all = counted(samples, "sample") + " in " + time_text(seconds);
    return samples > 1 ? all + ", " + time_text(seconds / static_cast<double>(samples)) + " each" : all;
}

inline void print_rows(const row& headings, const std::vector<row>& rows) {
    print_table(headings, rows.size(), [&](std::size_t i) { return rows[i]; });
}

inline void print_notes(const std::vector<std::string>& notes) {
    for (const std::string& note : notes) std::cout << "note: " << xq::printable(note) << '\n';
}

inline void print_text(const xq::run_report& report) {
    print_notes(report.notes);
    print_table({"output", "type", "shape", "file"}, report.outputs.size(), [&](std::size_t i) -> row {
        const auto& [name, file, type, shape] = report.outputs[i];
        return {name_text(name), std::string{xq::name_of(type)}, shape_text(shape), name_text(file)};
    });
    std::cout << '\n' << speed_text(report.samples, report.seconds) << '\n';
}

inline void print_text(const xq::evaluate_report& report) {
    print_notes(report.notes);
    for (const auto& [rank, hits] : {std::pair{1, report.top1_hits}, {5, report.top5_hits}}) {
        std::cout << "top-" << rank << ": "
                  << fixed(100 * static_cast<double>(hits) / static_cast<double>(report.samples), 2) << "% (" << hits
                  << " of " << report.samples << ")\n";
    }
    if (report.ties != 0) std::cout << "ties for the first place, counted as misses: " << report.ties << '\n';
    if (report.samples_with_nan != 0) std::cout << "samples with a NaN score: " << report.samples_with_nan << '\n';
    std::cout << speed_text(report.samples, report.seconds) << '\n';
}

inline void print_text(const xq::optimize_report& report) {
    std::cout << xq::trace_text(report.trace) << (report.trace.empty() ? "" : "\n")
              << counted(report.nodes_before, "node") << " -> " << report.nodes_after << "; loaded in "
              << time_text(report.seconds_to_load) << ", optimized in " << time_text(report.seconds_in_passes)
              << ", saved in " << time_text(report.seconds_to_save) << '\n';
}

inline void print_text(const xq::quantize_report& report) {
    print_table({"layer, worst first", "operator", "weights", "activations", ">float", ">now", ">SQNR dB"},
                report.layers.size(), [&](std::size_t i) -> row {
                    const auto& [name, op, weights, activations, float_bytes, bytes, loss] = report.layers[i];
                    return {name_text(name),
                            name_text(op),
                            weights.empty() ? "-" : weights,
                            activations.empty() ? "-" : activations,
                            size_text(float_bytes),
                            size_text(bytes),
                            sqnr_text(loss)};
                });
    std::vector<row> rows;
    for (const auto& each : report.left_in_float)
        rows.push_back({name_text(each.name), name_text(each.op), xq::printable(each.reason)});
    if (!rows.empty()) {
        std::cout << '\n';
        print_rows({"left in float", "operator", "reason"}, rows);
    }
    if (!report.raised.empty()) {
        std::cout << '\n';
        print_table({"raised for --min-sqnr, worst first", "kind", "precision"}, report.raised.size(),
                    [&](std::size_t i) -> row {
                        const auto& [name, is_weight, precision] = report.raised[i];
                        return {name_text(name), is_weight ? "weight" : "activation", precision};
                    });
    }
    std::cout << '\n';
    print_notes(report.notes);
    for (const auto& [name, loss] : report.outputs)
        std::cout << "output " << name_text(name) << ": " << loss_text(loss) << '\n';
    std::cout << "calibrated on " << counted(report.samples, "sample") << ", errors measured on "
              << report.measured_samples << "\ntotal: " << counted(report.layers.size(), "layer") << " quantized, "
              << counted(rows.size(), "operator") << " left in float, " << shrinking_text(report) << '\n';
}

inline void print_text(const xq::finetune_report& report) {
    for (std::size_t i = 0; i < report.epoch_losses.size(); ++i)
        std::cout << "epoch " << i + 1 << ": loss " << fixed(report.epoch_losses[i], 4) << '\n';
    for (const auto& each : report.left_in_float)
        std::cout << "left in float: " << name_text(each.name) << ": " << xq::printable(each.reason) << '\n';
    print_notes(report.notes);
    std::cout << "loss on " << counted(report.measured_samples, "sample") << ": " << fixed(report.calibrated_loss, 4)
              << " after calibration, " << fixed(report.trained_loss, 4) << " after training\n"
              << counted(report.steps, "step") << " on " << counted(report.samples, "sample") << " in "
              << time_text(report.seconds) << "\ntotal: " << counted(report.quantized_layers, "layer") << " quantized, "
              << shrinking_text(report) << '\n';
}

inline void print_text(const xq::emit_report& report) {
    print_table({"plan", "layer", "result", ">weight bytes", ">arena bytes"}, report.layers.size(),
                [&](std::size_t i) -> row {
                    const auto& [plan, name, shape, weight_bytes, arena_bytes] = report.layers[i];
                    return {plan, name_text(name), shape_text(shape), std::to_string(weight_bytes),
                            std::to_string(arena_bytes)};
                });
    std::vector<row> rows;
    for (const auto* ports : {&report.inputs, &report.outputs}) {
        for (const xq::firmware_port& port : *ports) {
            rows.push_back({ports == &report.inputs ? "input" : "output", name_text(port.name),
                            std::string{xq::name_of(port.type)}, shape_text(port.shape), exact(port.scales[0]),
                            std::to_string(port.zero_point)});
        }
    }
    std::cout << '\n';
    print_rows({"port", "name", "codes", "shape", ">scale", ">zero point"}, rows);
    std::cout << '\n';
    for (const auto& file : report.files) std::cout << "wrote " << name_text(file) << '\n';
    std::cout << "total: " << counted(report.layers.size(), "layer") << ", " << report.weight_bytes
              << " bytes of weights, " << report.arena_bytes << " bytes of arena (at most " << report.peak_bytes
              << " alive at once)\n";
}

inline void print_origin(const xq::onnx_description& file) {
    std::cout << "IR version " << file.ir_version;
    for (const auto& [domain, version] : file.opsets)
        std::cout << ", " << (domain.empty() ? "opset" : name_text(domain)) << ' ' << version;
    if (!file.producer.empty()) std::cout << "; made by " << name_text(file.producer);
    if (!file.producer.empty() && !file.producer_version.empty()) std::cout << ' ' << name_text(file.producer_version);
    std::cout << '\n';
    if (!file.doc.empty()) std::cout << xq::in_quotes(file.doc, 200) << '\n';
}

inline void print_ports(const xq::model_summary& model) {
    std::vector<row> rows;
    for (const auto* ports : {&model.inputs, &model.outputs}) {
        for (const auto& [name, type, type_text, has_default] : *ports) {
            rows.push_back({ports == &model.inputs ? "input" : "output", name_text(name), xq::printable(type_text),
                            has_default ? "has a default" : ""});
        }
    }
    print_rows({"port", "name", "type", ""}, rows);
}

inline void print_text(const xq::model_summary& model) {
    print_origin(model.file);
    std::cout << '\n';
    print_ports(model);

    std::vector<row> rows;
    std::size_t nodes = 0;
    for (const auto& [name, count] : model.operators) {
        rows.push_back({name_text(name), std::to_string(count)});
        nodes += count;
    }
    std::cout << '\n';
    print_rows({"operator", ">nodes"}, std::exchange(rows, {}));

    xq::tensor_sums all;
    for (const auto& [type, sums] : model.constants) {
        rows.push_back({std::string{xq::name_of(type)}, std::to_string(sums.tensors), std::to_string(sums.elements),
                        size_text(sums.bytes)});
        all = {all.tensors + sums.tensors, all.elements + sums.elements, all.bytes + sums.bytes};
    }
    if (!rows.empty()) {
        std::cout << '\n';
        print_rows({"constants", ">tensors", ">elements", ">size"}, rows);
    }

    if (!model.file.metadata.empty()) print_metadata(model.file.metadata, {});
    if (!model.trace.empty()) std::cout << '\n' << xq::trace_text(model.trace);
    if (!model.cannot_run.empty()) std::cout << "\ncannot run\n";
    for (const auto& [node, reason] : model.cannot_run)
        std::cout << "  " << xq::printable(node) << ": " << xq::printable(reason) << '\n';
    std::cout << "\ntotal: " << counted(nodes, "node") << ", " << counted(all.tensors, "constant") << " of "
              << counted(all.elements, "element") << ", " << size_text(all.bytes) << '\n';
}

}  // namespace cli
