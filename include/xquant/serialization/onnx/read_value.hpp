// Reads a ValueInfoProto: a value's name and type.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "xquant/graph/any_graph.hpp"
#include "xquant/serialization/onnx/read_tensor.hpp"

namespace xq::detail::onnx {

struct value_proto {
    std::string name;
    tensor_type type;
    std::string rest;  // with the type, if that says more than a tensor_type can
};

class type_reader {
public:
    explicit type_reader(any_graph& symbols) : symbols_{&symbols} {}

    tensor_type type;
    bool is_all = true;  // Not of a sequence, a map, or a shape with denotations or over 8 axes.

    // A message that comes twice adds to the first.
    void read(wire_reader field) {
        while (next(field, type_field::tensor)) {
            for (wire_reader part = field.message(); next(part, tensor_type_field::shape);) {
                if (part.number() == tensor_type_field::element) {
                    type.element = element_type_numbered(part.integer());
                } else {
                    read_shape(part.message());
                }
            }
        }
    }

private:
    // Skips the fields whose number is higher.
    bool next(wire_reader& field, std::uint32_t highest) {
        while (field.next()) {
            if (field.number() <= highest) return true;
            is_all = false;
        }
        return false;
    }

    void read_shape(wire_reader field) {
        if (!std::exchange(has_shape_, true)) type.shape = {};
        while (next(field, shape_field::dim)) type.shape.push_back(read_dim(field.message()));
        is_all = is_all && type.shape.ranked();
    }

    // Some exporters spell an unknown dimension as a negative one, or give all such the same name.
    dim read_dim(wire_reader field) {
        dim read;
        while (next(field, dim_field::symbol)) {
            if (field.number() == dim_field::value) {
                read = field.integer() < 0 ? dim{} : field.integer();
            } else {
                const std::string name = field.text();
                read = name.empty() || name == "?" || name == "None" || name == "-1" ? dim{} : symbols_->symbol(name);
            }
            is_all = is_all && read != dim{};
        }
        return read;
    }

    any_graph* symbols_;
    bool has_shape_ = false;
};

inline value_proto read_value(wire_reader field, any_graph& symbols) {
    value_proto value;
    type_reader reader{symbols};
    for (wire_reader part = field; part.next();) {
        if (part.number() == value_field::name) value.name = part.text();
        if (part.number() == value_field::type) reader.read(part.message());
    }
    value.type = reader.type;
    const bool needs_type = !reader.is_all || value.type.element == element_type::undefined;
    while (field.next()) {
        if (field.number() == value_field::type ? needs_type : field.number() != value_field::name)
            value.rest += field.verbatim();
    }
    return value;
}

}  // namespace xq::detail::onnx
