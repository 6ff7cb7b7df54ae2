// Graphs as files have them: in any order, nested, and wrong.
#include <algorithm>
#include <random>

#include "onnx/protos.hpp"

namespace protos::reading {

const string flag = input("c", typed({}, type::boolean));

string branches(const string& result, const string& then_graph, const string& else_graph) {
    return node("If", {"c"}, {result}, body("else_branch", else_graph) + body("then_branch", then_graph));
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as asked
string nested(std::size_t depth) {
    const string name = "y" + std::to_string(depth);
    if (depth == 0) return node("Neg", {"x"}, {name}) + output(name);
    return branches(name, nested(depth - 1), node("Identity", {"x"}, {"same"}) + output("same")) + output(name);
}

TEST_CASE("nodes in any order are sorted, and those in order stay") {
    strings nodes{node("Neg", {"x"}, {"a"}), node("Relu", {"x"}, {"b"}), node("Add", {"a", "a"}, {"d"}),
                  branches("e", node("Mul", {"d", "w"}, {"t"}) + output("t"), node("Neg", {"b"}, {"t"}) + output("t")),
                  node("Add", {"e", "b"}, {"y"})};
    const auto graph_of = [&] {
        return load(model(output("y") + xq::detail::join(nodes, "") + weight("w", {1, 10}) + input("x") + flag));
    };
    CHECK(listing(one(save(graph_of()), 7)) ==
          "Neg(x)>a Relu(x)>b Add(a,a)>d If(c)[then_branch else_branch]>e Add(e,b)>y");
    std::minstd_rand random{1};
    for (int round = 0; round < 12; ++round) {
        std::shuffle(nodes.begin(), nodes.end(), random);
        CHECK(run(graph_of(), {filled({2}, {-1, 2}), xq::tensor::scalar(true)}) == floats{2, -38});
    }
}

TEST_CASE("a long chain given backwards needs no deep stack") {
    constexpr int length = 5000;
    string nodes;
    for (int i = length; i > 0; --i) nodes += node("Step", {std::to_string(i - 1)}, {std::to_string(i)});
    const xq::graph g = load(model(nodes + input("0") + output(std::to_string(length))));
    CHECK(g.name(g.result(g.nodes().front())) == "1");
    CHECK(g.nodes().size() == length);
}

TEST_CASE("bodies read outer values at any depth, and siblings may use the same names") {
    const string inner =
        branches("t", node("Add", {"x", "w"}, {"u"}) + output("u"), node("Neg", {"x"}, {"u"}) + output("u"));
    const string graph = branches("r", weight("w", {10, 20}) + inner + output("t"),
                                  weight("w", {1, 2}) + node("Mul", {"x", "w"}, {"t"}) + output("t")) +
                         node("Neg", {"r"}, {"t"}) + node("Neg", {"t"}, {"t_1"}) + node("Identity", {"t_1"}, {"u"});
    const xq::graph g = load(model(graph + input("x") + flag + output("u")));
    CHECK(g.input(g.producer(g.find("t"))) == g.find("r"));
    CHECK(g.input(g.producer(g.find("t_1"))) == g.find("t"));
    CHECK(g.use_count(g.find("x")) == 3);
    for (const xq::graph& each : {g, load(save(g))}) {
        CHECK(run(each, {filled({2}, {3, 4}), xq::tensor::scalar(true)}) == floats{13, 24});
        CHECK(run(each, {filled({2}, {3, 4}), xq::tensor::scalar(false)}) == floats{3, 8});
    }
    CHECK(refusal(model(
              branches("y", node("Neg", {"x"}, {"t"}) + output("t"), node("Neg", {"t"}, {"u"}) + output("u")) +
              input("x") + flag + output("y"))) == "the node that makes \"u\" (Neg) reads \"t\", which nothing makes");
}

TEST_CASE("nesting has a limit, in the graph and in what is only carried") {
    const xq::graph g = load(model(nested(32) + input("x") + flag));
    CHECK(run(g, {filled({2}, {3, 4}), xq::tensor::scalar(true)}) == floats{-3, -4});
    CHECK(refusal(model(nested(33) + input("x") + flag)) == "its graphs are nested more than 32 deep");
    CHECK(has(refusal(model(node("Many", {}, {"y"}, attribute("all", 10, each_text(11, strings(257)))))),
              "more than 256 graphs"));
    CHECK(refusal(model("", 17, field(20, field(2, nested(40))))) == "its graphs are nested more than 32 deep");
}

TEST_CASE("an initializer that is an input is a default, and stays one") {
    for (const std::int64_t ir : {3, 8}) {
        const string bytes = model(
            node("Add", {"x", "w"}, {"y"}) + weight("w", {1, 2}) + input("x") + input("w") + output("y"), 10, "", ir);
        const string saved = save(load(bytes));
        CHECK(one(saved, 1) == std::to_string(ir));
        const xq::graph g = load(saved);
        CHECK(!g.is_constant(g.find("w")));
        CHECK(run(g, {filled({2}, {1, 1})}) == floats{2, 3});
        CHECK(run(g, {filled({2}, {1, 1}), filled({2}, {5, 6})}) == floats{6, 7});
    }
    const string branch = weight("w", {1, 2}) + input("w") + node("Neg", {"w"}, {"t"}) + output("t");
    const xq::graph g = load(model(branches("y", branch, branch) + flag + output("y"), 10, "", 3));
    CHECK(run(g, {xq::tensor::scalar(true)}) == floats{-1, -2});
    CHECK(one(save(g), 1) == "4");
}

TEST_CASE("each form of a Constant node becomes a constant") {
    const auto value_of = [](const string& held) {
        const xq::graph g = load(model(node("Constant", {}, {"k"}, held + field(6, "its doc")) + output("k", "")));
        CHECK(has(save(g), field(12, "its doc")));
        return g.values(g.find("k"));
    };
    CHECK(value_of(attribute("value", 4, field(5, tensor("", {1, 2}, {1, 2})))) == filled({1, 2}, {1, 2}));
    CHECK(value_of(scalar("value_float", 0.5F)) == xq::tensor::scalar(0.5F));
    CHECK(value_of(attribute("value_floats", 6, field(7, bytes_of(floats{1, 2})))) == filled({2}, {1, 2}));
    CHECK(value_of(integer("value_int", -3)) == xq::tensor::scalar(std::int64_t{-3}));
    CHECK(value_of(attribute("value_int", 2, "")) == xq::tensor::scalar(std::int64_t{0}));
    CHECK(value_of(integers("value_ints", {4, 5})) == xq::tensor::copy_of(numbers{4, 5}));
    const string sparse =
        field(1, tensor("", {1}, {9})) + field(2, tensor("", type::int64, {1}, number(7, 1))) + number(3, 2);
    CHECK(value_of(attribute("sparse_value", 11, field(22, sparse))) == filled({2}, {0, 9}));
}

TEST_CASE("symbols are shared by name, but not the names that mean unknown") {
    const string odd = typed({"n", "?", "-1", "3"});
    const xq::graph g = load(model(input("x", odd) + input("z", typed({"n", "?"}))));
    CHECK(g.text(g.type(g.find("x"))) == "float32[n, ?, ?, 3]");
    CHECK(same(g.shape(g.find("x"))[0], g.shape(g.find("z"))[0]));
    CHECK(!same(g.shape(g.find("x"))[1], g.shape(g.find("z"))[1]));
    CHECK(has(save(g), input("x", odd)));
}

TEST_CASE("a graph that makes no sense gets one line") {
    const string ends = input("x") + output("y");
    CHECK(refusal(model(node("Add", {"x", "y"}, {"a"}, field(3, "first")) + node("Relu", {"a"}, {"y"}) + ends)) ==
          "the graph has a cycle: node \"first\" (Add) needs its own result");
    CHECK(refusal(model(branches("y", output("y"), output("x")) + flag + ends)) ==
          "the graph has a cycle: the node that makes \"y\" (If) needs its own result");
    CHECK(refusal(model(node("Add", {"x", "gone\n"}, {"y"}) + ends)) ==
          "the node that makes \"y\" (Add) reads \"gone\\u000a\", which nothing makes");
    CHECK(has(refusal(model(node("Add", {"x", ""}, {"y"}) + ends)), "(Add)"));
    CHECK(refusal(model(ends)) == "nothing makes the output \"y\"");
    CHECK(refusal(model(node("Neg", {"x"}, {"y"}) + node("Relu", {"x"}, {"y"}) + ends)) == "\"y\" names two values");
    CHECK(refusal(model(weight("y", {1, 2}) + weight("y", {1, 2}) + ends)) == "\"y\" names two values");
    CHECK(refusal(model(input("x") + ends)) == "\"x\" names two values");
    CHECK(refusal(model(input(""))) == "an input has no name");
    CHECK(has(refusal(model(node("", {"x"}, {"y"}) + ends)), "has no operator"));
    CHECK(
        has(refusal(model(node("Add", {"x", "w"}, {"y"}) + weight("w", {1, 2, 3}) + ends)), "float32[2], float32[3]"));
    CHECK(has(refusal(model(weight("x", {1, 2, 3}) + input("x"))), "input \"x\": its default is not float32[2]"));
    CHECK(refusal(model(input("x") + output("x", typed({"2"}, type::int8)))) ==
          "output \"x\" is float32, and must be int8");
    CHECK(has(refusal(model(ends, 9)), "its opset is 9, and xquant reads 10 to 25"));
    CHECK(has(refusal(model(ends, 26)), "its opset is 26"));
    CHECK(has(refusal(field(7, node("Neg", {"x"}, {"y"}) + ends) + opset("other", 1)), "imports no opset"));
}

TEST_CASE("a file that is no model says what it is") {
    const files::folder here;
    const auto cause = [&](const string& bytes) {
        const files::path file = here.write("m.onnx", bytes);
        const string message = xq::load_onnx(file).status().message();
        REQUIRE(message.starts_with(file.string() + ": "));
        return message.substr(file.string().size() + 2);
    };
    CHECK(cause("") == "is empty");
    CHECK(cause("version https://git-lfs.github.com/spec/v1\n").starts_with("is not ONNX but a Git LFS pointer"));
    CHECK(cause("<!DOCTYPE html><html>").starts_with("is not ONNX but a web page"));
    CHECK(cause(files::npy("'<f4'", "1,", "1234")).starts_with("is not ONNX but a NumPy array"));
    CHECK(cause(number(1, 8) + varint(7 * 8 + 2) + varint(1ULL << 62U)) ==
          "is cut short: it ends after 12 bytes, inside a field");
    CHECK(cause(number(1, 8) + string(20, '\0')) == "is damaged at byte 2: a field has no number");
    CHECK(cause(number(1, 8) + string(20, '\xff')) == "is damaged at byte 2: a number has no end");
    CHECK(cause(number(7, 8)) == "is damaged at byte 0: a field is of the wrong kind");
    CHECK(cause(number(1, 8) + "\x0e") == "is damaged at byte 2: a field is of no known kind");
    CHECK(cause(model("\x0a\x7f")) == "is damaged at byte 4: a field runs past the end of its message");
    CHECK(has(xq::load_onnx(here / "absent.onnx").status().message(), "absent.onnx: cannot open"));
}

TEST_CASE("a model cut at any byte is refused, and one with changed bytes is refused or saved") {
    const string whole =
        model(node("Clip", {"x"}, {"a"}, scalar("max", 6)) + node("Add", {"a", "w"}, {"b"}) +
                  branches("y", node("Unsqueeze", {"b"}, {"t"}, integers("axes", {0})) + output("t", ""),
                           node("Own", {"a"}, {"t", ""}, domain("d")) + output("t", "")) +
                  weight("w", {1, 2}) + input("x", typed({"n"})) + flag + output("y", ""),
              10);
    save(load(whole));
    for (std::size_t size = 0; size < whole.size(); ++size) CHECK(has(refusal(whole.substr(0, size)), "cut short"));

    std::minstd_rand random{2};
    std::size_t loaded = 0;
    for (int round = 0; round < 1000; ++round) {
        string bytes = whole;
        for (int i = 0; i <= round % 2; ++i)
            bytes[random() % bytes.size()] = static_cast<char>(random() % (round % 3 == 0 ? 256 : 20));
        const auto read = xq::parse_onnx(bytes);
        if (!read.ok()) continue;
        ++loaded;
        const auto saved = xq::serialize_onnx(read.value());
        if (saved.ok()) CHECK(refusal(saved.value()) == "");
    }
    CHECK(loaded > 50);
}

}  // namespace protos::reading
