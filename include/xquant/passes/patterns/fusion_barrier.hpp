// A node that changes no value, but keeps another runtime from fusing the nodes around it: Sum(x) for ONNX Runtime, and
// Max(x, x) for OpenVINO, which removes that Sum. Runtimes remove an Identity before they fuse, and so does `optimize`.
#pragma once

#include "xquant/graph/pass.hpp"
#include "xquant/ops/arithmetic.hpp"

namespace xq::detail {

inline bool is_fusion_barrier(const graph_view& g, node_id node) {
    if (g.is<ops::sum>(node)) return g.inputs(node).size() == 1;
    return g.is<ops::max>(node) && g.inputs(node).size() == 2 && g.input(node, 0) == g.input(node, 1);
}

inline void insert_fusion_barrier(rewriter& edit, value_id value) {
    if (edit.graph().uses(value).empty() || is_fusion_barrier(edit.graph(), edit.graph().sole_user(value))) return;
    edit.after(value);
    edit.replace(value, edit.apply(ops::sum{}, value));
}

struct remove_fusion_barriers {
    static constexpr auto name = "remove_fusion_barriers";

    static bool match(const any_graph& g, node_id node) {
        return is_fusion_barrier(g, node) && g.can_stand_for(g.input(node), g.result(node));
    }
    static void rewrite(rewriter& edit, node_id node) { edit.replace(node, edit.graph().input(node)); }
};

}  // namespace xq::detail
