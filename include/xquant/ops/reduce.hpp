// The reductions over some axes, and the running sum along one.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "xquant/ops/common/elementwise.hpp"
#include "xquant/ops/floats/work.hpp"

namespace xq::detail {

struct reduction_rule {
    const char* name;
    formula gathers;
    double start = 0;
    std::optional<formula> ends{};  // its b is the number of elements
    std::int64_t axes_input_since = 18;
};

namespace reduction_rules {
inline constexpr reduction_rule sum{"ReduceSum", formula::add, 0, {}, 13};
inline constexpr reduction_rule mean{"ReduceMean", formula::add, 0, formula::divide};
inline constexpr reduction_rule prod{"ReduceProd", formula::multiply, 1};
inline constexpr reduction_rule max{"ReduceMax", formula::larger, -HUGE_VAL};
inline constexpr reduction_rule min{"ReduceMin", formula::smaller, HUGE_VAL};
inline constexpr reduction_rule l1{"ReduceL1", formula::add_magnitude};
inline constexpr reduction_rule l2{"ReduceL2", formula::add_square, 0, formula::sqrt};
inline constexpr reduction_rule sum_square{"ReduceSumSquare", formula::add_square};
inline constexpr reduction_rule log_sum{"ReduceLogSum", formula::add, 0, formula::log};
inline constexpr reduction_rule log_sum_exp{"ReduceLogSumExp", formula::log_add_exp, -HUGE_VAL};
}  // namespace reduction_rules

// Float32 stays so where that has a vector loop or loses nothing.
inline element_type accumulator_for(const reduction_rule& rule, element_type type) {
    const bool picks = rule.gathers == formula::larger || rule.gathers == formula::smaller;
    if (picks || (type == element_type::float32 && rule.gathers == formula::add)) return wide_type_of(type);
    const bool is_whole =
        rule.gathers != formula::log_add_exp && rule.ends.value_or(formula::divide) == formula::divide;
    return is_whole && type_sets::integers.has(type) ? wide_type_of(type) : element_type::float64;
}

// Whether the reduced axes all come after the others.
inline bool reduces_rows(const shape& x, const shape& kept) {
    std::size_t axis = 0;
    while (axis < x.rank() && x[axis] == kept[axis]) ++axis;
    return size_between(kept, axis) == 1;
}

// `kept` is x's shape with 1 on the reduced axes. Uses the node's scratch.
inline error reduce_into(evaluation& node, const reduction_rule& rule, const tensor& x, const shape& kept,
                         const tensor& y) {
    const element_type wide = accumulator_for(rule, x.type());
    const std::uint64_t count = x.size() / y.size();
    if (count == 0 && rule.ends && type_sets::integers.has(wide))
        return refusal("there are no elements to take the mean of");
    const tensor totals = y.type() == wide ? y.reshaped(kept) : scratch_tensor(node, wide, kept);

    // By way of x's type, an infinite start becomes that type's extreme.
    const double start = x.type() == element_type::boolean ? max(rule.start, 0.0) : rule.start;
    alignas(8) std::byte room[2][8]{};
    const tensor own_start = tensor_at(room[0], rule.gathers == formula::log_add_exp ? wide : x.type());
    const tensor wide_start = tensor_at(room[1], wide);
    convert_elements(tensor_at(&start, element_type::float64), own_start);
    convert_elements(own_start, wide_start);
    copy_broadcast(node, wide_start, totals);

    if (rule.gathers == formula::add && x.type() == element_type::float32 && reduces_rows(x.shape(), kept)) {
        floating::sum_rows(node, x.values<float>(), totals.writable<float>());
    } else {
        calculate_over(node, {rule.gathers}, wide, x.shape(), totals, x, totals);
    }
    if (rule.ends)
        calculate_over(node, {*rule.ends}, wide, kept, totals, tensor_at(&count, element_type::uint64), totals);
    if (y.type() != wide) convert_elements(totals, y);
    return {};
}

inline dims reduced_dims(const dims& x, const dims& axes, bool keep_dims, bool noop_with_empty_axes) {
    const axis_set named = axes_of(axes.rank() != 0 || noop_with_empty_axes ? axes : first_axes(x.rank()), x.rank());
    dims y;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
        if (keep_dims || !named.has(axis)) y.push_back(named.has(axis) ? 1 : x[axis]);
    }
    return y;
}

inline error infer_reduction(inference& node, bool keep_dims, bool noop_with_empty_axes) {
    const dims& x = node.shape(0);
    if (bits_of(node.element(0)) == 8) node.needs_opset(node.element(0) == element_type::boolean ? 20 : 12);
    XQUANT_TRY(require_integers(node, 1));
    const std::optional<integer_list> axes = node.integers(1);
    if (!axes || !axes->known()) {
        if (keep_dims) node.output().shape = dims::filled(x.rank());
        return {};
    }
    XQUANT_TRY(require_axes(node, x.rank(), axes->as_dims()));
    node.output().shape = reduced_dims(x, axes->as_dims(), keep_dims, noop_with_empty_axes);
    return {};
}

inline error reduce_input(evaluation& node, const reduction_rule& rule, bool noop_with_empty_axes) {
    const tensor& x = node.input(0);
    const dims kept = reduced_dims(x.shape(), node.integers(1).as_dims(), true, noop_with_empty_axes);
    return reduce_into(node, rule, x, kept.shape(), node.output());
}

// Inputs: x, and optionally the axes. Without any, all are reduced, or none with `noop_with_empty_axes`.
template <const reduction_rule& Rule>
struct reduction {
    static constexpr auto name = Rule.name;
    static constexpr former_attribute former[]{{"axes", 1, Rule.axes_input_since, true}};
    static constexpr bool picks = Rule.gathers == formula::larger || Rule.gathers == formula::smaller;
    static constexpr op_facts facts{
        .inputs{1, 2},
        .alike = 1,
        .runs_on = picks ? type_sets::numbers | type_set{element_type::boolean} : type_sets::numbers,
        .former_attributes = former,
        .on_codes = std::string_view{name} == reduction_rules::mean.name ? code_role::maps : code_role::none};
    bool keep_dims = true;
    bool noop_with_empty_axes = false;

    void attributes(attribute_visitor& visit) {
        visit("keepdims", keep_dims);
        visit.since(Rule.axes_input_since)("noop_with_empty_axes", noop_with_empty_axes);
    }
    error shapes(inference& node) const { return infer_reduction(node, keep_dims, noop_with_empty_axes); }
    error forward(evaluation& node) const { return reduce_input(node, Rule, noop_with_empty_axes); }
};

}  // namespace xq::detail

namespace xq::ops {

using reduce_sum = detail::reduction<detail::reduction_rules::sum>;
using reduce_mean = detail::reduction<detail::reduction_rules::mean>;
using reduce_prod = detail::reduction<detail::reduction_rules::prod>;
using reduce_max = detail::reduction<detail::reduction_rules::max>;
using reduce_min = detail::reduction<detail::reduction_rules::min>;
using reduce_l1 = detail::reduction<detail::reduction_rules::l1>;
using reduce_l2 = detail::reduction<detail::reduction_rules::l2>;
using reduce_sum_square = detail::reduction<detail::reduction_rules::sum_square>;
using reduce_log_sum = detail::reduction<detail::reduction_rules::log_sum>;
using reduce_log_sum_exp = detail::reduction<detail::reduction_rules::log_sum_exp>;

// Inputs: x and the axis.
struct cum_sum {
    static constexpr auto name = "CumSum";
    static constexpr op_facts facts{.since = 11, .inputs{2}, .alike = 1, .runs_on = type_sets::numbers};
    bool exclusive = false;
    bool reverse = false;

    void attributes(attribute_visitor& visit) {
        visit("exclusive", exclusive);
        visit("reverse", reverse);
    }
    static error types(inference& node) {
        if (bits_of(node.element(0)) == 16) node.needs_opset(14);
        XQUANT_TRY(detail::require_integers(node, 1));
        return detail::require_single_values(node, 1);
    }
    static error shapes(inference& node) {
        node.output().shape = node.shape(0);
        const dim axis = detail::content_at(detail::contents_of(node, 1), 0, 1);
        return axis.known() ? detail::require_axis(node, node.shape(0).rank(), axis.value()) : error{};
    }
    error forward(evaluation& node) const {
        const tensor& x = node.input(0);
        const std::size_t axis = detail::normalize_axis(node.integers(1)[0].value(), x.shape().rank());
        const std::size_t extent = x.shape()[axis];
        const std::size_t inner = detail::size_between(x.shape(), axis + 1);
        const element_type wide = detail::wide_type_of(x.type());
        const std::size_t row_bytes = inner * bits_of(wide) / 8;
        const tensor room = detail::scratch_tensor(node, wide, {2, x.size()});
        std::byte* const terms = room.writable_bytes().data();
        std::byte* const sums = terms + room.bytes().size() / 2;
        detail::convert_elements(x, detail::tensor_at(terms, wide, x.shape()));
        for (std::size_t row = 0, before = 0, rows = x.size() / inner; row < rows; ++row) {
            const std::size_t at = (reverse ? rows - 1 - row : row) * row_bytes;
            if (row % extent != 0) {
                detail::calculate({detail::formula::add}, wide,
                                  {sums + at, sums + before, terms + (exclusive ? before : at), 1, 1, 1, inner});
            } else if (exclusive) {
                std::memset(sums + at, 0, row_bytes);
            } else {
                std::memcpy(sums + at, terms + at, row_bytes);
            }
            before = at;
        }
        detail::convert_elements(detail::tensor_at(sums, wide, x.shape()), node.output());
        return {};
    }
};

using reduce_ops = op_set<reduce_sum, reduce_mean, reduce_prod, reduce_max, reduce_min, reduce_l1, reduce_l2,
                          reduce_sum_square, reduce_log_sum, reduce_log_sum_exp, cum_sum>;

}  // namespace xq::ops
