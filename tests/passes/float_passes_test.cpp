// Every float pass on every trap, on random graphs, and out of memory.
#include "passes/out_of_memory.hpp"
#include "xquant/passes/floats/freeze_defaults.hpp"
#include "xquant/passes/floats/prune_to.hpp"
#include "xquant/passes/pipelines.hpp"

namespace float_passes_test {
namespace {

using namespace harness;  // NOLINT(google-build-using-namespace)

struct named_pass {
    std::string name;
    any_pass pass;
    promise promised;
};

template <class Pass>
named_pass entry(const promise& promised = {}) {
    return {Pass::name, Pass{}, promised};
}

std::vector<named_pass> single_passes() {
    const promise exact{.tolerance = 0};
    return {entry<xq::remove_identities>(exact),
            entry<xq::remove_dropout>(exact),
            entry<xq::remove_dead_code>(exact),
            entry<xq::fold_constants>(exact),
            entry<xq::merge_duplicates>(exact),
            entry<xq::depthwise_to_conv>(exact),
            entry<xq::expand_operators>(),
            entry<xq::fold_pad>(),
            entry<xq::fold_bias>(),
            entry<xq::matmul_to_gemm>(),
            entry<xq::fold_batch_norm>(),
            entry<xq::fold_scale>(),
            entry<xq::fold_affine>(),
            entry<xq::fold_input_scale>(),
            entry<xq::fuse_conv>()};
}

std::vector<xq::tensor> outputs_for(const xq::any_graph& g, const std::vector<xq::tensor>& inputs) {
    return xq::evaluate(g, inputs).value();
}

// A little for every pass to do.
sketch something_of_each() {
    sketch g;
    value_id x = g.apply(ops::dropout{}, g.apply(ops::identity{}, g.image()));
    x = g.apply(ops::depthwise_conv{{.group = side}}, x, g.relu(g.weight({side, 1, 1, 1})));
    x = g.batch_norm(g.conv(g.apply(ops::pad{}, x, g.list({0, 0, 1, 0, 0, 0, 0, 0}))));
    x = g.plus(g.conv(g.times(x, g.scalar(2.0F))), g.scalar(2.0F));
    x = g.times(g.conv(x), g.with_default("k", g.random({})));
    const value_id m = g.plus(g.matmul(g.matrix("m")), g.weight({side}));
    g.relu(m);
    g.give({g.relu(g.conv(x)), g.times(g.matmul(m), g.scalar(3.0F))});
    return g;
}

TEST_CASE("each float pass keeps its promises on the traps") {
    for (const named_pass& each : single_passes()) {
        INFO(each.name);
        check_on_traps(each.pass, each.promised);
    }
    CHECK(check_on_traps(xq::optimize{}) >= 9);
    CHECK(check_on_traps(xq::fuse{}) >= 1);
}

TEST_CASE("each float pass fires on random graphs, and keeps its promises") {
    for (const named_pass& each : single_passes()) {
        INFO(each.name);
        std::size_t fired = 0;
        for (std::uint64_t seed = 0; seed < 400 && fired < 6; ++seed) {
            INFO("the seed: ", seed);
            const xq::any_graph g = random_graph(seed);
            fired += fingerprint(check_pass(each.pass, g, each.promised)) != fingerprint(g) ? 1U : 0U;
        }
        CHECK(fired == 6);
    }
}

TEST_CASE("the pipelines keep their promises on random graphs") {
    for (std::uint64_t seed = 1000; seed < 1060; ++seed) {
        INFO("the seed: ", seed);
        const xq::any_graph before = random_graph(seed);
        const xq::any_graph g = check_pass(xq::optimize{}, before);
        CHECK(g.nodes().size() < before.nodes().size());
        for (const xq::node_id node : g.nodes()) CHECK(g.op(node).domain().empty());
        check_pass(xq::fuse{}, g);
    }
}

TEST_CASE("a float pass that runs out of memory leaves the graph as it was") {
    const sketch g = something_of_each();
    for (const named_pass& each : single_passes()) {
        INFO(each.name);
        check_out_of_memory(each.pass, g);
    }
    check_out_of_memory(xq::freeze_defaults{}, g);
    check_out_of_memory(xq::prune_to{{"y1"}}, g);
}

TEST_CASE("pruning and freezing keep values on the traps and on random graphs") {
    std::vector<xq::any_graph> graphs;
    for (const traps::trap& each : traps::all) {
        sketch g;
        each.build(g);
        graphs.push_back(g);
    }
    for (std::uint64_t seed = 0; seed < 8; ++seed) graphs.push_back(random_graph(seed));
    for (const xq::any_graph& before : graphs) {
        const std::string last = before.output_name(before.outputs().size() - 1);
        const any_pass pass = xq::freeze_defaults{} | xq::prune_to{{last}};
        xq::any_graph g = before;
        REQUIRE(pass(g).ok());
        const std::string once = fingerprint(g);
        REQUIRE(pass(g).ok());
        CHECK((fingerprint(g) == once));
        CHECK(g.output_name(0) == last);
        if (before.count<xq::unknown_op>() != 0) continue;

        const std::vector<xq::tensor> all = inputs_for(before, 0);
        std::vector<xq::tensor> needed;
        for (std::size_t i = 0; i < all.size(); ++i) {
            if (g.is_input(g.find(before.name(before.inputs()[i])))) needed.push_back(all[i]);
        }
        CHECK(outputs_for(g, needed) == std::vector{outputs_for(before, all).back()});
    }
}

TEST_CASE("the pipelines keep a value that is an output or has a second reader") {
    sketch g;
    traps::fusion_loses_a_value(g);
    REQUIRE((xq::optimize{} | xq::fuse{})(g).ok());
    const auto row = []<class T>(T a, T b) { return xq::tensor::copy_of(std::vector{a, b}).reshaped({1, 1, 2}); };
    CHECK(outputs_for(g, {row(std::int8_t{-4}, std::int8_t{6})}) ==
          std::vector{row(-2.0F, 3.0F), row(std::int8_t{0}, std::int8_t{12}), row(-4.0F, 12.0F)});
}

TEST_CASE("the pipelines leave a default open until it is frozen") {
    sketch g;
    traps::initializer_is_an_input(g);
    const auto pair = [](float a, float b) { return xq::tensor::copy_of(std::vector{a, b}); };
    REQUIRE((xq::optimize{} | xq::fuse{})(g).ok());
    CHECK(outputs_for(g, {pair(1, 1)})[0] == pair(3, 5));
    CHECK(outputs_for(g, {pair(1, 1), pair(10, 20)})[0] == pair(21, 41));

    CHECK(xq::freeze_defaults{{"x"}}(g).message() == R"(freeze_defaults: no input with a default is called "x")");
    xq::pass_trace trace;
    REQUIRE((xq::freeze_defaults{{"w"}} | xq::optimize{})(g, &trace).ok());
    CHECK(trace[0].notes == std::vector<std::string>{R"(input "w" is now a constant)"});
    CHECK(operators(g) == "Add");
    CHECK(outputs_for(g, {pair(1, 1)})[0] == pair(3, 5));
}

TEST_CASE("the pipelines leave quantizing nodes as they are") {
    sketch g;
    traps::false_inverses(g);
    REQUIRE((xq::optimize{} | xq::fuse{})(g).ok());
    CHECK(g.count<ops::quantize_linear>() == 2);
    CHECK(g.count<ops::dequantize_linear>() == 3);
}

TEST_CASE("QuantizeLinear and DequantizeLinear state their schemes") {
    sketch g;
    const value_id x = g.image();
    const value_id per_channel =
        g.apply(ops::quantize_linear{.axis = -1, .output_type = xq::element_type::int8}, x, g.weight({side}, 1));
    CHECK(g.scheme(g.rounded(x)) == "int8,asymmetric,tensor");
    CHECK(g.scheme(g.apply(ops::quantize_linear{}, x, g.scalar(1.0F))) == "uint8,tensor");
    CHECK(g.scheme(per_channel) == "int8,channel=3");
    CHECK(g.scheme(x).empty());
}

TEST_CASE("optimize ends long chains of mixed kinds") {
    sketch g;
    value_id x = g.matrix();
    for (int i = 0; i < 70; ++i) x = g.times(x, g.scalar(1.01F));
    x = g.matmul(x);
    for (int i = 0; i < 70; ++i) x = g.plus(g.times(x, g.scalar(0.99F)), g.weight({side}));
    g.give({x});
    CHECK(operators(check_pass(xq::optimize{}, g)) == "Gemm");
}

}  // namespace
}  // namespace float_passes_test
