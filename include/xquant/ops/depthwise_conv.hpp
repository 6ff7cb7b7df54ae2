// Paddle's depthwise convolution: a Conv with a group for each input channel. ONNX has only the grouped form.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "xquant/graph/any_graph.hpp"
#include "xquant/ops/conv.hpp"

namespace xq::ops {

struct depthwise_conv {
    static constexpr auto name = "DepthwiseConv";
    static constexpr op_facts facts{.domain = own_domain, .inputs = conv::facts.inputs, .runs_on = conv::facts.runs_on};
    conv convolution{};

    void attributes(attribute_visitor& visit) { convolution.attributes(visit); }
    error shapes(inference& node) const {
        XQUANT_TRY(convolution.shapes(node));
        return differ(node.shape(1)[1], 1) ? error{"group is not the number of input channels"} : error{};
    }
    static std::optional<weight_facts> weights(const inference& node) { return conv::weights(node); }
    error forward(evaluation& node) const { return convolution.forward(node); }
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        return {g.result(g.add({.op = convolution, .inputs{inputs.begin(), inputs.end()}}))};
    }
};

}  // namespace xq::ops
