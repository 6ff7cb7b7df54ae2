// Reads a GraphProto with its nodes, their attributes and their graphs.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/host/file_limits.hpp"
#include "xquant/host/text.hpp"
#include "xquant/serialization/onnx/carry.hpp"
#include "xquant/serialization/onnx/protos.hpp"
#include "xquant/serialization/onnx/read_sparse.hpp"

namespace xq::detail::onnx {

// NOLINTBEGIN(misc-no-recursion): as deep as graphs are nested
class graph_reader {
public:
    graph_reader(wire_source& source, external_reader& external, any_graph& symbols)
        : source_{&source},
          external_{&external},
          symbols_{&symbols},
          sparse_allowance_{file_limits::sparse.bytes_for(source.all().size())} {}

    // What the sparse tensors that were read take as dense ones.
    [[nodiscard]] std::size_t dense_bytes() const {
        return file_limits::sparse.bytes_for(source_->all().size()) - sparse_allowance_;
    }

    // A message that comes twice adds to the first.
    void read(wire_reader field, graph_proto& into) {
        if (depth_++ > file_limits::graph_depth) source_->fail(too_deep());
        while (field.next()) {
            switch (field.number()) {
                case graph_field::node:
                    read_node(field.message(), into);
                    break;
                case graph_field::initializer:
                    into.constants.push_back(read_tensor(field, *external_));
                    break;
                case graph_field::sparse_initializer:
                    into.constants.push_back(read_sparse(field, *external_, sparse_allowance_));
                    into.constants.back().is_sparse = true;
                    into.constants.back().rest = carried(field, message::sparse, *external_);
                    break;
                case graph_field::input:
                    into.inputs.push_back(read_value(field.message(), *symbols_));
                    break;
                case graph_field::output:
                    into.outputs.push_back(read_value(field.message(), *symbols_));
                    break;
                case graph_field::value_info:
                    into.values.push_back(read_value(field.message(), *symbols_));
                    break;
                default:
                    into.rest += field.verbatim();
            }
        }
        --depth_;
    }

private:
    void read_node(wire_reader field, graph_proto& into) {
        node_proto node;
        std::vector<wire_reader> attributes;
        while (field.next()) {
            switch (field.number()) {
                case node_field::input:
                    node.inputs.push_back(field.text());
                    break;
                case node_field::output:
                    node.outputs.push_back(field.text());
                    break;
                case node_field::name:
                    node.name = field.text();
                    break;
                case node_field::op_type:
                    node.op_type = field.text();
                    break;
                case node_field::domain:
                    node.domain = plain_domain(field.text());
                    break;
                case node_field::attribute:
                    attributes.push_back(field);
                    break;
                default:
                    node.rest += field.verbatim();
            }
        }
        if (node.op_type.empty()) source_->fail(node.text() + " has no operator");
        const bool is_constant = node.op_type == "Constant" && node.domain.empty() && node.inputs.empty() &&
                                 node.outputs.size() == 1 && !node.outputs.front().empty() && attributes.size() == 1;
        if (is_constant && read_constant(attributes.front(), node, into)) return;
        for (const wire_reader& each : attributes) read_attribute(each, node);
        check_attribute_names(node);
        into.nodes.push_back(std::move(node));
    }

    void check_attribute_names(const node_proto& node) {
        names_.clear();
        for (const attribute& each : node.attributes) names_.emplace_back(each.name);
        for (const graph_proto& body : node.bodies) {
            if (body.starts_attribute) names_.emplace_back(body.attribute_name);
        }
        if (const auto twice = repeated_name(names_))
            source_->fail(node.text() + " has two attributes called " + in_quotes(*twice));
    }

    bool read_constant(const wire_reader& holder, const node_proto& node, graph_proto& into) {
        tensor_proto constant;
        node_proto plain;
        if (attribute_type_of(holder.message()) == attribute_type::sparse) {
            for (wire_reader field = holder.message(); field.next();) {
                if (field.number() == attribute_field::sparse)
                    constant = read_sparse(field, *external_, sparse_allowance_);
            }
        } else if (kind_of(attribute_type_of(holder.message())) != attribute::kind::other) {
            read_attribute(holder, plain);
            constant.values = tensor_of(plain.attributes.front());
        }
        if (!constant.values.defined()) return false;

        wire_writer rest;
        wire_source notes{node.rest};
        for (wire_reader field{notes, notes.all()}; field.next();) {
            if (field.number() == node_field::doc) rest.text(tensor_field::doc, field.text());
            if (field.number() == node_field::metadata) rest.text(tensor_field::metadata, field.text());
        }
        constant.name = node.outputs.front();
        constant.rest = rest.joined();
        into.constants.push_back(std::move(constant));
        return true;
    }

    static tensor tensor_of(const attribute& value) {
        if (value.holds == attribute::kind::integer) return tensor::scalar(value.integers.front());
        if (value.holds == attribute::kind::real) return tensor::scalar(value.reals.front());
        if (value.holds == attribute::kind::integers) return tensor::copy_of(value.integers);
        if (value.holds == attribute::kind::reals) return tensor::copy_of(value.reals);
        return value.values;
    }

    static attribute::kind kind_of(std::int64_t type) {
        if (type == attribute_type::real) return attribute::kind::real;
        if (type == attribute_type::integer) return attribute::kind::integer;
        if (type == attribute_type::text) return attribute::kind::text;
        if (type == attribute_type::tensor) return attribute::kind::values;
        if (type == attribute_type::reals) return attribute::kind::reals;
        return type == attribute_type::integers ? attribute::kind::integers : attribute::kind::other;
    }

    // Whether the field is one that `into` has a place for. Its type says which value counts, and of one that comes
    // twice the last.
    static bool take(const wire_reader& field, attribute& into) {
        using kind = attribute::kind;
        const std::uint32_t number = field.number();
        if (number == attribute_field::name) {
            into.name = field.text();
        } else if (number == attribute_field::reference && field.range().size() != 0) {
            field.source().fail("an attribute outside any function refers to a function's " + in_quotes(field.text()));
        } else if (into.holds == kind::real && number == attribute_field::real) {
            into.reals = {field.real()};
        } else if (into.holds == kind::integer && number == attribute_field::integer) {
            into.integers = {field.integer()};
        } else if (into.holds == kind::text && number == attribute_field::text) {
            into.text = field.text();
        } else if (into.holds == kind::reals && number == attribute_field::reals) {
            field.for_each_number(wire_type::fixed32, [&](std::uint64_t bits) {
                into.reals.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
            });
        } else if (into.holds == kind::integers && number == attribute_field::integers) {
            field.for_each_number(wire_type::varint, [&](std::uint64_t bits) {
                into.integers.push_back(static_cast<std::int64_t>(bits));
            });
        } else {
            return number <= attribute_field::graphs || (number == attribute_field::type && into.holds != kind::other);
        }
        return true;
    }

    void read_attribute(const wire_reader& holder, node_proto& node) {
        const std::int64_t type = attribute_type_of(holder.message());
        const bool is_list = type == attribute_type::graphs;
        const bool has_bodies = type == attribute_type::graph || is_list;
        const std::uint32_t body_field = is_list ? attribute_field::graphs : attribute_field::graph;
        const std::size_t first_body = node.bodies.size();
        attribute read{.holds = kind_of(type)};
        std::string rest;
        for (wire_reader field = holder.message(); field.next() && node.bodies.size() <= file_limits::bodies;) {
            if (has_bodies && field.number() == body_field) {
                if (is_list || node.bodies.size() == first_body) node.bodies.emplace_back();
                this->read(field.message(), node.bodies.back());
            } else if (!take(field, read) && (has_bodies || read.holds != attribute::kind::other)) {
                rest += field.verbatim();
            }
        }
        if (read.holds == attribute::kind::values)
            read.values = read_tensor_in(holder, attribute_field::tensor, *external_).values;
        if (node.bodies.size() > file_limits::bodies) {
            return source_->fail(node.text() + " has more than " + std::to_string(file_limits::bodies) + " graphs");
        }
        if (node.bodies.size() > first_body) {
            node.bodies[first_body].starts_attribute = true;
            node.bodies[first_body].attribute_rest = rest;
            for (graph_proto& body : std::span{node.bodies}.subspan(first_body)) body.attribute_name = read.name;
            return;
        }

        // Writers of proto3 leave out a number that is zero.
        if (read.holds == attribute::kind::integer) read.integers.resize(1);
        if (read.holds == attribute::kind::real) read.reals.resize(1);
        if (read.holds == attribute::kind::values && !read.values.defined()) read.holds = attribute::kind::other;
        if (read.holds == attribute::kind::other) {
            read.text = carried(holder, message::attribute, *external_, depth_);
        } else if (!rest.empty()) {
            node.rest += as_field(node_field::attribute, as_field(attribute_field::name, read.name) + rest);
        }
        node.attributes.push_back(std::move(read));
    }

    wire_source* source_;
    external_reader* external_;
    any_graph* symbols_;
    std::size_t sparse_allowance_;
    std::size_t depth_ = 0;
    std::vector<std::string_view> names_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace xq::detail::onnx
