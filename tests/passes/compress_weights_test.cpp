#include "xquant/passes/weights/compress_weights.hpp"

#include "passes/harness.hpp"
#include "xquant/host/scheme_text.hpp"
#include "xquant/ops/rearrange.hpp"
#include "xquant/passes/pipelines.hpp"

namespace compress_weights_test {
namespace {

using harness::sketch;
using xq::tensor;
using xq::value_id;
namespace ops = xq::ops;
using filters = xq::scheme<xq::symmetric, xq::narrow_ints<8>, xq::per_channel<0>>;

xq::descriptor scheme_of(const char* text) { return xq::parse_scheme(text).value(); }

tensor faked(const char* scheme, const tensor& values) {
    tensor made = tensor::allocate(xq::element_type::float32, values.shape());
    REQUIRE(xq::fake_quantize(scheme_of(scheme), values.values<float>(), made.writable<float>()).ok());
    return made;
}

TEST_CASE("compress_weights keeps the rules on every trap and on random graphs") {
    const harness::promise close{.tolerance = 2e-3F, .keeps_opset = false};
    CHECK(harness::check_on_traps(xq::compress_weights{scheme_of("int16")}, close) > 3);
    CHECK(harness::check_on_random_graphs(xq::compress_weights{scheme_of("int16")}, 8, close) > 3);
    const harness::promise int8_close{.tolerance = 0.03F, .keeps_opset = false};
    CHECK(harness::check_on_random_graphs(xq::compress_weights<filters>{}, 8, int8_close) > 3);
}

TEST_CASE("a scheme's axes follow each operator's layout") {
    struct layer {
        xq::operation op;
        xq::shape weight;
        const char* by_channel;
        const char* by_group;
    };
    const std::vector<layer> layers{
        {ops::matmul{}, {4, 4}, "int4,channel=1", "int4,block=2x1"},
        {ops::gemm{}, {4, 4}, "int4,channel=1", "int4,block=2x1"},
        {ops::gemm{.trans_b = true}, {4, 4}, "int4,channel=0", "int4,block=1x2"},
        {ops::matmul{}, {4, 4, 4}, "int4,channel=2", "int4,block=2x1"},
        {ops::conv{}, {4, 4, 1, 1}, "int4,channel=0", "int4,block=2x1x1"},
        {ops::conv{.group = 4}, {4, 1, 3, 3}, "int4,channel=0", "int4,channel=0"},
        {ops::conv_transpose{.group = 2}, {4, 4, 1, 1}, "int4,channel=1", "int4,block=2x1x1x1"},
    };
    for (const bool grouped : {false, true}) {
        sketch g;
        sketch expected;
        for (sketch* each : {&g, &expected})
            each->input<float>("image", {1, 4, 4, 4}), each->input<float>("rows", {4, 4});
        for (const layer& each : layers) {
            const std::string name = "y" + std::to_string(g.outputs().size());
            const value_id weight = g.weight(each.weight);
            const std::size_t x = each.weight.rank() == 4 ? 0 : 1;
            const tensor wanted = faked(grouped ? each.by_group : each.by_channel, g.values(weight));
            g.output(name, g.apply(each.op, g.inputs()[x], weight));
            expected.output(name, expected.apply(each.op, expected.inputs()[x], expected.constant("w", wanted)));
        }
        REQUIRE(xq::compress_weights{scheme_of(grouped ? "int4,group=2" : "int4")}(g).message() == "");
        CHECK(g.count<ops::dequantize_linear>() == layers.size());
        harness::check_same_outputs(g, expected, 0);
    }
}

TEST_CASE("a table's rows are decoded as they are read, with scales of either width") {
    for (const char* scheme :
         {"int8", "int8,tensor", "int8,scale=f16", "int8,group=3,scale=f16", "uint4,group=2,scale=bf16"}) {
        CAPTURE(scheme);
        const auto look_up = [](sketch& g, const tensor& table) {
            g.output("y", g.apply(ops::gather{}, g.constant("table", table), g.list({2, 0, -1})));
        };
        sketch g;
        sketch expected;
        const tensor table = g.random({5, 4});
        look_up(g, table);
        look_up(expected, faked(scheme, table));
        REQUIRE(xq::compress_weights{scheme_of(scheme)}(g).message() == "");
        harness::check_same_outputs(g, expected, 0);
        CHECK_FALSE(g.find("table"));
        CHECK(g.is<ops::gather>(g.sole_user(g.find("table.codes"))) == (scheme[0] == 'i'));

        const std::string once = harness::fingerprint(g);  // the gathered scales are not a table to compress
        REQUIRE(xq::compress_weights{scheme_of("int4")}(g).message() == "");
        CHECK((harness::fingerprint(g) == once));
    }
}

TEST_CASE("a constant on the left of a product is a weight whose rows are channels") {
    for (const xq::operation& op : {xq::operation{ops::matmul{}}, {ops::gemm{}}, {ops::gemm{.trans_a = true}}}) {
        const auto build = [&](sketch& g, const tensor& weight) {
            g.output("y", g.apply(op, g.constant("w", weight), g.input<float>("x", {4, 4})));
        };
        sketch g;
        sketch expected;
        const tensor weight = g.random({4, 4});
        build(g, weight);
        build(expected, faked(op.attributes().empty() ? "int4,channel=0" : "int4,channel=1", weight));
        REQUIRE(xq::compress_weights{scheme_of("int4")}(g).message() == "");
        harness::check_same_outputs(g, expected, 0);
    }
}

TEST_CASE("a weight that layers read through transposes, reshapes and casts is stored once") {
    const auto build = [](sketch& g, const tensor& values) {
        const value_id table = g.constant("table", values);
        const value_id x = g.matrix();
        const value_id wide = g.apply(ops::cast{.to = xq::element_type::float64}, table);
        const value_id stacked = g.apply(ops::reshape{}, table, g.list({1, 4, 4}));
        g.give({g.apply(ops::gather{}, table, g.list({2, 0})),
                g.apply(ops::matmul{}, x, g.apply(ops::transpose{{0, 2, 1}}, stacked)),
                g.apply(ops::matmul{}, x, g.apply(ops::cast{.to = xq::element_type::float32}, wide)),
                g.plus(g.input<float>("square", {4, 4}), table)});
    };
    sketch g;
    sketch expected;
    const tensor table = g.random({4, 4});
    build(g, table);
    build(expected, faked("int8,channel=0", table));  // the first product sums over the table's columns
    std::vector<xq::weight_outcome> outcomes;
    REQUIRE(xq::compress_weights<>{.scheme = scheme_of("int8"), .outcomes = &outcomes}(g).message() == "");
    CHECK(outcomes.size() == 1);
    CHECK_FALSE(g.find("table"));
    harness::check_same_outputs(g, expected, 0);
}

TEST_CASE("optimize neither copies a tied table nor widens a float16 weight; fuse folds both") {
    sketch g;
    const value_id table = g.weight({200, 4});
    const value_id half = g.constant("half", xq::detail::converted(g.random({200, 200}), xq::element_type::float16));
    const value_id rows = g.apply(ops::gather{}, table, g.input<std::int64_t>("x", {2}));
    const value_id logits = g.apply(ops::matmul{}, rows, g.apply(ops::transpose{}, table));
    g.output("y", g.apply(ops::matmul{}, logits, g.apply(ops::cast{.to = xq::element_type::float32}, half)));
    REQUIRE(xq::optimize{}(g).message() == "");
    CHECK(harness::operators(g) == "Gather Transpose MatMul Cast MatMul");
    CHECK(g.constants().size() == 2);
    REQUIRE(xq::fuse{}(g).message() == "");
    CHECK(g.count<ops::transpose>() + g.count<ops::cast>() == 0);
}

TEST_CASE("the weights of recurrent operators, and those after an unknown operator, are compressed") {
    sketch g;
    const value_id state = g.apply(xq::unknown_op{.name = "GRU"}, g.input<float>("x", {2, 1, 4}), g.weight({1, 12, 4}),
                                   g.weight({1, 12, 4}));
    g.give({g.matmul(state), g.apply(ops::gather{}, g.weight({4, 4}), state)});
    REQUIRE(xq::compress_weights{scheme_of("int8")}(g).message() == "");
    CHECK(g.shape(g.find("w.scale")) == xq::dims{12});
    for (const value_id constant : g.constants())
        CHECK((g.element(constant) == xq::element_type::int8 || g.values(constant).size() <= 12));
}

TEST_CASE("unless pure, tables and output layers get 8 bits") {
    sketch g;
    const auto multiply = [&](const char* name, value_id x) {
        return g.apply(ops::matmul{}, x, g.constant(name, g.random({4, 4})));
    };
    const value_id embedded =
        g.apply(ops::gather{}, g.constant("table", g.random({5, 4})), g.input<std::int64_t>("x", {2}));
    const value_id keys = multiply("cached", embedded);  // an output that a later layer reads too
    const value_id hidden = g.plus(embedded, multiply("residual", keys));
    const value_id logits = g.plus(multiply("head", hidden), g.weight({4}));
    g.give({keys, g.plus(hidden, multiply("last_residual", hidden)), g.plus(logits, g.relu(logits)),
            multiply("overridden_head", hidden), multiply("only_layer", g.matrix("z"))});

    const auto list_raised = [&](const char* scheme, bool pure) {
        std::vector<xq::weight_outcome> outcomes;
        xq::any_graph copy = g;
        REQUIRE(
            xq::compress_weights<>{scheme_of(scheme), {}, {{"overridden*", scheme_of("int2")}}, &outcomes, pure}(copy)
                .ok());
        CHECK(copy.count<ops::sum>() == (pure ? 0 : 2));  // the two heads' fusion barriers
        std::string text;
        for (const xq::weight_outcome& outcome : outcomes) {
            if (outcome.why_raised.empty()) continue;
            CHECK(copy.element(copy.find(outcome.name + ".codes")) == xq::element_type::int8);
            text += outcome.name + ": " + outcome.why_raised + "; ";
        }
        return text;
    };
    CHECK(list_raised("int4,group=2", false) == "table: embedding; head: output layer; ");
    CHECK(list_raised("int4,group=2", true) == "");
    CHECK(list_raised("uint8", false) == "");
}

TEST_CASE("compress_weights skips, overrides and reports") {
    sketch g;
    value_id x = g.matrix();
    for (const char* name : {"first", "second", "third"})
        x = g.apply(ops::matmul{}, x, g.constant(name, g.random({4, 4})));
    g.output("y", x);
    std::vector<xq::weight_outcome> outcomes;
    const xq::compress_weights<filters> pass{
        .skip{"f*"}, .overrides{{"third", scheme_of("int4")}}, .outcomes = &outcomes};
    REQUIRE(pass(g).ok());
    REQUIRE(outcomes.size() == 3);
    CHECK(outcomes[0].why_kept == R"(skipped by "f*")");
    CHECK(g.is_constant(g.find("first")));
    CHECK(outcomes[1].stored_bytes == 16 + 16 + 4);
    CHECK(outcomes[1].loss.sqnr() > outcomes[2].loss.sqnr() + 15);
    CHECK(g.element(g.find("third.codes")) == xq::element_type::int4);
}

TEST_CASE("compress_weights names a weight that is not finite (F15), and a scheme that ONNX cannot hold") {
    sketch g;
    const tensor weight = g.random({4, 4});
    weight.writable<float>()[5] = NAN;
    g.output("y", g.apply(ops::matmul{}, g.matrix(), g.constant("w", weight)));
    CHECK(xq::compress_weights<filters>{}(g).message() ==
          R"(compress_weights: tensor "w": a value is NaN or infinite (element 5))");
    CHECK(xq::compress_weights{scheme_of("nf4")}(g).message().find("no code book") != std::string::npos);
}

}  // namespace
}  // namespace compress_weights_test
