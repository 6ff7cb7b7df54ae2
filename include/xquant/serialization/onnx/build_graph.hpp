// Builds a graph from what its file says, once the nodes are in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "xquant/graph/any_graph.hpp"
#include "xquant/serialization/onnx/carry.hpp"
#include "xquant/serialization/onnx/former_attributes.hpp"
#include "xquant/serialization/onnx/model_notes.hpp"
#include "xquant/serialization/onnx/protos.hpp"

namespace xq::detail::onnx {

// NOLINTBEGIN(misc-no-recursion): as deep as graphs are nested
class graph_builder {
public:
    graph_builder(any_graph& g, std::span<const op_maker> makers, const onnx_description& model)
        : g_{&g}, store_{&store_to_annotate(g)}, model_{&model} {
        for (const op_maker& maker : makers) makers_.emplace(maker.name, &maker);
    }

    void build(const graph_proto& from) {
        scopes_.emplace_back().values.reserve(from.nodes.size() + from.constants.size());
        for (const value_proto& value : from.values) scopes_.back().declared[value.name] = &value;
        for (const value_proto& value : from.outputs) scopes_.back().declared.emplace(value.name, &value);
        add_inputs_and_constants(from);
        for (const node_proto& node : from.nodes) {
            if (g_->mistake().ok()) add(node);
        }
        for (const value_proto& output : from.outputs) {
            const value_id value = find(output.name);
            if (!value) g_->fail(error{"nothing makes the output " + in_quotes(output.name)});
            g_->output(output.name, value);
        }
        for (const value_proto& value : from.values) {
            const auto own = scopes_.back().values.find(value.name);
            if (own != scopes_.back().values.end() && !g_->is_input(own->second)) annotate(own->second, value);
        }
        scopes_.pop_back();
    }

    // Once the block is built.
    void declare_outputs(block_id block, const graph_proto& from) {
        if (!g_->mistake().ok()) return;
        for (std::size_t index = 0; index < from.outputs.size(); ++index) {
            port& output = (*store_)[block].ports[index];
            output.declared = from.outputs[index].type;
            output.notes.fields = from.outputs[index].rest;
        }
    }

private:
    struct scope {
        std::unordered_map<std::string_view, value_id> values;
        std::unordered_map<std::string_view, const value_proto*> declared;
    };

    [[nodiscard]] bool at_root() const { return scopes_.size() == 1; }

    [[nodiscard]] value_id find(std::string_view name) const {
        for (std::size_t depth = scopes_.size(); depth-- > 0;) {
            const auto found = scopes_[depth].values.find(name);
            if (found != scopes_[depth].values.end()) return found->second;
        }
        return {};
    }

    // Names are unique across the graph's blocks. Those of the outermost stay as they are, since users know them.
    void bind(const std::string& name, value_id value) {
        if (!value) return;
        if (at_root() && g_->name(value) != name) store_->take_name(value, name);
        scopes_.back().values[name] = value;
    }

    void annotate(value_id value, const value_proto& from) {
        if (value) (*store_)[value].notes.fields += noted(value_notes::value_info, from.rest);
    }
    void annotate(value_id value, const tensor_proto& from) {
        if (!value) return;
        (*store_)[value].notes.fields += noted(from.is_sparse ? value_notes::sparse : value_notes::tensor, from.rest);
    }

    // An initializer that is also an input is that input's default. No one can feed a body's, so there it is constant.
    void add_inputs_and_constants(const graph_proto& from) {
        std::unordered_map<std::string_view, const tensor_proto*> constants;
        for (const tensor_proto& constant : from.constants) constants[constant.name] = &constant;
        for (const value_proto& input : from.inputs) {
            const auto found = constants.find(input.name);
            const tensor_proto* fallback = found == constants.end() ? nullptr : found->second;
            if (fallback != nullptr && !at_root()) continue;
            tensor_type type = input.type;
            if (fallback != nullptr && type.element == element_type::undefined) type.element = fallback->values.type();
            const value_id made = g_->input(input.name, type, fallback != nullptr ? fallback->values : tensor{});
            bind(input.name, made);
            annotate(made, input);
            if (fallback != nullptr) annotate(made, *fallback);
        }
        for (const tensor_proto& constant : from.constants) {
            if (scopes_.back().values.contains(constant.name)) continue;
            const value_id made = g_->constant(constant.name, constant.values);
            if (!constant.name.empty()) bind(constant.name, made);
            annotate(made, constant);
        }
    }

    [[nodiscard]] const op_maker* maker_of(const node_proto& node) const {
        for (auto [each, end] = makers_.equal_range(node.op_type); each != end; ++each) {
            if (each->second->facts->domain == node.domain) return each->second;
        }
        return nullptr;
    }

    // The node's bodies in the operator's order, or why the node is not that operator.
    [[nodiscard]] result<std::vector<const graph_proto*>, error> fit(const node_proto& node,
                                                                     const op_facts& facts) const {
        const auto imported = model_->opsets.find(node.domain);
        if (node.domain == own_domain && imported != model_->opsets.end() && imported->second > own_domain_version) {
            return error{"it is of a later version of xquant"};
        }
        if (!parted_fields{node.rest, node_field::overload}.inside.empty()) return error{"it calls an overload"};
        std::vector<const graph_proto*> bodies;
        for (const std::string_view name : facts.bodies) {
            for (const graph_proto& body : node.bodies) {
                if (body.attribute_name == name) bodies.push_back(&body);
            }
        }
        if (bodies.size() != node.bodies.size()) return error{"it has a graph that the operator does not take"};
        return bodies;
    }

    // Gives `spec` the operator of that name, or says why the node is not one.
    error recognise(const node_proto& node, const op_maker& maker, node_spec& spec) {
        const auto bodies = fit(node, *maker.facts);
        if (!bodies.ok()) return bodies.status();
        std::vector<attribute> left = node.attributes;
        const std::vector<former_input> former = take_former_attributes(*maker.facts, g_->opset, left);
        attribute_visitor visit{visit_direction::read, left, g_->opset};
        spec.op = maker.make(visit);
        if (!visit.failure().ok()) return visit.failure();
        if (!left.empty()) return error{"attribute " + left.front().name + " is unknown"};
        for (const auto& [input, values] : former) {
            if (input < spec.inputs.size() && spec.inputs[input])
                return error{"it has attribute " + values.name + ", and also the input that replaced it"};
        }

        to_newest_form(*g_, g_->opset, former, spec);
        const arity outputs = maker.facts->outputs;
        while (outputs.most != any_number && spec.results.size() > outputs.least && spec.results.back().empty()) {
            spec.results.pop_back();
        }
        for (const graph_proto* body : bodies.value()) spec.bodies.push_back(add_body(*body));
        return {};
    }

    void keep_unknown(const node_proto& node, const std::string& reason, node_spec& spec) {
        unknown_op op{.domain = node.domain, .name = node.op_type, .kept = node.attributes, .reason = reason};
        for (const graph_proto& body : node.bodies) {
            op.bodies.push_back(body.attribute_name);
            spec.bodies.push_back(add_body(body));
        }
        spec.op = std::move(op);
    }

    block_id add_body(const graph_proto& from) {
        const block_id made = g_->body([&] { build(from); });
        declare_outputs(made, from);
        (*store_)[made].notes.fields = from.attribute_rest + noted(attribute_field::graph, from.rest);
        return made;
    }

    void add(const node_proto& node) {
        if (node.domain.empty() && !model_->opsets.contains("")) {
            return g_->fail(error{node.text() + " is of ONNX's own domain, of which the model imports no opset"});
        }
        node_spec spec{.results = node.outputs, .name = node.name};
        for (const std::string& name : node.inputs) {
            spec.inputs.push_back(name.empty() ? value_id{} : find(name));
            if (name.empty() || spec.inputs.back()) continue;
            return g_->fail(error{node.text() + " reads " + in_quotes(name) + ", which nothing makes"});
        }
        const op_maker* maker = maker_of(node);
        const error unfit = maker != nullptr ? recognise(node, *maker, spec) : error{};
        if (maker == nullptr || !unfit.ok()) keep_unknown(node, unfit.message(), spec);
        for (std::string& name : spec.results) {
            if (name.empty()) name = "omitted";
        }

        const node_id made = g_->add(std::move(spec));
        if (!made) return;
        (*store_)[made].notes.fields = node.rest;
        for (std::size_t index = 0; index < g_->results(made).size(); ++index) {
            name_result(g_->result(made, index), node.outputs[index]);
        }
    }

    // What a file says of a result's type may be out of date, so it counts only where inference is blind.
    void name_result(value_id value, const std::string& name) {
        (*store_)[value].notes.omitted = name.empty();
        if (name.empty()) return;
        bind(name, value);
        if (g_->element(value) != element_type::undefined) return;
        const auto declared = scopes_.back().declared.find(name);
        if (declared != scopes_.back().declared.end()) g_->declare(value, declared->second->type);
    }

    any_graph* g_;
    graph_store* store_;
    const onnx_description* model_;
    std::unordered_multimap<std::string_view, const op_maker*> makers_;
    std::vector<scope> scopes_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace xq::detail::onnx
