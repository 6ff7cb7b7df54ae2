#include "xquant/graph/pass.hpp"

#include <optional>

#include "graph/small_ops.hpp"
#include "xquant/passes/floats/remove_identities.hpp"

namespace pass_test {
namespace {

using small_ops::graph;
using small_ops::output_for;
using small_ops::plus;
using small_ops::times;
using floats = std::vector<float>;

struct merge_times {
    static constexpr auto name = "merge_times";

    static std::optional<float> match(const xq::any_graph& g, xq::node_id node) {
        const auto* outer = g.as<times>(node);
        const auto* inner = g.as<times>(g.producer(g.input(node)));
        if (outer == nullptr || inner == nullptr) return std::nullopt;
        return outer->factor * inner->factor;
    }
    static void rewrite(xq::rewriter& edit, xq::node_id node, float factor) {
        const xq::any_graph& g = edit.graph();
        edit.replace(node, edit.apply(times{factor}, g.input(g.producer(g.input(node)))));
    }
};

// Calls its function on each Times.
template <class Edit>
struct on_times {
    Edit change;
    void run(xq::rewriter& edit) const {
        edit.for_each_node([&](xq::node_id node) {
            if (edit.graph().is<times>(node)) change(edit, node);
        });
    }
};
template <class Edit>
on_times(Edit) -> on_times<Edit>;

graph chain() {
    graph g;
    const auto x = g.input<float>("x", {2});
    g.output("y", g.apply(times{5}, g.apply(xq::ops::identity{}, g.apply(times{3}, g.apply(times{2}, x)))));
    return g;
}

TEST_CASE("passes compose, repeat, and leave a trace") {
    graph g = chain();
    xq::pass_trace trace;
    std::size_t seen = 0;
    const auto pipeline = xq::until_stable{merge_times{} | xq::remove_identities{}} |
                          [&](const graph& after) { seen = after.count<times>(); };
    REQUIRE(pipeline(g, &trace).ok());
    CHECK(seen == 1);
    CHECK(g.nodes().size() == 1);
    CHECK(g.name(g.outputs()[0]) == "y");
    CHECK(output_for(g, {1, 2}) == floats{30, 60});
    REQUIRE(trace.size() == 3);
    CHECK(trace[0].pass == "merge_times");
    CHECK(trace[0].nodes_added == 1);
    CHECK(trace[0].nodes_removed == 2);
    CHECK(trace[1].pass == "remove_identities");

    trace.clear();
    REQUIRE(pipeline(g, &trace).ok());
    CHECK(trace.empty());
}

TEST_CASE("a rewrite leaves what other readers and outputs see") {
    graph g;
    const auto doubled = g.apply(times{2}, g.input<float>("x", {1}));
    g.output("doubled", doubled);
    g.output("sum", g.apply(plus{}, doubled, g.apply(times{3}, doubled)));
    REQUIRE(xq::run_pass(merge_times{}, g).ok());
    CHECK(output_for(g, {1}, 0) == floats{2});
    CHECK(output_for(g, {1}, 1) == floats{8});
}

TEST_CASE("passes reach into bodies, whose reads keep outer values alive") {
    graph g;
    const auto x = g.input<float>("x", {1});
    const auto outer = g.apply(xq::ops::identity{}, g.apply(times{10}, x));
    const auto body = g.body([&] {
        const auto carried = g.input<float>("x", {1});
        g.output("next", g.apply(plus{}, outer, g.apply(times{3}, g.apply(times{2}, carried))));
    });
    g.output("y", g.result(g.add({.op = small_ops::twice{}, .inputs{x}, .bodies{body}})));
    CHECK(g.use_count(outer) == 1);
    CHECK_FALSE(g.sole_user(outer));
    CHECK(g.name(g.inputs(body)[0]) == "x_1");
    REQUIRE((merge_times{} | xq::remove_identities{})(g).ok());
    CHECK(g.nodes().size() == 4);
    CHECK(output_for(g, {1}) == floats{106});

    const auto keep_x = [](graph& whole) {
        xq::rewriter edit{whole};
        edit.set_outputs({"x"});
        edit.finish();
    };
    REQUIRE(xq::run_pass(keep_x, g).ok());
    CHECK(g.nodes().empty());
    CHECK(g.count<plus>() == 0);
}

TEST_CASE("a node can be put after a value that is an output") {
    graph g = chain();
    const on_times negate{[](xq::rewriter& edit, xq::node_id node) {
        const xq::value_id result = edit.graph().result(node);
        edit.after(result);
        edit.replace(result, edit.apply(times{-1}, result));
    }};
    REQUIRE(xq::run_pass(negate, g).ok());
    CHECK(output_for(g, {1, 2}) == floats{-30, -60});
    CHECK(g.find("y") == g.outputs()[0]);
}

TEST_CASE("a failed pass is named, and leaves the graph as it was") {
    graph g = chain();
    const auto refuses = [&](const auto& pass, std::string_view why) {
        const xq::error failed = (merge_times{} | pass)(g);
        CHECK_MESSAGE(failed.message().find(why) != std::string::npos, failed.message());
        CHECK(g.nodes().size() == 4);
        CHECK(output_for(g, {1, 2}) == floats{30, 60});
    };
    refuses([](const graph& /*g*/) { return xq::error{"no"}; }, "a pass: no");
    refuses([](const graph& /*g*/) { throw std::bad_alloc{}; }, "out of memory");
    refuses(on_times{[](xq::rewriter& edit, xq::node_id node) {
                edit.replace(node, edit.constant("", xq::tensor::scalar(1)));
            }},
            "is float32[2], and cannot become int32[]");
    refuses(on_times{[](xq::rewriter& edit, xq::node_id node) { edit.set_input(node, 0, edit.graph().outputs()[0]); }},
            "made later");
    refuses(xq::until_stable{on_times{[](xq::rewriter& edit, xq::node_id node) { edit.set_op(node, times{}); }}},
            "still changes after 64 rounds");
}

TEST_CASE("a mistake made while building is reported by the next pass") {
    graph g;
    const auto sum = g.apply(plus{}, g.input<float>("a", {2}), g.input<float>("b", {g.symbol("n"), 3}));
    g.output("y", g.apply(times{}, sum));
    CHECK(xq::remove_identities{}(g).message() ==
          R"(the node that makes "Plus" (Plus) on float32[2], float32[n, 3]: the shapes differ)");

    xq::basic_graph<graph::operators::without<times>> smaller;
    smaller.apply(times{}, smaller.input<float>("x", {}));
    CHECK(xq::verify(smaller).message().ends_with("the operator is not in this graph's set"));
    static_assert(std::is_same_v<xq::op_set<plus, times>::without<xq::op_set<times>>, xq::op_set<plus>>);
}

TEST_CASE("two outputs cannot have one name, even if the first is an input") {
    graph g;
    const auto x = g.input<float>("x", {1});
    g.output("y", x);
    g.output("y", g.apply(times{}, x));
    CHECK(xq::verify(g).message() == R"(output "y": the name is taken)");
}

struct shift : xq::ops::identity {
    float by = 0;
};

TEST_CASE("operations are equal only where their fields are known to be") {
    CHECK(xq::operation{times{2}} == xq::operation{times{2}});
    CHECK(xq::operation{times{2}} != xq::operation{times{3}});
    CHECK(xq::operation{plus{}} == xq::operation{plus{}});
    CHECK(xq::operation{shift{{}, 1}} != xq::operation{shift{{}, 2}});
}

}  // namespace
}  // namespace pass_test
