// What the passes that fold constants and remove nodes make and decline.
#include "passes/harness.hpp"
#include "xquant/passes/floats/prune_to.hpp"
#include "xquant/passes/pipelines.hpp"

namespace tidying_test {
namespace {

using namespace harness;  // NOLINT(google-build-using-namespace)

xq::any_graph folded(const xq::any_graph& g, const xq::fold_constants& pass = {}) {
    return check_pass(pass | xq::remove_identities{}, g, {.tolerance = 0});
}

// Empty unless the first output is a Reshape's whose target is a constant.
integers target_of(const xq::any_graph& g) {
    const xq::tensor& target = g.values(g.input(g.producer(g.outputs()[0]), 1));
    if (!target.defined()) return {};
    return {target.values<std::int64_t>().begin(), target.values<std::int64_t>().end()};
}

TEST_CASE("constants fold through chains, and reshaping one copies nothing") {
    sketch g;
    const value_id w = g.weight({2, 8});
    const value_id flat = g.apply(ops::reshape{}, w, g.list({-1}));
    const xq::node_id halves = g.add({.op = ops::split{.num_outputs = 2}, .inputs{g.relu(w)}, .results{"", ""}});
    g.give({flat, g.plus(g.result(halves, 0), g.result(halves, 1))});
    const xq::any_graph after = folded(g);
    CHECK(operators(after).empty());
    CHECK(after.constants().size() == 2);
    CHECK(after.values(after.outputs()[0]).bytes().data() == g.values(w).bytes().data());
}

TEST_CASE("a fold does not blow a constant up, nor decode one") {
    sketch g;
    g.give({g.apply(ops::expand{}, g.scalar(1.0F), g.list({200, 200})),
            g.apply(ops::cast{xq::element_type::float32}, g.scalar(std::int8_t{3})),
            g.apply(ops::transpose{}, g.weight({200, 100}))});
    CHECK(operators(folded(g)) == "Expand Cast");
    CHECK(operators(folded(g, {.most_growth = 200 * 200 * 4})) == "Cast");

    g.give({g.apply(ops::constant_of_shape{}, g.list({1 << 20, 1 << 20}))});
    REQUIRE(xq::fold_constants{}(g).ok());
    CHECK(operators(g) == "Expand Cast ConstantOfShape");
}

TEST_CASE("known dimensions fold, and open ones do not") {
    sketch g;
    const value_id x = g.image();
    g.give({g.extent(x, 1), g.extent(x, 0)});
    const xq::any_graph after = folded(g);
    CHECK(after.values(after.outputs()[0]) == xq::tensor::copy_of(integers{side}));
    CHECK(operators(after) == "Shape Gather Unsqueeze");
}

TEST_CASE("a Reshape's computed target becomes a constant where that is surely right") {
    // A part is a number, or 100 and an axis of x.
    const auto target = [](const integers& parts, std::size_t min_batch = 0) {
        sketch g;
        const value_id x = g.input<float>("x", {g.symbol("n", min_batch, 9), g.symbol("t"), 6});
        std::vector<value_id> values;
        for (const std::int64_t part : parts) values.push_back(part >= 100 ? g.extent(x, part - 100) : g.list({part}));
        g.give({g.reshape(x, values)});
        return target_of(folded(g));
    };
    CHECK(target({100, 101, 2, 3}) == integers{0, 0, 2, 3});
    CHECK(target({100, -1}) == integers{0, -1});
    CHECK(target({-1, 102}) == integers{-1, 6});
    CHECK(target({101, 100, 6}).empty());
    CHECK(target({100, 6, 101}).empty());  // With no samples, -1 would have no value.
    CHECK(target({100, 6, 101}, 1) == integers{0, 6, -1});
}

TEST_CASE("an If with a constant condition becomes its branch") {
    for (const bool condition : {false, true}) {
        sketch g;
        const value_id x = g.image();
        const auto nested = [&] {
            return g.branch(g.scalar(false), [&] { return g.conv(x); }, [&] { return g.relu(g.relu(x)); });
        };
        g.give({g.branch(g.apply(ops::logical_not{}, g.scalar(!condition)), nested, [&] { return x; })});
        const xq::any_graph after = folded(g);
        CHECK(operators(after) == (condition ? "Relu Relu" : "Identity"));
        CHECK(after.constants().empty());
    }
}

TEST_CASE("a branch that is not taken need not fit the shapes that folding finds") {
    sketch g;
    const value_id target = g.apply(ops::cast{xq::element_type::int64}, g.constant("", std::vector<float>{2, 2}));
    const value_id x = g.apply(ops::reshape{}, g.input<float>("x", {side}), target);
    const value_id is_one = g.apply(ops::equal{}, g.extent(x, 1), g.list({1}));
    g.give({g.branch(is_one, [&] { return g.apply(ops::squeeze{}, x, g.list({1})); }, [&] { return g.relu(x); })});
    CHECK(operators(folded(g)) == "Reshape Relu");
}

TEST_CASE("nodes that change nothing go, and their look-alikes stay") {
    const auto is_removed = [](const xq::operation& op, const std::vector<integers>& lists = {}) {
        sketch g;
        std::vector inputs{g.input<float>("x", {g.symbol("n"), 3, 3})};
        for (const integers& each : lists) inputs.push_back(g.list(each));
        g.give({g.apply(ops::cast{xq::element_type::float64}, g.result(g.add({.op = op, .inputs = inputs})))});
        return operators(check_pass(xq::remove_identities{}, g, {.tolerance = 0})) == "Cast";
    };
    CHECK(is_removed(ops::identity{}));
    CHECK(is_removed(ops::cast{xq::element_type::float32}));
    CHECK(is_removed(ops::reshape{}, {{0, 3, -1}}));
    CHECK(is_removed(ops::transpose{{0, 1, 2}}));
    CHECK(is_removed(ops::expand{}, {{1, 3}}));
    CHECK(is_removed(ops::tile{}, {{1, 1, 1}}));
    CHECK(is_removed(ops::slice{}, {{0}, {INT64_MAX}, {1}}));
    CHECK(is_removed(ops::pad{}, {{0, 0, 0, 0, 0, 0}}));
    CHECK(is_removed(ops::concat{1}));
    CHECK_FALSE(is_removed(ops::cast{xq::element_type::float16}));
    CHECK_FALSE(is_removed(ops::transpose{{0, 2, 1}}));
    CHECK_FALSE(is_removed(ops::expand{}, {{1, 1, 1, 1}}));
    CHECK_FALSE(is_removed(ops::slice{}, {{-1}, {-9}, {1}, {-1}}));
    CHECK_FALSE(is_removed(ops::slice{}, {{0}, {2}, {0}}));
    CHECK_FALSE(is_removed(ops::pad{}, {{0, 1, 0, 0, -1, 0}}));
}

TEST_CASE("a Dropout goes unless it may be training or its mask is read") {
    sketch g;
    const value_id x = g.matrix();
    const auto dropped = [&](value_id training) {
        return g.relu(g.apply(ops::dropout{}, x, g.scalar(0.5F), training));
    };
    const xq::node_id masked = g.add({.op = ops::dropout{}, .inputs{x}, .results{"", "mask"}});
    g.give({dropped({}), dropped(g.scalar(false)), dropped(g.scalar(true)), dropped(g.input<bool>("training", {})),
            g.relu(g.result(masked)), g.result(masked, 1)});
    REQUIRE(xq::remove_dropout{}(g).ok());
    CHECK(g.count<ops::dropout>() == 3);
    for (const std::size_t output : {0U, 1U, 4U}) CHECK(g.input(g.producer(g.outputs()[output])) == x);
}

TEST_CASE("dead nodes, bodies and constants go") {
    sketch g;
    const value_id x = g.image();
    g.weight({3});
    g.relu(g.twice(g.conv(x), [&](value_id carried) { return g.conv(carried); }));
    g.give({g.twice(x, [&](value_id carried) { return g.conv(carried), g.relu(carried); })});
    const xq::any_graph after = check_pass(xq::remove_dead_code{}, g);
    CHECK(operators(after) == "Identity Relu Loop");
    CHECK(after.constants().size() == 2);
}

TEST_CASE("equal nodes and constants merge, but not those that quantize") {
    sketch g;
    const value_id x = g.image();
    const auto scaled = [&](float by, float slope) {
        return g.apply(ops::leaky_relu{slope}, g.times(x, g.scalar(by)));
    };
    const std::vector parts{scaled(2, 0.1F), scaled(2, 0.1F), scaled(2, 0.2F),
                            scaled(3, 0.1F), g.rounded(x),    g.rounded(x)};
    g.give({g.result(g.add({.op = ops::sum{}, .inputs = parts}))});
    const xq::any_graph after = check_pass(xq::merge_duplicates{}, g, {.tolerance = 0});
    CHECK(after.count<ops::mul>() == 2);
    CHECK(after.count<ops::leaky_relu>() == 3);
    CHECK(after.count<ops::dequantize_linear>() == 2);
    CHECK(after.constants().size() == 6);
}

TEST_CASE("pruning keeps what the named tensors need") {
    sketch g;
    const value_id inner = g.relu(g.image());
    value_id nested;
    const value_id looped = g.twice(inner, [&](value_id carried) { return nested = g.relu(carried); });
    g.give({g.plus(looped, g.image("other")), g.conv(inner)});
    const std::string name = g.name(inner);
    const auto refusal = [&](const std::vector<std::string>& names) { return xq::prune_to{names}(g).message(); };
    CHECK(refusal({}) == "prune_to: no output is named");
    CHECK(refusal({"z"}) == R"(prune_to: no tensor is called "z")");
    CHECK(refusal({"y0", "y0"}) == R"(prune_to: "y0" is named twice)");
    CHECK(refusal({g.name(nested)}).ends_with("is inside a nested graph"));

    xq::pass_trace trace;
    REQUIRE(xq::prune_to{{"y1", name}}(g, &trace).ok());
    CHECK(operators(g) == "Relu Conv");
    CHECK(g.output_name(1) == name);
    CHECK(g.inputs().size() == 1);
    CHECK(trace[0].notes == std::vector<std::string>{R"(input "other" is no longer needed)"});
}

TEST_CASE("chosen operators expand, and then what they expand to") {
    sketch g;
    const ops::fused_conv fused{.activation{ops::fused_activation::relu}};
    g.give({g.apply(ops::depthwise_conv{{.group = side}}, g.apply(fused, g.image(), g.filter()),
                    g.weight({side, 1, 1, 1}))});
    CHECK(operators(check_pass(xq::expand_operators{{"FusedConv"}}, g)) == "Conv Relu DepthwiseConv");
    CHECK(operators(check_pass(xq::expand_operators{}, g)) == "Conv Relu Conv");
}

}  // namespace
}  // namespace tidying_test
