#include "xquant/graph/draw.hpp"

#include <string>

#include "graph/small_ops.hpp"

namespace draw_test {
namespace {

using small_ops::plus;
using small_ops::times;

struct coarsen : times {
    static constexpr auto name = "Coarsen";
    static std::string result_scheme(const xq::inference& node) {
        return "int8,rank=" + std::to_string(node.shape(0).rank());
    }
};

xq::any_graph named(const std::string& name) {
    xq::any_graph g;
    const auto x = g.input<float>(name, {g.symbol(name), 2});
    const auto coarse = g.result(g.add({.op = coarsen{{0.5F}}, .inputs{x}, .name = name}));
    const auto body = g.body([&] { g.output(name, g.apply(plus{}, g.input<float>(name, g.shape(x)), coarse)); });
    const xq::attribute note{.name = name, .holds = xq::attribute::kind::text, .text = name};
    const xq::unknown_op odd{.domain = name, .name = name, .kept{note}, .bodies{name}};
    const auto w = g.constant(name, std::vector<float>{1, 2});
    g.output(name + "y", g.result(g.add({.op = odd, .inputs{x, w}, .bodies{body}})));
    REQUIRE(xq::verify(g).ok());
    return g;
}

// What is left when quoted strings are taken out, as Graphviz reads them.
std::string outside_labels(const std::string& dot) {
    std::string rest;
    bool quoted = false;
    for (std::size_t i = 0; i < dot.size(); ++i) {
        if (quoted && dot[i] == '\\') {
            CHECK(std::string_view{"\"\\n"}.find(dot[++i]) != std::string_view::npos);
        } else if (dot[i] == '"') {
            quoted = !quoted;
        } else if (!quoted) {
            rest += dot[i];
        }
    }
    return rest;
}

TEST_CASE("a drawing has marked nodes, clusters, and each edge's type and scheme") {
    const xq::any_graph g = named("a");
    const std::string dot = xq::draw(g, [&](xq::node_id node) { return g.is<coarsen>(node); });
    CHECK(dot.substr(dot.find("v1 [")) == R"(v1 [label="a", shape=ellipse, fillcolor=lightblue]
n2 [label="test.Coarsen\na\nfactor = 0.5", fillcolor=gold, penwidth=2]
subgraph cluster_2 {
label="a"
v3 [label="a_1", shape=ellipse, fillcolor=lightblue]
n4 [label="test.Plus"]
b2_0 [label="a", shape=ellipse, fillcolor=lightblue]
}
n5 [label="a.a\na = a\nfloat32[2] a_2"]
b1_0 [label="ay", shape=ellipse, fillcolor=lightblue]
v1 -> n2 [label=" float32[a, 2]"]
v3 -> n4 [label=" float32[a, 2]"]
n2 -> n4 [label=" float32[a, 2]\nint8,rank=2"]
n4 -> b2_0 [label=" float32[a, 2]"]
b2_0 -> n5 [style=dashed]
v1 -> n5 [label=" float32[a, 2]"]
n5 -> b1_0 [label=" undefined[...]"]
}
)");
    CHECK(xq::draw(g).find("gold") == std::string::npos);
}

TEST_CASE("no name can change a drawing") {
    const std::string plain = outside_labels(xq::draw(named("a")));
    for (const std::string& name : std::vector<std::string>{"\"]; a -> b [\"",
                                                            "a\nb\r",
                                                            "\\",
                                                            "\\\"",
                                                            "\\N\\l",
                                                            "*/ /*",
                                                            "<b>{a|b}",
                                                            "\xff\xc3",
                                                            {"a\0b", 3},
                                                            std::string(20000, '"')}) {
        const std::string dot = xq::draw(named(name));
        CHECK(outside_labels(dot) == plain);
        CHECK(dot.size() < 4000);
        for (const std::string_view line : xq::detail::split(dot, '\n')) CHECK(xq::detail::printable(line) == line);
    }
    CHECK(xq::draw(named("&lt;é")).find("label=\"&amp;lt;é\"") != std::string::npos);
}

TEST_CASE("a trace reads as a line for each step") {
    const xq::pass_trace trace{{"fold", 1, 2, 1, {}}, {"freeze", 0, 0, 3, {"froze\nw"}}, {"look", 0, 0, 0, {"fine"}}};
    CHECK(xq::trace_text(trace) ==
          "fold: 1 node added, 2 nodes removed, 1 other edit\nfreeze: 3 edits\n  froze\\u000aw\nlook: no change\n  "
          "fine\n");
}

}  // namespace
}  // namespace draw_test
