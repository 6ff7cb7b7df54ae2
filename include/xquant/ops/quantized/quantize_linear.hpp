// Q and DQ: between real values and codes, as x = (code - zero_point) * scale.
#pragma once

#include <cstdint>

#include "xquant/codec/min_max.hpp"
#include "xquant/graph/op_set.hpp"
#include "xquant/ops/quantized/linear_codec.hpp"

namespace xq {
namespace detail {

inline constexpr type_set linear_reals{element_type::float32, element_type::float16, element_type::bfloat16};

inline void infer_linear_types(inference& node, element_type reals, element_type codes) {
    const code_storage* storage = storage_of(codes);
    if (storage != nullptr) node.needs_opset(storage->opset);
    if (storage == nullptr && codes != element_type::int32) node.runs_on(codes, {});
    node.runs_on(1, linear_reals | type_set{element_type::float8_e8m0});
    if (node.element(1) != element_type::float32)
        node.needs_opset(node.element(1) == element_type::float8_e8m0 ? 24 : 19);
    if (node.element(1) != reals && reals != element_type::int32) node.needs_opset(23);
}

}  // namespace detail

namespace ops {

// Inputs: x, scale, and a zero point, whose type is the codes'.
struct quantize_linear {
    static constexpr auto name = "QuantizeLinear";
    static constexpr op_facts facts{
        .since = 10, .inputs{2, 3}, .alike = 1, .runs_on = detail::linear_reals | type_set{element_type::int32}};

    std::int64_t axis = 1;
    std::int64_t block_size = 0;
    element_type output_type = element_type::undefined;  // with no zero point either, uint8
    bool saturate = true;                                // of FP8

    void attributes(attribute_visitor& visit) {
        visit.since(13)("axis", axis);
        visit.since(21)("block_size", block_size);
        visit.since(21)("output_dtype", output_type);
        visit.since(19)("saturate", saturate);
    }

    error types(inference& node) const {
        const element_type codes = code_type(node);
        if (output_type != element_type::undefined && output_type != codes)
            return error{"output_dtype is not the zero point's type"};
        if (codes == element_type::int32) node.runs_on(codes, {});
        detail::infer_linear_types(node, node.element(0), codes);
        node.output().element = codes;
        return {};
    }
    error shapes(inference& node) const { return detail::infer_linear(node, axis, block_size); }
    [[nodiscard]] std::string result_scheme(const inference& node) const {
        return detail::linear_scheme_text(node, code_type(node), axis, block_size);
    }

    template <class = void>
    error forward(evaluation& node) const {
        const auto tiles = detail::linear_tiling(node.input(0).shape(), node.input(1).shape(), axis, block_size);
        return detail::linear_codec{node, node.input(0), node.output(), tiles.value()}.encode(saturate);
    }

private:
    [[nodiscard]] element_type code_type(const inference& node) const {
        if (node.has(2)) return node.element(2);
        return output_type == element_type::undefined ? element_type::uint8 : output_type;
    }
};

// Inputs: codes, scale, zero point. It is never folded: its constant input is what makes a model small.
struct dequantize_linear {
    static constexpr auto name = "DequantizeLinear";
    static constexpr op_facts facts{.since = 10, .inputs{2, 3}, .alike = 1, .folds = false};

    std::int64_t axis = 1;
    std::int64_t block_size = 0;
    element_type output_type = element_type::undefined;  // the scale's

    void attributes(attribute_visitor& visit) {
        visit.since(13)("axis", axis);
        visit.since(21)("block_size", block_size);
        visit.since(23)("output_dtype", output_type);
    }

    error types(inference& node) const {
        if (node.has(2) && node.element(2) != node.element(0)) return error{"the zero point's type is not the codes'"};
        node.output().element = output_type == element_type::undefined ? node.element(1) : output_type;
        node.runs_on(node.output().element, detail::linear_reals);
        detail::infer_linear_types(node, node.output().element, node.element(0));
        return {};
    }
    error shapes(inference& node) const { return detail::infer_linear(node, axis, block_size); }
    [[nodiscard]] std::string result_scheme(const inference& node) const {
        return detail::linear_scheme_text(node, node.element(0), axis, block_size);
    }

    template <class = void>
    error forward(evaluation& node) const {
        const auto tiles = detail::linear_tiling(node.input(0).shape(), node.input(1).shape(), axis, block_size);
        return detail::linear_codec{node, node.output(), node.input(0), tiles.value()}.decode();
    }
};

// Results: uint8 codes, and the scale and the zero point that it chose for them.
struct dynamic_quantize_linear {
    static constexpr auto name = "DynamicQuantizeLinear";
    static constexpr op_facts facts{.since = 11, .outputs{3}, .runs_on{element_type::float32}};

    static error types(inference& node) {
        node.output(0).element = node.output(2).element = element_type::uint8;
        node.output(1).shape = node.output(2).shape = {};
        return {};
    }

    template <class = void>
    static error forward(evaluation& node) {
        const descriptor& scheme = detail::storage_of(element_type::uint8)->format;
        const result<range> ends = min_max(node.input<float>(0));
        if (!ends.ok()) return error{ends.status()};
        const result<params> chosen = choose_params(scheme, ends.value());
        if (!chosen.ok()) return error{chosen.status()};
        node.output<float>(1)[0] = chosen.value().scale;
        node.output<std::uint8_t>(2)[0] = static_cast<std::uint8_t>(chosen.value().zero_point);
        return error{quantize(scheme, node.input<float>(0), chosen.value(), node.output<std::uint8_t>())};
    }
};

using quantize_linear_ops = op_set<quantize_linear, dequantize_linear, dynamic_quantize_linear>;

}  // namespace ops
}  // namespace xq
