// The JSON header of a safetensors file, to and from a checkpoint.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <variant>

#include "xquant/host/error.hpp"
#include "xquant/host/file_limits.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/checkpoint/json_records.hpp"

namespace xq::detail {

inline constexpr const char* metadata_key = "__metadata__";

inline error read_metadata(json_record& record, std::optional<metadata_entries>& metadata) {
    if (record.kind == json_kind::null) return {};
    metadata.emplace();
    for (auto& [key, value] : record.fields) {
        auto* text = std::get_if<std::string>(&value);
        if (text == nullptr) return error{"the metadata under " + in_quotes(key) + " is not a string"};
        metadata->emplace_back(std::move(key), std::move(*text));
    }
    return {};
}

inline error read_type_and_shape(const json_record& record, tensor_info& tensor) {
    const auto* type_name = record.find<std::string>("dtype");
    if (type_name == nullptr) return error{"it has no dtype"};
    const auto type = find_dtype(&dtype::name, *type_name);
    if (!type) return error{"its dtype " + in_quotes(*type_name) + " is unknown"};
    const auto* extents = record.find<whole_numbers>("shape");
    if (extents == nullptr) {
        return error{"its shape is not a list of up to " + std::to_string(file_limits::rank) + " whole numbers"};
    }
    tensor.type = *type;
    tensor.shape = *extents;
    return check_size(tensor);
}

// `read_more` takes what a tensor's entry holds beside its dtype and shape.
inline result<checkpoint, error> parse_header(std::string_view text,
                                              const std::function<error(const json_record&, tensor_info&)>& read_more) {
    if (text.starts_with("\xEF\xBB\xBF")) return error{"the header starts with a byte order mark"};
    checkpoint contents;
    std::unordered_set<std::string> names;
    const auto consume = [&](json_record& record) {
        if (record.kind == json_kind::other) {
            return error{"the header has an entry " + in_quotes(record.name) + " that is not a JSON object"};
        }
        if (!names.insert(record.name).second) return error{"the header names " + in_quotes(record.name) + " twice"};
        if (record.name == metadata_key) return read_metadata(record, contents.metadata);
        tensor_info& tensor = contents.tensors.emplace_back();
        tensor.name = record.name;
        const error failure = read_type_and_shape(record, tensor);
        return (failure.ok() ? read_more(record, tensor) : failure).within(label(tensor));
    };
    XQUANT_TRY(json_record_parser{"the header", file_limits::rank, consume}.parse(text));
    return contents;
}

// The tensors' entries are yet to be added.
inline json_object start_header(const std::optional<metadata_entries>& metadata) {
    json_object header;
    if (metadata) {
        json_object entries;
        for (const auto& [key, value] : *metadata) entries.add(key, value);
        header.add_object(metadata_key, entries);
    }
    return header;
}

inline json_object start_entry(const dtype& type, const whole_numbers& extents) {
    json_object entry;
    entry.add("dtype", type.name).add("shape", extents);
    return entry;
}

}  // namespace xq::detail
