// When each result is alive, and which share their bytes. A node's step is its place in `graph.nodes()`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "xquant/graph/graph_view.hpp"

namespace xq::detail {

struct schedule {
    struct span_of_steps {
        value_id holder;  // whose bytes the value has: itself, or what it was reshaped from
        std::size_t first = 0;
        std::size_t last = 0;  // of a holder, the last read of any value that it holds
    };

    std::vector<node_id> order;
    std::vector<span_of_steps> values;

    explicit schedule(const graph_view& g) : order{g.nodes()}, values(store_of(g).values.size()) {
        std::vector<std::size_t> step_of(store_of(g).nodes.size(), order.size());
        for (std::size_t step = 0; step < order.size(); ++step) step_of[order[step].index] = step;
        for (value_id id; id.index < values.size(); ++id.index) values[id.index].holder = id;

        for (std::size_t step = 0; step < order.size(); ++step) {
            const node_id node = order[step];
            for (const value_id result : g.results(node)) {
                // An output has bytes of its own, so that it outlives the inputs.
                const bool shares = g.facts(node).only_reshapes && result == g.result(node) && !g.is_output(result);
                const value_id holder = shares ? values[g.input(node).index].holder : result;
                values[result.index] = {holder, first_step(g, node, step_of), step};
                for (const use each : store_of(g)[result].uses) {
                    std::size_t& last = values[holder.index].last;
                    last = std::max(last, step_of[reader_beside(g, holder, each.node).index]);
                }
            }
        }
    }

private:
    // A body may run many times, so what it reads from outside lives until its owner ends. So does what it gives.
    static node_id reader_beside(const graph_view& g, value_id holder, node_id reader) {
        const block_id home = g.block(holder);
        while (reader && home && g.block(reader) != home) reader = g.owner(g.block(reader));
        return store_of(g).is_exit(reader) ? g.owner(g.block(reader)) : reader;
    }

    // An owner may write its results between the runs of its bodies.
    static std::size_t first_step(const graph_view& g, node_id node, const std::vector<std::size_t>& step_of) {
        if (g.bodies(node).empty()) return step_of[node.index];
        for (; node; node = g.owner(g.block(node))) {
            if (const node_id previous = store_of(g)[node].previous) return step_of[previous.index];
        }
        return 0;
    }
};

}  // namespace xq::detail
