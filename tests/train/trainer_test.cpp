// The pass that adds gradients, the optimizers, the trainer and fine-tuning.
#include <doctest/doctest.h>

#include "support/threads.hpp"
#include "train/slopes.hpp"
#include "xquant/ops/standard.hpp"
#include "xquant/train/finetune/finetune_graph.hpp"

namespace trainer_test {

namespace ops = xq::ops;
using doctest::Approx, doctest::Contains;
using slopes::floats, slopes::integers, slopes::list_of, slopes::spread;
using list = std::vector<float>;

struct cube {
    static constexpr auto name = "Cube";
    static constexpr xq::op_facts facts{.domain = "mine"};

    static xq::error forward(xq::evaluation& node) {
        const auto x = node.input<float>(0);
        for (std::size_t i = 0; i < x.size(); ++i) node.output<float>()[i] = x[i] * x[i] * x[i];
        return {};
    }
};

void gradient(const cube& /*op*/, xq::backward_step& node) {
    const xq::value_id square = node.apply(ops::mul{}, node.input(), node.input());
    node.give(0, node.apply(ops::mul{}, node.incoming(), node.apply(ops::mul{}, square, node.number(3))));
}

doctest::String said(const auto& outcome) { return outcome.status().message().c_str(); }

TEST_CASE("gradients sum over readers, are zero where the loss does not depend, and take a user's operator") {
    xq::any_graph g;
    const auto x = g.input<float>("x", {g.symbol("n")});
    const auto unused = g.input<float>("unused", {1});
    const auto cubed = g.result(g.add({.op = cube{}, .inputs{x}, .name = "mine"}));
    const auto loss = g.apply(ops::add{}, cubed, g.apply(ops::mul{}, x, x));
    CHECK(said(xq::add_gradients(g, loss, {x})) == "node \"mine\" (Cube): the operator has no gradient");
    CHECK(g.nodes().size() == 3);
    CHECK(said(xq::add_gradients(g, loss, {xq::value_id{}})) == Contains("not of this graph"));

    const auto found = xq::add_gradients(g, loss, {x, unused, cubed}, xq::standard_gradients().with<cube>()).value();
    for (const xq::value_id each : found) g.output("d" + std::to_string(g.outputs().size()), each);
    const auto made = slopes::run(g, {floats({1, -2}), floats({5})});
    CHECK(list_of(made[0]) == list{5, 8});
    CHECK(list_of(made[1]) == list{0});
    CHECK(list_of(made[2]) == list{1, 1});
}

TEST_CASE("a gradient that would be incomplete is an error") {
    const xq::tensor two = floats({1, 2});
    slopes::one_node norm{ops::batch_normalization{.training_mode = true}, {spread({3, 2}), two, two, two, two}, 5, 3};
    xq::any_graph& g = norm.g;
    const xq::value_id mean = g.result(g.nodes()[0], 1);
    CHECK(said(xq::add_gradients(g, g.outputs()[0], {g.inputs()[3]})) == Contains("no gradient for input 3"));
    CHECK(said(xq::add_gradients(g, mean, {g.inputs()[0]})) == Contains("no gradient through result 1"));
    const xq::value_id one = g.constant("", xq::tensor::scalar(1.0F));
    const auto rounded = g.apply(ops::dequantize_linear{}, g.apply(ops::quantize_linear{}, g.inputs()[0], one), one);
    CHECK(said(xq::add_gradients(g, rounded, {g.inputs()[0]})) == Contains("(DequantizeLinear): the operator has no"));
}

TEST_CASE("optimizers take the steps that their formulas give") {
    list p{1, -2};
    xq::optimizer heavy = xq::sgd{.learning_rate = 0.5F, .momentum = 0.5F, .l2_decay = 0.25F};
    REQUIRE(heavy.update(0, p, list{1, 0}).ok());  // v = 1.25, -0.5
    CHECK(p == list{0.375F, -1.75F});
    REQUIRE(heavy.update(0, p, list{0, 1}, 2).ok());  // v = 0.71875, 0.3125
    CHECK(p == list{-0.34375F, -2.0625F});
    CHECK_FALSE(heavy.update(0, p, list{1}).ok());

    p = {1, 1};
    xq::optimizer adaptive = xq::adam{.learning_rate = 0.1F, .beta1 = 0.5F, .beta2 = 0.75F};
    REQUIRE(adaptive.update(3, p, list{4, 0}).ok());  // m = 2, v = 4
    CHECK(p[0] == Approx(0.9));
    REQUIRE(adaptive.update(3, p, list{-2, 0}).ok());  // m = 0, v = 4
    CHECK(p[0] == Approx(0.9));
    REQUIRE(adaptive.update(3, p, list{2, 0}).ok());  // m = 1, v = 4
    CHECK(p[0] == Approx(0.9 - 0.1 * (8.0 / 7) / std::sqrt(4 * 64.0 / 37)));
    CHECK(p[1] == 1);
    CHECK_FALSE(xq::optimizer{xq::sgd{.learning_rate = -1}}.update(0, p, p).ok());
    CHECK_FALSE(xq::optimizer{xq::adam{.beta2 = 1}}.update(0, p, p).ok());
}

// Two of relu(BN(conv 3x3) + BN(conv 1x1)), and a linear layer.
struct residual {
    residual(std::size_t channels, std::size_t side, const std::optional<xq::observer_settings>& observer) {
        xq::value_id x = g.input<float>("x", {g.symbol("n"), 1, side, side});
        const xq::value_id labels = g.input<std::int64_t>("labels", {g.symbol("n")});
        const auto weight = [&](const xq::shape& extents, float low = -0.5F) {
            return g.constant("w", spread(extents, low, 0.6F, static_cast<std::uint32_t>(g.constants().size())));
        };
        const auto branch = [&](std::int64_t pad) {
            const xq::value_id w = weight({channels, g.shape(x)[1].size(), 2 * pad + 1, 2 * pad + 1});
            xq::node_spec norm{ops::batch_normalization{}, {g.apply(ops::conv{{.pads{pad, pad, pad, pad}}}, x, w)}};
            for (int i = 0; i < 4; ++i) norm.inputs.push_back(weight({channels}, 0.2F));
            return g.result(g.add(norm));
        };
        for (int block = 0; block < 2; ++block) {
            const xq::value_id wide = branch(1);
            x = g.apply(ops::relu{}, g.apply(ops::add{}, wide, branch(0)));
        }
        const xq::value_id w = weight({channels * side * side, 3});
        const xq::value_id scores = g.apply(ops::matmul{}, g.apply(ops::flatten{}, x), w);
        g.output("loss", g.apply(ops::cross_entropy{}, scores, labels));
        REQUIRE(xq::insert_fake_quant{.observer = observer, .where = xq::coverage::layers}(g).message() == "");
    }

    [[nodiscard]] xq::trainer open(const xq::optimizer& rule, const xq::training_options& options = {}) const {
        auto made = xq::trainer::open(g, g.outputs()[0], rule, options);
        REQUIRE(said(made) == "");
        return std::move(made).value();
    }

    xq::any_graph g;
};

std::size_t quantized_inputs(const xq::any_graph& g, xq::node_id node) {
    std::size_t count = 0;
    for (xq::value_id input : g.inputs(node)) {
        if (g.is<ops::flatten>(g.producer(input))) input = g.input(g.producer(input));
        count += g.is<ops::fake_quant>(g.producer(input)) ? 1U : 0U;
    }
    return count;
}

TEST_CASE("transform_residual_gradients_read_the_same_tensors") {
    const xq::observer_settings windowed{.kind = xq::observer_kind::windowed, .window = 4};
    for (const auto& observer : {std::optional<xq::observer_settings>{}, std::optional{windowed}}) {
        const xq::trainer pupil = residual{2, 4, observer}.open(xq::adam{});
        const xq::any_graph& g = pupil.step_graph();
        CHECK(g.count<ops::fake_quant>() == 8);
        std::size_t layers = 0;
        std::size_t backward_reads = 0;
        bool is_backward = false;
        for (const xq::node_id node : g.nodes()) {
            is_backward = is_backward || g.is<ops::cross_entropy>(node);
            if (!is_backward && g.weights(node)) {
                ++layers;
                CHECK(quantized_inputs(g, node) == 2);
            }
            const bool makes_products = g.op(node).name() == "ConvWeightGrad" || g.op(node).name() == "FlipWeight";
            if (!is_backward || !(makes_products || g.is<ops::gemm>(node))) continue;
            backward_reads += quantized_inputs(g, node);
        }
        CHECK(layers == 5);
        // x and w for four weight gradients, w for the second block's two inputs, and both for the linear layer.
        CHECK(backward_reads == 8 + 2 + 2);
    }
}

TEST_CASE("a trainer lowers the loss, and carries statistics and ranges into the trained graph") {
    const residual net{2, 4, xq::observer_settings{}};
    CHECK(xq::trainable_constants(net.g).size() == 13);
    xq::trainer pupil = net.open(xq::adam{0.03F});
    const std::vector<xq::tensor> fed{spread({4, 1, 4, 4}), integers({0, 1, 2, 0})};
    const float first = pupil.step(fed).value();
    CHECK(pupil.step({spread({1, 1, 4, 4}, -8, 8), integers({1})}).ok());
    for (int step = 0; step < 40; ++step) REQUIRE(pupil.step(fed).ok());
    const xq::any_graph trained = pupil.trained();
    CHECK(slopes::run(trained, fed)[0].values<float>()[0] < first / 10);
    const list widest = list_of(trained.values(trained.find("x.state")));
    CHECK(widest.at(0) == Approx(-7.6));
    CHECK(widest.at(1) == Approx(7.4));

    CHECK(said(pupil.step({fed[0], integers({0, 1, 3, 0})})) == Contains("sample 2 has the label 3"));
    CHECK(slopes::run(pupil.trained(), fed) == slopes::run(trained, fed));
}

TEST_CASE("a step moves running statistics by the momentum, and a diverging loss stops it") {
    xq::any_graph g;
    const auto x = g.input<float>("x", {2, 1});
    const auto one = g.constant("one", floats({1}));  // as the scale, the mean and the variance
    const auto y =
        g.apply(ops::batch_normalization{.momentum = 0.75F}, x, one, g.constant("bias", floats({0})), one, one);
    const auto loss = g.apply(ops::reduce_sum{}, g.apply(ops::exp{}, y));
    auto pupil = xq::trainer::open(g, loss, xq::sgd{1}).value();
    CHECK(pupil.step({floats({2, 8}).reshaped({2, 1})}).value() == Approx(2 * std::cosh(1)));
    const xq::any_graph trained = pupil.trained();
    const auto input = [&](std::size_t i) { return list_of(trained.values(trained.input(trained.producer(y), i)))[0]; };
    CHECK(input(1) == Approx(1 - 2 * std::sinh(1)));
    CHECK(input(2) == Approx(-2 * std::cosh(1)));
    CHECK(input(3) == 2);
    CHECK(input(4) == 3);
    CHECK(said(pupil.step({floats({2, INFINITY}).reshaped({2, 1})})) == "the loss has diverged: it is NaN");
    CHECK(said(xq::trainer::open(g, y, xq::sgd{})) == Contains("one float32"));
    CHECK(said(xq::trainer::open(g, loss, xq::sgd{}, {.parameters{x}})) == Contains("constant"));
}

TEST_CASE("training gives the same bits on any number of threads") {
    const residual net{8, 32, xq::observer_settings{}};
    std::size_t shared = 0;
    const auto on_threads = [&](std::size_t threads, const std::function<void()>& work) {
        ++shared;
        test::run_on_threads(threads, work);
    };
    xq::trainer alone = net.open(xq::sgd{});
    xq::trainer together = net.open(xq::sgd{}, {.job{3, on_threads}});
    const std::vector<xq::tensor> fed{spread({16, 1, 32, 32}), integers(std::vector<std::int64_t>(16, 1))};
    CHECK(alone.step(fed).value() == together.step(fed).value());
    CHECK(shared > 10);
    const xq::any_graph a = alone.trained();
    const xq::any_graph b = together.trained();
    for (const xq::value_id each : a.constants()) CHECK(a.values(each) == b.values(each));
}

// Two untrained layers and a softmax. A sample's class is the largest of its first three values.
struct task {
    explicit task(std::size_t fixed_batch = 0, const xq::operation& between = ops::relu{}, xq::any_graph empty = {})
        : g{std::move(empty)} {
        const auto x = g.input<float>("x", {fixed_batch != 0 ? xq::dim{fixed_batch} : g.symbol("n"), 4});
        const auto hidden = g.apply(between, g.apply(ops::gemm{}, x, g.constant("w1", spread({4, 12}, -1, 1))));
        g.output("y", g.apply(ops::softmax{}, g.apply(ops::gemm{}, hidden, g.constant("w2", spread({12, 3}, -1, 1)))));
        const std::size_t rows = fixed_batch != 0 ? fixed_batch : 10;
        for (std::size_t i = 0; i < 60; ++i) {
            const float* const row = &all.values<float>()[4 * i];
            labels.push_back(std::max_element(row, row + 3) - row);
            if (i % rows == 0) samples.add({xq::tensor::copy_of(xq::view<const float>{row, {rows, 4}})});
        }
    }

    xq::result<xq::finetune_report, xq::error> tune(float rate = 0.1F, std::uint64_t seed = 0) {
        xq::finetune_options options{.epochs = 6, .seed = seed, .batch = 8, .learning_rate = rate};
        options.quantizing.weights = xq::parse_scheme("int4,tensor").value();
        options.quantizing.observer = {};
        return xq::finetune_graph(g, samples, labels, options);
    }

    xq::any_graph g;
    xq::tensor all = spread({60, 4}, -2, 2, 5);
    xq::batch_list samples;
    std::vector<std::int64_t> labels;
};

TEST_CASE("fine-tuning learns, exports standard operators, and repeats from its seed") {
    task open;
    const auto made = open.tune();
    REQUIRE(said(made) == "");
    const xq::finetune_report& report = made.value();
    CHECK(report.steps == 48);
    CHECK(report.quantized_layers == 2);
    CHECK(report.trained_loss < report.calibrated_loss / 4);
    for (const xq::node_id node : open.g.nodes()) CHECK(open.g.op(node).domain().empty());
    CHECK(open.g.inputs().size() == 1);
    const std::vector<xq::tensor> outputs = slopes::run(open.g, {open.all});
    REQUIRE(outputs.size() == 1);
    double loss = 0;
    for (std::size_t i = 0; i < 60; ++i)
        loss -= std::log(outputs[0].values<float>()[3 * i + static_cast<std::size_t>(open.labels[i])]) / 60;
    CHECK(loss == Approx(report.trained_loss).epsilon(0.02));

    CHECK(task{}.tune().value().epoch_losses == report.epoch_losses);
    CHECK(task{}.tune(0.1F, 1).value().epoch_losses != report.epoch_losses);
    // In runs of 3, a step of 8 ends with a padded one.
    CHECK(task{3}.tune().value().epoch_losses[0] == Approx(report.epoch_losses[0]).epsilon(0.01));
}

TEST_CASE("a fine-tuned graph keeps its set of operators") {
    task kept{0, ops::relu{}, xq::graph{}};
    REQUIRE(said(kept.tune()) == "");
    REQUIRE(xq::verify(kept.g).ok());
    kept.g.apply(cube{}, kept.g.find("x"));
    CHECK(xq::verify(kept.g).message().ends_with("the operator is not in this graph's set"));
}

TEST_CASE("fine-tuning gives an overridden layer its own scheme") {
    task mixed;
    xq::finetune_options options{.batch = 8};
    options.quantizing.observer = {};
    options.quantizing.overrides = {{"w1", xq::parse_scheme("int4,tensor").value()}};
    REQUIRE(said(xq::finetune_graph(mixed.g, mixed.samples, mixed.labels, options)) == "");
    CHECK(mixed.g.element(mixed.g.find("w1.codes")) == xq::element_type::int4);
    CHECK(mixed.g.element(mixed.g.find("w2.codes")) == xq::element_type::int8);
}

TEST_CASE("fine-tuning names what stops it, and leaves the graph") {
    task wild;
    CHECK(said(wild.tune(1000)) == Contains("diverged"));
    wild.labels[41] = 3;
    CHECK(said(wild.tune()) == "sample 41 has the label 3, but the model's classes are 0 to 2");
    wild.labels.pop_back();
    CHECK(said(wild.tune()) == "there are 59 labels for 60 samples");
    CHECK(wild.g.nodes().size() == 4);
    CHECK(said(task{0, cube{}}.tune()) == Contains("(Cube): the operator has no gradient"));
}

}  // namespace trainer_test
