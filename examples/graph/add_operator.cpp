// An operator of one's own, in a graph that holds nothing else.
#include <cstdio>
#include <vector>
#include <xquant/graph_core.hpp>

struct shrink {
    static constexpr auto name = "Shrink";
    static constexpr xq::op_facts facts{.domain = "mine", .runs_on{xq::element_type::float32}, .elementwise = true};
    float limit = 0.5F;

    void attributes(xq::attribute_visitor& visit) { visit("limit", limit); }
    xq::error forward(xq::evaluation& node) const {
        const auto x = node.input<float>(0);
        const auto y = node.output<float>();
        for (std::size_t i = 0; i < x.size(); ++i) y[i] = x[i] < -limit || x[i] > limit ? x[i] : 0;
        return {};
    }
};

int main() {
    xq::basic_graph<xq::op_set<shrink>> g;
    g.output("y", g.apply(shrink{.limit = 2}, g.input<float>("x", {g.symbol("n")})));
    const auto outputs = xq::evaluate(g, {xq::tensor::copy_of(std::vector<float>{-3, 1, 5})});
    if (!outputs.ok()) return std::puts(outputs.status().message().c_str()), 1;
    for (const float y : outputs.value()[0].values<float>()) std::printf("%g ", y);
}
