// A graph as its file has it, where names stand for values and nodes may be in any order. Each `rest` is the fields of
// its message that are only carried.
#pragma once

#include <string>
#include <vector>

#include "xquant/graph/attributes.hpp"
#include "xquant/serialization/onnx/read_tensor.hpp"
#include "xquant/serialization/onnx/read_value.hpp"

namespace xq::detail::onnx {

struct graph_proto;

struct node_proto {
    std::string name;
    std::string op_type;
    std::string domain;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    std::vector<attribute> attributes;
    std::vector<graph_proto> bodies;
    std::string rest;

    // As graph_view::text has it.
    [[nodiscard]] std::string text() const {
        const std::string kind = " (" + op_type + ")";
        if (!name.empty() || outputs.empty()) return "node " + in_quotes(name) + kind;
        return "the node that makes " + in_quotes(outputs.front()) + kind;
    }
};

struct graph_proto {
    std::vector<node_proto> nodes;
    std::vector<tensor_proto> constants;  // initializers, and the values of Constant nodes
    std::vector<value_proto> inputs;
    std::vector<value_proto> outputs;
    std::vector<value_proto> values;
    std::string rest;

    // Of a body.
    std::string attribute_name;
    bool starts_attribute = false;  // which may have several
    std::string attribute_rest;     // with the first
};

}  // namespace xq::detail::onnx
