// What the graph has no place for is carried to the next file as it is encoded. Only its external tensors change:
// they move inside, since their file will not come along.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "xquant/host/file_limits.hpp"
#include "xquant/serialization/onnx/read_tensor.hpp"
#include "xquant/serialization/onnx/write_tensor.hpp"

namespace xq::detail::onnx {

inline std::string too_deep() {
    return "its graphs are nested more than " + std::to_string(file_limits::graph_depth) + " deep";
}

// Takes the fields of a message, and of the graphs and nodes in it, out of `left`. It allocates nothing, whereas
// reading takes some hundred bytes for each. NOLINTNEXTLINE(misc-no-recursion): as deep as graphs are nested
inline void count_fields(wire_reader field, message kind, std::uint64_t& left, std::size_t depth = 0) {
    if (kind == message::graph && depth++ > file_limits::graph_depth) field.source().fail(too_deep());
    while (field.next()) {
        if (kind != message::attribute && left-- == 0)
            field.source().fail("is " + over_limit(file_limits::model_fields, "nodes, names and other fields"));
        if (!field.is_delimited()) continue;
        const message inner = message_in(kind, field.number());
        if (inner != message::other && inner != message::tensor) count_fields(field.message(), inner, left, depth);
    }
}

inline bool is_external(wire_reader tensor_fields) {
    bool external = false;
    while (tensor_fields.next()) {
        if (tensor_fields.number() == tensor_field::location) external = tensor_fields.integer() == stored_externally;
    }
    return external;
}

inline std::int64_t attribute_type_of(wire_reader attribute_fields) {
    std::int64_t type = 0;
    while (attribute_fields.next()) {
        if (attribute_fields.number() == attribute_field::type) type = attribute_fields.integer();
    }
    return type;
}

// The message in `outer`, which is of that kind, without its number and length.
// NOLINTNEXTLINE(misc-no-recursion): as deep as graphs are nested
inline std::string carried(const wire_reader& outer, message kind, external_reader& external, std::size_t depth = 0) {
    if (kind == message::graph && ++depth > file_limits::graph_depth) outer.source().fail(too_deep());
    if (kind == message::tensor) {
        if (!is_external(outer.message())) return outer.text();
        const tensor_proto read = read_tensor(outer, external);
        return tensor_message(read.values, read.name).joined() + read.rest;
    }
    wire_writer out;
    for (wire_reader field = outer.message(); field.next();) {
        const message inner = message_in(kind, field.number());
        if (inner == message::other) {
            out.verbatim(field.verbatim());
        } else {
            out.text(field.number(), carried(field, inner, external, depth));
        }
    }
    return out.joined();
}

inline std::string as_field(std::uint32_t number, std::string_view bytes) {
    wire_writer out;
    out.text(number, bytes);
    return out.joined();
}

// Nothing for an empty message.
inline std::string noted(std::uint32_t number, std::string_view bytes) {
    return bytes.empty() ? std::string{} : as_field(number, bytes);
}

// Carried fields, less those of one number, and what those hold.
struct parted_fields {
    std::string others;
    std::string inside;
    bool found = false;

    parted_fields(std::string_view fields, std::uint32_t number) {
        if (fields.empty()) return;
        wire_source source{fields};
        for (wire_reader field{source, source.all()}; field.next();) {
            if (field.number() == number) {
                inside += field.text();
                found = true;
            } else {
                others += field.verbatim();
            }
        }
    }
};

}  // namespace xq::detail::onnx
