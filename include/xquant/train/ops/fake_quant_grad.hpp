// What a fake-quant with given parameters passes back, if rounding is taken to have a slope of 1. With m = 1 where x
// has a code of its own and 0 where it is clipped:
//
//   dx = dy m        dscale = sum(dy (y - m x)) / scale        over each block
//
// The second is the learned step size of Esser et al. A threshold is proportional to the scale, so it serves for both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "xquant/ops/quantized/fake_quant.hpp"
#include "xquant/train/ops/like.hpp"

namespace xq::detail {

// Inputs: dy, x, y and the node's two parameters. Results: dx, and optionally the first parameter's gradient.
struct fake_quant_grad {
    static constexpr auto name = "FakeQuantGrad";
    static constexpr op_facts facts = backward_facts({4, 5}, {1, 2});
    descriptor scheme;

    static error shapes(inference& node) {
        node.output(0).shape = node.shape(1);
        node.output(1).shape = node.shape(3);
        if (node.has(4) && differ(node.shape(4).size(), node.shape(3).size())) return error{errc::parameter_count};
        XQUANT_TRY(require_gradient_shape(node.shape(0), node.shape(1)));
        return require_gradient_shape(node.shape(0), node.shape(2));
    }

    error forward(evaluation& node) const {
        const auto firsts = node.input<float>(3);
        const result<layout> cut = layout_of(scheme, node.input(1).shape());
        if (!cut.ok()) return error{cut.status()};
        if (cut.value().param_shape.size() != firsts.size()) return error{errc::parameter_count};
        const std::span<block> blocks = node.scratch<block>(firsts.size());
        for (std::size_t i = 0; i < blocks.size(); ++i) blocks[i] = {unclipped(node, i), 0};

        const arrays all{floating::values_of(node, 0), floating::values_of(node, 1), floating::values_of(node, 2),
                         node.output<float>().data()};
        const walk over{cut.value()};
        const status done = over.for_each_patch(over.everything(), false, [&](const patch& some) {
            some.for_each_piece([](const piece& /*next*/) { return false; },
                                [&](const piece& next) { all.cover(next, &blocks[some.first_block + next.block]); });
            return status{};
        });
        for (std::size_t i = 0; node.output_count() > 1 && i < blocks.size(); ++i)
            node.output<float>(1)[i] = static_cast<float>(blocks[i].sum / firsts[i]);
        return error{done};
    }

private:
    struct block {
        range unclipped;
        double sum;
    };

    struct arrays {
        const float* dy;
        const float* x;
        const float* y;
        float* dx;

        void cover(const piece& next, block* own) const {
            for (std::size_t at = 0; at < next.count; at += next.run, ++own) {
                const std::size_t count = min(next.run, next.count - at);
                // NOLINTNEXTLINE(bugprone-branch-clone): they differ where there are vectors
                own->sum += count < 8 ? run<float>(next.first + at, count, own->unclipped)
                                      : run<narrow_floats>(next.first + at, count, own->unclipped);
            }
        }

        template <class V>
        [[nodiscard]] double run(std::size_t first, std::size_t count, range bounds) const {
            const arrays from{dy + first, x + first, y + first, dx + first};
            const V low{bounds.min};
            const V high{bounds.max};
            const V zero{0.0F};
            V sums = zero;
            for_each_register<V>(count, [&](std::size_t i, auto lanes) XQUANT_INLINE_LAMBDA {
                const V at = lanes.load(from.x + i);
                const V given = lanes.load(from.dy + i);
                const V kept = select(at < low, zero, select(at < high, V{1.0F}, zero));
                sums = sums + unfused(given * (lanes.load(from.y + i) - unfused(at * kept)));
                lanes.store(from.dx + i, given * kept);
            });
            float each[width<V>];
            store(each, sums);
            double total = 0;
            for (const float lane : each) total += lane;
            return total;
        }
    };

    // Up to half a step beyond the end codes.
    [[nodiscard]] range unclipped(const evaluation& node, std::size_t index) const {
        const float first = node.input<float>(3)[index];
        if (param_kind_of(scheme) == param_kind::limits) {
            const float last = node.has(4) ? node.input<float>(4)[index] : first;
            const float half = (last - first) / static_cast<float>(2 * (scheme.q_max - scheme.q_min));
            return {first - half, last + half};
        }
        const std::int32_t zero_point = node.has(4) ? node.input<std::int32_t>(4)[index] : default_zero_point(scheme);
        const bool is_threshold = param_kind_of(scheme) == param_kind::threshold;
        const float scale =
            is_threshold ? to_params(threshold{first}, scheme.q_max - default_zero_point(scheme)).scale : first;
        const auto origin = static_cast<float>(zero_point);
        return {(static_cast<float>(scheme.q_min) - origin - 0.5F) * scale,
                (static_cast<float>(scheme.q_max) - origin + 0.5F) * scale};
    }
};

}  // namespace xq::detail
