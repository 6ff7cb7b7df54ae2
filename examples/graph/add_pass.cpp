// A pass of one's own, composed with one of the library's. Before: Relu(Relu(x)). After: Relu(x).
#include <cstdio>
#include <xquant/graph.hpp>

using xq::ops::relu;

struct merge_relus {
    static constexpr auto name = "merge_relus";

    static bool match(const xq::any_graph& g, xq::node_id node) {
        return g.is<relu>(node) && g.is<relu>(g.producer(g.input(node)));
    }
    static void rewrite(xq::rewriter& edit, xq::node_id node) { edit.replace(node, edit.graph().input(node)); }
};

int main() {
    xq::basic_graph<xq::op_set<relu, xq::ops::identity>> g;
    const auto x = g.input<float>("x", {4});
    g.output("y", g.apply(relu{}, g.apply(xq::ops::identity{}, g.apply(relu{}, x))));

    xq::pass_trace trace;
    const xq::error failed = (xq::remove_identities{} | merge_relus{})(g, &trace);
    std::puts(failed.ok() ? xq::trace_text(trace).c_str() : failed.message().c_str());
    return failed.ok() ? 0 : 1;
}
