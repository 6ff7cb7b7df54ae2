// Erases the nodes and constants that have lost their last use, and then whatever only those read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "xquant/graph/store.hpp"

namespace xq::detail {

class dce_worklist {
public:
    explicit dce_worklist(graph_store& store) : store_{&store}, first_new_{store.values.size()} {}

    // Values that may have no use left by the next sweep.
    void suspect(value_id value) { loose_.push_back(value); }
    void suspect(std::span<const value_id> values) { loose_.insert(loose_.end(), values.begin(), values.end()); }
    void suspect_new_constants() {
        for (value_id made{static_cast<std::uint32_t>(first_new_)}; made.index < store_->values.size(); ++made.index) {
            if ((*store_)[made].kind == value_kind::constant) suspect(made);
        }
    }

    void sweep() {
        while (!loose_.empty()) {
            const value_id value = loose_.back();
            loose_.pop_back();
            const value_record& record = (*store_)[value];
            if (!record.uses.empty()) continue;
            if (record.kind == value_kind::constant) {
                store_->drop_value(value);
                if (value.index < first_new_) ++store_->edits.changed;
            } else if (record.producer && is_unread(record.producer)) {
                erase(record.producer);
            }
        }
    }

private:
    [[nodiscard]] bool is_unread(node_id node) const {
        bool unread = true;
        for (const value_id result : (*store_)[node].results) unread = unread && (*store_)[result].uses.empty();
        return unread;
    }

    // NOLINTNEXTLINE(misc-no-recursion): as deep as graphs are nested
    void erase(node_id node) {
        graph_store& store = *store_;
        for (const block_id body : store[node].bodies) {
            const node_id exit = store[body].exit;
            suspect(store[exit].inputs);
            store.set_inputs(exit, {});
            while (const node_id last = store[exit].previous) erase(last);
            for (const value_id input : store[body].inputs) store.drop_value(input);
            store[exit] = {};
            store[body] = {};
        }
        suspect(store[node].inputs);
        store.drop_node(node);
    }

    graph_store* store_;
    std::size_t first_new_;  // A constant that comes and goes within one pass is no edit.
    std::vector<value_id> loose_;
};

}  // namespace xq::detail
