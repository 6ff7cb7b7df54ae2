// Dropout in fine-tuning: active in the training steps, and nowhere else.
#include <doctest/doctest.h>

#include <algorithm>
#include <format>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/threads.hpp"
#include "train/slopes.hpp"
#include "xquant/ops/standard.hpp"
#include "xquant/train/finetune/finetune_graph.hpp"

namespace dropout_test {

namespace ops = xq::ops;
using doctest::Approx;
using xq::value_id;
using xq::detail::seeded_dropout;

constexpr std::size_t width = 8;
constexpr std::size_t sample_count = 64;

xq::job_options make_job(std::size_t thread_count) {
    return {.threads = thread_count, .run_on_threads = test::run_on_threads};
}

// Builds a network on an input "x" of `width` features. Without a ratio, it leaves out every Dropout.
struct network_builder {
    explicit network_builder(std::optional<float> dropout_ratio, std::optional<bool> is_training = {})
        : ratio{dropout_ratio}, training_mode{is_training} {}

    value_id add_constant(const std::string& name, const xq::shape& extents, float low = -1) {
        return g.constant(name, slopes::spread(extents, low, 1, ++seed));
    }
    value_id add_layer(const std::string& name, value_id input) {
        return g.result(
            g.add({.op = ops::matmul{}, .inputs{input, add_constant(name + ".w", {width, width})}, .name = name}));
    }
    value_id add_batch_norm(value_id input) {
        const auto add_channels = [&] { return add_constant("", {width}, 0.5F); };
        return g.result(g.add({.op = ops::batch_normalization{},
                               .inputs{input, add_channels(), add_channels(), add_channels(), add_channels()}}));
    }
    value_id add_dropout(value_id input) {
        if (!ratio) return input;
        const value_id mode = training_mode ? g.constant("", xq::tensor::scalar(*training_mode)) : value_id{};
        return g.apply(ops::dropout{}, input, g.constant("", xq::tensor::scalar(*ratio)), mode);
    }

    std::optional<float> ratio;
    std::optional<bool> training_mode;
    std::uint32_t seed = 0;
    xq::any_graph g;
    value_id x = g.input<float>("x", {g.symbol("n"), width});
};

using topology = std::function<value_id(network_builder&)>;

value_id add_perceptron(network_builder& net) {
    return net.add_layer("b", net.add_dropout(net.g.apply(ops::relu{}, net.add_layer("a", net.x))));
}

struct tuned_network {
    xq::any_graph g;
    xq::result<xq::finetune_report, xq::error> report;
};

tuned_network run_finetune(network_builder net, const topology& add_nodes, const xq::finetune_options& options = {},
                           std::size_t thread_count = 1) {
    net.g.output("y", add_nodes(net));
    const xq::tensor inputs = slopes::spread({sample_count, width});
    std::vector<std::int64_t> labels;
    for (const float* row = inputs.values<float>().data(); labels.size() < sample_count; row += width)
        labels.push_back(std::max_element(row, row + width) - row);
    auto report = xq::finetune_graph(net.g, xq::batch_list{{{inputs}}}, labels, options, make_job(thread_count));
    return {std::move(net.g), std::move(report)};
}

std::string list_operators(const xq::any_graph& g) {
    std::string names;
    for (const xq::node_id node : g.nodes()) names += std::string{g.op(node).name()} + " ";
    return names;
}

// "READER:INPUT_INDEX*DROPOUT_COUNT" for each edge that gets a Dropout, in node order.
std::string list_dropped_edges(const topology& add_nodes) {
    network_builder net{0.5F};
    xq::any_graph& g = net.g;
    g.output("y", add_nodes(net));
    xq::detail::dropout_plan plan;
    std::vector<std::string> notes;
    REQUIRE(plan.extract(g).message() == "");
    REQUIRE((xq::optimize{} | xq::insert_fake_quant{})(g).message() == "");
    REQUIRE(plan.insert(g, g.input<std::int64_t>("key", {}), notes).message() == "");
    CHECK(notes.empty());
    std::string edges;
    const auto append_edge = [&](const std::string& reader, value_id input) {
        std::size_t count = 0;
        for (; g.is<seeded_dropout>(g.producer(input)); input = g.input(g.producer(input))) ++count;
        if (count != 0) edges += reader + "*" + std::to_string(count) + " ";
    };
    for (const xq::node_id node : g.nodes()) {
        const std::string reader = g.weights(node) ? g.name(node) : std::string{g.op(node).name()};
        for (std::size_t i = 0; i < g.inputs(node).size() && !g.is<seeded_dropout>(node); ++i)
            append_edge(reader + ":" + std::to_string(i), g.input(node, i));
    }
    append_edge("output", g.outputs()[0]);
    return edges;
}

TEST_CASE("seeded_dropout zeroes its ratio of the values and of their gradients, and scales the others") {
    constexpr std::size_t size = 200'003;
    xq::any_graph g;
    const value_id x = g.input<float>("x", {size});
    const value_id key = g.input<std::int64_t>("key", {});
    const value_id y = g.apply(seeded_dropout{0.75F, 0}, x, key);
    g.output("y", y);
    g.output("dx", xq::add_gradients(g, y, {x}, xq::gradient_rules::of<seeded_dropout>()).value().front());
    g.output("other_stream", g.apply(seeded_dropout{0.75F, 1}, x, key));
    const std::vector<float> ones(size, 1);
    const auto run_graph = [&](std::int64_t key_value, std::size_t output_index, std::size_t thread_count = 1) {
        auto model = xq::session::open(g, make_job(thread_count));
        REQUIRE(model.value().run(std::vector{slopes::floats(ones), xq::tensor::scalar(key_value)}).ok());
        return slopes::list_of(model.value().outputs()[output_index]);
    };
    const std::vector<float> dropped = run_graph(7, 0);
    const auto zero_count = static_cast<std::size_t>(std::ranges::count(dropped, 0.0F));
    CHECK(static_cast<double>(zero_count) == Approx(0.75 * size).epsilon(0.005));  // 4 standard deviations
    CHECK(std::cmp_equal(std::ranges::count(dropped, 4.0F), size - zero_count));
    CHECK((run_graph(7, 1) == dropped));
    CHECK((run_graph(7, 0, 3) == dropped));
    CHECK((run_graph(7, 2) != dropped));
    CHECK((run_graph(1007, 0) != dropped));
    CHECK((run_graph(seeded_dropout::inactive_key, 0) == ones));
}

TEST_CASE("a Dropout is applied on exactly the edges that read it, and changes no quantizer") {
    topology add_nodes = add_perceptron;
    std::string expected_edges = "b:0*1 ";
    SUBCASE("between layers") {}
    SUBCASE("on the input, twice") {
        add_nodes = [](network_builder& net) { return net.add_layer("a", net.add_dropout(net.add_dropout(net.x))); };
        expected_edges = "a:0*2 ";
    }
    SUBCASE("on the output") {
        add_nodes = [](network_builder& net) { return net.add_dropout(net.add_layer("a", net.x)); };
        expected_edges = "output*1 ";
    }
    SUBCASE("beside a residual connection") {
        add_nodes = [](network_builder& net) {
            const value_id hidden = net.add_layer("a", net.x);
            return net.add_layer("c", net.g.apply(ops::add{}, hidden, net.add_layer("b", net.add_dropout(hidden))));
        };
    }
    SUBCASE("after a scale that is folded into the next layer") {
        add_nodes = [](network_builder& net) {
            const value_id scaled = net.g.apply(ops::mul{}, net.x, net.g.constant("", xq::tensor::scalar(0.5F)));
            return net.add_layer("b", net.add_dropout(scaled));
        };
    }
    SUBCASE("before a layer and between it and its batch norm") {
        add_nodes = [](network_builder& net) {
            const value_id hidden = net.add_dropout(net.add_layer("a", net.add_dropout(net.x)));
            return net.add_layer("b", net.g.apply(ops::tanh{}, net.add_batch_norm(hidden)));
        };
        expected_edges = "a:0*1 Tanh:0*1 ";
    }
    SUBCASE("on a weight") {
        add_nodes = [](network_builder& net) {
            const value_id weight = net.add_dropout(net.add_constant("w", {width, width}));
            return net.g.result(net.g.add({.op = ops::matmul{}, .inputs{net.x, weight}, .name = "a"}));
        };
        expected_edges = "a:1*1 ";
    }
    CHECK(list_dropped_edges(add_nodes) == expected_edges);

    const tuned_network expected = run_finetune(network_builder{{}}, add_nodes);
    const tuned_network actual = run_finetune(network_builder{0.25F}, add_nodes);
    REQUIRE(actual.report.status().message() == "");
    CHECK(list_operators(actual.g) == list_operators(expected.g));
    CHECK(actual.g.inputs().size() == 1);
    CHECK(actual.g.name(actual.g.outputs()[0]) == "y");
    CHECK(actual.report.value().calibrated_loss == expected.report.value().calibrated_loss);
    CHECK(actual.report.value().epoch_losses != expected.report.value().epoch_losses);
}

TEST_CASE("Dropout follows its ratio and the seed, and neither training_mode nor the thread count") {
    // One step per epoch that hardly moves the weights, so only the mask changes the loss.
    const auto get_losses = [](network_builder net, std::uint64_t seed = 0, std::size_t thread_count = 1) {
        const xq::finetune_options options{.epochs = 2, .seed = seed, .batch = sample_count, .learning_rate = 1e-12F};
        const tuned_network tuned = run_finetune(std::move(net), add_perceptron, options, thread_count);
        REQUIRE(tuned.report.status().message() == "");
        CHECK(tuned.report.value().trained_loss == Approx(tuned.report.value().calibrated_loss));
        return tuned.report.value().epoch_losses;
    };
    const std::vector<double> without_dropout = get_losses(network_builder{{}});
    const std::vector<double> losses = get_losses(network_builder{0.5F});
    CHECK(without_dropout[1] == Approx(without_dropout[0]));
    CHECK(losses[1] != Approx(losses[0]));
    CHECK(losses[0] > without_dropout[0]);
    CHECK(get_losses(network_builder{0.75F})[0] > losses[0]);
    CHECK(get_losses(network_builder{0.0F}) == without_dropout);
    CHECK(get_losses(network_builder{0.5F, false}) == losses);
    CHECK(get_losses(network_builder{0.5F, true}) == losses);
    CHECK(get_losses(network_builder{0.5F}, 0, 3) == losses);
    CHECK(get_losses(network_builder{0.5F}, 1)[0] != Approx(losses[0]));
}

TEST_CASE("an invalid Dropout ratio is an error that leaves the graph") {
    for (const float ratio : {1.0F, -0.5F, std::numeric_limits<float>::quiet_NaN()}) {
        const tuned_network tuned = run_finetune(network_builder{ratio}, add_perceptron);
        CHECK(tuned.report.status().message().contains(std::format("(Dropout): ratio is {}, expected", ratio)));
        CHECK(list_operators(tuned.g) == "MatMul Relu Dropout MatMul ");
    }
}

TEST_CASE("a Dropout that folding removes is reported") {
    const tuned_network tuned = run_finetune(network_builder{0.5F}, [](network_builder& net) {
        const value_id weight = net.g.apply(ops::neg{}, net.add_dropout(net.add_constant("w", {width, width})));
        return net.add_layer("b", net.g.apply(ops::matmul{}, net.x, net.g.apply(ops::transpose{}, weight)));
    });
    REQUIRE(tuned.report.status().message() == "");
    REQUIRE(tuned.report.value().notes.size() == 1);
    CHECK(tuned.report.value().notes[0].contains("(Dropout) is not applied"));
}

}  // namespace dropout_test
