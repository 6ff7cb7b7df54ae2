// The step for each integer operator. One more operator takes one more `add_steps`, and its name in `add_layer`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "xquant/codegen/obstacles.hpp"
#include "xquant/codegen/program.hpp"
#include "xquant/codegen/weights_text.hpp"
#include "xquant/kernels/code_product.hpp"
#include "xquant/ops/integer.hpp"

namespace xq::detail::firmware {

inline error check_constants(const layer& at) {
    for (const value_id each : at.g.inputs(at.node).subspan(1)) {
        if (each && !at.g.is_constant(each)) return has_no_kernel(at.g, at.node);
    }
    return {};
}

// Of a convolution or a fully connected layer. `next` has the arguments that follow those which both take.
template <class Op>
error add_weighted(const layer& at, const Op& op, std::size_t groups, bool pads, step next) {
    XQUANT_TRY(check_constants(at));
    std::vector<fixed_multiplier> multipliers;
    auto weights = weights_of(op.input, at.values(1), at.values(2), at.values(3), at.values(4), op.output, multipliers);
    const status planned =
        weights.ok() ? op.template plan<single_rounding>(at.shape_of(), weights.value()).status() : weights.status();
    if (planned.ok()) {
        weights.value().groups = groups;
        activation input = op.input;
        const auto folded = pads ? std::vector<std::int32_t>{} : center(input, weights.value());
        next.arguments.insert(next.arguments.begin(), {literal(at.shape_of()), literal(input),
                                                       weights_text(at, weights.value(), folded), literal(op.output)});
    }
    next.function += literal(op.rounding);
    return at.to.add(at.node, planned, std::move(next));
}

inline error add_steps(const layer& at, const ops::integer_conv& op) {
    const bool is_depthwise = op.groups != 1 && at.shape_of(1)[-1] == 1;
    const bool pads = op.transposed || meets_padding(op.window, at.shape_of(), at.shape_of(1));
    return add_weighted(at, op, op.groups, pads,
                        {is_depthwise ? "depthwise" : "conv",
                         op.transposed ? "plan_transposed_convolution" : "plan_convolution",
                         {literal(op.window)},
                         {at.input()}});
}

inline error add_steps(const layer& at, const ops::integer_fully_connected& op) {
    return add_weighted(at, op, 1, false, {"dense", "plan_fully_connected", {}, {at.input()}});
}

template <bool Adds>
error add_steps(const layer& at, const integer_binary<Adds>& op) {
    return at.to.add(
        at.node, op.template plan<single_rounding>(at.shape_of(0), at.shape_of(1)).status(),
        {.kind = Adds ? "add" : "multiply",
         .function = (Adds ? "plan_add" : "plan_multiply") + literal(op.rounding),
         .arguments{literal(at.shape_of(0)), literal(op.a), literal(at.shape_of(1)), literal(op.b), literal(op.output)},
         .reads{at.input(0), at.input(1)},
         .in_place = true});
}

inline error add_steps(const layer& at, const ops::integer_matmul& op) {
    const shape a = at.shape_of(0).rank() == 1 ? shape{1, at.shape_of(0)[0]} : at.shape_of(0);
    const shape b = at.shape_of(1).rank() == 1 ? shape{at.shape_of(1)[0], 1} : at.shape_of(1);
    const activation output = op.output.type == integer_type::int32 ? activation{op.output.type} : op.output;
    return at.to.add(at.node, plan_code_product(a, op.a, b, op.b, output).status(),
                     {.kind = "product",
                      .function = "plan_code_product" + literal(op.rounding),
                      .arguments{literal(a), literal(op.a), literal(b), literal(op.b), literal(output)},
                      .reads{at.input(0), at.input(1)}});
}

inline error add_steps(const layer& at, const ops::integer_pool& op) {
    const std::string average = op.kind == pooling::average ? "average" : "average_with_padding";
    return at.to.add(
        at.node, op.plan<single_rounding>(at.shape_of()).status(),
        {.kind = "pool",
         .function = "plan_pool" + literal(op.rounding),
         .arguments{"xq::pooling::" + (op.kind == pooling::max ? "max" : average), literal(at.shape_of()),
                    literal(op.input), literal(op.taps(at.shape_of()).shape()), literal(op.output), literal(op.window)},
         .reads{at.input()}});
}

inline error add_steps(const layer& at, const ops::integer_rescale& op) {
    return at.to.add(at.node, op.plan<single_rounding>(at.shape_of()).status(),
                     {.kind = "rescale",
                      .function = "plan_rescale" + literal(op.rounding),
                      .arguments{literal(at.shape_of()), literal(op.input), literal(op.output)},
                      .reads{at.input()},
                      .in_place = true});
}

inline error add_steps(const layer& at, const ops::integer_table& op) {
    XQUANT_TRY(check_constants(at));
    return at.to.add(
        at.node, op.plan(at.shape_of(), at.values(1)).status(),
        {.kind = "table",
         .function = "plan_table",
         .arguments{literal(at.shape_of()), literal(op.input), at.to.array("entries", at.input(1)), literal(op.output)},
         .reads{at.input()},
         .in_place = true});
}

inline error add_steps(const layer& at, const ops::integer_softmax& op) {
    return at.to.add(at.node, op.plan(at.shape_of()).status(),
                     {.kind = "softmax",
                      .function = "plan_softmax",
                      .arguments{literal(at.shape_of()), literal(op.input), literal(op.output)},
                      .reads{at.input()},
                      .in_place = true});
}

// A step for each input, so that each is free as soon as it has been copied.
inline error add_steps(const layer& at, const ops::integer_concat& op) {
    std::vector<shape> shapes;
    list_text list;
    for (std::size_t i = 0; i < op.inputs.size(); ++i) list.add(literal(shapes.emplace_back(at.shape_of(i))));
    const std::string parts = at.to.array("parts", "xq::shape", list.text(), 0);  // Only the compiler reads it.
    error failed;
    for (std::size_t i = 0; i < op.inputs.size() && failed.ok(); ++i) {
        failed = at.to.add(
            at.node, op.plan<single_rounding>(shapes, i).status(),
            {.kind = "concat",
             .function = "plan_concatenate" + literal(op.rounding),
             .arguments{parts, std::to_string(op.axis), std::to_string(i), literal(op.inputs[i]), literal(op.output)},
             .reads{at.input(i)}});
    }
    return failed;
}

// Of codes, in a model that works on them itself.
inline error add_steps(const layer& at, const ops::concat& op) {
    const activation codes{at.to.type_of(at.input())};
    return add_steps(at, ops::integer_concat{op.axis, std::vector(at.g.inputs(at.node).size(), codes), codes});
}

template <class Op, class... Others>
error add_one_of(const layer& at) {
    if (const Op* op = at.g.as<Op>(at.node)) return add_steps(at, *op);
    if constexpr (sizeof...(Others) == 0)
        return has_no_kernel(at.g, at.node);
    else
        return add_one_of<Others...>(at);
}

inline error add_layer(const layer& at) {
    using namespace ops;  // NOLINT(google-build-using-namespace)
    return add_one_of<integer_conv, integer_fully_connected, integer_add, integer_mul, integer_matmul, integer_pool,
                      integer_rescale, integer_table, integer_softmax, integer_concat, concat>(at);
}

}  // namespace xq::detail::firmware
