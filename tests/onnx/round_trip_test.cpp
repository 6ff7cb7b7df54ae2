// What survives load and save, and what the writer must make up.
#include "onnx/protos.hpp"
#include "xquant/passes/floats/remove_identities.hpp"

namespace protos::round_trips {

TEST_CASE("doc strings, metadata, functions and fields of the future survive") {
    const string future = field(99, "later") + number(100, 7);
    const string function = field(1, "Twice") + field(4, "a") + field(5, "b") +
                            field(7, one(node("Add", {"a", "a"}, {"b"}), 1)) + opset("", 17, 9) + field(10, "local");
    const string of_model = field(2, "maker") + field(3, "1.2") + field(4, "org") + number(5, 42) +
                            field(6, "model doc") + entry(14, "labels", "cat,dog") + field(25, function) + future;
    const string of_graph =
        field(2, "its name") + field(10, "graph doc") + entry(16, "g", "1") + field(14, field(1, "x")) + future;
    const strings parts{
        node("Softmax", {"x"}, {"a"},
             attribute("axis", 2, number(3, 0), field(13, "attribute doc")) + field(6, "node doc") +
                 entry(9, "n", "2") + future),
        node("Twice", {"a"}, {"y"}, domain("local")),
        field(5, tensor("unused", {1}, {3}) + field(12, "tensor doc") + entry(16, "t", "3")),
        input("x", typed({"n"}) + field(3, "input doc") + entry(4, "i", "4")),
        output("y", typed({"m"}) + field(3, "output doc")),
        value_info("a", typed({"n"}) + field(3, "value doc")),
    };
    xq::graph g = load(model(xq::detail::join(parts, "") + of_graph, 17, of_model + opset("local", 3), 10));
    REQUIRE(xq::remove_identities{}(g).ok());
    const string saved = save(g);
    for (const string& part : parts) CHECK(has(saved, part));
    CHECK(has(saved, of_graph));
    CHECK(has(saved, of_model));

    const xq::onnx_description described = xq::describe_onnx(load(saved));
    CHECK(described.ir_version == 10);
    CHECK(described.producer + " " + described.producer_version + " " + described.doc == "maker 1.2 model doc");
    CHECK(described.opsets == decltype(described.opsets){{"", 17}, {"local", 3}});
    CHECK(described.metadata == decltype(described.metadata){{"labels", "cat,dog"}});
}

TEST_CASE("an unknown operator keeps every kind of attribute, its gaps, its bodies and its declared type") {
    const string inner = node("Neg", {"a"}, {"t"}) + field(2, "inner") + output("t");
    const string other = node("Relu", {"a"}, {"u"}) + field(2, "other") + output("u");
    const string attributes =
        integer("i", -1) + scalar("f", 0.25F) + text("s", {"\0\xff", 2}) + integers("none", {}) +
        attribute("fs", 6, real(7, 1) + real(7, 2)) + attribute("t", 4, field(5, tensor("", {1}, {4}))) +
        attribute("ss", 8, each_text(9, {"a", "b"})) + attribute("ts", 9, field(10, tensor("n", {1}, {4}))) +
        attribute("tp", 13, field(14, one(typed({"1"}), 2))) + attribute("no_graphs", 10, "") +
        attribute("gs", 10, field(11, inner) + field(11, other), field(13, "doc"));
    const string strange = node("Strange", {"x", "", "x", ""}, {"", "b", ""}, attributes + domain("com.example"));
    const string declared = value_info("b", typed({"n", "4"}, type::int8));
    const xq::graph g = load(model(
        strange + node("Neg", {"x"}, {"a"}) + node("Identity", {"b"}, {"y"}) + declared + input("x") + output("y", ""),
        17, opset("com.example", 2)));
    CHECK(g.text(g.type(g.find("y"))) == "int8[n, 4]");
    CHECK(g.use_count(g.find("a")) == 2);
    CHECK(has(xq::session::open(g).status().message(), "unknown operator of the domain com.example"));
    const string saved = save(g);
    CHECK(has(saved, strange));
    CHECK(has(saved, declared));
    CHECK(has(saved, opset("com.example", 2)));
}

TEST_CASE("a known operator with an attribute that it lacks is kept whole, and says so") {
    const auto obstacle = [](const string& odd, const string& rest = {}) {
        const xq::graph g = load(model(odd + input("x") + output("y"), 17, rest));
        CHECK(has(save(g), odd));
        return xq::session::open(g).status().message();
    };
    CHECK(has(obstacle(node("Softmax", {"x"}, {"y"}, integer("axis", 0) + integer("new", 1))),
              "attribute new is unknown"));
    CHECK(has(obstacle(node("Softmax", {"x"}, {"y"}, scalar("axis", 0))), "attribute axis has the wrong type"));
    CHECK(has(obstacle(node("Relu", {"x"}, {"y"}, field(8, "fast"))), "overload"));
    CHECK(has(obstacle(node("Relu", {"x"}, {"y"}, domain("com.example"))), "of the domain com.example"));
    CHECK(has(obstacle(node("FusedConv", {"x"}, {"y"}, domain("xquant")), opset("xquant", 2)), "later version"));
}

TEST_CASE("a graph of a smaller set carries the other operators") {
    const string bytes = model(node("Relu", {"x"}, {"a"}, domain("ai.onnx")) + node("Identity", {"a"}, {"y"}) +
                               input("x") + output("y"));
    const auto small = require_ok(xq::parse_onnx<xq::basic_graph<xq::op_set<xq::ops::identity>>>(bytes));
    CHECK(small.count<xq::unknown_op>() == 1);
    CHECK(run(load(save(small)), {filled({2}, {-1, 2})}) == floats{0, 2});
}

TEST_CASE("types that are not plain tensors survive") {
    const string sequence = field(2, field(4, field(1, one(typed({"2"}), 2))));
    const string denoted = field(2, field(1, number(1, 1) + field(2, field(1, number(1, 2) + field(3, "DATA_BATCH")))));
    const strings parts{input("list", sequence),
                        input("image", denoted),
                        input("deep", typed(strings(9, "1"))),
                        input("any", field(2, field(1, number(1, 1)))),
                        input("new", typed({}, static_cast<type>(99))),
                        output("list", sequence)};
    const xq::graph g = load(model(xq::detail::join(parts, "")));
    CHECK(g.text(g.type(g.find("image"))) == "float32[2]");
    CHECK(!g.shape(g.find("deep")).ranked());
    for (const string& part : parts) CHECK(has(save(g), part));
}

TEST_CASE("outputs keep their names, whatever values they are") {
    xq::graph g;
    const auto x = g.input<float>("x", {2});
    const auto negated = g.apply(xq::ops::neg{}, x);
    g.output("copy", x);
    g.output("a", negated);
    g.output("b", negated);
    g.output("k", g.constant("", filled({2}, {5, 6})));
    g.output("x", x);
    g.constant("copy", filled({1}, {0}));
    const string saved = save(g);
    CHECK(listing(one(saved, 7)) == "Neg(x)>a Identity(x)>copy Identity(a)>b");
    CHECK(one(saved, 2) == "xquant");
    const xq::graph back = load(saved);
    const strings names{"copy", "a", "b", "k", "x"};
    const std::vector<floats> values{{1, 2}, {-1, -2}, {-1, -2}, {5, 6}, {1, 2}};
    for (std::size_t i = 0; i < names.size(); ++i) {
        CHECK(back.output_name(i) == names[i]);
        CHECK(run(back, {filled({2}, {1, 2})}, i) == values[i]);
    }
}

TEST_CASE("a body's outputs are made in the body") {
    xq::graph g;
    const auto x = g.input<float>("x", {2});
    const auto c = g.input<bool>("c", {});
    const auto outer = g.body([&] {
        g.output("x", x);
        g.output("", g.constant("k", filled({2}, {5, 6})));
    });
    const auto twice = g.body([&] {
        const auto made = g.result(g.add({.op = xq::ops::neg{}, .inputs{x}, .results{"n"}}));
        g.output("n", made);
        g.output("n", made);
    });
    g.output("y", g.result(g.add({.op = xq::ops::if_else{}, .inputs{c}, .results{"", ""}, .bodies{outer, twice}}), 1));
    const string saved = save(g);
    const strings bodies = all(one(one(saved, 7), 1), 5);
    CHECK(listing(one(bodies.at(0), 6)) == "Identity(x)>x_1 Identity(k)>k_1");
    CHECK(listing(one(bodies.at(1), 6)) == "Neg(x)>n Identity(n)>n_1");
    CHECK(run(load(saved), {filled({2}, {1, 2}), xq::tensor::scalar(true)}) == floats{5, 6});
}

TEST_CASE("nodes of one name get a number each") {
    xq::graph g;
    auto value = g.input<float>("x", {2});
    for (const char* name : {"n", "n", "", "n_1", "n", "", "n_1"}) {
        value = g.result(g.add({.op = xq::ops::identity{}, .inputs{value}, .name = name}));
    }
    g.output("y", value);
    const xq::graph back = load(save(g));
    strings names;
    for (const xq::node_id each : back.nodes()) names.push_back(back.name(each));
    CHECK(names == strings{"n", "n_2", "", "n_1", "n_3", "", "n_1_1"});
}

TEST_CASE("a graph with a mistake is not saved") {
    const files::folder here;
    xq::graph g;
    g.output("y", g.apply(xq::ops::add{}, g.input<float>("a", {2}), g.input<float>("b", {3})));
    CHECK(xq::serialize_onnx(g).status().message() == g.mistake().message());
    CHECK(has(xq::save_onnx(g, here / "m.onnx").message(), "m.onnx: " + g.mistake().message()));
    CHECK(here.entries() == 0);

    xq::graph nameless;
    nameless.output("", nameless.input<float>("a", {2}));
    CHECK(xq::serialize_onnx(nameless).status().message() == "an input or an output has no name");
}

}  // namespace protos::round_trips
