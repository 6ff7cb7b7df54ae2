// Dropout as a training step applies it, with a mask that the caller's key determines.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/rounding.hpp"
#include "xquant/train/backward_step.hpp"
#include "xquant/train/ops/like.hpp"

namespace xq::detail {

// Inputs: x, and one int64 key. Each element becomes 0 with probability `ratio`, and is otherwise divided by
// 1 - ratio. The mask depends only on the key, `stream` and the element's index, so not on the thread count.
struct seeded_dropout {
    static constexpr auto name = "SeededDropout";
    static constexpr op_facts facts{
        .domain = own_domain, .inputs{2}, .alike = 1, .runs_on = floating::float32_only, .folds = false};
    static constexpr std::int64_t inactive_key = -1;  // Under it the result is x.
    float ratio = 0;                                  // in [0, 1)
    std::uint64_t stream = 0;                         // distinguishes the masks of one run

    static error shapes(inference& node) {
        node.output().shape = node.shape(0);
        return {};
    }
    error forward(evaluation& node) const {
        const float* const x = floating::values_of(node, 0);
        const auto y = node.output<float>();
        const std::int64_t key = node.input<std::int64_t>(1)[0];
        const float probability = key == inactive_key ? 0 : ratio;
        const float gain = 1 / (1 - probability);
        const std::uint64_t mask_key = draw::key_of(static_cast<std::uint64_t>(key) + stream);
        node.in_parts(node.parts_for(y.size()), [&](part thread_part) {
            const auto [first, last] = share_of(y.size(), floating::widest_register, thread_part);
            for (std::size_t i = first; i < last; ++i)
                y[i] = draw{mask_key, i}.uniform<float>() < probability ? 0 : x[i] * gain;
        });
        return {};
    }
};

// The operator is linear and diagonal in x, so the gradient passes through the same mask.
inline void gradient(const seeded_dropout& op, backward_step& node) {
    node.give(0, node.apply(op, node.incoming(), node.input(1)));
}

}  // namespace xq::detail
