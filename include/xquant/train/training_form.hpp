// Before: BatchNormalization and FakeQuant with the statistics that they are given. After: the same nodes as they run
// in training, with more results for the statistics that the next step is to be given.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "xquant/graph/pass.hpp"
#include "xquant/ops/normalization.hpp"
#include "xquant/ops/quantized/fake_quant.hpp"

namespace xq {

struct form_options {
    bool batch_statistics = true;
    bool updates_observers = true;  // those that need no histogram
};

// One input that a step of training renews.
struct carried_state {
    node_id node;  // as it was before; the new one is the producer of `next`
    std::size_t input = 0;
    value_id now;  // none, for an observer that has seen nothing
    value_id next;
};

namespace detail {

struct training_form {
    static constexpr auto name = "to_training_form";
    form_options options;
    std::vector<carried_state>* carried;

    void run(rewriter& edit) const {
        const any_graph& g = edit.graph();
        edit.for_each_node([&](node_id node) {
            if (g.block(node) != root_block || g.results(node).size() != 1 || g.use_count(g.result(node)) == 0) return;
            if (const auto* norm = g.as<ops::batch_normalization>(node); norm != nullptr && options.batch_statistics)
                return renew(edit, node, ops::batch_normalization{norm->epsilon, norm->momentum, true}, 3, 2);
            const auto* quantizer = g.as<ops::fake_quant>(node);
            if (quantizer == nullptr || !quantizer->observer || !options.updates_observers) return;
            if (observed_state::holds(quantizer->observer->kind)) renew(edit, node, *quantizer, 1, 3);
        });
    }

private:
    // So many inputs from `first` on come out again after the first result.
    void renew(rewriter& edit, node_id node, const operation& op, std::size_t first, std::size_t count) const {
        any_graph& g = edit.graph();
        const node_id made = g.add({.op = op,
                                    .inputs{g.inputs(node).begin(), g.inputs(node).end()},
                                    .results = std::vector<std::string>(1 + count)});
        for (std::size_t i = 0; i < count; ++i)
            carried->push_back({node, first + i, g.input(node, first + i), g.result(made, 1 + i)});
        edit.replace(node, g.result(made));
    }
};

}  // namespace detail

// A node that is in that form already, or in a nested graph, stays as it is. The first result of a node that changes
// gets a new handle, and keeps its name.
inline result<std::vector<carried_state>, error> to_training_form(any_graph& g, const form_options& options = {}) {
    std::vector<carried_state> carried;
    XQUANT_TRY(run_pass(detail::training_form{options, &carried}, g));
    return carried;
}

}  // namespace xq
