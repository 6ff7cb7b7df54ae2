// Conversions between element types.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "xquant/graph/any_graph.hpp"
#include "xquant/ops/common/convert.hpp"
#include "xquant/ops/common/copy.hpp"
#include "xquant/ops/common/shapes.hpp"

namespace xq::detail {

// Element types are numbered in the order in which ONNX added them.
constexpr std::int64_t first_opset_that_casts(element_type type) {
    if (type >= element_type::uint2) return 25;
    if (type >= element_type::float4_e2m1) return type == element_type::float4_e2m1 ? 23 : 24;
    if (type >= element_type::float8_e4m3fn) return type >= element_type::uint4 ? 21 : 19;
    return type == element_type::bfloat16 ? 13 : 1;
}

inline error cast_types(inference& node, element_type to) {
    node.output().element = to;
    node.runs_on(to, convertible_types);
    node.needs_opset(max(first_opset_that_casts(node.element(0)), first_opset_that_casts(to)));
    return to == element_type::undefined ? refusal("there is no type to cast to") : error{};
}

inline error cast_shapes(inference& node) {
    node.output().shape = node.shape(0);
    if (node.output().element != element_type::boolean) give_contents(node, contents_of(node, 0));
    return {};
}

inline error cast_input(const evaluation& node, bool saturates) {
    const tensor& x = node.input(0);
    const tensor& y = node.output();
    node.in_parts(node.parts_for(y.size()), [&](part share) {
        const auto [first, last] = share_of(y.size(), wide_block::size, share);
        convert_elements({x.type(), x.bytes().data(), first}, {y.type(), y.writable_bytes().data(), first},
                         last - first, saturates);
    });
    clear_padding_bits(y);
    return {};
}

}  // namespace xq::detail

namespace xq::ops {

struct cast {
    // Only for float8_e8m0, which is kept but does not run.
    enum class rounding : std::uint8_t { up, down, nearest };

    static constexpr auto name = "Cast";
    static constexpr op_facts facts{.runs_on = detail::convertible_types, .elementwise = true};
    element_type to = element_type::undefined;
    bool saturate = true;  // for floats of 8 bits
    rounding round_mode = rounding::up;

    void attributes(attribute_visitor& visit) {
        visit.required()("to", to);
        visit.since(19)("saturate", saturate);
        visit.since(24)("round_mode", round_mode, {"up", "down", "nearest"});
    }
    error types(inference& node) const { return detail::cast_types(node, to); }

    static error shapes(inference& node) { return detail::cast_shapes(node); }
    // Between floats of 8 bits, infinity may saturate.
    [[nodiscard]] bool changes_nothing(const inference& node) const {
        return node.element(0) == to && to != element_type::float8_e5m2;
    }
    error forward(evaluation& node) const { return detail::cast_input(node, saturate); }
};

// To the type of the second input.
struct cast_like {
    static constexpr auto name = "CastLike";
    static constexpr op_facts facts{.since = 15, .inputs{2}, .alike = 1, .runs_on = detail::convertible_types};
    bool saturate = true;
    cast::rounding round_mode = cast::rounding::up;

    void attributes(attribute_visitor& visit) {
        visit.since(19)("saturate", saturate);
        visit.since(24)("round_mode", round_mode, {"up", "down", "nearest"});
    }
    static error types(inference& node) { return detail::cast_types(node, node.element(1)); }
    static bool changes_nothing(const inference& node) { return cast{node.element(1)}.changes_nothing(node); }
    static error shapes(inference& node) { return detail::cast_shapes(node); }
    error forward(evaluation& node) const { return detail::cast_input(node, saturate); }
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        return {g.apply(cast{g.element(inputs[1]), saturate, round_mode}, inputs[0])};
    }
};

using cast_ops = op_set<cast, cast_like>;

}  // namespace xq::ops
