// Writes the small messages of a graph: an attribute, a value's type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "xquant/graph/graph_view.hpp"
#include "xquant/serialization/onnx/carry.hpp"
#include "xquant/serialization/onnx/write_tensor.hpp"

namespace xq::detail::onnx {

inline wire_writer attribute_message(const attribute& from) {
    wire_writer out;
    if (from.holds == attribute::kind::other) {
        out.verbatim(from.text);
        return out;
    }
    out.text(attribute_field::name, from.name);
    if (from.holds == attribute::kind::integer) {
        out.integer(attribute_field::integer, from.integers.empty() ? 0 : from.integers.front());
        out.integer(attribute_field::type, attribute_type::integer);
    } else if (from.holds == attribute::kind::real) {
        out.real(attribute_field::real, from.reals.empty() ? 0 : from.reals.front());
        out.integer(attribute_field::type, attribute_type::real);
    } else if (from.holds == attribute::kind::text) {
        out.text(attribute_field::text, from.text);
        out.integer(attribute_field::type, attribute_type::text);
    } else if (from.holds == attribute::kind::integers) {
        for (const std::int64_t each : from.integers) out.integer(attribute_field::integers, each);
        out.integer(attribute_field::type, attribute_type::integers);
    } else if (from.holds == attribute::kind::reals) {
        for (const float each : from.reals) out.real(attribute_field::reals, each);
        out.integer(attribute_field::type, attribute_type::reals);
    } else {
        out.text(attribute_field::tensor, tensor_message(from.values, "").joined());  // The attribute is a temporary.
        out.integer(attribute_field::type, attribute_type::tensor);
    }
    return out;
}

// What a node's notes hold of its attributes, such as their doc strings, by name.
inline std::map<std::string, std::string> attribute_notes(std::string_view node_notes) {
    std::map<std::string, std::string> found;
    wire_source source{node_notes};
    for (wire_reader field{source, source.all()}; field.next();) {
        if (field.number() != node_field::attribute) continue;
        const parted_fields notes{field.text(), attribute_field::name};
        found.emplace(notes.inside, notes.others);
    }
    return found;
}

inline wire_writer type_message(const graph_view& g, const tensor_type& type) {
    wire_writer extents;
    for (const dim each : type.shape) {
        wire_writer extent;
        if (each.known()) extent.integer(dim_field::value, each.value());
        if (each.is_symbol() && each.symbol() < g.symbols().size()) {
            extent.text(dim_field::symbol, g.symbols()[each.symbol()].name);
        }
        extents.message(shape_field::dim, extent);
    }
    wire_writer of_tensor;
    of_tensor.integer(tensor_type_field::element, static_cast<std::int64_t>(type.element));
    if (type.shape.ranked()) of_tensor.message(tensor_type_field::shape, extents);
    wire_writer out;
    out.message(type_field::tensor, of_tensor);
    return out;
}

// A type in the carried fields says more than `type` can.
inline wire_writer value_message(const graph_view& g, std::string_view name, const tensor_type& type,
                                 std::string_view rest) {
    wire_writer out;
    out.text(value_field::name, name);
    if (type.element != element_type::undefined && !parted_fields{rest, value_field::type}.found) {
        out.message(value_field::type, type_message(g, type));
    }
    out.verbatim(rest);
    return out;
}

}  // namespace xq::detail::onnx
