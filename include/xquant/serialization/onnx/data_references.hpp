// Which models on disk keep their weights in a given file, so that a save does not replace it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <system_error>
#include <utility>

#include "xquant/host/file_limits.hpp"
#include "xquant/host/text.hpp"
#include "xquant/platform/input_file.hpp"
#include "xquant/platform/link_chain.hpp"
#include "xquant/serialization/onnx/carry.hpp"

namespace xq::detail::onnx {

// Adds the `location` of each external tensor in a message of that kind. It reads no tensor's values.
// NOLINTNEXTLINE(misc-no-recursion): as deep as graphs are nested
inline void collect_locations(wire_reader field, message kind, std::set<std::string>& locations,
                              std::size_t depth = 0) {
    if (kind == message::graph && depth++ > file_limits::graph_depth) return;
    if (kind == message::tensor && !is_external(field)) return;
    while (field.next()) {
        if (!field.is_delimited()) continue;
        if (kind == message::tensor && field.number() == tensor_field::external) {
            auto [key, value] = read_entry(field.message());
            if (key == "location") locations.insert(std::move(value));
        } else if (const message inner = message_in(kind, field.number()); inner != message::other) {
            collect_locations(field.message(), inner, locations, depth);
        }
    }
}

// Whether replacing `file` changes the external data of `model`. False if `model` is missing or is not ONNX.
inline bool references_data(const std::filesystem::path& model, const std::filesystem::path& file) {
    const auto opened = input_file::open(model);
    if (!opened.ok()) return false;
    wire_source source{opened.value()};
    std::set<std::string> locations;
    collect_locations({source, source.all()}, message::model, locations);
    // A location is relative to the model's directory or, if the model is a link, to its target's.
    const auto chain = get_link_chain(model);
    return std::ranges::any_of(locations, [&](const std::string& location) {
        return resolves_through(chain.front().parent_path() / location, file) ||
               resolves_through(chain.back().parent_path() / location, file);
    });
}

// Fails if `file`, which a save of `output_model` writes, holds the weights of a model that outlives the save. The
// candidates are `input_model` (which may be empty), the files beside the output whose names contain ".onnx", and the
// link targets of all these and of the output.
inline error check_unreferenced(const std::filesystem::path& file, const std::filesystem::path& output_model,
                                const std::filesystem::path& input_model) {
    std::error_code failure;
    if (!std::filesystem::exists(file, failure)) return {};
    std::set<std::filesystem::path> candidates;
    const auto add_candidate = [&](const std::filesystem::path& model) {
        const auto chain = get_link_chain(model);
        candidates.insert({chain.front(), chain.back()});
    };
    add_candidate(output_model);
    if (!input_model.empty()) add_candidate(input_model);
    for (std::filesystem::directory_iterator entry{output_model.parent_path() / ".", failure};
         entry != std::filesystem::directory_iterator{}; entry.increment(failure)) {
        if (lower_case(entry->path().filename().string()).contains(".onnx")) add_candidate(entry->path());
    }
    for (const std::filesystem::path& model : candidates) {
        if (resolves_through(model, output_model) || !references_data(model, file)) continue;
        return error{"holds the weights of " + model.string() + "; give the output another name"}.within(file.string());
    }
    return {};
}

}  // namespace xq::detail::onnx
