// The constants of a convolution or fully connected layer, as arrays and as the arguments of its plan.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "xquant/codegen/program.hpp"
#include "xquant/kernels/integer_weights.hpp"
#include "xquant/kernels/window.hpp"

namespace xq::detail::firmware {

inline bool meets_padding(const window& slide, const shape& input, const shape& weights) {
    for (std::size_t axis = 0; axis + 2 < weights.rank(); ++axis) {
        const auto placed = integer::place(slide, input, axis, weights[axis + 1], false);
        if (!placed.ok() || !integer::stays_inside(placed.value().axis)) return true;
    }
    return false;
}

// Moves the input's zero point to the middle of its type, and gives the bias that makes up for it, or none:
// integer-kernels.md (7). Without padding the sums are the same, and a device need not add up the weights on each run.
inline std::vector<std::int32_t> center(activation& input, const integer_weights& weights) {
    const std::int32_t middle = (integer::lowest_of(input.type) + integer::highest_of(input.type) + 1) / 2;
    if (input.zero_point == middle || weights.bias.empty()) return {};
    std::vector<std::int32_t> folded(weights.bias.size());
    if (!fold_zero_point(weights, input.zero_point - middle, folded).ok()) return {};
    input.zero_point = middle;
    return folded;
}

// `folded` stands in for the bias, unless it is empty.
inline std::string weights_text(const layer& at, const integer_weights& weights,
                                const std::vector<std::int32_t>& folded) {
    std::string text =
        "{.codes = xq::emitted::checked(" + at.to.weights(at.input(1)) + "), .shape" + literal(weights.shape);
    if (weights.bits != 8) text += ", .bits = " + std::to_string(weights.bits);
    if (weights.groups != 1) text += ", .groups = " + std::to_string(weights.groups);
    list_text factors;
    for (const auto& [value, shift] : weights.multipliers)
        factors.add("{" + std::to_string(value) + ", " + std::to_string(shift) + "}");
    if (!weights.multipliers.empty()) {
        text += ", .multipliers = " +
                at.to.array("factors", "xq::fixed_multiplier", factors.text(), weights.multipliers.size_bytes());
    }
    if (!folded.empty()) {
        list_text bias;
        for (const std::int32_t each : folded) bias.add(std::to_string(each));
        text += ", .bias = " + at.to.array("folded_bias", "std::int32_t", bias.text(), weights.bias.size_bytes());
    } else if (!weights.bias.empty()) {
        text += ", .bias = " + at.to.array("bias", at.input(3));
    }
    if (!weights.zero_points.empty()) text += ", .zero_points = " + at.to.array("zero_points", at.input(4));
    return text + "}";
}

}  // namespace xq::detail::firmware
