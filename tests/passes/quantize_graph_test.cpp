// The ready pipeline, its report, and the job on files.
#include "xquant/passes/quantize_graph.hpp"

#include <doctest/doctest.h>

#include "io/files.hpp"
#include "passes/quantizing.hpp"
#include "xquant/io/quantize_model.hpp"
#include "xquant/passes/lower.hpp"

// NOLINTBEGIN(cppcoreguidelines-slicing): a finished sketch no longer needs its random generator
namespace quantizing::pipeline {

xq::quantize_report quantized(xq::any_graph& g, const xq::batch_source& samples,
                              const xq::quantize_options& options = {}) {
    auto report = xq::quantize_graph(g, samples, options);
    require_ok(report.status());
    return report.value();
}

value_id named(sketch& g, const std::string& name, const xq::operation& op, const std::vector<value_id>& inputs) {
    return g.result(g.add({.op = op, .inputs = inputs, .name = name}));
}

// The second layer has one weight that dwarfs the others, on an input that is always zero.
sketch three_layers() {
    sketch g;
    const value_id first = named(g, "first", ops::gemm{},
                                 {g.matrix(), g.weight({side, side}), g.constant("b", of({-9, 1, 1, 1}, {side}))});
    const tensor uneven = g.random({side, side});
    std::fill_n(uneven.writable<float>().data(), side, 30.0F);
    const value_id second = named(g, "second", ops::matmul{}, {g.relu(first), g.constant("uneven", uneven)});
    g.output("y", named(g, "third", ops::matmul{}, {named(g, "wave", ops::sin{}, {second}), g.weight({side, side})}));
    return g;
}

xq::batch_list random_samples(const xq::shape& each, float centre = 0) {
    sketch source{5};
    return xq::batch_list{{{source.random(each, centre)}, {source.random(each, centre)}}};
}

TEST_CASE("the pipeline folds, gives standard Q/DQ, and leaves its own output alone") {
    const sketch original = residual_network();
    const xq::batch_list samples = samples_for(original);
    xq::any_graph g = original;
    const xq::quantize_report report = quantized(g, samples);
    CHECK(g.count<ops::batch_normalization>() == 0);
    CHECK(xq::describe_onnx(reloaded(g)).opsets.size() == 1);
    CHECK(report.layers.size() == 5);
    CHECK(report.left_in_float.empty());
    CHECK((report.samples == 4 && report.measured_samples == 4));

    xq::error_meter loss;
    for (std::size_t round = 0; round < 2; ++round) {
        const std::vector<tensor> x = harness::inputs_for(g, round);
        REQUIRE(loss.add(run(original, x)[0].values<float>(), run(g, x)[0].values<float>()).ok());
    }
    CHECK(loss.sqnr() > 30);
    CHECK(report.outputs.at(0).name == "y");
    CHECK(report.outputs[0].loss.sqnr() == doctest::Approx(loss.sqnr()).epsilon(1e-3));

    const std::string once = harness::fingerprint(g);
    CHECK(quantized(g, samples).layers.empty());
    CHECK((harness::fingerprint(g) == once));
}

TEST_CASE("the pipeline's result lowers from end to end, at each width") {
    sketch original;
    const value_id c = original.batch_norm(original.conv(original.image()));
    const value_id swish = original.times(c, original.apply(ops::sigmoid{}, c));
    const value_id gate =
        original.apply(ops::hard_sigmoid{}, original.conv(original.apply(ops::global_average_pool{}, swish)));
    const value_id sum = original.relu(original.plus(original.times(swish, gate), original.conv(c)));
    const value_id pooled =
        original.apply(ops::max_pool{{.kernel_shape{side, side}}}, original.apply(ops::concat{1}, sum, swish));
    const value_id scores =
        original.apply(ops::matmul{}, original.apply(ops::flatten{}, pooled), original.weight({2 * side, 3}));
    original.give({original.apply(ops::softmax{}, original.plus(scores, original.weight({3})))});

    const xq::batch_list samples = samples_for(original);
    for (const auto& [weights, activations] :
         {std::pair{"int8,channel=0", "uint8"}, {"int4,channel=0", "int8,narrow"}, {"int8", "int16"}}) {
        INFO(std::string{weights}, " and ", std::string{activations});
        xq::any_graph g = original;
        CHECK(quantized(g, samples, {.weights = scheme(weights), .activations = scheme(activations), .observer{}})
                  .left_in_float.empty());
        xq::any_graph lowered = g;
        require_ok(xq::lower{}(lowered));
        INFO(harness::operators(lowered));
        CHECK(lowered.count<ops::quantize_linear>() == 1);
        CHECK(lowered.count<ops::dequantize_linear>() == 1);
        harness::check_same_outputs(lowered, g, 0.03F);
    }
}

TEST_CASE("a convolution of an image keeps 8-bit weights, which are stored as uint8") {
    for (const std::size_t channel_count : {1U, 3U, 4U}) {
        sketch g;
        const xq::shape image{2, channel_count, side, side};
        const value_id weight = g.constant("w", g.random({side, channel_count, 3, 3}));
        g.output("y", g.apply(ops::conv{}, g.input<float>("x", image), weight));
        const bool is_image = channel_count <= 3;
        CHECK(quantized(g, random_samples(image)).layers.at(0).weights ==
              (is_image ? "int8,narrow,channel=0" : "int7,channel=0"));
        const value_id codes = g.input(g.producer(g.input(nodes_of<ops::conv>(g).at(0), 1)));
        CHECK(g.element(codes) == (is_image ? xq::element_type::uint8 : xq::element_type::int8));
    }
}

TEST_CASE("the report lists the worst layer first, and says why each operator stays in float") {
    const xq::batch_list samples = random_samples({16, side});
    xq::any_graph g = three_layers();
    const xq::quantize_report all = quantized(g, samples, {.min_sqnr = -100});
    REQUIRE(all.layers.size() == 3);
    const xq::quantize_report::layer& worst = all.layers[0];
    CHECK(worst.name + " " + worst.op + " " + worst.weights + " " + worst.activations ==
          "second MatMul int7,channel=0 uint8,tensor");
    CHECK((worst.float_bytes == 64 && worst.bytes == 16 + 16 + 4));
    CHECK(worst.loss.sqnr() + 10 < all.layers[1].loss.sqnr());
    CHECK(all.measured_samples == 32);
    REQUIRE(all.left_in_float.size() == 1);
    CHECK(all.left_in_float[0].name + ": " + all.left_in_float[0].reason == "wave: it has no integer form");

    g = three_layers();
    check_error_contains(xq::quantize_graph(g, samples, {.skip{"unev*", "none"}}).status(),
                         "skip \"none\" matches no whole name");
    const xq::quantize_report fewer = quantized(g, samples, {.skip{"unev*"}});
    CHECK(fewer.layers.size() == 2);
    CHECK(fewer.left_in_float.at(0).name + ": " + fewer.left_in_float[0].reason == "second: skipped by \"unev*\"");
    CHECK(fewer.outputs[0].loss.sqnr() > all.outputs[0].loss.sqnr() + 6);
    CHECK(g.is<ops::matmul>(g.producer(g.outputs()[0])));
}

TEST_CASE("bias correction takes back the mean error of every layout") {
    for (const layer_case& each : layer_cases()) {
        INFO(std::string{each.name});
        sketch original = each.build();
        if (!each.has_bias)
            original.output("shifted", original.plus(original.matmul(original.inputs()[0]), original.weight({side})));
        const xq::batch_list samples{{{original.random(each.input, 3)}}};
        const std::vector<tensor> x = samples.read(0).value().inputs;
        const tensor wanted = run(original, x).back();
        const auto largest_mean_error = [&](bool corrects) {
            xq::any_graph g = original;
            quantized(g, samples,
                      {.weights = scheme("int3,channel=0"),
                       .activations = scheme("uint16"),
                       .observer{},
                       .where = xq::coverage::float_outputs,
                       .correct_biases = corrects});
            const floats found = list(run(g, x).back());
            const std::size_t run = each.has_bias ? xq::dims{wanted.shape()}.size(2).size() : 1;
            floats sums(side);
            for (std::size_t i = 0; i < found.size(); ++i) sums[i / run % side] += found[i] - wanted.values<float>()[i];
            return xq::detail::abs_max(xq::min_max(sums).value());
        };
        CHECK(largest_mean_error(true) < largest_mean_error(false) / 100);
    }
}

TEST_CASE("the pipeline compresses tables, and refuses a scheme before it reads a sample") {
    sketch g;
    const value_id rows =
        g.apply(ops::gather{}, g.constant("table", g.random({50, side})), g.input<std::int64_t>("ids", {3}));
    g.give({g.matmul(rows)});
    const xq::batch_list none;
    check_error_contains(xq::quantize_graph(g, none, {.weights = scheme("q4_0")}).status(), "weights: ONNX holds only");
    check_error_contains(xq::quantize_graph(g, none, {.activations = scheme("int8,channel=1")}).status(),
                         "activations: ");
    check_error_contains(xq::quantize_graph(g, none).status(), "tensor \"ids\": there are no samples");

    const xq::batch_list samples{{{tensor::copy_of(std::vector<std::int64_t>{0, 7, 49})}}};
    const xq::quantize_report report = quantized(g, samples);
    CHECK(report.layers.size() == 2);
    CHECK(!g.is_constant(g.find("table")));
    CHECK(report.outputs[0].loss.sqnr() > 30);
}

TEST_CASE("the pipeline on random graphs") {
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
        INFO(seed);
        const xq::any_graph original = harness::random_graph(seed);
        xq::any_graph g = original;
        const xq::batch_list samples = samples_for(g);
        quantized(g, samples, {.weights = scheme("int16,channel=0"), .activations = scheme("uint16"), .observer{}});
        harness::check_same_outputs(reloaded(g), original, 0.01F);
    }
}

TEST_CASE("quantize_model writes a model, or names the file and leaves none") {
    const files::folder here;
    require_ok(xq::save_onnx(three_layers(), here / "float.onnx"));
    const tensor data = sketch{}.random({40, side});
    require_ok(xq::save_npy(data, here / "x.npy"));
    const xq::data_options given{{(here / "x.npy").string()}};
    const auto job = [&](const char* in, const xq::quantize_options& options = {}) {
        return xq::quantize_model(here / in, here / "out.onnx", given, options);
    };

    check_error_contains(job("float.onnx", {.skip{"*"}}).status(),
                         R"(float.onnx: no layer can be quantized; "first": skipped by "*")");
    const auto report = xq::quantize_model(here / "float.onnx", here / "int8.onnx", given, {.min_sqnr = -100});
    require_ok(report.status());
    CHECK(report.value().samples == 40);
    CHECK(report.value().output_bytes == std::filesystem::file_size(here / "int8.onnx"));
    CHECK(xq::load_onnx(here / "int8.onnx").value().count<ops::quantize_linear>() == 3);
    check_error_contains(job("int8.onnx").status(), "int8.onnx: is quantized already");

    data.writable<float>()[33 * side] = test::nan;
    require_ok(xq::save_npy(data, here / "x.npy"));
    check_error_contains(job("float.onnx").status(), "samples 32 to 39: tensor \"x\": ");
    require_ok(xq::save_npy(data.reshaped({20, 8}), here / "x.npy"));
    check_error_contains(job("float.onnx").status(), "input \"x\"");
    CHECK(!std::filesystem::exists(here / "out.onnx"));
}

}  // namespace quantizing::pipeline
// NOLINTEND(cppcoreguidelines-slicing)
