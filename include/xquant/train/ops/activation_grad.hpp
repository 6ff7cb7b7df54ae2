// The gradient of every activation that is made of straight pieces.
#pragma once

#include <cmath>
#include <cstddef>

#include "xquant/train/ops/like.hpp"

namespace xq::detail {

// Inputs: dy, x, and optionally a low and a high bound. Gives dy times one slope where x is strictly between them, and
// times another elsewhere.
struct activation_grad {
    static constexpr auto name = "ActivationGrad";
    static constexpr op_facts facts = backward_facts({2, 4});
    float inside = 1;
    float outside = 0;

    static error shapes(inference& node) {
        node.output().shape = node.shape(1);
        XQUANT_TRY(require_single_values(node, 2));
        return require_gradient_shape(node.shape(0), node.shape(1));
    }
    error forward(evaluation& node) const {
        const float* const dy = floating::values_of(node, 0);
        const float* const x = floating::values_of(node, 1);
        const auto dx = node.output<float>();
        const float low = node.has(2) ? node.input<float>(2)[0] : -INFINITY;
        const float high = node.has(3) ? node.input<float>(3)[0] : INFINITY;
        node.in_parts(node.parts_for(dx.size() / 2), [&](part share) {
            const auto [first, last] = share_of(dx.size(), floating::widest_register, share);
            over(dy + first, x + first, {low, high}, dx.data() + first, last - first);
        });
        return {};
    }

private:
    void over(const float* dy, const float* x, range bounds, float* dx, std::size_t count) const {
        const narrow_floats low{bounds.min};
        const narrow_floats high{bounds.max};
        const narrow_floats in{inside};
        const narrow_floats out{outside};
        for_each_register<narrow_floats>(count, [=](std::size_t i, auto lanes) XQUANT_INLINE_LAMBDA {
            const narrow_floats at = lanes.load(x + i);
            lanes.store(dx + i, lanes.load(dy + i) * select(low < at, select(at < high, in, out), out));
        });
    }
};

}  // namespace xq::detail
