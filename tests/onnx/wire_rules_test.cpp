// What Protocol Buffers and onnx.proto say of files that no usual writer makes.
#include "onnx/protos.hpp"

namespace protos::wire_rules {

const string ends = input("x") + output("y", "");

TEST_CASE("an unknown field may be a group, and is carried") {
    const string group = varint(99 * 8 + 3) + number(7, 1) + varint(8 + 3) + varint(8 + 4) + varint(99 * 8 + 4);
    const string whole = model(node("Neg", {"x"}, {"y"}) + ends);
    CHECK(has(save(load(group + whole)), group));
    CHECK(has(refusal(whole + varint(99 * 8 + 3)), "is cut short"));
    CHECK(has(refusal(whole + varint(99 * 8 + 3) + varint(98 * 8 + 4)), "a group ends under another number"));
    CHECK(has(refusal(whole + varint(99 * 8 + 4)), "is damaged"));
}

TEST_CASE("an attribute's type says which value counts, and of two the last does") {
    const auto slope = [](const string& values) {
        const xq::graph g = load(model(node("LeakyRelu", {"x"}, {"y"}, attribute("alpha", 1, values)) + ends));
        return run(g, {filled({2}, {-1, 0})}).at(0);
    };
    CHECK(slope(real(2, 5) + real(2, 3)) == -3);
    CHECK(slope(real(7, 5) + real(2, 3) + real(7, 4)) == -3);
    const string order = attribute("perm", 7, number(3, 0) + each(8, {0}));
    CHECK(refusal(model(node("Transpose", {"x"}, {"y"}, order) + ends)) == "");
}

TEST_CASE("a message that comes in parts is their sum") {
    const string halves = field(5, each(1, {2}) + real(4, 1)) + field(5, number(2, 1) + real(4, 2));
    CHECK(run(load(model(node("Constant", {}, {"y"}, attribute("value", 4, halves)) + output("y", ""))), {}) ==
          floats{1, 2});

    const xq::graph typed_twice = load(model(input("x", typed({"2"}) + typed({"n"}))));
    CHECK(typed_twice.text(typed_twice.type(typed_twice.find("x"))) == "float32[2, n]");

    const string parts = field(6, node("Neg", {"x"}, {"t"})) + field(6, output("t"));
    const string branches = attribute("then_branch", 5, parts) + body("else_branch", output("x"));
    const xq::graph g = load(model(node("If", {"c"}, {"y"}, branches) + ends + input("c", typed({}, type::boolean))));
    CHECK(run(g, {filled({2}, {1, 2}), xq::tensor::scalar(true)}) == floats{-1, -2});
}

TEST_CASE("an attribute may not come twice, nor refer to a function's outside one") {
    const auto cause = [](const string& op, const string& attributes) {
        return refusal(model(node(op, {"x"}, {"y"}, attributes) + ends));
    };
    CHECK(has(cause("Elu", scalar("alpha", 1) + scalar("alpha", 2)), "(Elu) has two attributes called \"alpha\""));
    const string branch = body("then_branch", output("x"));
    CHECK(has(cause("If", branch + branch), "two attributes called \"then_branch\""));
    CHECK(has(cause("Elu", attribute("alpha", 1, field(21, "a"))), "refers to a function's \"a\""));
}

}  // namespace protos::wire_rules
