// The header of a .npy file, a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "xquant/host/error.hpp"
#include "xquant/host/file_limits.hpp"
#include "xquant/host/text.hpp"
#include "xquant/platform/input_file.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/checkpoint/foreign_file.hpp"
#include "xquant/serialization/numpy/element_order.hpp"

namespace xq::detail {

inline constexpr const char* npy_tensor_name = "array";
inline constexpr std::string_view npy_signature = "\x93NUMPY";
inline constexpr std::size_t npy_length_offset = 8;  // after the signature and the version
inline constexpr std::size_t npy_prefix_bytes = npy_length_offset + sizeof(std::uint32_t);

struct npy_header {
    tensor_info tensor;
    bool big_endian = false;
    bool fortran_order = false;
    std::uint64_t data_start = 0;

    void make_little_endian(std::span<std::byte> elements) const {
        if (big_endian) swap_bytes(elements, tensor.type.bits / (tensor.type == dtypes::c64 ? 16 : 8));
    }
};

// What lies between the first and the last character, if those are `open` and `close`.
inline std::optional<std::string_view> enclosed(std::string_view text, char open, char close) {
    if (text.size() < 2 || text.front() != open || text.back() != close) return std::nullopt;
    return trim(text.substr(1, text.size() - 2));
}

inline std::string_view python_string(std::string_view literal) {
    if (literal.starts_with('u')) literal.remove_prefix(1);  // Python 2
    return enclosed(literal, '\'', '\'').value_or(enclosed(literal, '"', '"').value_or(""));
}

// The text of each value of a dictionary, by its key. Empty if it is not one.
inline std::map<std::string_view, std::string_view> python_dictionary(std::string_view literal) {
    std::map<std::string_view, std::string_view> entries;
    for (std::string_view rest = enclosed(trim(literal), '{', '}').value_or(""); !rest.empty();) {
        const std::size_t colon = rest.find(':');
        if (colon == std::string_view::npos) return {};
        std::size_t end = colon + 1;
        for (int depth = 0; end < rest.size() && (rest[end] != ',' || depth != 0); ++end) {
            if (rest[end] == '(' || rest[end] == '[') ++depth;
            if (rest[end] == ')' || rest[end] == ']') --depth;
        }
        entries[python_string(trim(rest.substr(0, colon)))] = trim(rest.substr(colon + 1, end - colon - 1));
        rest = trim(rest.substr(std::min(end + 1, rest.size())));
    }
    return entries;
}

// NumPy writes "<f4", but reads "<f" and "float32" too. `code` has no byte order.
inline std::string usual_type_code(std::string_view code, bool may_be_name) {
    constexpr std::string_view letters = "?bBhHiIqQefdF";
    if (const std::size_t at = letters.find(code); code.size() == 1 && at != std::string_view::npos)
        return std::string{std::string_view{"b1i1u1i2u2i4u4i8u8f2f4f8c8"}.substr(2 * at, 2)};
    if (!may_be_name) return std::string{code};
    for (const std::string_view kind : {"int", "uint", "float", "complex"}) {
        const auto bits = code.starts_with(kind) ? parse_integer<unsigned>(code.substr(kind.size())) : std::nullopt;
        if (bits && *bits % 8 == 0) return kind.front() + std::to_string(*bits / 8);
    }
    return std::string{code == "bool" ? "b1" : code};
}

inline error read_npy_type(std::string_view literal, npy_header& header) {
    if (literal.starts_with('[')) return error{"holds records (a structured dtype), not numbers"};
    std::string_view code = python_string(literal);
    header.big_endian = code.starts_with('>');
    const bool has_order = code.find_first_of("<>|=") == 0;
    if (has_order) code.remove_prefix(1);
    if (code.starts_with('O')) return error{"holds pickled Python objects, not numbers"};
    const auto type = find_dtype(&dtype::numpy, usual_type_code(code, !has_order));
    if (!type) return error{"its dtype " + in_quotes(python_string(literal)) + " is not supported"};
    header.tensor.type = *type;
    return {};
}

inline error read_npy_shape(std::string_view literal, tensor_info& tensor) {
    error refusal{"its shape is not a tuple of up to " + std::to_string(file_limits::rank) + " whole numbers"};
    const auto inside = enclosed(literal, '(', ')');
    if (!inside) return refusal;
    auto words = split(*inside, ',');
    if (words.back().empty()) words.pop_back();
    if (words.size() > file_limits::rank) return refusal;
    for (std::string_view word : words) {
        if (word.ends_with('L')) word.remove_suffix(1);  // Python 2
        const auto extent = parse_integer<std::uint64_t>(word);
        if (!extent) return refusal;
        tensor.shape.push_back(*extent);
    }
    return check_size(tensor);
}

inline result<npy_header, error> parse_npy_header(std::string_view text) {
    auto entries = python_dictionary(text);
    const std::string_view order = entries["fortran_order"];
    const bool complete =
        !entries["descr"].empty() && !entries["shape"].empty() && (order == "True" || order == "False");
    if (!complete || entries.size() != 3)
        return error{"its header is not a dictionary of descr, fortran_order and shape"};
    npy_header header;
    header.tensor.name = npy_tensor_name;
    header.fortran_order = order == "True";
    XQUANT_TRY(read_npy_type(entries["descr"], header));
    XQUANT_TRY(read_npy_shape(entries["shape"], header.tensor));
    return header;
}

inline constexpr const char* lacks_npy_signature = "is not .npy: it lacks NumPy's signature";

inline bool starts_as_npy(std::string_view start) {
    return !start.empty() && start.starts_with(npy_signature.substr(0, start.size()));
}

// `source` has size(), text(offset, size) and failure(cause), as input_file has, and holds one array and nothing more.
result<npy_header, error> read_npy_header_from(auto& source) {
    const auto prefix = source.text(0, npy_prefix_bytes);
    if (!prefix.ok()) return prefix.status();
    const std::string& start = prefix.value();
    if (!starts_as_npy(start)) return source.failure(lacks_npy_signature);
    error cut = source.failure("is cut short: it ends inside its header");
    if (start.size() < npy_prefix_bytes) return cut;
    const auto version = static_cast<unsigned char>(start[npy_signature.size()]);
    const auto minor = static_cast<unsigned char>(start[npy_signature.size() + 1]);
    if (version < 1 || version > 3 || minor != 0)
        return source.failure(".npy version " + std::to_string(version) + "." + std::to_string(minor) + " is unknown");

    const std::size_t length_bytes = version == 1 ? 2 : 4;
    std::uint32_t length = 0;
    std::memcpy(&length, &start[npy_length_offset], length_bytes);
    if (length > file_limits::npy_header_bytes) {
        return source.failure("its header claims " + std::to_string(length) + " bytes, over the limit");
    }
    const std::uint64_t data_start = npy_length_offset + length_bytes + length;
    if (data_start > source.size()) return cut;
    const auto text = source.text(data_start - length, length);
    if (!text.ok()) return text.status();
    auto header = parse_npy_header(text.value());
    if (!header.ok()) return source.failure(header.status().message());
    header.value().data_start = data_start;

    const std::uint64_t needed = header.value().tensor.bytes();
    const std::uint64_t held = source.size() - data_start;
    if (held > needed) return source.failure("has " + std::to_string(held - needed) + " bytes after its array");
    if (held == needed) return header;
    return source.failure("is cut short: its array takes " + std::to_string(needed) + " bytes, and there are " +
                          std::to_string(held));
}

inline result<npy_header, error> read_npy_header(const input_file& file) {
    const auto start = file.text(0, npy_signature.size());
    if (start.ok() && !starts_as_npy(start.value())) return not_a_file_of(".npy", file, lacks_npy_signature);
    return read_npy_header_from(file);
}

inline std::string npy_header_text(const tensor_info& tensor) {
    return std::string{"{'descr': '"} + (tensor.type.bits == 8 ? '|' : '<') + std::string{tensor.type.numpy} +
           "', 'fortran_order': False, 'shape': (" + join_numbers(tensor.shape, ", ") +
           (tensor.shape.size() == 1 ? ",), }" : "), }");
}

// Version 1.0, with the array at a multiple of 64 bytes.
inline std::string npy_file_start(const tensor_info& tensor) {
    std::string header = npy_header_text(tensor);
    header.append(63 - (npy_length_offset + 2 + header.size()) % 64, ' ').push_back('\n');
    const std::string version_and_length{'\1', '\0', static_cast<char>(header.size() % 256),
                                         static_cast<char>(header.size() / 256)};
    return std::string{npy_signature} + version_and_length + header;
}

}  // namespace xq::detail
