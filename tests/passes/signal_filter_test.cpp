// Values that carry no signal do not set a range. No case here needs raised precision.
#include "xquant/passes/quantizing/signal_filter.hpp"

#include <doctest/doctest.h>

#include <functional>

#include "passes/quantize_cases.hpp"

// NOLINTBEGIN(cppcoreguidelines-slicing): a finished sketch no longer needs its random generator
namespace quantizing::signal_filter_test {

constexpr std::size_t width = 8;
const xq::shape image_shape{4, width, 6, 6};

void check_accuracy(const sketch& g, const xq::shape& batch_shape, xq::deployment_target target = {}) {
    const xq::batch_list samples = make_samples(batch_shape);
    for (const char* kind : {"mse", "minmax"}) {
        INFO(std::string{kind});
        const quantize_result result =
            quantize_copy(g, samples, {.observer = observer(kind), .target = target, .min_sqnr = -100});
        CHECK(measure_sqnr(g, result.graph, samples) > 27);
        if (target == xq::deployment_target::firmware) CHECK(is_integer_only(result.graph));
    }
}

// Two convolutions around `middle`. The first has `bias` in its first `biased_count` channels.
sketch make_convolutions(float bias, const std::function<value_id(sketch&, value_id)>& middle,
                         std::size_t biased_count = 1, bool reads_channel_0 = true) {
    sketch g;
    floats biases(width);
    std::fill_n(biases.begin(), biased_count, bias);
    const value_id x = g.input<float>("x", image_shape);
    const value_id features = g.apply(ops::conv{}, x, g.weight({width, width, 1, 1}), g.constant("b", biases));
    const tensor weight = g.random({width, width, 1, 1});
    for (std::size_t row = 0; !reads_channel_0 && row < width; ++row) weight.writable<float>()[row * width] = 0;
    const value_id small_bias = g.constant("small", floats(width, 0.003F));
    g.output("y", g.apply(ops::conv{}, middle(g, features), g.constant("w", weight), small_bias));
    return g;
}

value_id add_max_pool(sketch& g, value_id x) { return g.apply(ops::max_pool{{.kernel_shape{2, 2}}}, x); }

TEST_CASE("a channel that its activation saturates does not set the range") {
    const std::function<value_id(sketch&, value_id)> activations[]{
        [](sketch& g, value_id x) { return g.relu(add_max_pool(g, x)); },
        [](sketch& g, value_id x) { return g.relu(g.apply(ops::concat{2}, x, g.inputs()[0])); },
        [](sketch& g, value_id x) { return g.relu(g.plus(x, g.inputs()[0])); },
        [](sketch& g, value_id x) { return g.apply(ops::hard_swish{}, g.plus(g.inputs()[0], x)); },
        [](sketch& g, value_id x) { return g.apply(ops::sigmoid{}, x); },
        [](sketch& g, value_id x) { return g.apply(ops::hard_swish{}, x); },
        [](sketch& g, value_id x) {
            const value_id gate = g.apply(ops::hard_sigmoid{}, x);
            return g.times(x, gate);
        }};
    for (const auto& activation : activations) check_accuracy(make_convolutions(-500, activation), image_shape);
}

TEST_CASE("a dead channel before a residual Add does not make the observer clip the other channels") {
    const auto add_residual = [](sketch& g, value_id x) { return g.relu(g.plus(x, g.inputs()[0])); };
    for (const float bias : {-50.0F, -2000.0F, -1e5F}) {
        INFO(bias);
        check_accuracy(make_convolutions(bias, add_residual), image_shape);
    }
}

TEST_CASE("the range of an unsaturated activation is not limited") {
    sketch g;
    const value_id x = g.matrix();
    g.give({g.apply(ops::leaky_relu{}, x), g.apply(ops::tanh{}, g.matrix("z"))});
    const xq::range leaky = xq::detail::find_unsaturated_range(g, x);
    CHECK((std::isinf(leaky.min) && std::isinf(leaky.max)));
    const xq::range tanh = xq::detail::find_unsaturated_range(g, g.inputs()[1]);
    CHECK((-9 < tanh.min && tanh.min < -6 && 6 < tanh.max && tanh.max < 9));
}

TEST_CASE("a channel that no weight reads does not set the range") {
    check_accuracy(make_convolutions(500, [](sketch& g, value_id x) { return g.relu(x); }, 1, false), image_shape);
}

TEST_CASE("the padding of a maximum does not set the range") {
    for (const float fill : {-30.0F, -1000.0F, -test::infinity}) {
        const auto pad_and_pool = [&](sketch& g, value_id x) {
            const value_id padded = g.apply(ops::pad{}, x, g.list({0, 0, 1, 1, 0, 0, 0, 0}), g.scalar(fill));
            return g.plus(add_max_pool(g, padded), add_max_pool(g, g.apply(ops::transpose{{0, 1, 3, 2}}, padded)));
        };
        check_accuracy(make_convolutions(0, pad_and_pool), image_shape);
    }
}

TEST_CASE("a layer whose input is 0 in every sample keeps its bias") {
    check_accuracy(make_convolutions(-50, [](sketch& g, value_id x) { return g.relu(x); }, width), image_shape);
}

TEST_CASE("an attention mask with a position bias does not set the range, for any fill value and target") {
    for (const float fill : {-40.0F, -100.0F, -255.0F, -1e9F, -test::infinity}) {
        INFO(fill);
        sketch g;
        const value_id x = g.input<float>("x", {4, width, width});
        const auto project = [&](value_id input) { return g.apply(ops::matmul{}, input, g.weight({width, width})); };
        const tensor mask = g.random({width, width});
        for (std::size_t i = 0; i < mask.size(); ++i) mask.writable<float>()[i] += i % width > i / width ? fill : 0;
        const value_id keys = g.apply(ops::transpose{{0, 2, 1}}, project(x));
        const value_id scores = g.apply(ops::matmul{}, project(x), keys);
        const value_id probabilities = g.apply(ops::softmax{}, g.plus(scores, g.constant("mask", mask)));
        g.output("y", project(g.apply(ops::matmul{}, probabilities, project(x))));
        check_accuracy(g, {4, width, width});
        check_accuracy(g, {4, width, width}, xq::deployment_target::firmware);
    }
}

TEST_CASE("a mask that is an input does not set a range in firmware") {
    for (const float fill : {-1e4F, -1e9F, -test::infinity}) {
        INFO(fill);
        sketch g;
        const value_id scores = g.matmul(g.matrix());
        g.output("y", g.matmul(g.apply(ops::softmax{}, g.plus(scores, g.matrix("mask")))));
        floats mask(16 * side);
        for (std::size_t i = 0; i < mask.size(); i += 3) mask[i] = fill;
        const xq::batch_list samples{{{g.random({16, side}), of(mask, {16, side})}}};
        const quantize_result result =
            quantize_copy(g, samples, {.target = xq::deployment_target::firmware, .min_sqnr = -100});
        CHECK(is_integer_only(result.graph));
        CHECK(measure_sqnr(g, result.graph, samples) > 27);
    }
}

TEST_CASE("a power spectrum that feeds Log keeps its dynamic range, and a classifier before a Log stays quantized") {
    sketch g;
    const value_id spectrum = g.apply(ops::matmul{}, g.input<float>("x", {64, width}), g.weight({width, width}));
    const value_id bands = g.apply(ops::matmul{}, g.times(spectrum, spectrum), g.weight({width, 4}, 1));
    g.output("y", g.apply(ops::log{}, g.plus(bands, g.scalar(1e-10F))));
    const tensor frames = g.random({64, width});
    for (std::size_t i = 0; i < frames.size(); ++i)
        frames.writable<float>()[i] *= std::ldexp(1.0F, -static_cast<int>(i / width % 12));
    const xq::batch_list samples{{{frames}}};
    CHECK(measure_sqnr(g, quantize_copy(g, samples, {.min_sqnr = -100}).graph, samples) > 40);

    sketch classifier;
    const value_id scores = classifier.matmul(classifier.relu(classifier.matmul(classifier.matrix())));
    classifier.output("y", classifier.apply(ops::log{}, classifier.apply(ops::softmax{}, scores)));
    for (const auto& layer : quantize_copy(classifier, make_samples({16, side})).report.layers)
        CHECK(layer.activations == "uint8,tensor");
}

}  // namespace quantizing::signal_filter_test
// NOLINTEND(cppcoreguidelines-slicing)
