// From layers to a graph.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "xquant/passes/floats/remove_dead_code.hpp"
#include "xquant/passes/quantizing/quantizers.hpp"
#include "xquant/train/eager/layer.hpp"

namespace xq {
namespace detail {

// An observer's label is the name under which its threshold is recorded, and an output has only now got its own.
inline void label_outputs(any_graph& g) {
    rewriter edit{g};
    for (std::size_t i = 0; i < g.outputs().size(); ++i) {
        const node_id last = g.producer(g.outputs()[i]);
        if (!only_observes(g, last)) continue;
        ops::fake_quant op = *g.as<ops::fake_quant>(last);
        op.label = g.output_name(i);
        edit.set_op(last, op);
    }
    edit.finish();
}

}  // namespace detail

namespace nn {

// The form for inference, with the parameters as they are now. The inputs are "input" and the outputs "output", with
// "_1" and so on after the first. An unknown first dimension is the batch's, which the inputs share.
inline result<any_graph, error> trace(const std::function<std::vector<variable>(const std::vector<variable>&)>& model,
                                      const std::vector<tensor_type>& inputs) {
    const auto numbered = [](const std::string& name, std::size_t i) {
        return i == 0 ? name : name + "_" + std::to_string(i);
    };
    tape on{{.only_traces = true}};
    any_graph& g = on.graph();
    std::vector<variable> given;
    for (tensor_type type : inputs) {
        if (type.shape.rank() != 0 && !type.shape[0].known()) type.shape[0] = g.symbol("batch");
        given.push_back({&on, g.input(numbered("input", given.size()), type)});
    }
    for (const variable& made : model(given))
        g.output(numbered("output", g.outputs().size()), made.tape == &on ? made.id : value_id{});
    detail::label_outputs(g);
    XQUANT_TRY(remove_dead_code{}(g));
    return std::move(g);
}

inline result<any_graph, error> trace(layer& model, const dims& input) {
    return trace([&](const std::vector<variable>& given) { return std::vector{model(given[0])}; },
                 {{element_type::float32, input}});
}

}  // namespace nn
}  // namespace xq
