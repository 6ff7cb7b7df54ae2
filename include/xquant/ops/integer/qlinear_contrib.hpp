// The operators that ONNX Runtime's quantizer writes in its own domain. Each is a float operator between DQ and Q, and
// runs once it is expanded to that, as `lower` does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "xquant/ops/activations.hpp"
#include "xquant/ops/integer/qlinear.hpp"
#include "xquant/ops/logic.hpp"
#include "xquant/ops/pool.hpp"
#include "xquant/ops/slice.hpp"
#include "xquant/ops/softmax.hpp"

namespace xq {
namespace detail {

inline constexpr std::string_view contrib_domain = "com.microsoft";

constexpr op_facts contrib_facts(arity inputs) {
    return {.domain = contrib_domain, .inputs = inputs, .alike = 1, .folds = false};
}

// The result has the type of that input.
template <std::size_t Typed = 0>
struct only_expands {
    static constexpr auto refusal = "it runs only once the graph is lowered";

    static error types(inference& node) {
        node.cannot_run(refusal);
        node.output().element = node.has(Typed) ? node.element(Typed) : element_type::float32;
        return {};
    }
    static error forward(evaluation& /*node*/) { return error{refusal}; }
};

// Inputs: x, its scale and zero point, and the result's.
template <class Float>
struct qlinear_unary : only_expands<> {
    static constexpr op_facts facts = contrib_facts({2, 5});  // Either zero point may be left out.
    Float real{};

    void attributes(attribute_visitor& visit) {
        if constexpr (requires { &Float::attributes; }) real.attributes(visit);
        bool channels_last = false;
        if (visit.reading()) visit("channels_last", channels_last);
        if (channels_last) visit.fail("channels_last", "is not supported");
    }
    error shapes(inference& node) const {
        node.output().shape = node.shape(0);
        if (!node.has(3)) return error{"input 3 is missing"};
        if constexpr (requires { &Float::shapes; }) return real.shapes(node);
        return {};
    }
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        const scaled_operands given{g, inputs};
        return given.encoded(g.apply(real, given.decoded(0)), 3);
    }
};

// Inputs: a and b, each with its scale and zero point, and the result's.
template <class Float>
struct qlinear_binary : only_expands<> {
    static constexpr op_facts facts = contrib_facts({2, 8});

    static error shapes(inference& node) {
        if (!node.has(3) || !node.has(4) || !node.has(6)) return error{"an operand or a scale is missing"};
        const std::optional<dims> both = broadcast_dims(node.shape(0), node.shape(3));
        node.output().shape = both.value_or(dims{});
        return both ? error{} : error{"the operands do not broadcast"};
    }
    static std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) {
        const scaled_operands given{g, inputs};
        const value_id a = given.decoded(0);
        return given.encoded(g.apply(Float{}, a, given.decoded(3)), 6);
    }
};

// Q and DQ themselves, for the types that the model's opset lacks.
template <class Standard>
struct contrib_coding {
    static constexpr auto name = Standard::name;
    static constexpr op_facts facts = contrib_facts({2, 3});
    std::int64_t axis = 1;

    void attributes(attribute_visitor& visit) { visit("axis", axis); }
    error types(inference& node) const {
        const element_type codes = node.has(2) ? node.element(2) : element_type::uint8;
        node.output().element = std::is_same_v<Standard, ops::dequantize_linear> ? node.element(1) : codes;
        node.cannot_run(only_expands<>::refusal);
        return {};
    }
    static error forward(evaluation& node) { return only_expands<>::forward(node); }
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        return {g.result(g.add({.op = Standard{.axis = axis}, .inputs{inputs.begin(), inputs.end()}}))};
    }
};

}  // namespace detail

namespace ops {

struct qlinear_add : detail::qlinear_binary<add> {
    static constexpr auto name = "QLinearAdd";
};
struct qlinear_mul : detail::qlinear_binary<mul> {
    static constexpr auto name = "QLinearMul";
};
struct qlinear_sigmoid : detail::qlinear_unary<sigmoid> {
    static constexpr auto name = "QLinearSigmoid";
};
struct qlinear_leaky_relu : detail::qlinear_unary<leaky_relu> {
    static constexpr auto name = "QLinearLeakyRelu";
};
struct qlinear_average_pool : detail::qlinear_unary<average_pool> {
    static constexpr auto name = "QLinearAveragePool";
};
struct qlinear_global_average_pool : detail::qlinear_unary<global_average_pool> {
    static constexpr auto name = "QLinearGlobalAveragePool";
};

struct qlinear_softmax : detail::qlinear_unary<softmax> {
    static constexpr auto name = "QLinearSoftmax";

    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): operators are only called through their own type
    void attributes(attribute_visitor& visit) {
        std::int64_t opset = real.flattens ? 12 : 13;
        visit("axis", real.axis);
        visit.required()("opset", opset);
        real.flattens = opset < 13;
    }
};

// Inputs: the result's scale and zero point, then each input with its own.
struct qlinear_concat : detail::only_expands<2> {
    static constexpr auto name = "QLinearConcat";
    static constexpr op_facts facts = detail::contrib_facts({5, any_number});
    std::int64_t axis = 0;

    void attributes(attribute_visitor& visit) { visit.required()("axis", axis); }
    static error shapes(inference& /*node*/) { return {}; }  // They are found as it expands.
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        const detail::scaled_operands given{g, inputs};
        node_spec joined{.op = concat{.axis = axis}};
        for (std::size_t first = 2; first < inputs.size(); first += 3) joined.inputs.push_back(given.decoded(first));
        return given.encoded(g.result(g.add(joined)), 0);
    }
};

// Inputs: the condition, two choices with their scales and zero points, and the result's.
struct qlinear_where : detail::only_expands<1> {
    static constexpr auto name = "QLinearWhere";
    static constexpr op_facts facts = detail::contrib_facts({9});

    static error shapes(inference& /*node*/) { return {}; }  // They are found as it expands.
    template <class = void>
    static std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) {
        const detail::scaled_operands given{g, inputs};
        const value_id chosen = given.decoded(1);
        return given.encoded(g.apply(where{}, inputs[0], chosen, given.decoded(4)), 7);
    }
};

// Inputs: a and b, each with its scale and zero point; an int32 bias; the result's scale and zero point, unless it is
// float.
struct qgemm : detail::only_expands<8> {
    static constexpr auto name = "QGemm";
    static constexpr op_facts facts = detail::contrib_facts({6, 9});
    gemm real{};

    void attributes(attribute_visitor& visit) {
        visit("alpha", real.alpha);
        visit("transA", real.trans_a);
        visit("transB", real.trans_b);
    }
    error shapes(inference& node) const {
        if (node.has(7) != node.has(8)) return error{"the result needs both a scale and a zero point, or neither"};
        node.output().shape = {node.shape(0)[real.trans_a ? 1 : 0], node.shape(3)[real.trans_b ? 0 : 1]};
        return {};
    }
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        const detail::scaled_operands given{g, inputs};
        const value_id a = given.decoded(0);
        const value_id b = given.decoded(3, real.trans_b ? 0 : 1);
        const value_id product = g.apply(real, a, b, given.bias(6, real.alpha));
        return given[7] ? given.encoded(product, 7) : std::vector{product};
    }
};

using qlinear_contrib_ops = op_set<qlinear_add, qlinear_mul, qlinear_sigmoid, qlinear_leaky_relu, qlinear_average_pool,
                                   qlinear_global_average_pool, qlinear_softmax, qlinear_concat, qlinear_where, qgemm,
                                   detail::contrib_coding<quantize_linear>, detail::contrib_coding<dequantize_linear>>;

}  // namespace ops
}  // namespace xq
