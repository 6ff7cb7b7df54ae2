// Protects the inputs of a command that chooses its output file names itself.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include "xquant/host/error.hpp"
#include "xquant/platform/link_chain.hpp"
#include "xquant/serialization/onnx/data_references.hpp"

namespace xq::detail {

// Fails if writing `output` would replace the model (which may be empty), its external data or a sample file. Each of
// `sample_arguments` is FILE or NAME=FILE, where both parts may contain "=".
inline error check_not_input(const std::filesystem::path& output, const std::filesystem::path& model,
                             std::span<const std::string> sample_arguments) {
    bool is_input = !model.empty() && (resolves_through(model, output) || onnx::references_data(model, output));
    for (const std::string& argument : sample_arguments) {
        for (std::size_t start = 0; start < argument.size() && !is_input; ++start) {
            if (start == 0 || argument[start - 1] == '=') is_input = resolves_through(argument.substr(start), output);
        }
    }
    if (!is_input) return {};
    return error{"is an input of this command; choose another output directory"}.within(output.string());
}

}  // namespace xq::detail
