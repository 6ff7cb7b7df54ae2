// Comparisons, the operators on their truths, and the choice by them.
#pragma once

#include <cstddef>

#include "xquant/ops/common/elementwise.hpp"

namespace xq::detail {

inline constexpr type_set truth_type{element_type::boolean};

inline error returns_booleans(inference& node) {
    node.output().element = element_type::boolean;
    return {};
}

template <formula Kind>
struct comparison_operator : broadcasting_operator<Kind> {
    static error types(inference& node) { return returns_booleans(node); }
};

template <formula Kind>
struct logical_operator : broadcasting_operator<Kind> {
    static constexpr op_facts facts = elementwise_facts(truth_type, {2});
};

}  // namespace xq::detail

namespace xq::ops {

struct equal : detail::broadcasting_operator<detail::formula::equal> {
    static constexpr auto name = "Equal";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::numbers | detail::truth_type, {2});

    static error types(inference& node) {
        if (!(type_sets::indices | detail::truth_type).has(node.element(0))) node.needs_opset(11);
        return detail::returns_booleans(node);
    }
};

struct less : detail::comparison_operator<detail::formula::less> {
    static constexpr auto name = "Less";
};

struct greater : detail::comparison_operator<detail::formula::greater> {
    static constexpr auto name = "Greater";
};

struct less_or_equal : detail::comparison_operator<detail::formula::less_or_equal> {
    static constexpr auto name = "LessOrEqual";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::numbers, {2}, 12);
};

struct greater_or_equal : detail::comparison_operator<detail::formula::greater_or_equal> {
    static constexpr auto name = "GreaterOrEqual";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::numbers, {2}, 12);
};

struct logical_not : detail::unary_operator<detail::formula::is_zero> {
    static constexpr auto name = "Not";
    static constexpr op_facts facts = detail::elementwise_facts(detail::truth_type);
};

struct logical_and : detail::logical_operator<detail::formula::smaller> {
    static constexpr auto name = "And";
};

struct logical_or : detail::logical_operator<detail::formula::larger> {
    static constexpr auto name = "Or";
};

struct logical_xor : detail::logical_operator<detail::formula::not_equal> {
    static constexpr auto name = "Xor";
};

struct is_nan : detail::unary_operator<detail::formula::is_nan> {
    static constexpr auto name = "IsNaN";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::floats | detail::float8_types);

    static error types(inference& node) { return detail::returns_booleans(node); }
};

struct is_inf {
    static constexpr auto name = "IsInf";
    static constexpr op_facts facts = detail::elementwise_facts(type_sets::floats | detail::float8_types, {}, 10);
    bool detect_negative = true;
    bool detect_positive = true;

    void attributes(attribute_visitor& visit) {
        visit("detect_negative", detect_negative);
        visit("detect_positive", detect_positive);
    }
    static error types(inference& node) { return detail::returns_booleans(node); }
    error forward(evaluation& node) const {
        return detail::map_input(node,
                                 {detail::formula::is_infinite,
                                  {.alpha = detect_positive ? 1.0F : 0.0F, .beta = detect_negative ? 1.0F : 0.0F}});
    }
};

// Inputs: the condition, what is taken where it holds, and what elsewhere.
struct where {
    static constexpr auto name = "Where";
    static constexpr op_facts facts{.inputs{3}, .alike = 0, .elementwise = true};

    static error types(inference& node) {
        node.output().element = node.element(1);
        node.runs_on(1, type_sets::whole_bytes);
        XQUANT_TRY(detail::require_type(node, 0, detail::truth_type, "bool"));
        return detail::require_type(node, 2, {node.element(1)}, name_of(node.element(1)));
    }

    static error shapes(inference& node) {
        XQUANT_TRY(detail::broadcast_inputs(node));
        const std::size_t count = detail::followed_count(node);
        dims values;
        for (std::size_t i = 0; i < count; ++i) {
            const dim holds = detail::content_at(detail::contents_of(node, 0), i, count);
            values.push_back(holds.known() ? detail::content_at(detail::contents_of(node, holds != 0 ? 1 : 2), i, count)
                                           : dim{});
        }
        detail::give_contents(node, values);
        return {};
    }

    static error forward(evaluation& node) {
        const shape& extents = node.output().shape();
        const auto placed = [&](std::size_t input) {
            return detail::placement_of(node.input(input).shape(), extents.rank());
        };
        const detail::strided_walk walk{extents, {detail::placement_of(extents), placed(1), placed(2), placed(0)}};
        const unsigned bits = bits_of(node.output().type());
        constexpr decltype(&choose<1>) by_size[]{choose<1>, choose<2>, choose<4>, nullptr, choose<8>};
        node.in_parts(node.parts_for(walk.size()), [&](part share) { by_size[bits / 16](node, walk, share); });
        return {};
    }

private:
    template <std::size_t Size>
    static void choose(const evaluation& node, const detail::strided_walk& walk, part share) {
        const std::size_t steps[]{walk.step(1) * Size, walk.step(2) * Size, walk.step(3)};
        for (detail::strided_walk::cursor run{walk, share}; run.next();) {
            std::byte* const y = &node.output().writable_bytes()[run.at[0] * Size];
            const std::byte* const sides[]{&node.input(1).bytes()[run.at[1] * Size],
                                           &node.input(2).bytes()[run.at[2] * Size]};
            const std::byte* const holds = &node.input(0).bytes()[run.at[3]];
            for (std::size_t i = 0, count = run.count; i < count; ++i) {
                const std::size_t side = holds[i * steps[2]] == std::byte{} ? 1 : 0;  // An index spares a branch.
                std::memcpy(y + i * Size, sides[side] + i * steps[side], Size);
            }
        }
    }
};

using logic_ops = op_set<equal, less, greater, less_or_equal, greater_or_equal, logical_not, logical_and, logical_or,
                         logical_xor, is_nan, is_inf, where>;

}  // namespace xq::ops
