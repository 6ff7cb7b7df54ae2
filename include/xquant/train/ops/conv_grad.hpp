// The operators behind a convolution's gradients. The two that end in Grad take x, w and dy.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "xquant/ops/conv.hpp"
#include "xquant/train/ops/depthwise_grad.hpp"

namespace xq::detail {
namespace floating {

// dw is a product that sums over pixels: the staged image under each tap, times dy. Small images go several at a time.
// How many depends on the shapes alone, and so does the order of the sums.
class weight_correlator {
public:
    error run(evaluation& node, const staging& window, std::size_t groups) {
        const shape& x = node.input(0).shape();
        const shape& w = node.input(1).shape();
        if (x != x_ || w != w_) {
            x_ = {};
            XQUANT_TRY(plan(window, x, w));
        }
        product form;
        form.rows = taps_.size();
        form.columns = w[0] / groups;
        form.row_offsets = taps_.data();
        form.depth_offsets = corners_.data();
        form.transposes = true;
        for (std::size_t first = 0; first < x[0]; first += at_once_) {
            const std::size_t count = min(at_once_, x[0] - first);
            form.depth = count * form_.outputs();
            multiply(node, form, groups, {first, first + count});
        }
        return {};
    }

private:
    error plan(const staging& window, const shape& x, const shape& w) {
        constexpr std::size_t enough_pixels = 768;
        form_ = window;
        stages_ = reads_padding(form_);
        XQUANT_TRY(lay_out(form_, stages_ ? plane_layout::padded : plane_layout::as_given));
        const std::size_t pixels = form_.outputs();
        at_once_ = min(x[0], divide_up(enough_pixels, pixels));
        if (capped_product(at_once_ * x[1], form_.plane) == max_floats) return error{errc::out_of_memory};
        list_taps(form_, w[1], taps_);
        list_corners(form_, corners_);
        corners_.resize(at_once_ * pixels);
        for (std::size_t i = pixels; i < corners_.size(); ++i) corners_[i] = corners_[i - pixels] + x[1] * form_.plane;
        x_ = x;
        w_ = w;
        return {};
    }

    void multiply(evaluation& node, const product& form, std::size_t groups, interval images) const {
        const std::size_t count = images.last - images.first;
        const std::size_t pixels = form_.outputs();
        const std::size_t tasks = groups * form.blocks();
        const std::size_t parts = min(tasks, node.parts_for(capped_product(tasks, block_cost(form))));
        const std::size_t staged_floats = stages_ ? count * x_[1] * form_.plane + widest_register : 0;
        float* const rooms = node.scratch<float>(parts * product_floats + form.depth * w_[0] + staged_floats).data();
        float* const turned = rooms + parts * product_floats;
        float* const staged = turned + form.depth * w_[0];

        const float* const x = values_of(node, 0) + images.first * x_[1] * form_.inputs();
        clear({staged, {staged_floats}});
        for (std::size_t plane = 0; stages_ && plane < count * x_[1]; ++plane)
            best<stage_loop>()(form_, x + plane * form_.inputs(), staged + plane * form_.plane);
        for (std::size_t i = 0; i < count; ++i) {
            transpose(values_of(node, 2) + (images.first + i) * w_[0] * pixels, pixels, turned + i * pixels * w_[0],
                      w_[0], w_[0], pixels);
        }
        node.in_parts(parts, [&](part share) {
            run_products(form, share_of(tasks, 1, share), rooms + share.index * product_floats,
                         [&](product& job, std::size_t group) {
                             job.left.data = (stages_ ? staged : x) + group * w_[1] * form_.plane;
                             job.right = {turned + group * job.columns, w_[0], 1};
                             job.output = {node.output<float>().data() + group * job.columns * job.rows, job.rows, {}};
                             if (images.first != 0) job.output.finish.residual = job.output.data;
                         });
        });
    }

    shape x_;  // what the rest was planned for
    shape w_;
    staging form_;
    bool stages_ = false;
    std::size_t at_once_ = 1;
    std::vector<std::size_t> taps_;
    std::vector<std::size_t> corners_;  // of so many images
};

}  // namespace floating

inline bool is_depthwise(const ops::conv& op, const dims& w) { return op.group > 1 && w[0] == op.group && w[1] == 1; }

template <bool OfWeight>
struct conv_grad {
    static constexpr auto name = OfWeight ? "ConvWeightGrad" : "ConvInputGrad";
    static constexpr op_facts facts = backward_facts({3});
    ops::conv of;

    error shapes(inference& node) const {
        error wrong = convolution_shapes(node, of.window, of.group, 1, 3);
        if (wrong.ok()) wrong = require_gradient_shape(node.shape(2), node.output().shape);
        node.output().shape = node.shape(OfWeight ? 1 : 0);
        return wrong;
    }
    error forward(evaluation& node) const {
        if (node.input(0).size() == 0 || node.input(2).size() == 0) return clear(node.output<float>()), error{};
        const dims w{node.input(1).shape()};
        const floating::staging form = floating::axes_of({of.window, node.input(0).shape(), &w});
        const auto groups = static_cast<std::size_t>(of.group);
        auto& kept = node.state<ways>();
        if constexpr (OfWeight) {
            if (!is_depthwise(of, w)) return kept.dense.run(node, form, groups);
            kept.depthwise.for_weight(node, form);
        } else if (is_depthwise(of, w)) {
            kept.depthwise.for_input(node, form);
        } else {
            floating::scatter_products(node, floating::reversed(form), groups, node.input<float>(2), nullptr);
        }
        return {};
    }

private:
    struct ways {
        floating::depthwise_backward depthwise;
        floating::weight_correlator dense;
    };
};

// The weight with which a convolution of stride 1 undoes this one: in each group the two kinds of channel change
// places, and the taps run backwards.
struct flip_weight {
    static constexpr auto name = "FlipWeight";
    static constexpr op_facts facts = backward_facts({1});
    std::int64_t group = 1;

    error shapes(inference& node) const {
        const dims& w = node.shape(0);
        if (w.rank() < 3 || !w.known() || group < 1 || w[0].value() % group != 0) return error{errc::shape_mismatch};
        dims& flipped = node.output().shape = w;
        flipped[0] = w[1] * group;
        flipped[1] = w[0] / group;
        return {};
    }
    static error forward(evaluation& node) {
        const auto w = node.input<float>(0);
        const std::size_t planes = w.shape()[1];
        const std::size_t filters = node.output().shape()[1];
        const std::size_t taps = size_between(w.shape(), 2);
        for (std::size_t start = 0; start < w.size(); start += filters * planes * taps) {
            const float* const from = w.data() + start;
            float* const to = node.output<float>().data() + start;
            if (taps == 1) floating::transpose(from, planes, to, filters, filters, planes);
            for (std::size_t at = 0; taps != 1 && at < planes * filters; ++at) {
                const float* const own = from + (at % filters * planes + at / filters) * taps;
                std::reverse_copy(own, own + taps, to + at * taps);
            }
        }
        return {};
    }
};

}  // namespace xq::detail
