// With XQUANT_FULL_SIZE set, these take the reference systems' sizes and numbers of steps.
#include "../../examples/train/networks.hpp"

#include <cstdlib>

#include "train/eager_support.hpp"
#include "xquant/passes/floats/prune_to.hpp"
#include "xquant/passes/pipelines.hpp"

namespace eager::networks_test {
namespace {

template <class T>
T sized(T small, T full) {
    return std::getenv("XQUANT_FULL_SIZE") != nullptr ? full : small;  // NOLINT(concurrency-mt-unsafe)
}

std::size_t trainable_values(const nn::layer& model) {
    std::size_t count = 0;
    for (const auto& [name, kept] : model.parameters())
        count += kept->trainable && kept->values.defined() ? kept->values.size() : 0;
    return count;
}

// Trains the layers and the graph on the same batches, and gives the trained graph.
xq::any_graph train_both(nn::layer& model, xq::any_graph g, xq::optimizer rule, const xq::shape& images,
                         std::int64_t classes, int steps) {
    const ops::cross_entropy mean_loss{.of_probabilities = true};
    const xq::value_id scores = g.outputs()[0];
    const xq::value_id loss = g.apply(mean_loss, scores, g.input<std::int64_t>("labels", {g.symbol("batch")}));
    xq::trainer whole = require_ok(xq::trainer::open(g, loss, rule));

    nn::generator random{2};
    std::vector<float> losses;
    model.set_training(true);
    for (int step = 0; step < steps; ++step) {
        CAPTURE(step);
        const tensor x = drawn(random, images, std::uniform_real_distribution<float>{});
        const tensor labels = drawn(random, {images[0]}, std::uniform_int_distribution<std::int64_t>{0, classes - 1});
        nn::tape on;
        const nn::variable its_loss = nn::apply(mean_loss, model(on.input(x)), on.input(labels));
        require_ok(on.backward(its_loss));
        REQUIRE(nn::update(model, rule).message() == "");
        losses.push_back(require_ok(whole.step({x, labels})));
        check_close(require_ok(on.values(its_loss)), tensor::scalar(losses.back()), 1e-5F, 1e-8F);
    }
    model.set_training(false);
    CHECK(losses.front() != losses.back());
    xq::any_graph trained = whole.trained();
    REQUIRE(xq::prune_to{{"output"}}(trained).message() == "");
    return trained;
}

std::vector<std::pair<std::string, float>> thresholds_in(const xq::any_graph& g) {
    std::vector<std::pair<std::string, float>> found;
    for (const xq::node_id node : g.nodes()) {
        if (const auto threshold = xq::recorded_threshold(g, g.name(g.result(node))))
            found.emplace_back(g.op(node).name(), *threshold);
    }
    return found;
}

TEST_CASE("the example networks have the reference systems' numbers of trainable values") {
    nn::generator random;
    CHECK(trainable_values(networks::lenet(random)) == 61654);
    CHECK(trainable_values(networks::mobilenet_v1(random, 50)) == 3258226);
    CHECK(trainable_values(networks::mobilenet_v2(random, 50)) == 2289010);
}

TEST_CASE("lenet_eager_and_static_qat_losses_match, and lenet_saved_op_types_and_out_thresholds_match (F9)") {
    using paddle = xq::scheme<xq::symmetric, xq::narrow_ints<8>, xq::per_tensor, xq::conventions::paddle>;
    nn::generator random{1};
    nn::sequential model = networks::lenet(random);
    for (const auto& [name, kept] : model.parameters()) {
        if (name.ends_with("weight")) kept->values = normal(random, kept->values.shape(), 0.01F);
    }
    const xq::dims images{xq::dim{}, 1, 28, 28};
    const nn::quantization_options settings{.weights = paddle{}, .activations = paddle{}};
    xq::any_graph g = require_ok(nn::trace(model, images));
    const xq::insert_fake_quant insert{paddle{}, paddle{}, settings.observer, xq::coverage::layers};
    REQUIRE((insert | xq::observe_outputs{})(g).message() == "");
    REQUIRE(model.make_quantization_aware(settings).message() == "");
    g = train_both(model, g, xq::adam{.learning_rate = 0.1F}, {sized(4, 32), 1, 28, 28}, 10, sized(4, 312));

    const files::folder folder;
    REQUIRE(nn::save_for_inference(model, images, folder / "eager.onnx", nn::saved_form::fake_quant).message() == "");
    REQUIRE(nn::save_for_inference(g, folder / "static.onnx", nn::saved_form::fake_quant).message() == "");
    const xq::graph from_layers = require_ok(xq::load_onnx(folder / "eager.onnx"));
    const xq::graph from_graph = require_ok(xq::load_onnx(folder / "static.onnx"));
    CHECK(thresholds_in(from_layers).size() == 15);
    CHECK(thresholds_in(from_layers) == thresholds_in(from_graph));
    const tensor x = normal(random, {2, 1, 28, 28});
    check_close(output_of(from_layers, x), output_of(model, x));
    check_close(output_of(from_graph, x), output_of(model, x));
}

void check_mobilenet(nn::sequential (*make)(nn::generator&, std::size_t, std::size_t), std::size_t convolutions) {
    nn::generator random{3};
    const std::size_t thinning = sized(8U, 1U);
    const int side = sized(33, 224);
    nn::sequential model = make(random, 50, thinning);
    const xq::dims images{xq::dim{}, 3, side, side};
    const xq::any_graph traced = require_ok(nn::trace(model, images));
    CHECK(traced.count<ops::conv>() == convolutions);
    const xq::sgd momentum{.learning_rate = 0.001F, .momentum = 0.99F, .l2_decay = 0.1F};
    const xq::any_graph trained = train_both(model, traced, momentum, {sized(2, 4), 3, side, side}, 50, sized(3, 11));

    const files::folder folder;
    REQUIRE(xq::save_onnx(trained, folder / "net.onnx").message() == "");
    REQUIRE(nn::save_state(model, folder / "net.safetensors").message() == "");
    xq::graph saved = require_ok(xq::load_onnx(folder / "net.onnx"));
    const tensor x = drawn(random, {1, 3, side, side}, std::uniform_real_distribution<float>{});
    const tensor expected = output_of(saved, x);

    nn::sequential fresh = make(random, 50, thinning);
    CHECK(output_of(fresh, x) != expected);
    REQUIRE(nn::load_state(fresh, folder / "net.safetensors").message() == "");
    check_close(output_of(fresh, x), expected);
    nn::graph_layer loaded{saved};
    check_close(output_of(loaded, x), expected);
    REQUIRE((xq::optimize{} | xq::fuse{})(saved).message() == "");
    CHECK_FALSE(has(saved, "BatchNormalization"));
    check_close(output_of(saved, x), expected, 1e-5F, 1e-5F);
}

TEST_CASE("mobilenet_v1_eager_and_traced_losses_match, and _{eager,loaded_layer,predictor}_matches_saved_graph") {
    check_mobilenet(networks::mobilenet_v1, 27);
}

TEST_CASE("mobilenet_v2_eager_and_traced_losses_match, and _{eager,loaded_layer,predictor}_matches_saved_graph") {
    check_mobilenet(networks::mobilenet_v2, 53);
}

TEST_CASE("the residual network gets a fake-quant on each of its 5 weights and 3 activations") {
    nn::generator random;
    nn::sequential model = networks::residual(random, 4);
    xq::any_graph g = require_ok(nn::trace(model, {xq::dim{}, 1, 4, 4}));
    REQUIRE(xq::insert_fake_quant{.where = xq::coverage::layers}(g).ok());
    CHECK(g.count<ops::fake_quant>() == 8);
}

}  // namespace
}  // namespace eager::networks_test
