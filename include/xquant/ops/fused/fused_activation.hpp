// The activation in which a fused operator ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "xquant/graph/any_graph.hpp"
#include "xquant/kernels/elementwise/unary_f32.hpp"
#include "xquant/ops/activations.hpp"
#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/common/constants.hpp"

namespace xq::ops {

// Named after the operators whose work they do. Only the three that say so read alpha and beta.
enum class fused_activation : std::uint8_t {
    none,
    relu,
    clip,          // to [alpha, beta]
    leaky_relu,    // alpha * x below zero
    hard_sigmoid,  // alpha * x + beta, clipped to [0, 1]
    hard_swish,
    sigmoid,
    swish,  // x * sigmoid(x)
    tanh,
    gelu,
};

}  // namespace xq::ops

namespace xq::detail {

// The fields of an operator that ends in an activation.
struct activation_fields {
    ops::fused_activation kind = ops::fused_activation::none;
    float alpha = 0;
    float beta = 0;

    void attributes(attribute_visitor& visit) {
        visit("activation", kind,
              {"", "Relu", "Clip", "LeakyRelu", "HardSigmoid", "HardSwish", "Sigmoid", "Swish", "Tanh", "Gelu"});
        visit("alpha", alpha);
        visit("beta", beta);
    }

    [[nodiscard]] floating::function function() const {
        using enum floating::curve;
        constexpr floating::curve curves[]{identity,   clip,    clip,  leaky_relu, hard_sigmoid,
                                           hard_swish, sigmoid, swish, tanh,       gelu};
        if (kind == ops::fused_activation::relu) return {clip, 0, std::numeric_limits<float>::infinity()};
        return {curves[static_cast<std::size_t>(kind)], alpha, beta};
    }

    // The same in standard operators.
    template <class = void>
    value_id apply(any_graph& g, value_id x) const {
        using enum ops::fused_activation;
        const auto number = [&](float value) { return scalar_constant(g, g.element(x), value); };
        switch (kind) {
            case relu:
                return g.apply(ops::relu{}, x);
            case clip: {
                const value_id low = number(alpha);
                return g.apply(ops::clip{}, x, low, number(beta));
            }
            case leaky_relu:
                return g.apply(ops::leaky_relu{alpha}, x);
            case hard_sigmoid:
                return g.apply(ops::hard_sigmoid{alpha, beta}, x);
            case hard_swish:
                return g.apply(ops::hard_swish{}, x);
            case sigmoid:
                return g.apply(ops::sigmoid{}, x);
            case swish:
                return g.apply(ops::mul{}, x, g.apply(ops::sigmoid{}, x));
            case tanh:
                return g.apply(ops::tanh{}, x);
            case gelu:
                return g.apply(ops::gelu{}, x);
            default:
                return x;
        }
    }
};

}  // namespace xq::detail
