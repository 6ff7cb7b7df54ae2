#include "xquant/io/compress_model.hpp"

#include <map>
#include <string>

#include "io/files.hpp"
#include "passes/harness.hpp"
#include "xquant/host/scheme_text.hpp"

namespace compress_model_test {
namespace {

namespace ops = xq::ops;
using outcomes = std::map<std::string, std::string>;

xq::compress_options make_options(const char* scheme) { return {xq::parse_scheme(scheme).value()}; }

// Each listed tensor's scheme, or the reason why it was copied. The result is "out.onnx".
outcomes compress_graph(const files::folder& directory, const xq::any_graph& g, const xq::compress_options& options) {
    REQUIRE(xq::save_onnx(g, directory / "in.onnx").message() == "");
    const auto report = xq::compress_model(directory / "in.onnx", directory / "out.onnx", options);
    REQUIRE_MESSAGE(report.ok(), report.status().message());
    outcomes result;
    for (std::size_t i = 0; i < report.value().outcomes.size(); ++i) {
        const xq::tensor_info& tensor = report.value().written.tensors[i];
        result[tensor.name] =
            tensor.encoding ? xq::scheme_text(tensor.encoding->scheme).value() : report.value().outcomes[i].why_copied;
    }
    return result;
}

TEST_CASE("compress_model stores weights as codes, raises the opset, and counts external data") {
    const files::folder folder;
    harness::sketch g;
    g.opset = 11;
    const auto weight = g.apply(xq::ops::transpose{}, g.constant("w", g.random({64, 256})));
    g.output("y", g.apply(xq::ops::matmul{}, g.input<float>("x", {1, 256}), weight));
    REQUIRE(xq::save_onnx(g, folder / "in.onnx", {.external_data = true}).ok());

    const xq::compress_options options{.scheme = xq::parse_scheme("int4,group=32").value()};
    const auto report = xq::compress_model(folder / "in.onnx", folder / "out.onnx", options);
    REQUIRE_MESSAGE(report.ok(), report.status().message());
    CHECK(report.value().input_bytes > 64 * 256 * 4);
    CHECK(report.value().output_bytes * 6 < report.value().input_bytes);
    CHECK(report.value().compressed().bits_per_weight() == 5);
    CHECK(report.value().loss.sqnr() > 18);

    const xq::graph back = xq::load_onnx(folder / "out.onnx").value();
    CHECK(back.opset == 21);
    CHECK(harness::operators(back) == "DequantizeLinear MatMul");
    harness::check_same_outputs(back, g, 0.2F);
    const auto again = xq::compress_model(folder / "out.onnx", folder / "out.onnx", options);
    CHECK(again.status().message().ends_with("is compressed already; start from the original"));
}

TEST_CASE("every large tensor is compressed, or listed with the reason") {
    const files::folder directory;
    harness::sketch g;
    const auto x = g.input<float>("x", {2, 4});
    const auto add_node = [&](const xq::operation& op, const char* name, const xq::tensor& values) {
        return g.result(g.add({.op = op, .inputs{x, g.constant(name, values)}, .name = std::string{name} + "_node"}));
    };
    const auto direction = g.constant("direction", g.random({4, 4}));
    const auto normalized =
        g.result(g.add({.op = ops::mul{}, .inputs{direction, g.weight({4})}, .results{"normalized"}}));
    const auto custom = add_node(xq::unknown_op{.domain = "other", .name = "Custom"}, "custom", g.random({4, 4}));
    g.declare(custom, {xq::element_type::float32, {2, 4}});
    const std::vector<float> mask{1, 0, 0, 0, 1, 1, 0, 0, 1, 1, 1, 0, 1, 1, 1, 1};
    g.give({add_node(ops::add{}, "positions", g.random({2, 4})), custom,
            add_node(ops::matmul{}, "triangle", xq::tensor::copy_of(mask).reshaped({4, 4})),
            g.apply(ops::matmul{}, x, g.with_default("default", g.random({4, 4}))),
            g.apply(ops::matmul{}, x, normalized),
            g.branch(
                g.input<bool>("flag", {}), [&] { return add_node(ops::matmul{}, "nested", g.random({4, 4})); },
                [&] { return g.relu(x); })});
    CHECK(compress_graph(directory, g, make_options("int8")) ==
          outcomes{{"positions", R"(not a layer's weight: read by node "positions_node" (Add))"},
                   {"custom", R"(read by node "custom_node" (Custom), an operator that xquant does not know)"},
                   {"triangle", "a mask"},
                   {"default", "the default of a graph input; `xquant optimize --freeze-defaults` makes it a constant"},
                   {"normalized", "int8,channel=0"},
                   {"nested", "int8,channel=0"}});

    xq::compress_options options = make_options("int8");
    options.skip = {"direction"};  // a name that folding removes
    CHECK(compress_graph(directory, g, options).at("normalized").starts_with("skipped by"));
}

TEST_CASE("a table and its transposed copy are stored once, unless a glob names one") {
    const files::folder directory;
    harness::sketch g;
    const xq::tensor table = g.random({512, 64});
    const xq::tensor transposed = xq::evaluate(ops::transpose{}, std::vector{table}).value()[0];
    const auto indices = g.apply(ops::cast{.to = xq::element_type::int64}, g.input<float>("x", {2}));
    const auto rows = g.apply(ops::gather{}, g.constant("table", table), indices);
    const auto hidden = g.apply(ops::gather{}, g.constant("same", table), indices);
    g.give({g.apply(ops::matmul{}, g.plus(rows, hidden), g.constant("head", transposed))});
    xq::compress_options options = make_options("int4,group=32");
    CHECK(compress_graph(directory, g, options) == outcomes{{"table", "int8,group=32"}});
    CHECK(std::filesystem::file_size(directory / "out.onnx") < table.size() * 5 / 4);
    harness::check_same_outputs(xq::load_onnx(directory / "out.onnx").value(), g, 0.02F);

    options.skip = {"head"};
    options.pure = true;
    const outcomes separate = compress_graph(directory, g, options);
    CHECK(separate.at("table") == "int4,group=32");
    CHECK(separate.at("head") == R"(skipped by "head")");
}

TEST_CASE("neither an unmatched glob nor an output that is the input's data destroys anything") {
    const files::folder directory;
    harness::sketch g;
    g.output("y", g.apply(ops::matmul{}, g.input<float>("x", {1, 64}), g.weight({64, 64})));
    const auto input = directory / "in.onnx";
    REQUIRE(xq::save_onnx(g, input, {.external_data = true}).ok());
    const std::string original = files::read(input) + files::read(directory / "in.onnx.data");

    xq::compress_options options = make_options("int8");
    std::filesystem::rename(directory / "in.onnx.data", directory / "blob.onnx");
    std::filesystem::create_symlink("blob.onnx", directory / "in.onnx.data");
    for (const char* output : {"in.onnx.data", "blob.onnx"})
        CHECK(
            xq::compress_model(input, directory / output, options).status().message().contains("holds the weights of"));
    options.skip = {"absent"};
    CHECK(xq::compress_model(input, input, options).status().message() ==
          input.string() + R"(: skip glob "absent" matches no tensor's whole name)");
    CHECK((files::read(input) + files::read(directory / "in.onnx.data") == original));
}

}  // namespace
}  // namespace compress_model_test
