// Recognises a node that scales and shifts each channel of a float32 tensor by constants.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "xquant/graph/graph_view.hpp"
#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/normalization.hpp"

namespace xq::detail {

// y = x * scale + shift, with one of each for every channel.
struct channel_affine {
    std::vector<double> scale;
    std::vector<double> shift;
};

// One number for each channel, if the value is a float32 constant that broadcasts along that axis alone, of a tensor
// of that rank. Otherwise empty.
inline std::vector<double> channel_constant(const graph_view& g, value_id value, std::size_t rank, std::size_t axis,
                                            std::size_t channels) {
    const tensor& values = g.values(value);
    const std::size_t own_rank = values.shape().rank();
    if (values.type() != element_type::float32 || own_rank > rank) return {};
    const auto numbers = values.values<float>();
    if (numbers.size() == 1) return std::vector<double>(channels, numbers[0]);  // NOLINT(*-braced-init-list)
    if (numbers.size() != channels || axis + own_rank < rank || values.shape()[axis + own_rank - rank] != channels)
        return {};
    return {numbers.begin(), numbers.end()};
}

inline std::optional<channel_affine> batch_norm_affine(const graph_view& g, node_id node, std::size_t channels) {
    const ops::batch_normalization& norm = *g.as<ops::batch_normalization>(node);
    if (norm.training_mode || g.results(node).size() != 1) return std::nullopt;
    const auto parameter = [&](std::size_t input) { return channel_constant(g, g.input(node, input), 1, 0, channels); };
    channel_affine made{parameter(1), parameter(2)};
    const std::vector<double> mean = parameter(3);
    const std::vector<double> variance = parameter(4);
    if (made.scale.empty() || made.shift.empty() || mean.empty() || variance.empty()) return std::nullopt;
    for (std::size_t channel = 0; channel < channels; ++channel) {
        made.scale[channel] /= std::sqrt(variance[channel] + norm.epsilon);
        made.shift[channel] = std::fma(-mean[channel], made.scale[channel], made.shift[channel]);
    }
    return made;
}

inline bool shifts(const graph_view& g, node_id node) { return g.is<ops::add>(node) || g.is<ops::sub>(node); }
inline bool scales(const graph_view& g, node_id node) { return g.is<ops::mul>(node) || g.is<ops::div>(node); }

// Of two inputs, the one that is not the constant.
inline value_id varying_input(const graph_view& g, node_id node) {
    return g.input(node, g.is_constant(g.input(node)) ? 1 : 0);
}

// What the node does to `value`, which has so many channels along that axis. Its result has the value's shape.
inline std::optional<channel_affine> affine_after(const graph_view& g, node_id node, value_id value, std::size_t axis,
                                                  std::size_t channels) {
    const bool is_first = g.input(node) == value;
    if (g.is<ops::batch_normalization>(node))
        return is_first && axis == 1 ? batch_norm_affine(g, node, channels) : std::nullopt;
    if (!shifts(g, node) && !scales(g, node)) return std::nullopt;
    if (!is_first && (g.input(node, 1) != value || g.is<ops::div>(node))) return std::nullopt;

    // Of an unknown rank, only a scalar is sure to keep the shape.
    const std::vector<double> other =
        channel_constant(g, g.input(node, is_first ? 1 : 0), g.shape(value).rank(), axis, channels);
    if (other.empty()) return std::nullopt;
    const double sign = g.is<ops::sub>(node) ? -1 : 1;
    channel_affine made{std::vector<double>(channels, is_first ? 1 : sign), std::vector<double>(channels, 0)};
    for (std::size_t channel = 0; channel < channels; ++channel) {
        if (shifts(g, node)) {
            made.shift[channel] = is_first ? sign * other[channel] : other[channel];
        } else {
            made.scale[channel] = g.is<ops::div>(node) ? 1 / other[channel] : other[channel];
        }
    }
    return made;
}

}  // namespace xq::detail
