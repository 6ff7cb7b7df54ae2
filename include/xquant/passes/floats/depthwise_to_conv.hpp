// Before: DepthwiseConv(x, w, b). After: Conv(x, w, b), with the same attributes.
#pragma once

#include "xquant/graph/pass.hpp"
#include "xquant/ops/depthwise_conv.hpp"

namespace xq {

struct depthwise_to_conv {
    static constexpr auto name = "depthwise_to_conv";

    static bool match(const any_graph& g, node_id node) { return g.is<ops::depthwise_conv>(node); }
    template <class = void>
    static void rewrite(rewriter& edit, node_id node) {
        edit.set_op(node, edit.graph().as<ops::depthwise_conv>(node)->convolution);
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
