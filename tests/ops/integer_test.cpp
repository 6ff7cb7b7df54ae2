#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "support/heap.hpp"
#include "support/threads.hpp"
#include "support/values.hpp"
#include "xquant/graph/session.hpp"
#include "xquant/ops/integer.hpp"
#include "xquant/ops/integer/qlinear.hpp"

namespace integer_ops_test {
namespace {

namespace ops = xq::ops;
using xq::activation;
using xq::element_type;
using xq::tensor;

constexpr activation in{xq::integer_type::uint8, 0.02F, 120};
constexpr activation out{xq::integer_type::int8, 0.3F, -5};
constexpr activation sums{xq::integer_type::int32};

tensor noise(element_type type, const xq::shape& extents, std::uint64_t seed = 1) {
    test::random_generator rng{seed};
    tensor made = tensor::allocate(type, extents);
    for (std::byte& each : made.writable_bytes()) each = static_cast<std::byte>(rng.below(256));
    return made;
}
tensor bytes(const xq::shape& extents, std::uint64_t seed = 1) { return noise(element_type::uint8, extents, seed); }
tensor filters(const xq::shape& extents, std::uint64_t seed = 1) { return noise(element_type::int8, extents, seed); }

template <class T>
tensor of(const xq::shape& extents, const std::vector<T>& values) {
    return tensor::copy_of(values).reshaped(extents);
}

struct sample {
    xq::operation op;
    std::vector<tensor> inputs;
};

// The first so many inputs are fed, at any shape, and the others are constants.
xq::any_graph graph_of(const sample& given, std::size_t fed) {
    xq::any_graph g;
    xq::node_spec node{.op = given.op};
    for (const tensor& each : given.inputs) {
        const std::string name = std::to_string(node.inputs.size());
        const xq::tensor_type type{.element = each.type(), .shape = xq::dims::filled(each.shape().rank())};
        if (!each.defined()) {
            node.inputs.emplace_back();
        } else {
            node.inputs.push_back(node.inputs.size() < fed ? g.input(name, type) : g.constant(name, each));
        }
    }
    g.output("y", g.result(g.add(node)));
    return g;
}

tensor result_of(const sample& given) {
    const auto results = xq::evaluate(given.op, given.inputs);
    REQUIRE_MESSAGE(results.ok(), results.status().message());
    return results.value()[0];
}

std::vector<sample> every_operator() {
    const tensor scale = tensor::scalar(0.004F);
    const tensor zero = tensor::scalar(std::uint8_t{120});
    const tensor image = bytes({2, 72, 64, 32});
    const tensor rows = bytes({2, 64, 256});
    const tensor planes = bytes({2, 2, 16, 16});
    return {
        {ops::integer_conv{in, out, {.stride{1, 3}}, 32}, {image, filters({32, 2, 1, 1}), scale}},
        {ops::integer_fully_connected{in, out}, {rows, noise(element_type::int4, {32, 256}), scale}},
        {ops::integer_matmul{in, in, sums}, {bytes({2, 256, 128}), bytes({2, 128, 32})}},
        {ops::integer_add{in, in, out}, {image, bytes({32})}},
        {ops::integer_mul{in, in, out, xq::requantize_mode::float_rounding}, {image, bytes({64, 1})}},
        {ops::integer_pool{xq::pooling::average, in, out}, {image}},
        {ops::integer_concat{-1, {in, in}, out}, {image, bytes({2, 72, 64, 1})}},
        {ops::integer_rescale{in, out}, {image}},
        {ops::integer_table{in, out}, {image, filters({256})}},
        {ops::integer_softmax{in, {xq::integer_type::uint8, 0.0002F}}, {rows}},
        {ops::conv_integer{}, {planes, filters({4, 2, 3, 3}), zero}},
        {ops::matmul_integer{}, {planes, filters({16, 4}), zero}},
        {ops::qlinear_conv{}, {planes, scale, zero, bytes({4, 2, 3, 3}), scale, zero, scale, zero}},
        {ops::qlinear_matmul{}, {planes, scale, zero, bytes({16, 4}), scale, zero, scale, zero}},
    };
}

}  // namespace

TEST_CASE("an integer operator gives the same codes in parts, and allocates only in its first run") {
    std::size_t split = 0;
    const xq::job_options three{.threads = 3,
                                .run_on_threads = [&](std::size_t, const auto& work) { ++split, work(); }};
    for (const sample& given : every_operator()) {
        INFO(given.op.name());
        xq::session run = xq::session::open(graph_of(given, 1), three).value();
        const std::span<const tensor> fed{given.inputs.data(), 1};
        REQUIRE(run.run(fed).message() == "");
        CHECK(heap::allocations_of([&] { static_cast<void>(run.run(fed)); }) == 0);
        CHECK(run.outputs()[0] == result_of(given));

        xq::session threaded = xq::session::open(graph_of(given, 1), {3, test::run_on_threads}).value();
        REQUIRE(threaded.run(fed).message() == "");
        CHECK(threaded.outputs()[0] == run.outputs()[0]);
    }
    CHECK(split >= 18);
}

TEST_CASE("an integer layer follows shapes, weights and zero points that change between runs") {
    const auto zero = [](int value) { return tensor::scalar(static_cast<std::uint8_t>(value)); };
    const auto check = [](const xq::operation& op, std::size_t fed, const std::vector<std::vector<tensor>>& runs) {
        INFO(op.name());
        xq::session run = xq::session::open(graph_of({op, runs[0]}, fed)).value();
        for (const std::vector<tensor>& inputs : runs) {
            REQUIRE(run.run(std::span{inputs}.first(fed)).message() == "");
            CHECK(run.outputs()[0] == result_of({op, inputs}));
        }
    };
    const tensor w = filters({3, 3, 3, 2});
    const ops::integer_conv same{in, sums, {.padding = xq::padding::same}};
    check(same, 1, {{bytes({1, 4, 4, 2}), w}, {bytes({3, 7, 2, 2}), w}, {bytes({1, 1, 1, 2}), w}});
    check(same, 2, {{bytes({1, 4, 4, 2}), w}, {bytes({1, 4, 4, 2}), filters({5, 1, 3, 2}, 2)}});
    check(ops::integer_matmul{in, in, out}, 2, {{bytes({2, 3}), bytes({3, 4}, 2)}, {bytes({2, 3}), bytes({3, 4}, 3)}});
    check(ops::conv_integer{{{.pads{1, 1, 1, 1}}}}, 3,
          {{bytes({1, 3, 4, 4}), w, zero(3)}, {bytes({1, 3, 4, 4}), w, zero(200)}});
    check(ops::matmul_integer{}, 3, {{bytes({2, 3}), w, zero(3)}, {bytes({5, 3}), w, zero(200)}});
}

TEST_CASE("MatMulInteger is exact where pairs of bytes would saturate, by row and column, and over nothing") {
    const auto product = [](const std::vector<tensor>& inputs) { return result_of({ops::matmul_integer{}, inputs}); };
    CHECK(product({of({1, 64}, std::vector<std::uint8_t>(64, 250)), of({64, 1}, std::vector<std::int8_t>(64, 120))}) ==
          of<std::int32_t>({1, 1}, {1920000}));
    CHECK(product({of<std::int8_t>({2, 2}, {1, 2, 3, 4}), of<std::uint8_t>({2, 2}, {10, 20, 30, 40}),
                   of<std::int8_t>({2}, {1, -1}), of<std::uint8_t>({2}, {0, 50})}) ==
          of<std::int32_t>({2, 2}, {30, -10, 190, -170}));
    CHECK(product({bytes({2, 0}), bytes({0, 3}), tensor::scalar(std::uint8_t{7})}) ==
          of({2, 3}, std::vector<std::int32_t>(6)));
}

TEST_CASE("each mode of requantizing gives its own codes") {
    const auto quarter = [](xq::requantize_mode mode) {
        return result_of({ops::integer_fully_connected{{}, {}, mode},
                          {of<std::int8_t>({3, 1}, {5, 10, -6}), of<std::int8_t>({1, 1}, {1}), tensor::scalar(0.25F)}});
    };
    CHECK(quarter(xq::requantize_mode::single_rounding) == of<std::int8_t>({3, 1}, {1, 3, -1}));
    CHECK(quarter(xq::requantize_mode::double_rounding) == of<std::int8_t>({3, 1}, {2, 3, -2}));
    CHECK(quarter(xq::requantize_mode::float_rounding) == of<std::int8_t>({3, 1}, {1, 2, -2}));
}

TEST_CASE("an integer operator refuses what does not fit its fields") {
    const tensor scale = tensor::scalar(0.5F);
    const tensor zero = tensor::scalar(std::uint8_t{1});
    const tensor x = bytes({1, 4, 4, 2});
    const tensor w = filters({3, 1, 1, 2});
    const std::pair<sample, std::string> faults[]{
        {{ops::integer_rescale{out, out}, {x}}, "input 0 is uint8, but its codes are said to be int8"},
        {{ops::integer_rescale{in, sums}, {x}}, "the result: "},
        {{ops::integer_rescale{{in.type, 0}, out}, {x}}, "input 0: "},
        {{ops::integer_conv{in, out}, {x, w}}, "float32 scales"},
        {{ops::integer_conv{in, sums}, {x, bytes({3, 1, 1, 2})}}, "int8 or int4"},
        {{ops::integer_conv{in, sums, {}, 2}, {x, w}}, "do not fit the input's channels"},
        {{ops::integer_conv{in, sums, {.stride{0, 1}}}, {x, w}}, xq::status{xq::errc::invalid_window}.message()},
        {{ops::integer_conv{in, out}, {x, w, of<float>({2}, {1, 1})}}, xq::status{xq::errc::parameter_count}.message()},
        {{ops::integer_conv{in, out}, {x, w, scale, scale}}, "must be int32"},
        {{ops::integer_fully_connected{in, sums}, {x, w}}, "two axes"},
        {{ops::integer_pool{.input = in, .size{2}}, {x}}, "one or two axes"},
        {{ops::integer_pool{.input = in, .size{-2, 1}}, {x}}, "IntegerPool"},
        {{ops::integer_table{in, out}, {x, filters({255})}}, xq::status{xq::errc::parameter_count}.message()},
        {{ops::integer_concat{0, {in}, out}, {x, x}}, "a scale for each input"},
        {{ops::integer_add{in, in, out}, {x, bytes({3})}}, "does not broadcast"},
        {{ops::conv_integer{}, {x, filters({1, 4, 1, 1}), tensor::scalar(std::int8_t{0})}}, "a zero point's type"},
        {{ops::matmul_integer{}, {x, filters({2, 2}), bytes({3})}}, "neither one number"},
        {{ops::qlinear_matmul{}, {x, scale, zero, bytes({2, 2}), scale, zero, tensor::scalar(0.0F), zero}},
         xq::status{xq::errc::invalid_scale}.message()},
    };
    for (const auto& [given, words] : faults) {
        const std::string message = xq::evaluate(given.op, given.inputs).status().message();
        CHECK_MESSAGE(message.find(words) != std::string::npos, words, " is not in ", message);
    }
}

}  // namespace integer_ops_test
