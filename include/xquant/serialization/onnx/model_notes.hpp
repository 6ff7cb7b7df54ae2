// What a model's file says outside its graph. The graph's own block carries it, as a ModelProto.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/serialization/onnx/read_tensor.hpp"

namespace xq {

struct onnx_description {
    std::int64_t ir_version = 0;  // 0 for a graph that is not from a file
    std::string producer;
    std::string producer_version;
    std::string doc;
    std::map<std::string, std::int64_t> opsets;  // by domain; ONNX's own is ""
    std::vector<std::pair<std::string, std::string>> metadata;
};

namespace detail::onnx {

inline constexpr std::string_view annotation_prefix = "xquant.";

inline std::pair<std::string, std::int64_t> read_opset(wire_reader field) {
    std::pair<std::string, std::int64_t> opset;
    while (field.next()) {
        if (field.number() == opset_field::domain) opset.first = plain_domain(field.text());
        if (field.number() == opset_field::version) opset.second = field.integer();
    }
    return opset;
}

inline void describe(const wire_reader& field, onnx_description& model) {
    if (field.number() == model_field::ir_version) model.ir_version = field.integer();
    if (field.number() == model_field::producer) model.producer = field.text();
    if (field.number() == model_field::producer_version) model.producer_version = field.text();
    if (field.number() == model_field::doc) model.doc = field.text();
    if (field.number() == model_field::metadata) model.metadata.push_back(read_entry(field.message()));
    if (field.number() == model_field::opset) {
        const auto [domain, version] = read_opset(field.message());
        model.opsets[domain] = std::max(model.opsets[domain], version);
    }
}

inline onnx_description description_in(std::string_view notes) {
    onnx_description model;
    wire_source source{notes};
    for (wire_reader field{source, source.all()}; field.next();) describe(field, model);
    return model;
}

}  // namespace detail::onnx
}  // namespace xq
