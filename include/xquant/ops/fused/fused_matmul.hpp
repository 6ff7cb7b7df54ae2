// activation(MatMul(x, weight) + bias) in one pass over the output. The weight is a matrix, and the optional bias has a
// value for each of its columns.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "xquant/ops/fused/fused_activation.hpp"
#include "xquant/ops/matmul.hpp"

namespace xq::ops {

struct fused_matmul {
    static constexpr auto name = "FusedMatMul";
    static constexpr op_facts facts{.domain = own_domain, .inputs{2, 3}, .runs_on = matmul::facts.runs_on};
    detail::activation_fields activation{};

    void attributes(attribute_visitor& visit) { activation.attributes(visit); }
    static error shapes(inference& node) {
        if (node.shape(1).rank() != 2) return error{"the weight must be a matrix"};
        if (node.has(2) && differ(node.shape(2), dims{node.shape(1)[1]}))
            return error{"the bias needs one value for each column"};
        return matmul::shapes(node);
    }
    static std::optional<weight_facts> weights(const inference& node) {
        std::optional<weight_facts> found = matmul::weights(node);
        if (found) found->bias = 2, found->linear = false;
        return found;
    }
    error forward(evaluation& node) const {
        detail::floating::product job = detail::floating::flat_product(node);
        job.output.finish.column_bias = detail::floating::values_of(node, 2);
        job.output.finish.activation = activation.function();
        detail::floating::multiply(node, job);
        return {};
    }
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        const value_id sums = g.apply(matmul{}, inputs[0], inputs[1]);
        return {activation.apply(g, inputs.size() > 2 && inputs[2] ? g.apply(add{}, sums, inputs[2]) : sums)};
    }
};

}  // namespace xq::ops
