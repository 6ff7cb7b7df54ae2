// A graph as Graphviz text. A node lists its attributes and constants; an edge has its type, shape and scheme; a body
// is a cluster. Identifiers are numbers, so a name from a file is never more than the text of a label.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/graph/graph_view.hpp"
#include "xquant/host/text.hpp"

namespace xq {
namespace detail {

// Graphviz gives a meaning to quotes, backslashes and entities, and refuses a string of over 16 KB.
inline std::string dot_label(std::vector<std::string> lines) {
    constexpr std::size_t max_lines = 16;
    constexpr std::size_t longest = 72;
    std::erase(lines, "");
    if (lines.size() > max_lines) {
        lines[max_lines - 1] = "and " + std::to_string(lines.size() - max_lines + 1) + " more";
        lines.resize(max_lines);
    }
    std::string label;
    for (const std::string& line : lines) {
        std::size_t end = 0;
        while (end < line.size() && end < longest)
            end += std::max<std::size_t>(1, first_character(std::string_view{line}.substr(end)).bytes);
        if (!label.empty()) label += "\\n";
        for (const char c : printable(line.substr(0, end))) {
            if (c == '"' || c == '\\') label += '\\';
            label += c;
            if (c == '&') label += "amp;";
        }
        if (end < line.size()) label += "...";
    }
    return "label=\"" + label + "\"";
}

inline constexpr std::size_t max_numbers_drawn = 8;

// Empty if they are too many, or of a type that is seldom a setting.
inline std::string numbers_text(const tensor& values) {
    if (values.size() > max_numbers_drawn) return {};
    std::vector<std::string> numbers;
    for (std::size_t i = 0; i < values.size(); ++i) {
        using enum element_type;
        if (values.type() == float32 && values.size() == 1) numbers.push_back(float_text(values.values<float>()[i]));
        if (values.type() == boolean) numbers.emplace_back(values.bytes()[i] == std::byte{} ? "false" : "true");
        if (values.type() == int64) numbers.push_back(std::to_string(values.values<std::int64_t>()[i]));
        if (values.type() == int32) numbers.push_back(std::to_string(values.values<std::int32_t>()[i]));
        if (values.type() == int8) numbers.push_back(std::to_string(values.values<std::int8_t>()[i]));
        if (values.type() == uint8) numbers.push_back(std::to_string(values.values<std::uint8_t>()[i]));
    }
    return join(numbers, ", ");
}

inline std::string attribute_text(const attribute& each) {
    std::vector<std::string> parts;
    for (const std::int64_t number : each.integers) parts.push_back(std::to_string(number));
    for (const float number : each.reals) parts.push_back(float_text(number));
    if (each.holds == attribute::kind::text) parts.push_back(each.text);
    if (each.holds == attribute::kind::values) parts.push_back(numbers_text(each.values));
    const std::string text = join(parts, ", ");
    return text.empty() ? each.name : each.name + " = " + text;
}

template <class = void>
class drawing {
public:
    drawing(const graph_view& g, std::vector<bool> marked) : g_{&g}, marked_{std::move(marked)} { add(root_block); }

    // Edges come last: inside a cluster, one would pull its outer end in.
    [[nodiscard]] std::string text() const {
        return "digraph {\n"
               "graph [fontname=Helvetica, fontsize=11, ranksep=0.3, labeljust=l, style=\"rounded,dashed\"]\n"
               "node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\", fillcolor=gray95]\n"
               "edge [fontname=Helvetica, fontsize=9, fontcolor=gray30]\n" +
               nodes_ + edges_ + "}\n";
    }

private:
    static std::string id(node_id node) { return "n" + std::to_string(node.index); }
    static std::string id(value_id value) { return "v" + std::to_string(value.index); }
    static std::string id(block_id block, std::size_t output) {
        return "b" + std::to_string(block.index) + "_" + std::to_string(output);
    }

    // NOLINTBEGIN(misc-no-recursion): as deep as graphs are nested
    void add(block_id block) {
        for (const value_id input : g_->inputs(block))
            add_port(id(input), {g_->name(input), g_->default_of(input).defined() ? "(has a default)" : ""});
        for (const node_id node : g_->nodes_of(block)) add(node);
        for (std::size_t i = 0; i < g_->outputs(block).size(); ++i) {
            std::vector<std::string> lines{g_->output_name(i, block)};
            add_read(g_->outputs(block)[i], id(block, i), lines);
            add_port(id(block, i), std::move(lines));
            if (g_->owner(block)) edges_ += id(block, i) + " -> " + id(g_->owner(block)) + " [style=dashed]\n";
        }
    }

    void add(node_id node) {
        for (std::size_t i = 0; i < g_->bodies(node).size(); ++i) {
            nodes_ += "subgraph cluster_" + std::to_string(g_->bodies(node)[i].index) + " {\n";
            nodes_ += dot_label({body_name(node, i)}) + "\n";
            add(g_->bodies(node)[i]);
            nodes_ += "}\n";
        }
        const operation& op = g_->op(node);
        const std::string domain = op.domain().empty() ? "" : std::string{op.domain()} + ".";
        std::vector<std::string> lines{domain + std::string{op.name()}, g_->name(node)};
        for (const attribute& each : op.attributes()) lines.push_back(attribute_text(each));
        for (const value_id input : g_->inputs(node)) add_read(input, id(node), lines);
        nodes_ += id(node) + " [" + dot_label(std::move(lines));
        nodes_ += marked_[node.index] ? ", fillcolor=gold, penwidth=2]\n" : "]\n";
    }
    // NOLINTEND(misc-no-recursion)

    void add_port(const std::string& port, std::vector<std::string> lines) {
        nodes_ += port + " [" + dot_label(std::move(lines)) + ", shape=ellipse, fillcolor=lightblue]\n";
    }

    // A constant is a line of its reader, since edges from a shared one would cross the whole drawing.
    void add_read(value_id value, const std::string& reader, std::vector<std::string>& lines) {
        if (!value) return;
        const std::string type = g_->text(g_->type(value));
        if (g_->is_constant(value)) {
            const std::string numbers = numbers_text(g_->values(value));
            lines.push_back(type + " " + (numbers.empty() ? g_->name(value) : "= " + numbers));
            return;
        }
        const node_id producer = g_->producer(value);
        const std::string which = g_->results(producer).size() > 1 ? g_->name(value) : "";
        edges_ += (producer ? id(producer) : id(value)) + " -> " + reader;
        edges_ += " [" + dot_label({which, " " + type, g_->scheme(value)}) + "]\n";
    }

    [[nodiscard]] std::string body_name(node_id node, std::size_t index) const {
        const auto* unknown = g_->as<unknown_op>(node);
        if (unknown != nullptr && index < unknown->bodies.size()) return unknown->bodies[index];
        return index < g_->facts(node).bodies.size() ? std::string{g_->facts(node).bodies[index]} : "body";
    }

    const graph_view* g_;
    std::vector<bool> marked_;
    std::string nodes_;
    std::string edges_;
};

}  // namespace detail

// Highlights the nodes for which marked(node) is true.
std::string draw(const graph_view& g, const std::predicate<node_id> auto& marked) {
    std::vector<bool> marks(detail::store_of(g).nodes.size());
    for (const node_id node : g.nodes()) marks[node.index] = marked(node);
    return detail::drawing<>{g, std::move(marks)}.text();
}

template <class = void>
std::string draw(const graph_view& g) {
    return draw(g, [](node_id /*node*/) { return false; });
}

}  // namespace xq
