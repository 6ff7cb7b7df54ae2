// Firmware before it has memory: its constants as text, and the plans that it runs in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xquant/codegen/source_text.hpp"
#include "xquant/graph/graph_view.hpp"
#include "xquant/ops/quantized/linear_codec.hpp"

namespace xq::detail::firmware {

// One run of a plan.
struct step {
    std::string kind;  // the start of its name
    std::string function;
    std::vector<std::string> arguments;
    std::vector<value_id> reads;
    value_id writes{};      // by default the node's result
    bool in_place = false;  // It may write over an input of the same size and width.
    // What `program::add` fills in.
    std::string name{};
    node_id node{};
    std::size_t weight_bytes = 0;
};

// Of a tensor of codes. Those of 4 bits are listed as the bytes that hold them.
inline std::string codes_text(const tensor& codes) {
    const bool is_packed = bits_of(codes.type()) < 8;
    const tensor whole = is_packed ? tensor{element_type::int8, {codes.bytes().size()}, codes.bytes()} : codes;
    list_text list;
    for (std::size_t i = 0, count = whole.size(); i < count; ++i) list.add(std::to_string(code_at(whole, i)));
    return list.text();
}

class program {
public:
    explicit program(const graph_view& graph) : g{&graph} {}

    const graph_view* g;
    std::vector<step> steps;
    std::vector<value_id> outputs;  // where each one's codes are made
    std::string arrays;             // their definitions

    // The value whose bytes this one is.
    [[nodiscard]] value_id holder(value_id value) const {
        const auto found = holders_.find(value);
        return found == holders_.end() ? value : found->second;
    }
    void alias(value_id value, value_id same_bytes) { holders_[value] = holder(same_bytes); }

    [[nodiscard]] shape shape_of(value_id value) const { return g->shape(value).shape(); }
    [[nodiscard]] integer_type type_of(value_id value) const {
        return integer_type_for(g->element(value)).value_or(integer_type::int8);
    }

    // Defines an array for the step that is added next, and gives its name.
    std::string array(const std::string& role, const std::string& type, const std::string& list, std::size_t bytes) {
        std::string name = role + "_" + std::to_string(steps.size() + 1);
        arrays +=
            (type == "std::int8_t" ? "alignas(4) constexpr " : "constexpr ") + type + " " + name + "[]" + list + ";\n";
        weight_bytes_ += bytes;
        return name;
    }
    // A constant is defined once, however many steps read it.
    std::string array(const std::string& role, value_id constant) {
        std::string& name = constants_[constant];
        const tensor& codes = g->values(constant);
        if (name.empty())
            name = array(role, "std::" + c_type(type_of(constant)), codes_text(codes), codes.bytes().size());
        return name;
    }
    // A layer's weights, which no plan reads while it is being made.
    std::string weights(value_id constant) {
        constexpr std::size_t max_listed = 4096;
        const std::span<const std::byte> bytes = g->values(constant).bytes();
        if (bytes.size() <= max_listed || constants_.contains(constant)) return array("weights", constant);
        const std::string name = "weights_" + std::to_string(steps.size() + 1);
        arrays += "alignas(4) const std::int8_t " + name + "[] =" + string_literal(bytes) + ";\n";
        weight_bytes_ += bytes.size();
        return constants_[constant] = "std::span{" + name + ", " + std::to_string(bytes.size()) + "}";
    }
    [[nodiscard]] const std::string& name_of(value_id constant) const { return constants_.at(constant); }

    // If the host could make the plan, so will the target's compiler.
    error add(node_id node, status planned, step next) {
        if (!planned.ok()) return error{planned}.within(g->text(node));
        for (std::size_t i = 0; i < next.reads.size(); ++i) {
            next.reads[i] = holder(next.reads[i]);
            if (shape_of(next.reads[i]).size() == 0) return error{"an input is empty; remove it"}.within(g->text(node));
            if (g->is_constant(next.reads[i])) array(i == 0 ? "codes" : "other_codes", next.reads[i]);
        }
        if (!next.writes) next.writes = g->result(node);
        next.name = next.kind + "_" + std::to_string(steps.size() + 1);
        next.node = node;
        next.weight_bytes = std::exchange(weight_bytes_, 0);
        steps.push_back(std::move(next));
        return {};
    }

private:
    std::map<value_id, value_id> holders_;
    std::map<value_id, std::string> constants_;
    std::size_t weight_bytes_ = 0;
};

// A node, and the program that it joins.
struct layer {
    program& to;
    const graph_view& g;
    node_id node;

    [[nodiscard]] value_id input(std::size_t index = 0) const { return g.input(node, index); }
    [[nodiscard]] shape shape_of(std::size_t index = 0) const { return to.shape_of(input(index)); }
    [[nodiscard]] const tensor& values(std::size_t index) const { return g.values(input(index)); }
};

}  // namespace xq::detail::firmware
