// Every operator's gradient against finite differences, and those of fake-quant against their definitions.
#include <doctest/doctest.h>

#include "train/slopes.hpp"

namespace gradient_rules_test {

namespace ops = xq::ops;
using slopes::check, slopes::check_linear, slopes::floats, slopes::integers, slopes::list_of, slopes::spread;
using list = std::vector<float>;

TEST_CASE("gradients of arithmetic, with broadcasting") {
    const xq::tensor a = spread({2, 1, 3});
    const xq::tensor b = spread({4, 1}, 0.5F, 2.3F);
    for (const xq::operation& op : std::vector<xq::operation>{ops::add{}, ops::sub{}, ops::mul{}, ops::div{},
                                                              ops::max{}, ops::min{}, ops::sum{}, ops::mean{}}) {
        check(op, {a, b});
        check(op, {a, xq::tensor::scalar(0.7F)});
    }
    for (const xq::operation& op : std::vector<xq::operation>{ops::max{}, ops::min{}, ops::sum{}, ops::mean{}})
        check(op, {a, b, spread({3}, -1, 1.7F)});
    check(ops::pow{}, {b, a});
    check(ops::pow{}, {a, integers({3})});
    check(ops::pow{}, {floats({0, 1, -1}), floats({0})}, 1);
    check(ops::prelu{}, {spread({2, 4, 3}), b});
    const bool holds[]{true, false, true};
    check(ops::where{}, {xq::tensor::copy_of(xq::view<const bool>{holds, {3}}), a, b});
}

TEST_CASE("gradients of activations and functions") {
    const xq::tensor x = spread({3, 7}, -4, 4);
    for (const xq::operation& op : std::vector<xq::operation>{ops::relu{},
                                                              ops::leaky_relu{0.2F},
                                                              ops::sigmoid{},
                                                              ops::tanh{},
                                                              ops::hard_sigmoid{},
                                                              ops::hard_swish{},
                                                              ops::swish{},
                                                              ops::swish{1.7F},
                                                              ops::gelu{},
                                                              ops::gelu{ops::gelu::approximation::tanh},
                                                              ops::elu{0.7F},
                                                              ops::selu{},
                                                              ops::softplus{},
                                                              ops::softsign{},
                                                              ops::mish{},
                                                              ops::neg{},
                                                              ops::abs{},
                                                              ops::exp{},
                                                              ops::erf{},
                                                              ops::clip{},
                                                              ops::identity{},
                                                              ops::dropout{},
                                                              ops::cast{.to = xq::element_type::float32}})
        check(op, {x});
    for (const xq::operation& op : std::vector<xq::operation>{ops::sqrt{}, ops::log{}, ops::reciprocal{}})
        check(op, {spread({9}, 0.5F, 3)});
    check(ops::clip{}, {x, xq::tensor::scalar(-1.0F), xq::tensor::scalar(2.0F)});
    check(ops::clip{}, {x, {}, xq::tensor::scalar(2.0F)});
}

TEST_CASE("gradients at corners and ties") {
    const auto of = [](const xq::operation& op, const std::vector<xq::tensor>& inputs, const xq::tensor& dy) {
        const slopes::one_node made{op, inputs, 1};
        return list_of(slopes::run(slopes::backward(made.g, dy), made.inputs)[1]);
    };
    const xq::tensor x = floats({0, 3, 6});
    const xq::tensor ones = floats({1, 1, 1});
    CHECK(of(ops::relu{}, {x}, ones) == list{0, 1, 1});
    CHECK(of(ops::max{}, {x, floats({0})}, ones) == list{0, 1, 1});
    CHECK(of(ops::clip{}, {x, floats({0}), floats({6})}, ones) == list{0, 1, 0});
    const xq::tensor tied = floats({1, 2, 2}).reshaped({1, 1, 3});
    const xq::tensor one = floats({1}).reshaped({1, 1, 1});
    CHECK(of(ops::max_pool{{.kernel_shape{3}}}, {tied}, one) == list{0, 1, 0});
    CHECK(of(ops::reduce_max{}, {tied}, one) == list{0, 0.5F, 0.5F});
}

TEST_CASE("gradients of operators that move values") {
    const xq::tensor x = spread({2, 3, 4});
    check_linear(ops::reshape{}, {x, integers({4, -1})});
    check_linear(ops::flatten{}, {x});
    check_linear(ops::unsqueeze{}, {x, integers({1})});
    check_linear(ops::squeeze{}, {spread({2, 1, 3})});
    check_linear(ops::transpose{}, {x});
    check_linear(ops::transpose{{1, 2, 0}}, {x});
    check_linear(ops::expand{}, {spread({3, 1}), integers({2, 1, 4})});
    check_linear(ops::tile{}, {x, integers({1, 2, 2})});
    check_linear(ops::slice{}, {x, integers({-1, 1}), integers({0, 3}), integers({2, 1}), integers({-2, 1})});
    check_linear(ops::gather{1}, {x, integers({2, -1, 0, 2}).reshaped({2, 2})});
    check_linear(ops::gather_elements{1}, {spread({2, 3}), integers({2, 2, 0, 1}).reshaped({2, 2})});
    check_linear(ops::concat{-2}, {x, spread({2, 1, 4}), spread({2, 2, 4})});
    for (const auto mode : {ops::pad_mode::constant, ops::pad_mode::reflect, ops::pad_mode::edge, ops::pad_mode::wrap})
        check(ops::pad{mode}, {x, integers({0, 2, -1, 0, 1, 2}), floats({5})}, 1);
    const slopes::one_node halves{ops::split{2}, {x, integers({1, 3})}, 1, 2};
    check(halves.g, halves.inputs);
}

TEST_CASE("gradients of reductions and softmax") {
    const xq::tensor x = spread({2, 3, 4});
    for (const bool keep : {true, false}) {
        for (const xq::tensor& axes : {integers({0, -1}), integers({1}), xq::tensor{}}) {
            check_linear(ops::reduce_sum{keep}, {x, axes});
            check_linear(ops::reduce_mean{keep}, {x, axes});
            check(ops::reduce_max{keep}, {x, axes});
        }
        for (const std::int64_t axis : {-1, 1, -3}) {
            check(ops::softmax{axis, keep}, {x});
            check(ops::log_softmax{axis, keep}, {x});
        }
    }
    check_linear(ops::reduce_sum{false, true}, {x});
}

TEST_CASE("gradients of matrix products") {
    for (const bool turn_a : {false, true}) {
        for (const bool turn_b : {false, true}) {
            check_linear(ops::gemm{0.5F, 2, turn_a, turn_b},
                         {spread(turn_a ? xq::shape{3, 2} : xq::shape{2, 3}),
                          spread(turn_b ? xq::shape{4, 3} : xq::shape{3, 4}), spread({turn_a ? 2 : 1, 4})});
        }
    }
    for (const xq::shape& a : {xq::shape{3}, xq::shape{2, 3}, xq::shape{2, 1, 2, 3}}) {
        for (const xq::shape& b : {xq::shape{3}, xq::shape{3, 4}, xq::shape{3, 3, 2}})
            check_linear(ops::matmul{}, {spread(a), spread(b)});
    }
}

TEST_CASE("gradients of convolutions") {
    const auto with = [](const ops::conv& op, const xq::shape& x, const xq::shape& w) {
        check_linear(op, {spread(x), spread(w, -1, 1, 3), spread({w[0]})});
    };
    with({{.pads{1, 1, 1, 1}}}, {2, 2, 4, 5}, {3, 2, 3, 3});
    with({}, {3, 9, 2, 2}, {10, 9, 1, 1});
    with({{.dilations{2, 1}, .pads{0, 1, 2, 0}}, 2}, {2, 4, 5, 4}, {6, 2, 2, 3});
    with({{.strides{2, 3}, .pads{1, 0, 0, 1}}, 2}, {2, 4, 7, 6}, {2, 2, 3, 2});
    with({{.strides{2, 2}}}, {1, 2, 4, 4}, {3, 2, 1, 1});
    with({{.pads{3, 3}}}, {2, 1, 4}, {2, 1, 2});
    with({{.strides{2}, .auto_pad = xq::padding::same_lower}}, {2, 2, 6}, {2, 2, 3});
    with({{.pads{1, 0, 1, 0, 1, 0}}}, {1, 2, 3, 3, 3}, {2, 2, 2, 2, 2});
    with({{.pads{1, 1}}}, {3, 1, 400}, {1, 1, 3});  // more pixels than one product takes
    with({{.pads{1, 1, 1, 1}}, 18}, {2, 18, 2, 3}, {18, 1, 3, 3});
    with({{.strides{2, 2}, .dilations{1, 2}, .pads{1, 2, 0, 1}}, 3}, {2, 3, 6, 7}, {3, 1, 3, 3});
    with({{.pads{1, 0, 1, 0, 1, 0}}, 2}, {1, 2, 3, 3, 3}, {2, 1, 2, 2, 2});
    with({{}, 2}, {2, 2, 4, 4}, {4, 1, 3, 3});
    check_linear(ops::depthwise_conv{{{}, 2}}, {spread({1, 2, 4, 4}), spread({2, 1, 3, 3})});
}

TEST_CASE("gradients of transposed convolutions") {
    const auto with = [](const ops::conv_transpose& op, const xq::shape& x, const xq::shape& w) {
        check_linear(op, {spread(x), spread(w, -1, 1, 3), spread({w[1] * static_cast<std::size_t>(op.group)})});
    };
    with({}, {2, 2, 3, 3}, {2, 3, 2, 2});
    with({{.strides{2, 3}, .pads{1, 0, 1, 0}, .output_padding{1, 2}}, 2}, {2, 4, 3, 2}, {4, 3, 3, 2});
    with({{.strides{2}, .dilations{2}, .auto_pad = xq::padding::same}, 3}, {2, 3, 4}, {3, 1, 3});
    with({{.strides{3}, .output_shape{10}}}, {1, 2, 3}, {2, 2, 2});
}

TEST_CASE("gradients of pools") {
    const xq::tensor x = spread({2, 2, 5, 6});
    for (const ops::sliding& window :
         {ops::sliding{.kernel_shape{2, 2}, .strides{2, 2}},
          ops::sliding{.kernel_shape{3, 3}, .strides{2, 2}, .pads{1, 1, 1, 1}, .ceil_mode = true},
          ops::sliding{.kernel_shape{2, 3}, .dilations{2, 1}, .auto_pad = xq::padding::same}}) {
        check(ops::max_pool{window}, {x});
        check_linear(ops::average_pool{window, false}, {x});
        check_linear(ops::average_pool{window, true}, {x});
    }
    check(ops::max_pool{{.kernel_shape{2, 2, 2}}}, {spread({1, 2, 3, 3, 3})});
    check_linear(ops::global_average_pool{}, {x});
    check(ops::global_max_pool{}, {x});
}

TEST_CASE("gradients of normalizations and of the loss") {
    for (const bool training : {false, true}) {
        for (const xq::shape& x : {xq::shape{5, 3}, xq::shape{2, 3, 2, 3}}) {
            check(ops::batch_normalization{.training_mode = training},
                  {spread(x), spread({3}), spread({3}), spread({3}), spread({3}, 0.5F, 2)}, 3);
        }
    }
    check(ops::layer_normalization{}, {spread({2, 3, 5}), spread({5}), spread({5})});
    check(ops::layer_normalization{1}, {spread({2, 3, 2}), spread({3, 2})});
    check(ops::cross_entropy{}, {spread({3, 4}), integers({3, 0, 1})});
    check(ops::cross_entropy{.ignored_label = -1}, {spread({3, 4}), integers({3, -1, 1}).reshaped({3, 1})});
    check(ops::cross_entropy{.of_probabilities = true}, {spread({3, 4}, 0.2F, 1), integers({3, 0, 1})});
}

TEST_CASE("cross-entropy is the mean of the labels' surprise") {
    const xq::tensor scores = floats({0, 0, 1000, 0, 7, 7}).reshaped({3, 2});
    const auto loss = [&](const ops::cross_entropy& op, const xq::tensor& x, const std::vector<std::int64_t>& labels) {
        return xq::evaluate(op, {x, integers(labels)}).value()[0].values<float>()[0];
    };
    CHECK(loss({}, scores, {0, 1, 1}) == doctest::Approx((1000 + 2 * std::log(2)) / 3));
    CHECK(loss({.ignored_label = 9}, scores, {0, 9, 9}) == doctest::Approx(std::log(2)));
    CHECK(loss({.ignored_label = 9}, scores, {9, 9, 9}) == 0);
    CHECK(loss({.of_probabilities = true}, floats({0.25F, 0.75F}).reshaped({1, 2}), {0}) ==
          doctest::Approx(std::log(4)));
    for (const std::int64_t label : {2, -1}) {
        const std::string said =
            xq::evaluate(ops::cross_entropy{}, {scores, integers({0, label, 0})}).status().message();
        CHECK(said.ends_with("sample 1 has the label " + std::to_string(label) + ", but the classes are 0 to 1"));
    }
}

std::vector<xq::tensor> through(const std::string& scheme, const std::vector<xq::tensor>& inputs, xq::estimator kind,
                                std::size_t first_fixed = 2) {
    const slopes::one_node made{ops::fake_quant{xq::parse_scheme(scheme, {}).value()}, inputs, first_fixed};
    const xq::tensor dy = floats(list(inputs[0].size(), 2)).reshaped(inputs[0].shape());
    return slopes::run(slopes::backward(made.g, dy, kind), made.inputs);
}

TEST_CASE("the straight-through estimator, and learned step sizes") {
    // The codes are -8 (clipped), -8, 0, 1, 7, 7 (clipped), and three more that are exact.
    const xq::tensor x = floats({-5, -4.125F, 0.125F, 0.375F, 3.625F, 3.875F, 1, 1, 1});
    const list masked{0, 2, 2, 2, 2, 0, 2, 2, 2};
    const float dscale = 2 * (-8 + 0.25F - 0.25F + 0.25F - 0.25F + 7);
    const auto as_paddle = through("int4", {x, floats({0.5F})}, xq::estimator::unmasked);
    const auto as_pytorch = through("int4", {x, floats({0.5F})}, xq::estimator::masked);
    CHECK(list_of(as_paddle[1]) == list(9, 2));
    CHECK(list_of(as_pytorch[1]) == masked);
    CHECK(list_of(as_paddle[2]) == list{dscale});
    CHECK(list_of(as_pytorch[2]) == list{dscale});

    const xq::tensor eight = xq::tensor::copy_of(std::vector<std::int32_t>{8});
    CHECK(list_of(through("uint4", {x, floats({0.5F}), eight}, xq::estimator::masked)[1]) == masked);
    const auto by_threshold = through("int4,narrow,convention=paddle", {x, floats({3.5F})}, xq::estimator::masked);
    CHECK(list_of(by_threshold[1]) == list{0, 0, 2, 2, 2, 0, 2, 2, 2});
    CHECK(list_of(by_threshold[2])[0] == doctest::Approx(2 * (-7 - 7 - 0.25 + 0.25 - 0.25 + 7) / 7));
    const std::vector<xq::tensor> limited{x, floats({-4}), floats({3.5F})};
    CHECK(list_of(through("uint4,convention=openvino", limited, xq::estimator::masked, 1)[1]) == masked);
    CHECK(list_of(through("int4", {x}, xq::estimator::masked)[1]) == list(9, 2));
}

TEST_CASE("each block of a fake-quant has its own mask and step") {
    const xq::tensor x = spread({3, 19}, -6, 6);
    for (const char* text : {"int4,channel=0", "int4,channel=1", "int4,group=8"}) {
        const xq::layout cut = xq::layout_of(xq::parse_scheme(text).value(), x.shape()).value();
        const xq::tensor scales = spread({cut.param_shape.size()}, 0.3F, 1);
        const auto found = through(text, {x, scales}, xq::estimator::masked);
        std::vector<double> sums(scales.size());
        for (std::size_t i = 0; i < x.size(); ++i) {
            const double exact = x.values<float>()[i] / scales.values<float>()[cut.block_at(i)];
            const double code = std::clamp(std::rint(exact), -8.0, 7.0);
            const bool is_inside = code == std::rint(exact);
            CHECK(found[1].values<float>()[i] == (is_inside ? 2 : 0));
            sums[cut.block_at(i)] += 2 * (is_inside ? code - exact : code);
        }
        for (std::size_t i = 0; i < sums.size(); ++i) CHECK(found[2].values<float>()[i] == doctest::Approx(sums[i]));
    }
}

}  // namespace gradient_rules_test
