// A node's convolution plan with its packed weights, kept from one run to the next.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "xquant/kernels/convolution.hpp"
#include "xquant/ops/integer/fields.hpp"

namespace xq::detail {

// A tensor {groups, outputs, inputs, taps}, or {groups, inputs, outputs, taps} unless its outputs come first.
struct weight_order {
    std::size_t groups = 1;
    std::size_t outputs = 1;
    std::size_t inputs = 1;
    std::size_t taps = 1;
    bool outputs_first = true;

    [[nodiscard]] std::size_t input_step() const { return outputs_first ? taps : outputs * taps; }
    // Where an output channel's first weight lies.
    [[nodiscard]] std::size_t first_of(std::size_t channel) const {
        return (channel / outputs * outputs * inputs + channel % outputs * (outputs_first ? inputs : 1)) * taps;
    }
};

// What takes a type's codes and zero points to those of the signed type of its width.
constexpr std::int32_t sign_offset(element_type type) {
    if (type == element_type::uint4) return -8;
    return type == element_type::uint8 ? -128 : 0;
}

// Writes bytes in the kernels' order, {groups, outputs, taps, inputs}, with `offset` added.
inline void arrange_weights(const std::byte* from, const weight_order& order, std::int32_t offset, std::int8_t* to) {
    const std::size_t inputs = order.inputs;
    const std::size_t input_step = order.input_step();
    for (std::size_t channel = 0; channel < order.groups * order.outputs; ++channel) {
        const std::size_t first = order.first_of(channel);
        for (std::size_t tap = 0; tap < order.taps; ++tap) {
            for (std::size_t i = 0; i < inputs; ++i)
                *to++ =
                    static_cast<std::int8_t>(static_cast<std::int32_t>(from[first + i * input_step + tap]) + offset);
        }
    }
}

template <class Rounding>
class packed_layer {
public:
    [[nodiscard]] bool is_packed() const { return plan_.has_value(); }

    // What the plan points to must outlive the runs. `depth` is the number of products in a sum.
    status pack(const result<convolution_plan<Rounding>>& plan, const shape& input, std::size_t depth) {
        plan_.reset();
        if (!plan.ok()) return plan.status();
        packed_.resize(std::max(packed_.size(), plan.value().packed_bytes()));
        input_ = input;
        depth_ = depth;
        return plan_.emplace(plan.value()).pack(packed_);
    }

    status run(evaluation& node, const shape& input, std::span<const std::byte> x, std::span<std::byte> y) {
        if (!plan_) return errc::buffer_too_small;
        if (input != input_) {
            const result<convolution_plan<Rounding>> resized = plan_->resized(input);
            if (!resized.ok()) return resized.status();
            plan_ = resized.value();
            input_ = input;
        }
        const convolution_plan<Rounding>& plan = *plan_;
        const std::size_t parts = node.parts_for(plan.output_shape().size() * (depth_ / 8 + 1));
        const std::size_t each = plan.scratch_bytes();
        const std::span<std::byte> scratch = node.scratch(bytes_of(element_type::uint8, {parts, each}));
        status done;
        node.in_parts(parts, [&](part share) {
            const status its = plan.run(x, y, scratch.subspan(share.index * each, each), share);
            if (share.index == 0) done = its;  // All parts make the same checks.
        });
        return done;
    }

private:
    std::optional<convolution_plan<Rounding>> plan_;
    std::vector<std::byte> packed_;
    shape input_;
    std::size_t depth_ = 0;
};

// Whether what is made from the node's inputs after the first is good for every run.
inline bool has_constant_parameters(const evaluation& node) {
    for (std::size_t index = 1; index < node.input_count(); ++index) {
        if (node.has(index) && !node.is_constant(index)) return false;
    }
    return true;
}

}  // namespace xq::detail
