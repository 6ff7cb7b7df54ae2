// Before: k * x * (1 + Erf(x / sqrt(2))), with the factors in any order. After: Gelu(x), times 2k unless that is 1.
// Conditions: the types are float32, and nothing else reads the Erf or the values after it. Gelu needs opset 20.
#pragma once

#include <cmath>
#include <cstddef>
#include <numbers>
#include <optional>

#include "xquant/graph/pass.hpp"
#include "xquant/ops/activations.hpp"
#include "xquant/ops/maths.hpp"
#include "xquant/passes/patterns/scalar_operand.hpp"

namespace xq {

struct fuse_gelu {
    static constexpr auto name = "fuse_gelu";

    static std::optional<detail::with_scalar> match(const any_graph& g, node_id node) {
        // A factor that follows is taken along, when the walk gets there.
        if (!g.is<ops::mul>(node) || g.element(g.result(node)) != element_type::float32 ||
            detail::scalar_operand<ops::mul>(g, g.sole_user(g.result(node))))
            return std::nullopt;
        const auto whole = unscaled(g, g.result(node));
        const node_id product = g.producer(whole.source);
        if (!g.is<ops::mul>(product) || (product != node && g.sole_user(whole.source) != node)) return std::nullopt;
        for (std::size_t side = 0; side < 2; ++side) {
            const auto gate = unscaled(g, g.input(product, side));
            const value_id x = gated_by(g, gate.source);
            const value_id other = g.input(product, 1 - side);
            const auto factor = other == x ? detail::with_scalar{x, 1} : unscaled(g, other);
            const float twice = 2 * whole.number * gate.number * factor.number;
            if (x && factor.source == x && g.sole_user(g.input(product, side)) && std::isnormal(twice))
                return detail::with_scalar{x, twice};
        }
        return std::nullopt;
    }
    template <class = void>
    static void rewrite(rewriter& edit, node_id node, const detail::with_scalar& found) {
        value_id made = edit.apply(ops::gelu{}, found.source);
        if (found.number != 1) made = edit.apply(ops::mul{}, made, edit.constant("", tensor::scalar(found.number)));
        edit.replace(node, made);
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    static detail::with_scalar unscaled(const any_graph& g, value_id value) {
        return detail::scalar_operand<ops::mul>(g, g.producer(value)).value_or(detail::with_scalar{value, 1});
    }

    // The x for which the value is 1 + Erf(x / sqrt(2)), or none.
    static value_id gated_by(const any_graph& g, value_id value) {
        const auto sum = detail::scalar_operand<ops::add>(g, g.producer(value));
        if (!sum || sum->number != 1 || !g.is<ops::erf>(g.producer(sum->source))) return {};
        if (!g.sole_user(value) || !g.sole_user(sum->source)) return {};
        const node_id scaling = g.producer(g.input(g.producer(sum->source)));
        const auto is_root_of_two = [](float number) {
            return std::abs(number - std::numbers::sqrt2_v<float>) < 3e-7F;
        };
        if (const auto over = detail::scalar_operand<ops::div>(g, scaling); over && is_root_of_two(over->number))
            return over->source;
        const auto times = detail::scalar_operand<ops::mul>(g, scaling);
        return times && is_root_of_two(2 * times->number) ? times->source : value_id{};
    }
};

}  // namespace xq
