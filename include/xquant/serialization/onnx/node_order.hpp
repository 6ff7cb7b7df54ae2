// Puts each graph's nodes in an order in which they can run, moving only those that come too early. Finds cycles, and
// names that are given twice.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "xquant/serialization/onnx/protos.hpp"

namespace xq::detail::onnx {

class node_sorter {
public:
    explicit node_sorter(graph_proto& sorted) : graph_{&sorted}, marks_(sorted.nodes.size()) {}

    // What the graph reads and does not make. A body takes these from the graphs around it.
    std::vector<std::string> captured;

    // NOLINTNEXTLINE(misc-no-recursion): as deep as graphs are nested
    error sort() {
        XQUANT_TRY(find_makers());
        for (node_proto& node : graph_->nodes) {
            first_need_.push_back(needs_.size());
            for (const std::string& name : node.inputs) need(name);
            for (graph_proto& body : node.bodies) {
                node_sorter inner{body};
                XQUANT_TRY(inner.sort());
                for (const std::string& name : inner.captured) need(name);
            }
        }
        first_need_.push_back(needs_.size());
        for (const value_proto& output : graph_->outputs) need(output.name);

        for (std::size_t node = 0; node < marks_.size(); ++node) {
            XQUANT_TRY(place_after_its_needs(node));
        }
        if (std::is_sorted(order_.begin(), order_.end())) return {};
        std::vector<node_proto> ordered;
        for (const std::size_t node : order_) ordered.push_back(std::move(graph_->nodes[node]));
        graph_->nodes = std::move(ordered);
        return {};
    }

private:
    enum class mark : std::uint8_t { unseen, waiting, placed };
    static constexpr std::size_t an_input = std::numeric_limits<std::size_t>::max();
    static constexpr std::size_t a_constant = an_input - 1;

    static error twice(const std::string& name) { return error{in_quotes(name) + " names two values"}; }

    error find_makers() {
        makers_.reserve(graph_->nodes.size() + graph_->constants.size());
        for (const value_proto& input : graph_->inputs) {
            if (input.name.empty()) return error{"an input has no name"};
            if (!makers_.emplace(input.name, an_input).second) return twice(input.name);
        }
        for (const tensor_proto& constant : graph_->constants) {
            const auto [maker, is_new] = makers_.emplace(constant.name, a_constant);
            if (!is_new && std::exchange(maker->second, a_constant) != an_input) return twice(constant.name);
        }
        for (std::size_t node = 0; node < graph_->nodes.size(); ++node) {
            for (const std::string& name : graph_->nodes[node].outputs) {
                if (!name.empty() && !makers_.emplace(name, node).second) return twice(name);
            }
        }
        return {};
    }

    void need(const std::string& name) {
        if (name.empty()) return;
        const auto maker = makers_.find(name);
        if (maker == makers_.end()) {
            captured.push_back(name);
        } else if (maker->second < a_constant) {
            needs_.push_back(maker->second);
        }
    }

    // Depth first, with a stack of its own: a chain may be as long as the graph.
    error place_after_its_needs(std::size_t start) {
        if (marks_[start] == mark::unseen) wait(start);
        while (!path_.empty()) {
            auto& [node, next_need] = path_.back();
            if (next_need == first_need_[node + 1]) {
                marks_[node] = mark::placed;
                order_.push_back(node);
                path_.pop_back();
                continue;
            }
            const std::size_t maker = needs_[next_need++];
            if (marks_[maker] == mark::waiting) {
                return error{"the graph has a cycle: " + graph_->nodes[maker].text() + " needs its own result"};
            }
            if (marks_[maker] == mark::unseen) wait(maker);
        }
        return {};
    }

    void wait(std::size_t node) {
        marks_[node] = mark::waiting;
        path_.emplace_back(node, first_need_[node]);
    }

    graph_proto* graph_;
    std::vector<mark> marks_;
    std::unordered_map<std::string_view, std::size_t> makers_;
    std::vector<std::size_t> needs_;  // for each node in turn, the nodes whose results it reads
    std::vector<std::size_t> first_need_;
    std::vector<std::pair<std::size_t, std::size_t>> path_;
    std::vector<std::size_t> order_;
};

}  // namespace xq::detail::onnx
