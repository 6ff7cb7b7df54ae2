#include <xtensor/generators/xbuilder.hpp>
#include <xtensor/misc/xmanipulation.hpp>

#include "train/eager_support.hpp"
#include "xquant/ops/control.hpp"
#include "xquant/passes/quantizing/set_threshold.hpp"
#include "xquant/train/eager/arrays.hpp"

namespace eager::layers_test {
namespace {

nn::variable mean_of(nn::variable x) { return nn::apply(ops::reduce_mean{.keep_dims = false}, x); }

void train_on(nn::layer& model, const tensor& x, xq::optimizer rule, int steps) {
    model.set_training(true);
    for (int step = 0; step < steps; ++step) {
        nn::tape on;
        require_ok(on.backward(mean_of(model(on.input(x)))));
        REQUIRE(nn::update(model, rule).message() == "");
    }
    model.set_training(false);
}

nn::sequential conv_norm_pool(nn::generator& random) {
    return {nn::conv{random, 2, 4, {.kernel{3, 3}, .bias = false}}, nn::batch_norm{4}, nn::relu(), nn::max_pool(2, 2)};
}

TEST_CASE("layers take and give xtensor's arrays, and a parameter used twice gets both gradients") {
    nn::generator random;
    nn::linear twice{random, 1, 1, {.bias = false}};
    twice.weight().values = nn::to_tensor(xt::ones<double>({1, 1}) * 3);
    const xt::xarray<float> x{{1, 2}};
    CHECK(require_ok(nn::predict(twice, xt::transpose(x))) == xt::transpose(x) * 3);

    nn::tape on;
    const nn::variable given = nn::input(on, xt::ones<float>({1, 1}) * 2);
    const std::vector<tensor> also = require_ok(on.backward(twice(twice(given)), {given}));
    CHECK(also[0].values<float>()[0] == 9);
    CHECK(require_ok(nn::to_array(twice.weight().gradient))(0, 0) == 12);
    CHECK(nn::to_array<int>(given).status().message() == "the tensor is float32, not int32");
}

TEST_CASE("a mistake on a tape names its layer, and a loss that is not finite stops backward") {
    nn::generator random;
    nn::sequential model{nn::relu(), nn::linear{random, 3, 2}};
    CHECK(nn::predict(model, xt::ones<float>({1, 4}))
              .status()
              .message()
              .starts_with(R"(node "1" (Gemm) on float32[1, 4])"));
    nn::conv odd{random, 3, 4, {.groups = 2}};
    CHECK(nn::predict(odd, xt::ones<float>({1, 3, 1, 1})).status().message().ends_with("inputs and its outputs"));

    nn::tape on;
    const nn::variable loss = mean_of(model(on.input(normal(random, {1, 3})))) * INFINITY;
    CHECK(on.backward(loss).status().message() == "the loss is not finite: training has diverged");
    nn::tape other;
    CHECK(on.values(loss + other.input(tensor::scalar(1.0F))).status().message() == "a variable is of another tape");
}

TEST_CASE("linear_state_reload_gives_same_{output,loss}") {
    nn::generator random{4};
    const auto make = [&] { return nn::sequential{nn::linear{random, 32, 64}, nn::relu()}; };
    nn::sequential model = make();
    model.parameters()[0].parameter->values = tensor::copy_of(std::vector(32 * 64, 0.99F)).reshaped({32, 64});
    model.parameters()[1].parameter->values = tensor::copy_of(std::vector(64, 0.5F));
    const tensor x = normal(random, {30, 10, 32});
    const tensor untrained = output_of(model, x);
    train_on(model, x, xq::adam{.learning_rate = 0.1F}, 3);
    const auto with_loss = [&](const std::vector<nn::variable>& given) {
        const nn::variable y = model(given[0]);
        return std::vector{y, mean_of(y)};
    };
    const std::vector<tensor> traced =
        require_ok(xq::evaluate(require_ok(nn::trace(with_loss, {{x.type(), x.shape()}})), {x}));
    CHECK(traced[0] != untrained);

    const files::folder folder;
    REQUIRE(nn::save_state(model, folder / "state.safetensors").message() == "");
    nn::sequential fresh = make();
    REQUIRE(nn::load_state(fresh, folder / "state.safetensors").message() == "");
    nn::tape on;
    const nn::variable y = fresh(on.input(x));
    check_close(require_ok(on.values(y)), traced[0]);
    check_close(require_ok(on.values(mean_of(y))), traced[1]);
}

TEST_CASE("a state holds thresholds, and one that does not fit changes nothing") {
    nn::generator random{5};
    const tensor x = normal(random, {4, 2, 6, 6});
    nn::sequential model = conv_norm_pool(random);
    nn::sequential fresh = conv_norm_pool(random);
    REQUIRE(model.make_quantization_aware().ok());
    train_on(model, x, xq::sgd{}, 2);
    const files::folder folder;
    const files::path path = folder / "state.safetensors";
    REQUIRE(nn::save_state(model, path).message() == "");

    const tensor before = output_of(fresh, x);
    CHECK(
        nn::load_state(fresh, path).message().ends_with(R"(tensor "0.input.offset": the model has no such parameter)"));
    CHECK(output_of(fresh, x) == before);
    REQUIRE(fresh.make_quantization_aware().ok());
    REQUIRE(nn::load_state(fresh, path).message() == "");
    CHECK(output_of(fresh, x) == output_of(model, x));

    nn::sequential wider{nn::conv{random, 2, 5}, nn::relu()};
    CHECK(nn::load_state(wider, path)
              .message()
              .ends_with("it is float32[4, 2, 3, 3], but the model's is float32[5, 2, 1, 1]"));
}

TEST_CASE(
    "decomposed_graph_has_no_composite_ops, saved_graph_keeps_conv_bn_relu_pool, "
    "loaded_model_matches_decomposed_run: _{plain,hook}") {
    for (const bool hooked : {false, true}) {
        CAPTURE(hooked);
        nn::generator random{6};
        const tensor x = normal(random, {4, 2, 6, 6});
        nn::sequential model = conv_norm_pool(random);
        const tensor plain = output_of(model, x);
        if (hooked) model.add_post_hook([](nn::layer& /*self*/, nn::variable /*x*/, nn::variable y) { return y * 2; });

        nn::tape on{{.decomposes = true}};
        const nn::variable given = on.input(x);
        const nn::variable y = model(given);
        const tensor gradient = require_ok(on.backward(mean_of(y), {given}))[0];
        for (const char* name : {"BatchNormalization", "BatchNormalizationGrad", "Relu", "ActivationGrad", "Pow",
                                 "Expand", "Unsqueeze", "ReduceMean"}) {
            CHECK_MESSAGE(!has(on.graph(), name), name);
        }
        nn::tape whole;
        const nn::variable again = whole.input(x);
        check_close(gradient, require_ok(whole.backward(mean_of(model(again)), {again}))[0], 1e-5F, 1e-8F);
        CHECK(has(whole.graph(), "BatchNormalizationGrad"));
        CHECK(has(whole.graph(), "ActivationGrad"));

        const files::folder folder;
        REQUIRE(nn::save_for_inference(model, x.shape(), folder / "net.onnx").message() == "");
        const xq::graph saved = require_ok(xq::load_onnx(folder / "net.onnx"));
        for (const char* name : {"Conv", "BatchNormalization", "Relu", "MaxPool"})
            CHECK_MESSAGE(has(saved, name), name);
        const tensor loaded = output_of(saved, x);
        check_close(loaded, require_ok(on.values(y)));
        CHECK(loaded.values<float>()[0] == plain.values<float>()[0] * (hooked ? 2.0F : 1.0F));
    }
}

TEST_CASE("decompose keeps each composite operator's values") {
    nn::generator random{7};
    xq::any_graph g;
    const auto x = g.input<float>("x", {g.symbol("n"), 3, 2});
    const auto list = [&](const std::vector<std::int64_t>& values) { return g.constant("", values); };
    const auto give = [&](xq::value_id value) { g.output("y" + std::to_string(g.outputs().size()), value); };
    const auto positive = g.apply(ops::abs{}, x);
    for (const float exponent : {1.0F, 2.0F, 5.0F, -3.0F})
        give(g.apply(ops::pow{}, x, g.constant("", tensor::scalar(exponent))));
    give(g.apply(ops::pow{}, positive, g.constant("", tensor::scalar(-2.5F))));
    give(g.apply(ops::unsqueeze{}, x, list({-1, 1})));
    give(g.apply(ops::expand{}, x, list({2, 1, 1, 1})));
    give(g.apply(ops::reduce_mean{.keep_dims = false}, g.apply(ops::relu{}, x), list({0, 2})));
    const auto each = [&] { return g.constant("", drawn(random, {3}, std::uniform_real_distribution<float>{1, 2})); };
    const xq::node_id norm = g.add({.op = ops::batch_normalization{.training_mode = true},
                                    .inputs{x, each(), each(), each(), each()},
                                    .results{"", "", ""}});
    for (std::size_t i = 0; i < 3; ++i) give(g.result(norm, i));

    const tensor values = normal(random, {4, 3, 2});
    const std::vector<tensor> before = require_ok(xq::evaluate(g, {values}));
    REQUIRE(xq::decompose{}(g).message() == "");
    for (const char* name : {"BatchNormalization", "Relu", "Pow", "Expand", "Unsqueeze", "ReduceMean"})
        CHECK_MESSAGE(!has(g, name), name);
    const std::vector<tensor> after = require_ok(xq::evaluate(g, {values}));
    for (std::size_t i = 0; i < before.size(); ++i) check_close(after[i], before[i], 1e-5F, 1e-6F);
}

TEST_CASE("export_marks_skip_quant_ops, and export_onnx_format_has_linear_ops_and_int8_weights") {
    nn::generator random{8};
    nn::sequential model{nn::conv_transpose{random, 2, 4, {.kernel{2, 2}, .groups = 2}}, nn::relu(), nn::flatten()};
    model.append(nn::linear{random, 36, 3}).skip_quant = true;
    REQUIRE(model.make_quantization_aware().ok());
    const tensor x = normal(random, {4, 2, 2, 2}, 0.3F);
    const files::folder folder;
    CHECK(nn::save_for_inference(model, x.shape(), folder / "net.onnx").message() ==
          R"(tensor "input": its range was never observed or set)");
    CHECK(folder.entries() == 0);

    train_on(model, x, xq::sgd{}, 2);
    REQUIRE(nn::save_for_inference(model, {xq::dim{}, 2, 2, 2}, folder / "net.onnx").message() == "");
    const xq::graph saved = require_ok(xq::load_onnx(folder / "net.onnx"));
    for (const xq::node_id node : saved.nodes()) {
        CHECK(saved.op(node).domain() == "");
        if (!saved.weights(node)) continue;
        const bool is_float = saved.is<ops::gemm>(node);
        CHECK(saved.annotations.contains("skip_quant:" + saved.name(saved.result(node))) == is_float);
        const xq::value_id codes = saved.input(saved.producer(saved.input(node, 1)));
        CHECK(saved.values(codes).type() == (is_float ? xq::element_type::undefined : xq::element_type::int8));
    }
    CHECK(saved.count<ops::quantize_linear>() == 1);
    check_close(output_of(saved, x), output_of(model, x), 0, 1e-3F);  // Biases are rounded too.
}

TEST_CASE("export_removes_observers_in_sub_graphs, of a graph that is a layer") {
    nn::generator random{9};
    xq::any_graph g;
    const auto x = g.apply(ops::matmul{}, g.input<float>("x", {2, 3}), g.constant("w", normal(random, {3, 3})));
    const auto branch = [&](const xq::operation& op) { return g.body([&] { g.output("z", g.apply(op, x)); }); };
    const std::vector bodies{branch(ops::relu{}), branch(ops::neg{})};
    g.output("y",
             g.result(g.add({.op = ops::if_else{}, .inputs{g.constant("", tensor::scalar(true))}, .bodies = bodies})));
    const tensor values = normal(random, {2, 3});
    const tensor expected = output_of(g, values);
    REQUIRE((xq::observe_outputs{} | xq::set_threshold{"*", {2}})(g).message() == "");
    nn::graph_layer model{g};
    CHECK(output_of(model, values) == expected);
    CHECK(require_ok(nn::trace(model, {2, 3})).count<ops::fake_quant>() == 4);

    const files::folder folder;
    REQUIRE(nn::save_for_inference(model, {2, 3}, folder / "net.onnx", nn::saved_form::fake_quant).message() == "");
    const xq::graph saved = require_ok(xq::load_onnx(folder / "net.onnx"));
    CHECK(saved.count<ops::fake_quant>() == 0);
    CHECK(xq::recorded_threshold(saved, "Relu") == 2.0F);
    CHECK(output_of(saved, values) == expected);
}

TEST_CASE("a loaded graph trains, with quantization, as the layers that it came from") {
    nn::generator random{10};
    const tensor x = normal(random, {4, 2, 6, 6});
    nn::sequential model = conv_norm_pool(random);
    nn::graph_layer loaded{require_ok(nn::trace(model, x.shape()))};
    const tensor untrained = output_of(model, x);
    for (nn::layer* each : std::vector<nn::layer*>{&model, &loaded}) {
        REQUIRE(each->make_quantization_aware().message() == "");
        train_on(*each, x, xq::sgd{.learning_rate = 0.1F}, 3);
    }
    CHECK(output_of(model, x) != untrained);
    check_close(output_of(loaded, x), output_of(model, x));
}

}  // namespace
}  // namespace eager::layers_test
