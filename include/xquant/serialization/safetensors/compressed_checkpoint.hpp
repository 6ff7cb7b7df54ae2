// How a checkpoint with compressed tensors is stored as one that has only bytes and text (docs/files.md). Each tensor
// keeps its name and the user's metadata moves inside ours, so nothing that they hold can collide with what we add.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "xquant/core/layout.hpp"
#include "xquant/host/error.hpp"
#include "xquant/host/scheme_text.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/safetensors/safetensors_header.hpp"

namespace xq::detail {

// Version 2 adds transposed tensors. A file without any is written as version 1, which every release reads.
inline constexpr unsigned compressed_format_version = 2;
inline constexpr const char* format_key = "format";
inline constexpr const char* format_name = "xquant";
inline constexpr const char* version_key = "xquant.version";
inline constexpr const char* inner_header_key = "xquant.header";
inline constexpr const char* column_major_order = "column_major";

// Zeros follow a compressed tensor up to a multiple of 8 bytes, so that whatever comes next is aligned.
inline std::uint64_t stored_bytes(const tensor_info& tensor) {
    return tensor.encoding ? (tensor.bytes() + 7) / 8 * 8 : tensor.bytes();
}

inline tensor_info stored_form(const tensor_info& tensor) {
    return tensor.encoding ? tensor_info{tensor.name, dtypes::u8, {stored_bytes(tensor)}, nullptr} : tensor;
}

inline result<std::optional<metadata_entries>, error> stored_metadata(const checkpoint& contents) {
    if (!contents.is_compressed) return contents.metadata;
    json_object inner = start_header(contents.metadata);
    unsigned version = 1;
    for (const tensor_info& tensor : contents.tensors) {
        if (!tensor.encoding) continue;
        const auto text = scheme_text(tensor.encoding->scheme);
        if (!text.ok()) return text.status().within(label(tensor));
        const shape& seen_as = tensor.encoding->layout.shape;
        json_object entry = start_entry(plain_type(tensor), tensor.shape);
        entry.add("scheme", text.value()).add("view", whole_numbers(seen_as.begin(), seen_as.end()));
        if (tensor.encoding->is_transposed) {
            entry.add("order", column_major_order);
            version = 2;
        }
        inner.add_object(tensor.name, entry);
    }
    metadata_entries ours{{format_key, format_name}, {version_key, std::to_string(version)}};
    ours.emplace_back(inner_header_key, std::move(inner).text());
    return std::optional{std::move(ours)};
}

inline std::string_view metadata_value(const checkpoint& contents, std::string_view key) {
    if (!contents.metadata) return {};
    const auto found = std::ranges::find(*contents.metadata, key, &metadata_entries::value_type::first);
    return found == contents.metadata->end() ? std::string_view{} : found->second;
}

inline error read_encoding(const json_record& record, tensor_info& tensor, encoding_pool& encodings) {
    const auto* text = record.find<std::string>("scheme");
    const auto* seen_as = record.find<whole_numbers>("view");
    if (text == nullptr || seen_as == nullptr) return error{"its scheme or its view is missing"};
    if (!is_float(tensor.type)) return error{"its dtype is not a float"};
    const auto scheme = parse_scheme(*text);
    if (!scheme.ok()) return scheme.status();
    const shape view{*seen_as};
    if (view.size() != tensor.elements()) return error{"its view and its shape differ in size"};
    const auto* order = record.find<std::string>("order");
    if (order != nullptr && *order != column_major_order)
        return error{"its order is " + in_quotes(*order) + ", expected " + in_quotes(column_major_order)};
    if (order != nullptr && (tensor.shape.size() != 2 || view != shape{tensor.shape[1], tensor.shape[0]}))
        return error{"its view " + shape_text(view) + " is not the transpose of its shape " + shape_text(tensor.shape)};
    return error{encodings.assign(tensor, scheme.value(), view, order != nullptr)};
}

inline result<checkpoint, error> merge_inner_header(checkpoint outer, checkpoint inner) {
    std::unordered_map<std::string, tensor_info*> byte_tensors;
    for (tensor_info& tensor : outer.tensors) {
        if (tensor.type == dtypes::u8) byte_tensors.emplace(tensor.name, &tensor);
    }
    // Someone else's decoder may save its floats with our metadata still attached. That is a plain file.
    const auto is_held = [&](const tensor_info& tensor) { return byte_tensors.contains(tensor.name); };
    if (!inner.tensors.empty() && std::ranges::none_of(inner.tensors, is_held)) return outer;

    for (tensor_info& tensor : inner.tensors) {
        if (!is_held(tensor) || byte_tensors[tensor.name]->shape != whole_numbers{stored_bytes(tensor)}) {
            return error{"it is not stored as the " + std::to_string(stored_bytes(tensor)) +
                         " bytes that its scheme takes"}
                .within(label(tensor));
        }
        tensor_info& held = *byte_tensors[tensor.name];
        held = std::move(tensor);
    }
    outer.metadata = std::move(inner.metadata);
    outer.is_compressed = true;
    return outer;
}

inline error later_version(std::uint64_t version, unsigned newest_known) {
    return error{"has format version " + std::to_string(version) + ", and this xquant reads up to version " +
                 std::to_string(newest_known) + "; use a newer xquant"};
}

// A checkpoint without our metadata comes back as it is.
inline result<checkpoint, error> unwrap(checkpoint outer) {
    const auto version = parse_integer<std::uint64_t>(metadata_value(outer, version_key));
    if (metadata_value(outer, format_key) != format_name || version.value_or(0) == 0) return outer;
    if (version > compressed_format_version) return later_version(version.value_or(0), compressed_format_version);
    encoding_pool encodings;
    auto inner = parse_header(
        metadata_value(outer, inner_header_key),
        [&](const json_record& record, tensor_info& tensor) { return read_encoding(record, tensor, encodings); });
    if (!inner.ok()) return inner.status().within(inner_header_key);
    return merge_inner_header(std::move(outer), std::move(inner).value());
}

}  // namespace xq::detail
