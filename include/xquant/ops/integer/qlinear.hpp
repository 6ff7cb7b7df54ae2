// ONNX's own operators on 8-bit codes. They run as they are, with any parameters; `lower` makes faster ones of those
// whose parameters are constants.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "xquant/graph/any_graph.hpp"
#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/conv.hpp"
#include "xquant/ops/integer/exact_sums.hpp"
#include "xquant/ops/quantized/quantize_linear.hpp"

namespace xq {
namespace detail {

inline constexpr type_set byte_codes{element_type::int8, element_type::uint8};
inline constexpr sum_inputs plain_inputs{.zero_point = 2, .weight = 1, .weight_zero_point = 3};
inline constexpr sum_inputs scaled_inputs{.zero_point = 2, .weight = 3, .weight_zero_point = 5, .bias = 8};

constexpr op_facts on_bytes(arity inputs) { return {.since = 10, .inputs = inputs, .alike = 1, .runs_on = byte_codes}; }

inline error infer_sum_types(inference& node, const sum_inputs& inputs) {
    node.output().element = element_type::int32;
    node.runs_on(inputs.weight, byte_codes);
    const auto fits = [&](std::size_t index, element_type type) {
        return !node.has(index) || node.element(index) == type;
    };
    if (!fits(inputs.zero_point, node.element(0)) || !fits(inputs.weight_zero_point, node.element(inputs.weight)))
        return error{"a zero point's type is not its codes'"};
    return fits(inputs.bias, element_type::int32) ? error{} : error{"the bias must be int32"};
}

inline error infer_scaled_types(inference& node) {
    error wrong = infer_sum_types(node, scaled_inputs);
    node.output().element = node.element(7);
    node.runs_on(7, byte_codes);
    for (const std::size_t scale : {1U, 4U, 6U}) {
        node.runs_on(scale, linear_reals);
        if (node.element(scale) != element_type::float32) node.needs_opset(21);
    }
    return wrong;
}

// Each of these parameters is one number, or one for each of so many lines.
inline void expect_parameters(inference& node, std::initializer_list<std::size_t> inputs, dim lines = 1) {
    for (const std::size_t index : inputs) {
        const dim count = node.shape(index).size();
        if (node.has(index) && differ(count, 1) && differ(count, lines))
            node.cannot_run("a scale or zero point is neither one number nor one for each channel or row");
    }
}

inline error infer_sum_convolution(inference& node, const ops::conv& convolution, const sum_inputs& inputs) {
    if (node.shape(0).rank() > 4) node.cannot_run("an integer window has over two axes");
    expect_parameters(node, {inputs.zero_point});
    expect_parameters(node, {inputs.weight_zero_point}, node.shape(inputs.weight)[0]);
    return convolution_shapes(node, convolution.window, convolution.group, inputs.weight, inputs.bias);
}

inline dim rows_of(const dims& left) { return left.rank() > 1 ? left[-2] : 1; }
inline dim columns_of(const dims& right) { return right.rank() > 1 ? right[-1] : 1; }

inline error infer_sum_product(inference& node, const sum_inputs& inputs) {
    expect_parameters(node, {inputs.zero_point}, rows_of(node.shape(0)));
    expect_parameters(node, {inputs.weight_zero_point}, columns_of(node.shape(inputs.weight)));
    return matmul_shapes(node, inputs.weight);
}

// The result's codes. Input 1 has a scale for each run of `row` sums in turn, and input 4 for each run of `run`.
inline error scale_sums(evaluation& node, std::span<const std::int32_t> sums, std::size_t row, std::size_t run) {
    const std::optional<integer_type> type = integer_type_for(node.output().type());
    if (!type) return error{errc::type_mismatch};
    const activation output{*type, real_at(node.input(6), 0), code_at(node.input(7), 0)};
    if (const status given = integer::check_activation(output); !given.ok()) return error{given};
    const integer::codes ends = integer::output_codes(output);
    const std::span<std::byte> y = node.output().writable_bytes();
    for (std::size_t first = 0; first < sums.size(); first += run) {
        const float factor = real_at(node.input(1), first / row % node.input(1).size()) *
                             real_at(node.input(4), first / run % node.input(4).size()) / output.scale;
        if (!std::isfinite(factor)) return error{errc::invalid_scale};
        for (std::size_t i = first; i < first + run; ++i) {
            const double steps = std::nearbyint(std::clamp<double>(sums[i] * double{factor}, ends.low, ends.high));
            y[i] = static_cast<std::byte>(static_cast<std::int32_t>(steps) + ends.zero_point);
        }
    }
    return {};
}

// The inputs of an operator in which each tensor of codes comes with its scale and its zero point.
class scaled_operands {
public:
    scaled_operands(any_graph& g, std::span<const value_id> inputs) : g_{&g}, inputs_{inputs} {}

    value_id operator[](std::size_t index) const { return index < inputs_.size() ? inputs_[index] : value_id{}; }

    // Of the codes at `first`, whose parameters follow them.
    template <class = void>
    [[nodiscard]] value_id decoded(std::size_t first, std::int64_t axis = 1) const {
        const bool is_one = g_->shape((*this)[first + 1]).size() == 1;
        return g_->apply(ops::dequantize_linear{.axis = is_one ? 1 : axis}, (*this)[first], (*this)[first + 1],
                         (*this)[first + 2]);
    }
    // With the parameters from `first` on. With no zero point, the codes have the type of `like`.
    template <class = void>
    [[nodiscard]] std::vector<value_id> encoded(value_id real, std::size_t first, value_id like = {}) const {
        const element_type type = (*this)[first + 1] ? element_type::undefined : g_->element(like ? like : inputs_[0]);
        return {g_->apply(ops::quantize_linear{.output_type = type}, real, (*this)[first], (*this)[first + 1])};
    }
    // Of an int32 bias, whose scale is the product of the scales at 1 and 4.
    template <class = void>
    [[nodiscard]] value_id bias(std::size_t index, float factor = 1) const {
        if (!(*this)[index]) return {};
        value_id scale = g_->apply(ops::mul{}, inputs_[1], inputs_[4]);
        if (factor != 1) scale = g_->apply(ops::mul{}, scale, g_->constant("", tensor::scalar(factor)));
        const bool is_one = g_->shape(scale).size() == 1;
        return g_->apply(ops::dequantize_linear{.axis = is_one ? 1 : -1}, inputs_[index], scale);
    }
    // Whether the float operators can take what these scales decode.
    [[nodiscard]] bool are_plain(std::initializer_list<std::size_t> scales) const {
        return std::all_of(scales.begin(), scales.end(), [&](std::size_t index) {
            const tensor_type& type = g_->type((*this)[index]);
            return type.element == element_type::float32 && type.shape.size().known() && type.shape.rank() <= 1;
        });
    }

private:
    any_graph* g_;
    std::span<const value_id> inputs_;
};

template <class Sums>
struct scaled_state {
    Sums kernel;
    std::vector<std::int32_t> sums;
};

}  // namespace detail

namespace ops {

// Inputs: x, weight, and their zero points.
struct conv_integer {
    static constexpr auto name = "ConvInteger";
    static constexpr op_facts facts = detail::on_bytes({2, 4});
    conv convolution{};

    void attributes(attribute_visitor& visit) { convolution.attributes(visit); }
    static error types(inference& node) { return detail::infer_sum_types(node, detail::plain_inputs); }
    error shapes(inference& node) const {
        return detail::infer_sum_convolution(node, convolution, detail::plain_inputs);
    }
    template <class = void>
    error forward(evaluation& node) const {
        const view<std::int32_t> sums = node.output<std::int32_t>();
        return error{node.state<detail::convolution_sums<>>().run(node, detail::plain_inputs, convolution.window,
                                                                  static_cast<std::size_t>(convolution.group),
                                                                  {sums.data(), sums.size()})};
    }
};

// Inputs: a, b, and their zero points.
struct matmul_integer {
    static constexpr auto name = "MatMulInteger";
    static constexpr op_facts facts = detail::on_bytes({2, 4});

    static error types(inference& node) { return detail::infer_sum_types(node, detail::plain_inputs); }
    static error shapes(inference& node) { return detail::infer_sum_product(node, detail::plain_inputs); }
    template <class = void>
    static error forward(evaluation& node) {
        const view<std::int32_t> sums = node.output<std::int32_t>();
        return error{node.state<detail::product_sums<>>().run(node, detail::plain_inputs, {sums.data(), sums.size()})};
    }
};

// Inputs: x and the weight, each with its scale and zero point; the result's scale and zero point; an int32 bias.
struct qlinear_conv {
    static constexpr auto name = "QLinearConv";
    static constexpr op_facts facts = detail::on_bytes({8, 9});
    conv convolution{};

    void attributes(attribute_visitor& visit) { convolution.attributes(visit); }
    static error types(inference& node) { return detail::infer_scaled_types(node); }
    error shapes(inference& node) const {
        detail::expect_parameters(node, {1, 6, 7});
        detail::expect_parameters(node, {4}, node.shape(3)[0]);
        return detail::infer_sum_convolution(node, convolution, detail::scaled_inputs);
    }
    template <class = void>
    error forward(evaluation& node) const {
        auto& [kernel, sums] = node.state<detail::scaled_state<detail::convolution_sums<>>>();
        sums.resize(node.output().size());
        const auto groups = static_cast<std::size_t>(convolution.group);
        const status done = kernel.run(node, detail::scaled_inputs, convolution.window, groups, sums);
        if (!done.ok()) return error{done};
        return detail::scale_sums(node, sums, sums.size(), dims{node.output().shape()}.size(2).size());
    }
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        const detail::scaled_operands given{g, inputs};
        if (!given.are_plain({1, 4, 6}) || !same(g.shape(inputs[4]).size(), g.shape(inputs[5]).size())) return {};
        const value_id x = given.decoded(0);
        const value_id weight = given.decoded(3, 0);
        return given.encoded(g.apply(convolution, x, weight, given.bias(8)), 6);
    }
};

// Inputs: a and b, each with its scale and zero point; the result's scale and zero point.
struct qlinear_matmul {
    static constexpr auto name = "QLinearMatMul";
    static constexpr op_facts facts = detail::on_bytes({8});

    static error types(inference& node) { return detail::infer_scaled_types(node); }
    static error shapes(inference& node) {
        detail::expect_parameters(node, {1}, detail::rows_of(node.shape(0)));
        detail::expect_parameters(node, {4}, detail::columns_of(node.shape(3)));
        detail::expect_parameters(node, {6, 7});
        return detail::infer_sum_product(node, detail::scaled_inputs);
    }
    template <class = void>
    static error forward(evaluation& node) {
        auto& [kernel, sums] = node.state<detail::scaled_state<detail::product_sums<>>>();
        sums.resize(node.output().size());
        if (const status done = kernel.run(node, detail::scaled_inputs, sums); !done.ok()) return error{done};
        const std::size_t columns = detail::columns_of(node.input(3).shape()).size();
        return detail::scale_sums(node, sums, columns, node.input(4).size() == 1 ? columns : 1);
    }
    template <class = void>
    static std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) {
        const detail::scaled_operands given{g, inputs};
        for (const std::size_t scale : {1U, 4U, 6U}) {
            if (!given.are_plain({scale}) || !same(g.shape(inputs[scale]).size(), g.shape(inputs[scale + 1]).size()))
                return {};
        }
        const value_id a = given.decoded(0, -2);
        return given.encoded(g.apply(matmul{}, a, given.decoded(3, -1)), 6);
    }
};

using qlinear_ops = op_set<conv_integer, matmul_integer, qlinear_conv, qlinear_matmul>;

}  // namespace ops
}  // namespace xq
