// From a quantized model to source for a microcontroller: NAME.h, NAME.cpp and perhaps NAME_self_test.cpp.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xquant/codegen/report.hpp"
#include "xquant/codegen/self_test.hpp"
#include "xquant/codegen/translate.hpp"
#include "xquant/io/models/check_not_input.hpp"
#include "xquant/io/models/open_model.hpp"
#include "xquant/platform/output_file.hpp"
#include "xquant/platform/temporary_path.hpp"

namespace xq {

// Whether the text can be `emit_options::name`.
inline error check_firmware_name(const std::string& name) {
    namespace firmware = detail::firmware;
    constexpr std::size_t longest = 64;
    const std::string quoted = detail::in_quotes(name);
    if (name.empty() || name.size() > longest || (name[0] >= '0' && name[0] <= '9') ||
        name.find_first_not_of(firmware::identifier_characters) != std::string::npos) {
        return error{quoted + " is not a C identifier of up to 64 letters, digits and underscores"};
    }
    if (name[0] == '_' || firmware::keywords.contains(" " + name + " "))
        return error{quoted + " is reserved in C or C++"};
    return {};
}

namespace detail::firmware {

// The codes of the files' first sample. `lowered` has the model's own inputs.
inline result<std::vector<tensor>, error> sampled_inputs(const integer_model& model, const graph_view& lowered,
                                                         const std::vector<std::string>& files) {
    const auto samples = sample_reader::open(lowered, {files});
    if (!samples.ok()) return samples.status();
    auto first = samples.value().read(0);
    if (!first.ok()) return first.status();
    std::vector<tensor>& inputs = first.value().inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const firmware_port& port = model.inputs[i];
        if (inputs[i].type() != element_type::float32) continue;
        const auto codes = evaluate(ops::quantize_linear{}, {inputs[i], tensor::scalar(port.scales[0]),
                                                             scalar_code(port.type, port.zero_point)});
        if (!codes.ok()) return codes.status();
        inputs[i] = codes.value()[0];
    }
    return inputs;
}

class emitter {
public:
    emit_report report;

    error generate(graph& g, const emit_options& options, const job_options& job) {
        const auto model = integer_model_of(g);
        if (!model.ok()) return model.status();
        const auto code = translator{model.value().g}.translate();
        if (!code.ok()) return code.status();
        const buffer_plan memory{code.value()};
        describe(model.value(), code.value(), memory);
        if (report.arena_bytes > INT32_MAX) return error{"its arena would be too large for 32 bits"};

        const interface net{options.name, report.inputs, report.outputs};
        for (firmware_port& port : report.outputs) {
            port.scales = {get_common_scale(port)};
            port.scale_run = 1;
        }
        const bool has_self_test = options.self_test || !options.test_inputs.empty();
        files_.emplace_back(net.name + ".h", header_text(net, report.arena_bytes, report.weight_bytes, has_self_test));
        files_.emplace_back(net.name + ".cpp", source_file{net, code.value(), memory}.text());
        if (!has_self_test) return {};
        const auto inputs = options.test_inputs.empty() ? seeded_inputs(model.value())
                                                        : sampled_inputs(model.value(), g, options.test_inputs);
        if (!inputs.ok()) return inputs.status();
        const auto test = self_test_text(net, model.value(), inputs.value(), job);
        if (test.ok()) files_.emplace_back(net.name + "_self_test.cpp", test.value());
        return test.status();
    }

    // No file takes its name before all are whole.
    error write(const std::filesystem::path& directory, const std::string& model_path, const emit_options& options) {
        for (const auto& [name, text] : files_) {
            error conflict = check_not_input(directory / name, model_path, options.test_inputs);
            if (!conflict.ok()) return conflict;
        }
        auto made = new_directory::make(directory);
        if (!made.ok()) return made.status();
        std::vector<output_file> written;
        for (const auto& [name, text] : files_) {
            auto file = output_file::create(report.files.emplace_back(directory / name));
            error failed = file.ok() ? file.value().write(0, std::as_bytes(std::span{text})) : file.status();
            if (failed.ok()) failed = file.value().finish(text.size());
            if (!failed.ok()) return failed;
            written.push_back(std::move(file).value());
        }
        XQUANT_TRY(commit_together(written));
        made.value().keep();
        return {};
    }

private:
    void describe(const integer_model& model, const program& code, const buffer_plan& memory) {
        report.inputs = model.inputs;
        report.outputs = model.outputs;
        for (std::size_t i = 0; i < model.inputs.size(); ++i)
            report.inputs[i].offset = memory.buffer_of(model.g.inputs()[i]).offset;
        for (std::size_t i = 0; i < model.outputs.size(); ++i)
            report.outputs[i].offset = memory.buffer_of(code.outputs[i]).offset;
        for (const step& each : code.steps) {
            const std::size_t alive = memory.alive[report.layers.size()];
            report.layers.push_back(
                {each.name, layer_name(model.g, each.node), code.shape_of(each.writes), each.weight_bytes, alive});
            report.weight_bytes += each.weight_bytes;
            report.peak_bytes = std::max(report.peak_bytes, alive);
        }
        report.arena_bytes = memory.arena_bytes;
    }

    std::vector<std::pair<std::string, std::string>> files_;  // names and texts
};

// A fault of the model is said to lie in `origin`, if that is not empty.
inline result<emit_report, error> emit(graph& g, const std::string& origin, const std::filesystem::path& directory,
                                       const emit_options& options, const job_options& job) {
    XQUANT_TRY(check_firmware_name(options.name));
    emitter made;
    if (const error failed = catch_bad_alloc([&] { return made.generate(g, options, job); }); !failed.ok())
        return origin.empty() ? failed : failed.within(origin);
    XQUANT_TRY(made.write(directory, origin, options));
    return std::move(made.report);
}

}  // namespace detail::firmware

// After a failure the folder is as it was.
inline result<emit_report, error> emit_graph(graph g, const std::filesystem::path& directory,
                                             const emit_options& options = {}, const job_options& job = {}) {
    return detail::firmware::emit(g, {}, directory, options, job);
}

inline result<emit_report, error> emit_model(const std::filesystem::path& path, const std::filesystem::path& directory,
                                             const emit_options& options = {}, const job_options& job = {}) {
    auto loaded = load_onnx(path);
    if (!loaded.ok()) return loaded.status();
    return detail::firmware::emit(loaded.value(), path.string(), directory, options, job);
}

}  // namespace xq
