// A graph's records, and the small edits that keep them consistent with each other.
//
// All blocks share one table of values, so a body reads an outer value as any node would, and that counts as a use. A
// block's outputs are the inputs of a last node that has no operator, so they count as uses too. Record 0 of each
// table is an empty one, which "none" and any stray handle lead to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "xquant/graph/handles.hpp"
#include "xquant/graph/operation.hpp"

namespace xq::detail {

inline constexpr block_id root_block{1};

enum class value_kind : std::uint8_t { none, input, constant, result };

// What a file said of a part of the graph that only its writer needs.
struct file_notes {
    std::string fields;    // as the file encodes them
    bool omitted = false;  // of a result that the file left unnamed
};

struct value_record {
    operand known;
    std::string name;
    value_kind kind = value_kind::none;
    node_id producer;
    block_id block;   // none for a constant, which every block may read
    tensor fallback;  // an input's default
    std::vector<use> uses;
    std::uint32_t output_uses = 0;
    std::uint32_t root_output_uses = 0;
    file_notes notes;
};

struct node_record {
    operation op;
    std::string name;
    std::vector<value_id> inputs;
    std::vector<std::uint32_t> use_places;  // where each input lists this node
    std::vector<value_id> results;
    std::vector<block_id> bodies;
    block_id block;  // none once it is erased
    node_id previous;
    node_id next;
    bool stale = false;  // an input has changed since its results were inferred
    node_needs needs;
    file_notes notes;
};

struct port {
    std::string name;
    tensor_type declared;
    file_notes notes;
};

struct block_record {
    std::vector<value_id> inputs;
    std::vector<port> ports;
    node_id first;
    node_id exit;
    node_id owner;
    file_notes notes;
};

struct edit_counts {
    std::size_t added = 0;
    std::size_t removed = 0;
    std::size_t changed = 0;
};

class graph_store {
public:
    std::vector<value_record> values{1};
    std::vector<node_record> nodes{1};
    std::vector<block_record> blocks{1};
    edit_counts edits;
    std::size_t constant_bytes = 0;  // with the inputs' defaults
    std::size_t given_bytes = 0;     // of all that it ever got outside a pass's walk over its nodes
    bool may_be_stale = false;       // some node, since the last walk over all of them began

    [[nodiscard]] const value_record& operator[](value_id id) const { return values[within(id.index, values.size())]; }
    [[nodiscard]] const node_record& operator[](node_id id) const { return nodes[within(id.index, nodes.size())]; }
    [[nodiscard]] const block_record& operator[](block_id id) const { return blocks[within(id.index, blocks.size())]; }
    value_record& operator[](value_id id) { return values[within(id.index, values.size())]; }
    node_record& operator[](node_id id) { return nodes[within(id.index, nodes.size())]; }
    block_record& operator[](block_id id) { return blocks[within(id.index, blocks.size())]; }

    [[nodiscard]] value_id find(const std::string& name) const {
        const auto found = names_.find(name);
        return found == names_.end() ? value_id{} : found->second.holder;
    }

    // Gives the value that name, or a numbered one like it if it is taken.
    void rename(value_id id, const std::string& wanted) {
        std::string name = wanted;
        release_name(id);
        name_entry& first = names_[name];
        while (names_[name].holder) name = wanted + "_" + std::to_string(++first.last_number);
        names_[name].holder = id;
        (*this)[id].name = std::move(name);
    }

    // Gives the value that very name, and its holder another.
    void take_name(value_id id, const std::string& wanted) {
        const std::string name = wanted;  // NOLINT(performance-unnecessary-copy-initialization): it may be the holder's
        const value_id holder = find(name);
        if (holder == id) return;
        release_name(holder);
        rename(id, name);
        if (holder) rename(holder, name);
    }

    // The name is a copy, since it may be that of another value, which is about to move.
    // NOLINTNEXTLINE(performance-unnecessary-value-param)
    value_id add_value(value_kind kind, std::string name, block_id block) {
        const value_id id{static_cast<std::uint32_t>(values.size())};
        values.emplace_back();
        values.back().kind = kind;
        values.back().block = block;
        rename(id, name);
        return id;
    }

    void count_constant(const tensor& added) {
        constant_bytes += added.bytes().size();
        given_bytes += added.bytes().size();
    }

    void drop_value(value_id id) {
        constant_bytes -= (*this)[id].known.values.bytes().size() + (*this)[id].fallback.bytes().size();
        release_name(id);
        (*this)[id] = {};
    }

    block_id add_block() {
        const block_id id{static_cast<std::uint32_t>(blocks.size())};
        blocks.emplace_back();
        blocks.back().first = blocks.back().exit = {static_cast<std::uint32_t>(nodes.size())};
        nodes.emplace_back().block = id;
        return id;
    }

    node_id add_node(node_id before) {
        const node_id id{static_cast<std::uint32_t>(nodes.size())};
        nodes.emplace_back();
        link(id, before);
        ++edits.added;
        return id;
    }

    void move_node(node_id id, node_id before) {
        unlink(id);
        link(id, before);
        for (const value_id result : (*this)[id].results) (*this)[result].block = (*this)[id].block;
    }

    void drop_node(node_id id) {
        set_inputs(id, {});
        unlink(id);
        for (const value_id result : (*this)[id].results) drop_value(result);
        (*this)[id] = {};
        ++edits.removed;
    }

    [[nodiscard]] bool is_exit(node_id id) const { return id && (*this)[(*this)[id].block].exit == id; }

    // An index past the last adds inputs.
    void set_input(node_id id, std::size_t index, value_id value) {
        node_record& node = (*this)[id];
        if (index >= node.inputs.size()) {
            node.inputs.resize(index + 1);
            node.use_places.resize(index + 1);
        }
        if (const value_id old = std::exchange(node.inputs[index], value)) {
            std::vector<use>& uses = (*this)[old].uses;
            const use moved = uses[node.use_places[index]] = uses.back();
            (*this)[moved.node].use_places[moved.input] = node.use_places[index];
            uses.pop_back();
            if (is_exit(id)) --(*this)[old].output_uses;
            if (id == (*this)[root_block].exit) --(*this)[old].root_output_uses;
        }
        if (value) {
            node.use_places[index] = static_cast<std::uint32_t>((*this)[value].uses.size());
            (*this)[value].uses.push_back({id, static_cast<std::uint32_t>(index)});
            if (is_exit(id)) ++(*this)[value].output_uses;
            if (id == (*this)[root_block].exit) ++(*this)[value].root_output_uses;
        }
    }

    void set_inputs(node_id id, std::span<const value_id> inputs) {
        for (std::size_t index = 0; index < (*this)[id].inputs.size(); ++index) set_input(id, index, {});
        (*this)[id].inputs.clear();
        for (std::size_t index = 0; index < inputs.size(); ++index) set_input(id, index, inputs[index]);
    }

    // What an exit reads is what the block's owner infers from.
    void make_stale(node_id id) {
        if (const node_id reader = is_exit(id) ? (*this)[(*this)[id].block].owner : id) (*this)[reader].stale = true;
        may_be_stale = true;
    }

private:
    struct name_entry {
        value_id holder;
        std::uint32_t last_number = 0;
    };

    static std::size_t within(std::uint32_t index, std::size_t size) { return index < size ? index : 0; }

    node_id& link_to(const node_record& node) {
        return node.previous ? (*this)[node.previous].next : (*this)[node.block].first;
    }

    void link(node_id id, node_id before) {
        node_record& node = (*this)[id];
        node.block = (*this)[before].block;
        node.next = before;
        node.previous = std::exchange((*this)[before].previous, id);
        link_to(node) = id;
    }

    void unlink(node_id id) {
        const node_record& node = (*this)[id];
        link_to(node) = node.next;
        (*this)[node.next].previous = node.previous;
    }

    void release_name(value_id id) {
        if (id && find((*this)[id].name) == id) names_[(*this)[id].name].holder = {};
    }

    std::unordered_map<std::string, name_entry> names_;
};

}  // namespace xq::detail
