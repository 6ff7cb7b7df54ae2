// Convolution and fully connected layers from codes to codes, channels last. Each is one plan of the integer kernels.
//
// Inputs: x; int8 or int4 weights in the kernels' order; their scales, one or one for each output channel; an int32
// bias; int32 zero points of the weights. With an int32 output, the result is the sums and there are no scales.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "xquant/ops/integer/packed_layer.hpp"

namespace xq {
namespace detail {

inline error infer_layer_types(inference& node, const activation& input, const activation& output) {
    if (node.element(1) != element_type::int8 && node.element(1) != element_type::int4)
        return error{"the weights must be int8 or int4"};
    if (node.has(2) != (output.type != integer_type::int32) ||
        (node.has(2) && node.element(2) != element_type::float32))
        return error{"the weights must have float32 scales, unless the result is int32"};
    for (const std::size_t index : {3U, 4U}) {
        if (node.has(index) && node.element(index) != element_type::int32)
            return error{"the bias and the weights' zero points must be int32"};
    }
    return infer_codes(node, input, output, true);
}

inline error check_layer_shapes(const inference& node, std::size_t groups) {
    const dims& weights = node.shape(1);
    if (weights.rank() < 2 || node.shape(0).rank() == 0 || differ(node.shape(0)[-1], weights[-1] * groups))
        return error{"the weights do not fit the input's channels"};
    return {};
}

template <class T>
std::span<const T> elements_of(const tensor& values) {
    return values.defined() ? std::span{values.values<T>().data(), values.size()} : std::span<const T>{};
}

// What a layer's inputs are to its plan. `multipliers` is filled, and must live as long as the tensors.
inline result<integer_weights> weights_of(const activation& input, const tensor& codes, const tensor& scales,
                                          const tensor& bias, const tensor& zero_points, const activation& output,
                                          std::vector<fixed_multiplier>& multipliers) {
    multipliers.resize(elements_of<float>(scales).size());
    const status given =
        to_fixed_multipliers(input.scale, elements_of<float>(scales), output.scale, span_of(multipliers));
    if (!given.ok()) return given;
    return integer_weights{.codes = codes.bytes(),
                           .shape = codes.shape(),
                           .bits = static_cast<int>(bits_of(codes.type())),
                           .multipliers = span_of(multipliers),
                           .bias = elements_of<std::int32_t>(bias),
                           .zero_points = elements_of<std::int32_t>(zero_points)};
}

template <class Rounding>
struct layer_state {
    std::vector<fixed_multiplier> multipliers;
    packed_layer<Rounding> layer;
};

template <class Layer>
error run_layer(const Layer& op, evaluation& node) {
    return with_rounding(op.rounding, [&]<class Rounding>(Rounding) {
        auto& [multipliers, layer] = node.state<layer_state<Rounding>>();
        const tensor& x = node.input(0);
        if (!layer.is_packed() || !has_constant_parameters(node)) {
            const tensor& codes = node.input(1);
            const result<integer_weights> weights =
                weights_of(op.input, codes, node.input(2), node.input(3), node.input(4), op.output, multipliers);
            if (!weights.ok()) return error{weights.status()};
            const status packed = layer.pack(op.template plan<Rounding>(x.shape(), weights.value()), x.shape(),
                                             codes.size() / codes.shape()[0]);
            if (!packed.ok()) return error{packed};
        }
        return error{layer.run(node, x.shape(), x.bytes(), node.output().writable_bytes())};
    });
}

}  // namespace detail

namespace ops {

struct integer_conv {
    static constexpr auto name = "IntegerConv";
    static constexpr op_facts facts = detail::integer_facts({2, 5});

    activation input{};
    activation output{};
    xq::window window{};
    std::size_t groups = 1;
    bool transposed = false;
    requantize_mode rounding{};

    template <class Rounding>
    [[nodiscard]] result<convolution_plan<Rounding>> plan(const shape& x, integer_weights filters) const {
        filters.groups = groups;
        return transposed ? plan_transposed_convolution<Rounding>(x, input, filters, output, window)
                          : plan_convolution<Rounding>(x, input, filters, output, window);
    }

    void attributes(attribute_visitor& visit) {
        detail::visit_field(visit, "input", input);
        detail::visit_field(visit, "output", output);
        detail::visit_field(visit, window);
        detail::visit_number(visit, "groups", groups);
        visit("transposed", transposed);
        detail::visit_field(visit, rounding);
    }
    error types(inference& node) const { return detail::infer_layer_types(node, input, output); }
    error shapes(inference& node) const {
        XQUANT_TRY(detail::check_layer_shapes(node, groups));
        dims taps;
        for (std::size_t axis = 1; axis + 1 < node.shape(1).rank(); ++axis) taps.push_back(node.shape(1)[axis]);
        return detail::infer_slid(node, window, taps, transposed, node.shape(1)[0]);
    }
    template <class = void>
    error forward(evaluation& node) const {
        return detail::run_layer(*this, node);
    }
};

// From {..., inputs} to {..., outputs}.
struct integer_fully_connected {
    static constexpr auto name = "IntegerFullyConnected";
    static constexpr op_facts facts = detail::integer_facts({2, 5});

    activation input{};
    activation output{};
    requantize_mode rounding{};

    template <class Rounding>
    [[nodiscard]] result<convolution_plan<Rounding>> plan(const shape& x, const integer_weights& matrix) const {
        return plan_fully_connected<Rounding>(x, input, matrix, output);
    }

    void attributes(attribute_visitor& visit) {
        detail::visit_field(visit, "input", input);
        detail::visit_field(visit, "output", output);
        detail::visit_field(visit, rounding);
    }
    error types(inference& node) const { return detail::infer_layer_types(node, input, output); }
    static error shapes(inference& node) {
        if (node.shape(1).rank() != 2) return error{"the weights must have two axes"};
        XQUANT_TRY(detail::check_layer_shapes(node, 1));
        node.output().shape = node.shape(0);
        node.output().shape[-1] = node.shape(1)[0];
        return {};
    }
    template <class = void>
    error forward(evaluation& node) const {
        return detail::run_layer(*this, node);
    }
};

}  // namespace ops
}  // namespace xq
