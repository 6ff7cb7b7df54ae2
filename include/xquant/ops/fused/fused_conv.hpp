// activation(Conv(x, weight, bias) + residual) in one pass over the output. The bias and the residual are optional.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "xquant/ops/conv.hpp"
#include "xquant/ops/fused/fused_activation.hpp"

namespace xq::ops {

struct fused_conv {
    static constexpr auto name = "FusedConv";
    static constexpr op_facts facts{.domain = own_domain, .inputs{2, 4}, .runs_on = conv::facts.runs_on};
    conv convolution{};
    detail::activation_fields activation{};

    void attributes(attribute_visitor& visit) {
        convolution.attributes(visit);
        activation.attributes(visit);
    }
    error shapes(inference& node) const {
        XQUANT_TRY(convolution.shapes(node));
        const bool fits = !node.has(3) || !differ(node.shape(3), node.output().shape);
        return fits ? error{} : error{"the residual's shape is not the result's"};
    }
    static std::optional<weight_facts> weights(const inference& /*node*/) {
        return weight_facts{.bias = 2, .channel_axis = 0, .summed_axis = 1, .result_axis = 1};
    }
    error forward(evaluation& node) const {
        const auto groups = static_cast<std::size_t>(convolution.group);
        return node.state<detail::floating::convolver>().run(node, convolution.window, groups, activation.function());
    }
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        const auto input = [&](std::size_t index) { return index < inputs.size() ? inputs[index] : value_id{}; };
        const value_id sums = g.apply(convolution, input(0), input(1), input(2));
        return {activation.apply(g, input(3) ? g.apply(add{}, sums, input(3)) : sums)};
    }
};

}  // namespace xq::ops
