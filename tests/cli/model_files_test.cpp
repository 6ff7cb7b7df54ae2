// `optimize` and `inspect`, and what every command says of a model that it cannot take.
#include <nlohmann/json.hpp>

#include <filesystem>

#include "cli/models.hpp"

namespace program::model_files_test {
namespace {

using doctest::Contains;
using nlohmann::json;

// y = relu(x + (1 + 2)), by way of an Identity.
xq::any_graph wasteful() {
    xq::any_graph g;
    const auto x = g.apply(xq::ops::identity{}, g.input<float>("x", {g.symbol("batch"), 2}));
    const auto three = g.apply(xq::ops::add{}, g.constant("one", floats{1}), g.constant("two", floats{2}));
    const auto sum = g.result(g.add({.op = xq::ops::add{}, .inputs{x, three}, .results{"sum"}, .name = "adder"}));
    g.output("y", g.apply(xq::ops::relu{}, sum));
    return g;
}

xq::any_graph with_strange_operators() {
    xq::any_graph g;
    auto x = g.input<float>("x", {2});
    for (const std::string name : {"first", "second\n"}) {
        x = g.result(g.add({.op = xq::unknown_op{.domain = "my.own", .name = "Strange"}, .inputs{x}, .name = name}));
        g.declare(x, {xq::element_type::float32, {2}});
    }
    g.output("y", x);
    return g;
}

json summary_of(const files::folder& here, const std::string& model) {
    return json::parse(output_of(here, {"inspect", model, "--json"}));
}

TEST_CASE("optimize writes a smaller model that gives the same, even over its input") {
    const files::folder here;
    save(here / "m.onnx", wasteful());
    save(here / "x.npy", array_of({1, 2}, floats{-5, 5}));
    const auto result_of = [&](const std::string& model) {
        output_of(here, {"run", model, "--input", "x.npy", "--output", ".", "--as-is"});
        return load(here / "output_0.npy");
    };
    CHECK(output_of(here, {"optimize", "m.onnx", "sum.onnx", "--keep", "sum"}) ==
          Contains("\n4 nodes -> 1; loaded in "));
    CHECK(result_of("sum.onnx") == array_of({1, 2}, floats{-2, 8}));
    CHECK(run(here, {"optimize", "m.onnx", "sum.onnx", "--keep", "absent"}).failed_with(1, "\"absent\""));

    const json report = json::parse(output_of(here, {"optimize", "m.onnx", "m.onnx", "--json"}));
    CHECK(report["nodes_before"] == 4);
    CHECK(report["nodes_after"] == 2);
    CHECK(report["trace"][0]["pass"] == "remove_identities");
    CHECK(summary_of(here, "m.onnx")["operators"] == json{{"Add", 1}, {"Relu", 1}});
    CHECK(result_of("m.onnx") == array_of({1, 2}, floats{0, 8}));
}

TEST_CASE("inspect summarises a model, or draws it") {
    const files::folder here;
    save(here / "m.ONNX", wasteful());
    CHECK(output_of(here, {"inspect", "m.ONNX"}) == Contains("port    name  type\n"
                                                             "input   x     float32[batch, 2]\n"
                                                             "output  y     float32[batch, 2]\n\n"
                                                             "operator  nodes\n"
                                                             "Add           2\n"
                                                             "Identity      1\n"
                                                             "Relu          1\n\n"
                                                             "constants  tensors  elements  size\n"
                                                             "float32          2         2   8 B\n\n"
                                                             "total: 4 nodes, 2 constants of 2 elements, 8 B\n"));
    const json summary = summary_of(here, "m.ONNX");
    CHECK(summary["opsets"][""] == 17);
    CHECK(summary["inputs"] ==
          json::parse(R"([{"name":"x","dtype":"float32","shape":["batch",2],"has_default":false}])"));
    CHECK(summary["cannot_run"].empty());
    CHECK(output_of(here, {"inspect", "m.ONNX", "--as-run"}) == Contains("total: 2 nodes"));

    const std::string drawing = output_of(here, {"inspect", "m.ONNX", "--dot"});
    CHECK(drawing.starts_with("digraph"));
    CHECK(json::parse(output_of(here, {"inspect", "m.ONNX", "--dot", "--json"}))["dot"] == drawing);
    CHECK(output_of(here, {"inspect", "m.ONNX", "--dot", "--mark", "add*"}) != drawing);
    CHECK(run(here, {"inspect", "a.npy", "--dot"}).failed_with(2, "a.npy: --dot and --as-run are for .onnx"));
}

TEST_CASE("a model that cannot run is refused with all its unknown nodes, but can be inspected and optimized") {
    const files::folder here;
    save(here / "m.onnx", with_strange_operators());
    const std::string cause = R"(m.onnx: cannot run node "first" (Strange): unknown operator of the domain my.own; )"
                              R"(node "second\u000a" (Strange))";
    CHECK(run(here, {"run", "m.onnx", "--input", "absent.npy", "--output", "out"}).failed_with(1, cause));
    CHECK(run(here, {"eval", "m.onnx", "--labels", "absent.npy"}).failed_with(1, cause));
    CHECK(here.entries() == 1);
    output_of(here, {"optimize", "m.onnx", "same.onnx"});
    CHECK(summary_of(here, "same.onnx")["operators"] == json{{"my.own.Strange", 2}});
    CHECK(summary_of(here, "same.onnx")["cannot_run"].size() == 2);
}

TEST_CASE("a file that is no model is one line, and the output survives") {
    const files::folder here;
    here.write("cut.onnx", files::read(demo_file("mobilenet.onnx")).substr(0, 9999));
    here.write("out.onnx", "precious");
    for (const std::vector<std::string>& words : {std::vector<std::string>{"inspect", "cut.onnx"},
                                                  {"run", "cut.onnx", "--output", "out"},
                                                  {"eval", "cut.onnx", "--labels", "labels.npy"},
                                                  {"optimize", "cut.onnx", "out.onnx"},
                                                  {"quantize", "cut.onnx", "out.onnx"},
                                                  {"compress", "cut.onnx", "out.onnx", "--scheme", "int8"}}) {
        CHECK(run(here, words).failed_with(1, "cut.onnx: "));
    }
    CHECK(run(here, {"optimize", demo_file("mobilenet.onnx"), "out.npy"}).failed_with(1, "out.npy: the extension"));
    CHECK(files::read(here / "out.onnx") == "precious");
    CHECK(here.entries() == 2);
}

}  // namespace
}  // namespace program::model_files_test
