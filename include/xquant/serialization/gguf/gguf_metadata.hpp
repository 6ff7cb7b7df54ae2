// The typed keys of a GGUF file. A tokenizer makes them large, so their values stay in the file until asked for.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/host/file_limits.hpp"
#include "xquant/platform/file_cursor.hpp"
#include "xquant/platform/input_file.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/checkpoint/json_records.hpp"

namespace xq::detail {

inline constexpr std::string_view gguf_signature = "GGUF";
inline constexpr std::uint32_t gguf_version = 3;
inline constexpr std::uint32_t gguf_u32 = 4, gguf_bool = 7, gguf_string = 8, gguf_array = 9;
// general.architecture of a file that was written from another format.
inline constexpr std::string_view gguf_unknown_architecture = "unknown";
// Ends the name of a matrix that is stored transposed, so that no reader can take it for the original.
inline constexpr std::string_view gguf_transposed_suffix = ".xq_T";

struct gguf_key {
    std::string name;
    std::uint32_t type = 0;
    std::uint64_t value_start = 0;  // in the file
    std::uint64_t value_end = 0;
};

struct gguf_metadata {
    const input_file* file = nullptr;
    std::vector<gguf_key> keys;
    std::uint32_t alignment = 32;

    [[nodiscard]] const gguf_key* find(std::string_view name) const {
        const auto found = std::ranges::find(keys, name, &gguf_key::name);
        return found == keys.end() ? nullptr : &*found;
    }
    [[nodiscard]] std::uint64_t aligned(std::uint64_t size) const {
        return (size + alignment - 1) / alignment * alignment;
    }
};

template <class T>
std::string number_as_json(file_cursor& from) {
    const T value = from.number<T>();
    if constexpr (std::is_floating_point_v<T>) {
        if (!std::isfinite(value)) return "null";
        std::array<char, 32> text{};
        return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
    } else {
        return std::to_string(value);
    }
}

inline std::string bool_as_json(file_cursor& from) { return from.number<std::uint8_t>() != 0 ? "true" : "false"; }
inline std::string_view read_gguf_string(file_cursor& from) { return from.bytes(from.number<std::uint64_t>()); }
inline std::string string_as_json(file_cursor& from) { return json_text(read_gguf_string(from)); }
inline std::string array_as_json(file_cursor& from);

struct gguf_value_type {
    std::string_view name;
    std::uint64_t min_bytes;
    std::string (*as_json)(file_cursor&);
};

// By their numbers in a file.
inline constexpr auto gguf_value_types = std::to_array<gguf_value_type>({
    {"u8", 1, number_as_json<std::uint8_t>},
    {"i8", 1, number_as_json<std::int8_t>},
    {"u16", 2, number_as_json<std::uint16_t>},
    {"i16", 2, number_as_json<std::int16_t>},
    {"u32", 4, number_as_json<std::uint32_t>},
    {"i32", 4, number_as_json<std::int32_t>},
    {"f32", 4, number_as_json<float>},
    {"bool", 1, bool_as_json},
    {"string", 8, string_as_json},
    {"array", 12, array_as_json},
    {"u64", 8, number_as_json<std::uint64_t>},
    {"i64", 8, number_as_json<std::int64_t>},
    {"f64", 8, number_as_json<double>},
});

inline std::uint32_t read_value_type(file_cursor& from, std::string_view key) {
    const auto type = from.number<std::uint32_t>();
    if (type < gguf_value_types.size()) return type;
    from.fail("key " + in_quotes(key) + ": its type " + std::to_string(type) + " is unknown");
    return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): to a bounded depth
inline void skip_values(file_cursor& from, std::uint32_t type, std::uint64_t count, std::string_view key, int depth) {
    const std::uint64_t min_bytes = gguf_value_types[type].min_bytes;
    if (type == gguf_bool) {
        if (from.bytes(count).find_first_not_of({"\0\1", 2}) != std::string_view::npos)
            from.fail("key " + in_quotes(key) + ": a bool is neither 0 nor 1");
        return;
    }
    if (type != gguf_string && type != gguf_array) {
        from.skip(count, min_bytes);
        return;
    }
    if (depth > file_limits::header_depth) from.fail("key " + in_quotes(key) + ": its arrays are nested too deeply");
    for (; count > 0 && from.expect(count, min_bytes); --count) {
        const std::uint32_t inner = type == gguf_array ? read_value_type(from, key) : 0;  // a string is so many u8
        skip_values(from, inner, from.number<std::uint64_t>(), key, depth + 1);
    }
}

inline std::string list_as_json(file_cursor& from, const gguf_value_type& type) {
    const auto count = from.number<std::uint64_t>();
    std::string text = "[";
    for (std::uint64_t i = 0; i < count && from.ok(); ++i) text.append(i == 0 ? "" : ",").append(type.as_json(from));
    text.push_back(']');
    return text;
}

inline std::string array_as_json(file_cursor& from) {
    return list_as_json(from, gguf_value_types[read_value_type(from, {})]);
}

// A string is given as it is, and any other value as JSON.
inline error add_as_text(const gguf_metadata& metadata, checkpoint& contents) {
    contents.metadata.emplace();
    file_cursor from{*metadata.file, 0};
    for (const gguf_key& key : metadata.keys) {
        from.skip(key.value_start - from.position());
        std::string type{gguf_value_types[key.type].name};
        std::string text;
        if (key.type == gguf_array) {
            const gguf_value_type& each = gguf_value_types[read_value_type(from, key.name)];
            type = std::string{each.name} + "[]";
            text = list_as_json(from, each);
        } else {
            text = key.type == gguf_string ? std::string{read_gguf_string(from)}
                                           : gguf_value_types[key.type].as_json(from);
        }
        contents.metadata_types.push_back(std::move(type));
        contents.metadata->emplace_back(key.name, std::move(text));
        if (!from.ok()) return from.failure();
    }
    return {};
}

// Nothing unless the key is there and is one whole number that is not negative.
inline std::optional<std::uint64_t> whole_number_under(const gguf_metadata& metadata, std::string_view name) {
    const gguf_key* key = metadata.find(name);
    if (key == nullptr || key->type == gguf_string || key->type == gguf_array) return std::nullopt;
    file_cursor from{*metadata.file, key->value_start};
    return parse_integer<std::uint64_t>(gguf_value_types[key->type].as_json(from));
}

// Empty if the file is not a llama.cpp model.
inline std::string read_architecture(const gguf_metadata& metadata) {
    const gguf_key* key = metadata.find("general.architecture");
    if (key == nullptr || key->type != gguf_string) return {};
    file_cursor from{*metadata.file, key->value_start};
    const std::string_view architecture = read_gguf_string(from);
    return std::string{architecture == gguf_unknown_architecture ? "" : architecture};
}

// Whether a block tensor with this name and rank is read as the transpose of another matrix.
inline bool has_transposed_name(const tensor_info& tensor) {
    return tensor.encoding && tensor.shape.size() == 2 && tensor.name.ends_with(gguf_transposed_suffix);
}

}  // namespace xq::detail
