// The gradients of batch norm, in either mode, and of layer norm. Running statistics have none.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "xquant/train/gradients/softmax.hpp"
#include "xquant/train/ops/batch_normalization_grad.hpp"

namespace xq {

inline void gradient(const ops::batch_normalization& op, backward_step& node) {
    node_spec back{.op = detail::batch_normalization_grad{op}, .results = std::vector<std::string>(3)};
    for (std::size_t i = 0; i < node.input_count(); ++i) back.inputs.push_back(node.input(i));
    back.inputs.push_back(node.incoming());
    const node_id made = node.graph().add(std::move(back));
    for (std::size_t i = 0; i < 3; ++i) node.give(i, node.graph().result(made, i));
}

inline void gradient(const ops::layer_normalization& op, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    const value_id axes = detail::axes_from(node, op.axis);
    const auto mean = [&](detail::term of) { return of.with(ops::reduce_mean{}, axes); };
    const detail::term centred = x - mean(x);
    const detail::term deviation = (mean(centred * centred) + static_cast<double>(op.epsilon)).then(ops::sqrt{});
    const detail::term z = centred / deviation;
    if (node.wants(0)) {
        const detail::term dz = dy * node.input(1);
        const detail::term along_z = z * mean(dz * z);
        node.give(0, (dz - mean(dz) - along_z) / deviation);
    }
    if (node.wants(1)) node.give_summed(1, dy * z);
    node.give_summed(2, dy);
}

}  // namespace xq
