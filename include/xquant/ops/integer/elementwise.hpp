// Add, multiply, rescale, table, softmax and concatenate from codes to codes. Each is one plan of the integer kernels,
// or for a concatenation one for each input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "xquant/kernels/concatenate.hpp"
#include "xquant/kernels/elementwise.hpp"
#include "xquant/kernels/softmax.hpp"
#include "xquant/kernels/table.hpp"
#include "xquant/ops/common/shapes.hpp"
#include "xquant/ops/integer/fields.hpp"
#include "xquant/ops/slice.hpp"

namespace xq::detail {

template <bool Adds>
struct integer_binary {
    static constexpr auto name = Adds ? "IntegerAdd" : "IntegerMul";
    static constexpr op_facts facts = integer_facts({2}, true);

    activation a{};
    activation b{};
    activation output{};
    requantize_mode rounding{};

    template <class Rounding>
    [[nodiscard]] result<elementwise_plan<Rounding>> plan(const shape& a_shape, const shape& b_shape) const {
        return Adds ? plan_add<Rounding>(a_shape, a, b_shape, b, output)
                    : plan_multiply<Rounding>(a_shape, a, b_shape, b, output);
    }

    void attributes(attribute_visitor& visit) { visit_binary_fields(visit, *this); }
    error types(inference& node) const {
        const error wrong = infer_codes(node, a, output);
        return wrong.ok() ? check_codes(node, 1, b) : wrong;
    }
    static error shapes(inference& node) { return broadcast_inputs(node); }
    template <class = void>
    error forward(evaluation& node) const {
        return with_rounding(rounding, [&]<class Rounding>(Rounding) {
            const tensor& x = node.input(0);
            const tensor& y = node.input(1);
            return run_plan(node, plan<Rounding>(x.shape(), y.shape()), x, y);
        });
    }
};

}  // namespace xq::detail

namespace xq::ops {

using integer_add = detail::integer_binary<true>;
using integer_mul = detail::integer_binary<false>;

struct integer_rescale {
    static constexpr auto name = "IntegerRescale";
    static constexpr op_facts facts = detail::integer_facts({1}, true);

    activation input{};
    activation output{};
    requantize_mode rounding{};

    template <class Rounding>
    [[nodiscard]] result<rescale_plan<Rounding>> plan(const shape& x) const {
        return plan_rescale<Rounding>(x, input, output);
    }

    void attributes(attribute_visitor& visit) {
        detail::visit_field(visit, "input", input);
        detail::visit_field(visit, "output", output);
        detail::visit_field(visit, rounding);
    }
    error types(inference& node) const { return detail::infer_codes(node, input, output); }
    template <class = void>
    error forward(evaluation& node) const {
        return detail::with_rounding(rounding, [&]<class Rounding>(Rounding) {
            return detail::run_plan(node, plan<Rounding>(node.input(0).shape()), node.input(0));
        });
    }
};

// Inputs: x, and the table, whose type is the result's.
struct integer_table {
    static constexpr auto name = "IntegerTable";
    static constexpr op_facts facts = detail::integer_facts({2});

    activation input{};
    activation output{};

    template <class = void>
    [[nodiscard]] result<table_plan> plan(const shape& x, const tensor& table) const {
        const auto with = [&]<class Entry>(Entry) {
            return plan_table(x, input, std::span{table.values<Entry>().data(), table.size()}, output);
        };
        if (table.type() == element_type::int8) return with(std::int8_t{});
        if (table.type() == element_type::uint8) return with(std::uint8_t{});
        return table.type() == element_type::int16 ? with(std::int16_t{}) : with(std::uint16_t{});
    }

    void attributes(attribute_visitor& visit) {
        detail::visit_field(visit, "input", input);
        detail::visit_field(visit, "output", output);
    }
    error types(inference& node) const {
        const error wrong = detail::infer_codes(node, input, output);
        return wrong.ok() ? detail::check_codes(node, 1, output) : wrong;
    }
    template <class = void>
    error forward(evaluation& node) const {
        return detail::run_plan(node, plan(node.input(0).shape(), node.input(1)), node.input(0));
    }
};

// Along the last axis.
struct integer_softmax {
    static constexpr auto name = "IntegerSoftmax";
    static constexpr op_facts facts = detail::integer_facts({1});

    activation input{};
    activation output{};

    template <class = void>
    [[nodiscard]] result<softmax_plan> plan(const shape& x) const {
        return plan_softmax(x, input, output);
    }

    void attributes(attribute_visitor& visit) {
        detail::visit_field(visit, "input", input);
        detail::visit_field(visit, "output", output);
    }
    error types(inference& node) const { return detail::infer_codes(node, input, output); }
    template <class = void>
    error forward(evaluation& node) const {
        return detail::run_plan(node, plan(node.input(0).shape()), node.input(0));
    }
};

struct integer_concat {
    static constexpr auto name = "IntegerConcat";
    static constexpr op_facts facts = detail::integer_facts({1, any_number});

    std::int64_t axis = 0;
    std::vector<activation> inputs{};
    activation output{};
    requantize_mode rounding{};

    template <class Rounding>
    [[nodiscard]] result<rescale_plan<Rounding>> plan(std::span<const shape> all, std::size_t index) const {
        return plan_concatenate<Rounding>(all, static_cast<int>(axis), index, inputs[index], output);
    }

    void attributes(attribute_visitor& visit) {
        visit("axis", axis);
        std::vector<std::int64_t> types;
        std::vector<float> scales;
        std::vector<std::int64_t> zero_points;
        for (const activation& each : inputs) {
            types.push_back(static_cast<std::int64_t>(each.type));
            scales.push_back(each.scale);
            zero_points.push_back(each.zero_point);
        }
        visit("input_types", types);
        visit("input_scales", scales);
        visit("input_zero_points", zero_points);
        inputs.clear();
        for (std::size_t i = 0; i < scales.size(); ++i) {
            if (i >= types.size() || i >= zero_points.size() || !std::in_range<std::uint8_t>(types[i]) ||
                !std::in_range<std::int32_t>(zero_points[i])) {
                return visit.fail("input_scales", "needs a valid type and zero point for each scale");
            }
            inputs.push_back(
                {static_cast<integer_type>(types[i]), scales[i], static_cast<std::int32_t>(zero_points[i])});
        }
        detail::visit_field(visit, "output", output);
        detail::visit_field(visit, rounding);
    }
    error types(inference& node) const {
        if (inputs.size() != node.input_count()) return error{"it needs a scale for each input"};
        for (std::size_t index = 1; index < inputs.size(); ++index) {
            XQUANT_TRY(detail::check_codes(node, index, inputs[index]));
        }
        return detail::infer_codes(node, inputs[0], output);
    }
    error shapes(inference& node) const { return concat{.axis = axis}.shapes(node); }
    template <class = void>
    error forward(evaluation& node) const {
        const std::span<shape> all = node.scratch<shape>(inputs.size());
        for (std::size_t index = 0; index < all.size(); ++index)
            std::construct_at(&all[index], node.input(index).shape());
        return detail::with_rounding(rounding, [&]<class Rounding>(Rounding) {
            error failed;
            for (std::size_t index = 0; index < all.size() && failed.ok(); ++index)
                failed = detail::run_plan(node, plan<Rounding>(all, index), node.input(index));
            return failed;
        });
    }
};

}  // namespace xq::ops
