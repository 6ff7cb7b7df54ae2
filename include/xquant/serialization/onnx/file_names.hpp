// The names that values and nodes get in a file, where each must be the only one of its kind.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "xquant/graph/graph_view.hpp"

namespace xq::detail::onnx {

class value_names {
public:
    // An output keeps its name even if that has gone to another value.
    explicit value_names(const graph_view& g) : g_{&g} {
        for (const port& output : store_of(g)[root_block].ports) taken_.emplace(output.name, 0);
        std::unordered_set<std::uint32_t> rightful;
        for (std::size_t index = 0; index < g.outputs().size(); ++index) {
            const value_id holder = g.find(g.output_name(index));
            if (holder == g.outputs()[index]) rightful.insert(holder.index);
        }
        for (const port& output : store_of(g)[root_block].ports) {
            const value_id holder = g.find(output.name);
            if (holder && !rightful.contains(holder.index)) renamed_.emplace(holder.index, fresh(output.name));
        }
    }

    [[nodiscard]] const std::string& of(value_id value) const {
        const auto found = renamed_.find(value.index);
        return found != renamed_.end() ? found->second : g_->name(value);
    }

    std::string fresh(const std::string& stem) {
        const bool is_free = !taken_.contains(stem) && !g_->find(stem);
        std::size_t& last_number = taken_[stem];
        if (is_free) return stem;
        for (;;) {
            std::string name = stem + "_" + std::to_string(++last_number);
            if (!g_->find(name) && taken_.emplace(name, 0).second) return name;
        }
    }

private:
    const graph_view* g_;
    std::unordered_map<std::string, std::size_t> taken_;  // besides the values' own
    std::unordered_map<std::uint32_t, std::string> renamed_;
};

// Of one block. The first node of a name keeps it, and the others get a number.
class node_names {
public:
    node_names(const graph_view& g, std::span<const node_id> nodes) {
        uses_.reserve(nodes.size());
        for (const node_id node : nodes) uses_.emplace(g.name(node), 0);
    }

    // A stem and a number cannot be those of another stem: the last underscore parts them.
    std::string next(const std::string& wanted) {
        std::size_t& uses = uses_[wanted];
        if (wanted.empty() || uses++ == 0) return wanted;
        for (;; ++uses) {
            std::string name = wanted + "_" + std::to_string(uses - 1);
            if (!uses_.contains(name)) return name;
        }
    }

private:
    std::unordered_map<std::string_view, std::size_t> uses_;
};

}  // namespace xq::detail::onnx
