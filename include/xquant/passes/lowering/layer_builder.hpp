// Before: Q(clamps(scales and shifts(layer(DQ(x), DQ(w), bias)))). After: one integer layer, between Transposes if it
// is a convolution. With no Q, or a bias that the sums cannot hold, the layer gives its sums, and a DQ follows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "xquant/ops/integer/layers.hpp"
#include "xquant/ops/matmul.hpp"
#include "xquant/passes/lowering/layer_constants.hpp"

namespace xq::detail::lowering {

// A channels-last input that any valid window fits, with the channels-first input's extents where those are known.
inline shape probe_shape(const dims& input, const window& slide, const shape& taps, std::size_t channels) {
    shape made{1};
    for (std::size_t axis = 0; axis < taps.rank(); ++axis) {
        const std::size_t enough = taps[axis] * slide.dilation[axis] + slide.before[axis] + slide.after[axis];
        made.push_back(input.ranked() && input[axis + 2].known() ? input[axis + 2].size() : enough);
    }
    made.push_back(channels);
    return made;
}

template <class = void>
class layer_builder {
public:
    // A fully connected layer has no `convolution`.
    layer_builder(const context& at, node_id node, const coded& x, layer_constants constants,
                  const std::optional<ops::integer_conv>& convolution)
        : at_{&at}, node_{node}, x_{x}, constants_{std::move(constants)}, convolution_{convolution} {}

    error build(std::size_t channel_axis) {
        any_graph& g = at_->g;
        const value_id real = absorb_followers(channel_axis);
        if (!constants_.make_scales_positive()) return error{"a scale or a bias is not finite"};
        if (const std::optional<coded> to = at_->destination_of(real)) {
            const auto bias = constants_.bias_codes(x_.meaning, to->meaning.scale);
            if (bias && prepare(to->meaning, *bias).ok()) {
                at_->edit.replace(to->codes, in_old_order(add_layer(to->meaning)));
                return {};
            }
            at_->edit.note(g.text(node_) + " ends in float: int32 cannot hold its bias or its scale");
        }
        const activation sums{integer_type::int32};
        const auto bias = constants_.bias_codes(x_.meaning, 0);
        const bool has_bias_in_sums = bias && prepare(sums, *bias).ok();
        if (const status planned = has_bias_in_sums ? status{} : prepare(sums, {}); !planned.ok())
            return error{planned};

        const tensor scales = per_channel(constants_.scales_times(x_.meaning.scale));
        value_id made = add_layer(sums);
        made =
            g.apply(ops::dequantize_linear{.axis = scales.size() == 1 ? 1 : -1}, made, constant("sum_scale", scales));
        if (!has_bias_in_sums) {
            std::vector<float> shifts;
            for (const double each : constants_.bias) shifts.push_back(static_cast<float>(each));
            made = g.apply(ops::add{}, made, constant("bias", tensor::copy_of(shifts)));
        }
        at_->edit.replace(real, in_old_order(made));
        return {};
    }

private:
    // Gives the last value that the layer then stands for.
    value_id absorb_followers(std::size_t axis) {
        const any_graph& g = at_->g;
        value_id real = g.result(node_);
        while (const node_id next = at_->follower(real)) {
            if (shifts(g, next) || scales(g, next) || g.is<ops::batch_normalization>(next))
                decode_constants(at_->edit, next);
            const std::optional<channel_affine> after = affine_after(g, next, real, axis, constants_.channels());
            if (!after) break;
            constants_.absorb(*after);
            real = g.result(next);
        }
        return real;
    }

    // Makes the layer's constant inputs, and says whether the kernels take them.
    status prepare(const activation& output, const std::vector<std::int32_t>& bias) {
        const auto is_zero = [](const std::vector<std::int32_t>& all) {
            return std::all_of(all.begin(), all.end(), [](std::int32_t each) { return each == 0; });
        };
        const shape& extents = constants_.extents;
        codes_ = stored_codes(constants_.codes, extents, constants_.bits);
        scales_ = output.type == integer_type::int32 ? tensor{} : per_channel(constants_.scales_times(1));
        bias_ = is_zero(bias) ? tensor{} : tensor::copy_of(bias);
        zero_points_ = is_zero(constants_.zero_points) ? tensor{} : per_channel(constants_.zero_points);

        std::vector<fixed_multiplier> multipliers;
        const auto weights = weights_of(x_.meaning, codes_, scales_, bias_, zero_points_, output, multipliers);
        if (!weights.ok()) return weights.status();
        if (!convolution_) return plan_fully_connected({1, extents[-1]}, x_.meaning, weights.value(), output).status();
        convolution_->input = x_.meaning;
        convolution_->output = output;
        convolution_->rounding = at_->rounding;
        const shape taps = extents.rank() == 3 ? shape{extents[1]} : shape{extents[1], extents[2]};
        const shape x =
            probe_shape(at_->g.shape(x_.codes), convolution_->window, taps, extents[-1] * convolution_->groups);
        return convolution_->plan<single_rounding>(x, weights.value()).status();
    }

    value_id add_layer(const activation& output) {
        any_graph& g = at_->g;
        const std::size_t rank = constants_.extents.rank();
        const ops::integer_fully_connected dense{x_.meaning, output, at_->rounding};
        const auto* gemm = g.as<ops::gemm>(node_);
        const value_id x = move_axis(g, x_.codes, rank, gemm != nullptr && gemm->trans_a ? 0 : 1, rank - 1);
        return g.result(g.add({.op = convolution_ ? operation{*convolution_} : operation{dense},
                               .inputs{x, constant("weights", codes_), constant("scale", scales_),
                                       constant("bias", bias_), constant("zero_point", zero_points_)}}));
    }

    [[nodiscard]] value_id in_old_order(value_id made) const {
        const std::size_t rank = constants_.extents.rank();
        return move_axis(at_->g, made, rank, rank - 1, 1);
    }

    [[nodiscard]] value_id constant(const char* role, const tensor& values) const {
        any_graph& g = at_->g;
        const std::string& layer = g.name(node_).empty() ? g.name(g.result(node_)) : g.name(node_);
        return values.defined() ? g.constant(layer + "." + role, values) : value_id{};
    }

    const context* at_;
    node_id node_;
    coded x_;
    layer_constants constants_;
    std::optional<ops::integer_conv> convolution_;
    tensor codes_;
    tensor scales_;
    tensor bias_;
    tensor zero_points_;
};

}  // namespace xq::detail::lowering
