// Convolutions. Their inputs are an image, a weight and an optional bias.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "xquant/graph/op_set.hpp"
#include "xquant/ops/common/window.hpp"
#include "xquant/ops/floats/convolve.hpp"
#include "xquant/ops/floats/scatter.hpp"

namespace xq::ops {

// The weight is [output channels, input channels / group, taps...].
struct conv {
    static constexpr auto name = "Conv";
    static constexpr op_facts facts{.inputs{2, 3}, .runs_on = detail::floating::float32_only};
    sliding window{};
    std::int64_t group = 1;

    void attributes(attribute_visitor& visit) {
        window.attributes(visit);
        visit("group", group);
    }
    error shapes(inference& node) const { return detail::convolution_shapes(node, window, group, 1, 2); }
    static std::optional<weight_facts> weights(const inference& /*node*/) {
        return weight_facts{.bias = 2, .channel_axis = 0, .summed_axis = 1, .result_axis = 1, .linear = true};
    }
    error forward(evaluation& node) const {
        return node.state<detail::floating::convolver>().run(node, window, static_cast<std::size_t>(group), {});
    }
};

// The weight is [input channels, output channels / group, taps...].
struct conv_transpose {
    static constexpr auto name = "ConvTranspose";
    static constexpr op_facts facts = conv::facts;
    sliding window{};
    std::int64_t group = 1;

    void attributes(attribute_visitor& visit) {
        window.attributes(visit);
        visit("output_padding", window.output_padding);
        visit("output_shape", window.output_shape);
        visit("group", group);
    }
    error shapes(inference& node) const { return detail::convolution_shapes(node, window, group, 1, 2, true); }
    [[nodiscard]] std::optional<weight_facts> weights(const inference& /*node*/) const {
        return weight_facts{.bias = 2,
                            .channel_axis = 1,
                            .summed_axis = 0,
                            .result_axis = 1,
                            .stacked_groups = static_cast<std::size_t>(group),
                            .linear = true};
    }
    error forward(evaluation& node) const {
        detail::floating::convolve_transposed(node, window, static_cast<std::size_t>(group));
        return {};
    }
};

using conv_ops = op_set<conv, conv_transpose>;

}  // namespace xq::ops
