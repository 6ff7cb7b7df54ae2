// From a graph as it was loaded to the one that runs. Running, inspecting and emitting all come through here, which is
// why firmware computes what the host does.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "xquant/ops/integer/qlinear_contrib.hpp"
#include "xquant/ops/standard.hpp"
#include "xquant/passes/floats/freeze_defaults.hpp"
#include "xquant/passes/for_inference.hpp"
#include "xquant/passes/pipelines.hpp"

namespace xq {

// Which passes come before a run.
enum class preparation : std::uint8_t {
    none,
    floats,  // optimize | fuse; a Q/DQ model's operators compute in float between its Q and DQ nodes
    all,     // for_inference, which also lowers those operators to the integer kernels
};

namespace detail {

// A default that no array replaces is as good as a constant.
inline error freeze_unbound_inputs(graph& g, const std::vector<std::string>& fed = {}, pass_trace* trace = nullptr) {
    freeze_defaults unfed;
    for (const value_id input : g.inputs()) {
        if (g.default_of(input).defined() && std::find(fed.begin(), fed.end(), g.name(input)) == fed.end())
            unfed.inputs.push_back(g.name(input));
    }
    return unfed.inputs.empty() ? error{} : unfed(g, trace);
}

// ONNX Runtime's own quantized operators run as the standard ones that spell them.
inline bool runs_once_expanded(const any_graph& g, node_id node) {
    return g.op(node).domain() == contrib_domain && !g.is<unknown_op>(node);
}

// `fed` names the inputs whose defaults are replaced. Without passes it only expands, so a fuller call may follow.
inline error prepare_to_run(graph& g, preparation passes, const std::vector<std::string>& fed = {},
                            pass_trace* trace = nullptr) {
    error failed = expand_operators{.only_if = runs_once_expanded}(g, trace);
    if (!failed.ok() || passes == preparation::none) return failed;
    if (failed = freeze_unbound_inputs(g, fed, trace); !failed.ok()) return failed;
    return passes == preparation::floats ? (optimize{} | fuse{})(g, trace) : for_inference{}(g, trace);
}

}  // namespace detail
}  // namespace xq
