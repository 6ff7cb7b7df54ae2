// Chooses the opset that a graph is saved as: its own, or else the lowest that spells every node. A node that does not
// fit even so is expanded into plainer ones.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/passes/floats/expand_operators.hpp"
#include "xquant/serialization/onnx/former_attributes.hpp"
#include "xquant/serialization/onnx/model_notes.hpp"
#include "xquant/serialization/onnx/versions.hpp"

namespace xq::detail::onnx {

// The opsets in which the nodes that xquant cannot translate keep their meaning.
class opset_limits {
public:
    std::int64_t lowest = oldest_opset;
    std::int64_t highest = newest_opset;
    std::string cause;  // of `highest`

    opset_limits(const graph_view& g, std::int64_t spelled_as) : spelled_as_{spelled_as} {
        for (const node_id node : g.nodes()) {
            if (!g.op(node).domain().empty() || !is_blind(g, node)) continue;
            if (narrows(g.op(node).name(), g.facts(node).former_attributes)) cause = g.text(node);
        }
        wire_source notes{store_of(g)[root_block].notes.fields};
        search({notes, notes.all()}, message::model);
    }

private:
    // Turning an attribute into an input needs no knowledge of the node.
    bool narrows(std::string_view name, std::span<const former_attribute> translated = {}) {
        std::int64_t change = next_break(name, spelled_as_);
        for (const former_attribute& former : translated) {
            if (former.since == change && !former.name.empty()) change = next_break(name, change);
        }
        lowest = spelled_as_;
        const std::int64_t last = std::min(highest, change - 1);
        return std::exchange(highest, last) != last;
    }

    // Local functions and training graphs are carried, and must agree with the model's opset.
    // NOLINTNEXTLINE(misc-no-recursion): as deep as graphs are nested
    void search(wire_reader field, message kind) {
        std::string name;
        std::string domain;
        while (field.next()) {
            const message inner = message_in(kind, field.number());
            if (inner != message::other && inner != message::tensor) search(field.message(), inner);
            if (kind == message::node && field.number() == node_field::op_type) name = field.text();
            if (kind == message::node && field.number() == node_field::domain) domain = field.text();
        }
        if (kind == message::node && plain_domain(domain).empty() && narrows(name)) {
            cause = "a " + name + " in a local function or a training graph";
        }
    }

    std::int64_t spelled_as_;
};

// No opset from `opset` up to the one returned spells the node.
inline std::int64_t opset_needed(const graph_view& g, node_id node, std::int64_t opset) {
    if (g.is<unknown_op>(node) || !g.op(node).domain().empty()) return opset;
    std::int64_t needed = std::max({opset, store_of(g)[node].needs.first_opset, spelling{g, node, opset}.needs});
    needed = std::max(needed, opset_of(g.element(g.input(node)), g.op(node).name()));
    for (const value_id input : g.inputs(node)) needed = std::max(needed, opset_of(g.element(input)));
    for (const value_id made : g.results(node)) needed = std::max(needed, opset_of(g.element(made)));
    return needed;
}

class opset_chooser {
public:
    opset_chooser(const any_graph& g, std::int64_t file_opset)
        : g_{&g}, limits_{g, file_opset}, opset_{std::max(g.opset, limits_.lowest)} {}
    opset_chooser(const opset_chooser&) = delete;
    opset_chooser& operator=(const opset_chooser&) = delete;
    ~opset_chooser() = default;

    [[nodiscard]] std::int64_t opset() const { return opset_; }
    // The graph that was given, or a copy with some nodes expanded.
    [[nodiscard]] const any_graph& graph() const { return *g_; }

    error choose() {
        if (g_->opset < oldest_opset || g_->opset > newest_opset) {
            return error{"the opset is " + std::to_string(g_->opset) + ", and must be " + std::to_string(oldest_opset) +
                         " to " + std::to_string(newest_opset)};
        }
        if (opset_ > limits_.highest) return error{"the opset is to be " + std::to_string(opset_) + blocked()};
        constexpr int max_expansions = 8;  // within each other
        for (int expansions = 0;; ++expansions) {
            const std::vector<node_id> misfits = raise();
            if (misfits.empty()) return {};
            if (expansions == max_expansions) return refusal(misfits.front());
            XQUANT_TRY(expand(misfits));
        }
    }

private:
    // Gives the nodes that do not fit the opset that it ends at.
    std::vector<node_id> raise() {
        const std::vector<node_id> nodes = g_->nodes();
        std::vector<node_id> misfits;
        for (std::int64_t tried = 0; tried != opset_;) {
            tried = opset_;
            misfits.clear();
            for (const node_id node : nodes) {
                const std::int64_t needed = opset_needed(*g_, node, tried);
                if (needed > std::min(limits_.highest, store_of(*g_)[node].needs.last_opset)) {
                    misfits.push_back(node);
                } else {
                    opset_ = std::max(opset_, needed);
                }
            }
        }
        return misfits;
    }

    error expand(const std::vector<node_id>& misfits) {
        if (!copy_) g_ = &copy_.emplace(*g_);
        copy_->opset = opset_;
        rewriter edit{*copy_};
        for (const node_id node : misfits) {
            if (table_of(g_->op(node)).expand == nullptr) return refusal(node);
            edit.before(node);
            expand_operators::rewrite(edit, node);
        }
        edit.finish();
        return verify(*g_);
    }

    [[nodiscard]] std::string blocked() const {
        return ", but " + limits_.cause + ", which xquant cannot translate, changes in opset " +
               std::to_string(limits_.highest + 1);
    }

    error refusal(node_id node) const {
        const std::int64_t needed = opset_needed(*g_, node, opset_);
        if (needed > limits_.highest && !limits_.cause.empty()) {
            return error{g_->text(node) + " needs opset " + std::to_string(needed) + blocked()};
        }
        return error{g_->text(node) + " cannot be written in opset " + std::to_string(needed)};
    }

    const any_graph* g_;
    std::optional<any_graph> copy_;
    opset_limits limits_;
    std::int64_t opset_;
};

}  // namespace xq::detail::onnx
