// Older opsets' forms of operators, and the opset that a graph is saved as.
#include <cmath>

#include "onnx/protos.hpp"

namespace protos::opsets {

std::int64_t opset_in(const string& saved) { return load(saved).opset; }

string saved_as(xq::graph g, std::int64_t version) {
    g.opset = version;
    return save(g);
}

bool close(const floats& a, const floats& b) {
    bool all = a.size() == b.size();
    for (std::size_t i = 0; all && i < a.size(); ++i) all = std::abs(a[i] - b[i]) < 1e-6F;
    return all;
}

struct old_form {
    std::int64_t last_opset;
    string nodes;    // from x, which is [[[0, 1], [2, 3]]], to y
    string as_read;  // and as written
    string newest;   // empty if that takes several nodes
    floats right;
};

std::vector<old_form> old_forms() {
    const floats flat_softmax{0.0320586F, 0.0871443F, 0.2368828F, 0.6439143F};
    const auto of_x = [](const string& op, const string& rest) { return node(op, {"x"}, {"y"}, rest); };
    const string scales = weight("s", {1, 1, 1.5F});
    return {
        {10,
         of_x("Clip", scalar("min", 1) + scalar("max", 2)),
         "Clip(x)[min max]>y",
         "Clip(x,y_min,y_max)>y",
         {1, 1, 2, 2}},
        {10, of_x("Clip", scalar("max", 2)), "Clip(x)[max]>y", "Clip(x,,y_max)>y", {0, 1, 2, 2}},
        {10,
         of_x("Pad", integers("pads", {0, 0, 1, 0, 0, 0}) + scalar("value", 9)),
         "Pad(x)[pads value]>y",
         "Pad(x,y_pads,y_value)>y",
         {9, 0, 1, 9, 2, 3}},
        {10, scales + node("Resize", {"x", "s"}, {"y"}), "Resize(x,s)>y", "", {0, 0, 1, 2, 2, 3}},
        {10,
         scales + node("Resize", {"x", "s"}, {"y"}, text("mode", "linear")),
         "Resize(x,s)[mode]>y",
         "",
         {0, 2.0F / 3, 1, 2, 8.0F / 3, 3}},
        {11, of_x("Dropout", scalar("ratio", 0.25F)), "Dropout(x)[ratio]>y", "Dropout(x,y_ratio)>y", {0, 1, 2, 3}},
        {12, of_x("Squeeze", integers("axes", {0})), "Squeeze(x)[axes]>y", "Squeeze(x,y_axes)>y", {0, 1, 2, 3}},
        {12, of_x("Unsqueeze", integers("axes", {3})), "Unsqueeze(x)[axes]>y", "Unsqueeze(x,y_axes)>y", {0, 1, 2, 3}},
        {12,
         node("Split", {"x"}, {"a", "y"}, integer("axis", 2) + integers("split", {1, 1})),
         "Split(x)[axis split]>a,y",
         "Split(x,a_split)[axis]>a,y",
         {1, 3}},
        {17,
         node("Split", {"x"}, {"a", "y"}, integer("axis", 1)),
         "Split(x)[axis]>a,y",
         "Split(x)[axis num_outputs]>a,y",
         {2, 3}},
        {12, of_x("ReduceSum", integers("axes", {1})), "ReduceSum(x)[axes]>y", "ReduceSum(x,y_axes)>y", {2, 4}},
        {17,
         of_x("ReduceMean", integers("axes", {2})),
         "ReduceMean(x)[axes]>y",
         "ReduceMean(x,y_axes)>y",
         {0.5F, 2.5F}},
        {17, of_x("ReduceMax", integer("keepdims", 0)), "ReduceMax(x)[keepdims]>y", "ReduceMax(x)[keepdims]>y", {3}},
        {12, of_x("Softmax", ""), "Softmax(x)[axis]>y", "", flat_softmax},
        {12, of_x("LogSoftmax", "") + node("Exp", {"y"}, {"z"}), "LogSoftmax(x)[axis]>y Exp(y)>z", "", flat_softmax},
    };
}

TEST_CASE("each older form runs, is saved as it was, and means the same in every later opset") {
    const xq::tensor x = filled({1, 2, 2}, {0, 1, 2, 3});
    for (const old_form& form : old_forms()) {
        CAPTURE(form.as_read);
        const string ends =
            input("x", typed({"1", "2", "2"})) + output(form.as_read.substr(form.as_read.size() - 1), "");
        const xq::graph g = load(model(form.nodes + ends, form.last_opset));
        CHECK(listing(one(save(g), 7)) == form.as_read);
        CHECK(all(one(save(g), 7), 5).size() == all(form.nodes, 5).size());
        for (const std::int64_t version : {10, 11, 12, 13, 18, 25}) {
            CAPTURE(version);
            const xq::graph converted = load(saved_as(g, version));
            CHECK(converted.opset == version);
            CHECK(close(run(converted, {x}), form.right));
        }
        if (form.newest.empty()) continue;
        CHECK(listing(one(saved_as(g, 25), 7)) == form.newest);
        const bool is_one_way = has(form.newest, "num_outputs");  // which allows unequal parts
        CHECK(listing(one(saved_as(load(saved_as(g, 25)), form.last_opset), 7)) ==
              (is_one_way ? form.newest : form.as_read));
    }
}

TEST_CASE("a number that was an attribute takes the type of the data") {
    for (const type element : {type::float16, type::float64}) {
        const string clip = node("Clip", {"x"}, {"y"}, scalar("min", 0.5F));
        const xq::graph g = load(model(clip + input("x", typed({"2"}, element)) + output("y", ""), 10));
        CHECK(g.element(g.find("y_min")) == element);
        CHECK(has(save(g), clip));
    }
}

TEST_CASE("the opset rises only as far as a node needs, and the IR version with it") {
    const auto versions = [](const string& graph) {
        const string saved = saved_as(load(model(graph + input("x"), 25, "", 3)), 10);
        return std::to_string(opset_in(saved)) + " " + one(saved, 1);
    };
    const auto quantized = [&](const floats& scales, type codes) {
        const numbers dims = scales.size() == 1 ? numbers{} : numbers{2};
        const string zeros((scales.size() * xq::bits_of(codes) + 7) / 8, '\0');
        return versions(field(5, tensor("s", dims, scales)) + field(5, tensor("z", codes, dims, field(9, zeros))) +
                        node("QuantizeLinear", {"x", "s", "z"}, {"y"}, scales.size() == 1 ? "" : integer("axis", 0)));
    };
    CHECK(versions(node("Relu", {"x"}, {"y"})) == "10 5");
    CHECK(versions(node("Clip", {"x", "low"}, {"y"}) + input("low", typed({}))) == "11 6");
    CHECK(versions(node("Clip", {"d", "low"}, {"y"}) + input("d", typed({}, type::float64)) +
                   field(5, tensor("low", type::float64, {}, field(9, files::bytes_of_one(0.1))))) == "11 6");
    CHECK(versions(node("Unsqueeze", {"x", "axes"}, {"y"}) + input("axes", typed({"1"}, type::int64))) == "13 7");
    CHECK(versions(node("HardSwish", {"x"}, {"y"})) == "14 7");
    CHECK(versions(node("Shape", {"x"}, {"y"}, integer("start", 1))) == "15 8");
    CHECK(versions(node("Cast", {"x"}, {"y"}, integer("to", 23))) == "23 11");
    CHECK(quantized({1}, type::int8) == "10 5");
    CHECK(quantized({1, 2}, type::int8) == "13 7");
    CHECK(quantized({1}, type::float8_e5m2) == "19 9");
    CHECK(quantized({1}, type::int4) == "21 10");
    CHECK(quantized({1}, type::int2) == "25 13");
    CHECK(one(save(load(model(field(5, tensor("w", type::int4, {}, field(9, "\1"))), 10, "", 5))), 1) == "10");

    xq::graph g;
    g.opset = 9;
    CHECK(xq::serialize_onnx(g).status().message() == "the opset is 9, and must be 10 to 25");
}

// Opset 11, with a node more that needs a later one.
xq::graph extended(const string& graph, const xq::operation& later, const string& rest = {}) {
    xq::graph g = load(model(graph + input("x"), 11, rest));
    g.output("more", g.result(g.add({.op = later, .inputs{g.find("x")}, .name = "later"})));
    return g;
}

TEST_CASE("the opset does not rise over an operator that would change and cannot be translated") {
    const xq::ops::shape_of needs_15{.start = 1};
    const auto cause = [](const xq::graph& g) { return xq::serialize_onnx(g).status().message(); };
    const string hardmax = node("Hardmax", {"x"}, {"h"});
    CHECK(cause(extended(hardmax, needs_15)) ==
          "node \"later\" (Shape) needs opset 15, but the node that makes \"h\" (Hardmax), which xquant cannot "
          "translate, changes in opset 13");
    CHECK(opset_in(save(extended(node("NonZero", {"x"}, {"h"}), needs_15))) == 15);
    CHECK(opset_in(save(extended(node("Hardmax", {"x"}, {"h"}, domain("other")), needs_15))) == 15);

    // With no type for its input, nobody knows if the axis is the last.
    const string unknown = node("Strange", {"x"}, {"u"}, domain("other"));
    CHECK(has(cause(extended(unknown + node("Softmax", {"u"}, {"s"}), needs_15)), "(Softmax), which xquant cannot"));
    CHECK(opset_in(save(extended(unknown + node("Squeeze", {"u"}, {"s"}, integers("axes", {0})), needs_15))) == 15);

    xq::graph g = load(model(hardmax + input("x"), 11));
    CHECK(opset_in(saved_as(g, 10)) == 11);
    CHECK(opset_in(saved_as(g, 12)) == 12);
    g.opset = 13;
    CHECK(has(cause(g), "the opset is to be 13, but"));
}

TEST_CASE("no input is lost between its place and an attribute") {
    const string untyped = input("x") + input("u", typed({"2"}, type::undefined)) + weight("low", {0});
    const string pads = field(5, tensor("pads", type::int64, {2}, each(7, {0, 0})));
    const xq::graph padded = load(model(untyped + pads + node("Pad", {"x", "pads", "", "u"}, {"y"}) + output("y"), 10));
    const xq::graph again = load(save(padded));
    CHECK(again.opset == 11);
    CHECK(again.input(again.producer(again.find("y")), 3) == again.find("u"));

    const xq::graph both = load(model(untyped + node("Clip", {"x", "low"}, {"y"}, scalar("min", 1)) + output("y"), 10));
    const auto* kept = both.as<xq::unknown_op>(both.producer(both.find("y")));
    REQUIRE(kept != nullptr);
    CHECK(kept->reason == "it has attribute min, and also the input that replaced it");
    CHECK(has(save(both), node("Clip", {"x", "low"}, {"y"}, scalar("min", 1))));
}

TEST_CASE("local functions rise with the model, or hold it back") {
    const xq::ops::shape_of needs_15{.start = 1};
    const auto function = [](const string& op, std::int64_t version) {
        return field(25, field(1, "F") + field(7, one(node(op, {"a"}, {"b"}), 1)) + opset("", version, 9) +
                             opset("other", 1, 9));
    };
    CHECK(has(save(extended("", needs_15, function("Relu", 11))), function("Relu", 15)));
    CHECK(has(xq::serialize_onnx(extended("", needs_15, function("Softmax", 11))).status().message(),
              "a Softmax in a local function"));
}

TEST_CASE("a node that the opset cannot rise to is expanded, and the graph is left as it was") {
    const xq::graph g = extended(node("Hardmax", {"x"}, {"h"}), xq::ops::hard_swish{});
    xq::graph saved = load(save(g));
    CHECK(saved.opset == 11);
    CHECK(saved.count<xq::ops::hard_swish>() == 0);
    CHECK(g.count<xq::ops::hard_swish>() == 1);
    {
        xq::rewriter edit{saved};
        edit.erase_if_unused(saved.find("h"));
        edit.finish();
    }
    CHECK(close(run(saved, {filled({2}, {-1.5F, 4})}), {-0.375F, 4}));
}

}  // namespace protos::opsets
