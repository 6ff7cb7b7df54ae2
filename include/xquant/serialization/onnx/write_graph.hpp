// Writes a graph as a GraphProto of one opset. All constants become initializers of the outermost graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "xquant/serialization/onnx/file_names.hpp"
#include "xquant/serialization/onnx/former_attributes.hpp"
#include "xquant/serialization/onnx/versions.hpp"
#include "xquant/serialization/onnx/write_parts.hpp"

namespace xq::detail::onnx {

// NOLINTBEGIN(misc-no-recursion): as deep as graphs are nested
class graph_writer {
public:
    graph_writer(const graph_view& g, std::int64_t opset, external_plan* external)
        : g_{&g}, opset_{opset}, external_{external}, names_{g}, is_read_(store_of(g).values.size()) {}

    // What the graphs written so far need of their model.
    std::int64_t ir_version = 3;
    std::set<std::string, std::less<>> domains;

    // `rest` is the graph's carried fields. The message borrows the constants.
    wire_writer write(block_id block, std::string_view rest, std::string_view default_name) {
        wire_writer out;
        const std::vector<node_id> nodes = g_->nodes_of(block);
        node_names unique{*g_, nodes};
        for (const node_id node : nodes)
            out.message(graph_field::node, node_message(node, unique.next(g_->name(node))));
        const std::vector<std::string> outputs = name_outputs(block, out);

        const parted_fields named{rest, graph_field::name};
        out.text(graph_field::name, named.inside.empty() ? default_name : named.inside);
        out.verbatim(named.others);
        if (block == root_block) write_initializers(out);
        for (const value_id input : g_->inputs(block)) out.message(graph_field::input, described(input));
        for (std::size_t index = 0; index < outputs.size(); ++index) {
            const port& output = store_of(*g_)[block].ports[index];
            const tensor_type type = merged(output.declared, g_->type(g_->outputs(block)[index]));
            out.message(graph_field::output, value_message(*g_, outputs[index], type, output.notes.fields));
        }
        for (const node_id node : nodes) write_value_info(node, out);
        return out;
    }

private:
    [[nodiscard]] std::string notes_of(value_id value, std::uint32_t part) const {
        return parted_fields{store_of(*g_)[value].notes.fields, part}.inside;
    }

    void uses_type(element_type type) { ir_version = std::max(ir_version, ir_version_of(type)); }

    const std::string& read(value_id value) {
        is_read_[value.index] = true;
        return names_.of(value);
    }

    [[nodiscard]] bool is_omitted(value_id value) const {
        return store_of(*g_)[value].notes.omitted && g_->use_count(value) == 0;
    }

    wire_writer described(value_id value) {
        uses_type(g_->element(value));
        return value_message(*g_, names_.of(value), g_->type(value), notes_of(value, value_notes::value_info));
    }

    // What a file declared is the model's interface, and stays unless it is wrong.
    static tensor_type merged(tensor_type declared, const tensor_type& inferred) {
        if (inferred.element != element_type::undefined) declared.element = inferred.element;
        if (!declared.shape.ranked() || differ(declared.shape, inferred.shape)) declared.shape = inferred.shape;
        return declared;
    }

    wire_writer node_message(node_id node, const std::string& name) {
        const operation& op = g_->op(node);
        const std::string& notes = store_of(*g_)[node].notes.fields;
        const spelling spelled{*g_, node, opset_};
        wire_writer out;
        for (const value_id input : spelled.inputs) out.text(node_field::input, read(input));
        for (const value_id made : g_->results(node)) {
            uses_type(g_->element(made));
            out.text(node_field::output, is_omitted(made) ? std::string_view{} : names_.of(made));
        }
        if (!name.empty()) out.text(node_field::name, name);
        out.text(node_field::op_type, op.name());
        auto unwritten = attribute_notes(notes);
        for (const attribute& each : spelled.attributes) {
            uses_type(each.values.type());
            wire_writer written = attribute_message(each);
            if (const auto own = unwritten.extract(each.name)) written.verbatim(own.mapped());
            out.message(node_field::attribute, written);
        }
        write_bodies(node, out);
        if (!op.domain().empty()) {
            out.text(node_field::domain, op.domain());
            if (!domains.contains(op.domain())) domains.emplace(op.domain());
        }
        out.verbatim(parted_fields{notes, node_field::attribute}.others);
        return out;
    }

    [[nodiscard]] std::string_view body_name(node_id node, std::size_t index) const {
        const auto* unknown = g_->as<unknown_op>(node);
        if (unknown == nullptr) return g_->facts(node).bodies[index];
        return index < unknown->bodies.size() ? unknown->bodies[index] : std::string_view{"body"};
    }

    // Bodies of one name are an attribute that is a list of graphs.
    void write_bodies(node_id node, wire_writer& out) {
        const std::span<const block_id> bodies = g_->bodies(node);
        for (std::size_t index = 0; index < bodies.size();) {
            const std::string_view name = body_name(node, index);
            const std::string rest =
                parted_fields{store_of(*g_)[bodies[index]].notes.fields, attribute_field::graph}.others;
            const bool is_list = type_in(rest) == attribute_type::graphs;
            wire_writer holder;
            holder.text(attribute_field::name, name);
            do {
                const parted_fields notes{store_of(*g_)[bodies[index]].notes.fields, attribute_field::graph};
                holder.message(is_list ? attribute_field::graphs : attribute_field::graph,
                               write(bodies[index], notes.inside, name));
                ++index;
            } while (index < bodies.size() && is_list && body_name(node, index) == name);
            if (type_in(rest) == 0) holder.integer(attribute_field::type, attribute_type::graph);
            holder.verbatim(rest);
            out.message(node_field::attribute, holder);
        }
    }

    static std::int64_t type_in(std::string_view attribute_fields) {
        wire_source source{attribute_fields};
        return attribute_type_of({source, source.all()});
    }

    // An output has no name but its value's, and a body's must be its own. Where that will not do, an Identity is
    // added.
    std::vector<std::string> name_outputs(block_id block, wire_writer& out) {
        std::vector<std::string> names;
        std::unordered_set<std::string> given;
        for (const value_id value : g_->outputs(block)) {
            const std::string& own = read(value);
            std::string name = g_->output_name(names.size(), block);
            if (block != root_block) {
                const bool will_do = g_->block(value) == block && !given.contains(own);
                name = will_do ? own : names_.fresh(name.empty() ? own : name);
            }
            if (given.insert(name).second && name != own) {
                wire_writer copy;
                copy.text(node_field::input, own);
                copy.text(node_field::output, name);
                copy.text(node_field::op_type, "Identity");
                out.message(graph_field::node, copy);
            }
            names.push_back(std::move(name));
        }
        return names;
    }

    void write_initializers(wire_writer& out) {
        for (const value_id input : g_->inputs()) {
            if (g_->default_of(input).defined()) write_initializer(input, g_->default_of(input), out);
        }
        for (const value_id constant : g_->constants()) {
            if (!is_read_[constant.index] && g_->use_count(constant) != 0) continue;  // It became attributes.
            ir_version = std::max<std::int64_t>(ir_version, 4);  // Until then, an initializer had to be an input.
            write_initializer(constant, g_->values(constant), out);
            if (!notes_of(constant, value_notes::value_info).empty()) {
                out.message(graph_field::value_info, described(constant));
            }
        }
    }

    void write_initializer(value_id value, const tensor& values, wire_writer& out) {
        uses_type(values.type());
        if (const std::string sparse = notes_of(value, value_notes::sparse); !sparse.empty()) {
            const parted_fields stored{sparse, sparse_field::values};
            const std::string renamed = parted_fields{stored.inside, tensor_field::name}.others +
                                        as_field(tensor_field::name, names_.of(value));
            return out.text(graph_field::sparse_initializer, as_field(sparse_field::values, renamed) + stored.others);
        }
        wire_writer written = tensor_message(values, names_.of(value), external_);
        written.verbatim(notes_of(value, value_notes::tensor));
        out.message(graph_field::initializer, written);
    }

    // Only what a reader could not infer.
    void write_value_info(node_id node, wire_writer& out) {
        const bool is_foreign = is_blind(*g_, node) || !g_->op(node).domain().empty();
        for (const value_id made : g_->results(node)) {
            const bool is_news = is_foreign && g_->element(made) != element_type::undefined && !g_->is_output(made);
            if (is_omitted(made) || (!is_news && notes_of(made, value_notes::value_info).empty())) continue;
            out.message(graph_field::value_info, described(made));
        }
    }

    const graph_view* g_;
    std::int64_t opset_;
    external_plan* external_;
    value_names names_;
    std::vector<bool> is_read_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace xq::detail::onnx
