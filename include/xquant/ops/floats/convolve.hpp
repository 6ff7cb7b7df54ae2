// Runs a float convolution in whichever of four ways suits the shape of one image.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "xquant/ops/floats/staged_window.hpp"

namespace xq::detail::floating {

// A node's state. Its inputs are the image, the weight, and optionally a bias and a residual.
class convolver {
public:
    error run(evaluation& node, const ops::sliding& window, std::size_t groups, function activation) {
        if (node.input(0).shape() != input_ || node.input(1).shape() != weight_) {
            input_ = {};
            XQUANT_TRY(plan(window, node.input(0).shape(), node.input(1).shape(), groups));
        }
        const operands given{values_of(node, 0), values_of(node, 1),          values_of(node, 2),
                             values_of(node, 3), node.output<float>().data(), activation};
        if (way_ == way::stencils) {
            by_stencils(node, given);
        } else if (way_ == way::pixels_in_lanes) {
            with_pixels_in_lanes(node, given);
        } else if (way_ == way::squares) {
            by_squares(node, given);
        } else {
            with_channels_in_lanes(node, given);
        }
        return {};
    }

private:
    enum class way : std::uint8_t {
        pixels_in_lanes,    // a window of one pixel: the weights times the image
        channels_in_lanes,  // the windows times the packed weights, transposed on the way out
        squares,            // Winograd's, for 3x3 windows
        stencils,           // a group has too few outputs to fill lanes
    };

    struct operands {
        const float* x;
        const float* w;
        const float* bias;
        const float* residual;
        float* y;
        function activation;
    };

    [[nodiscard]] way best_way() const {
        const std::size_t pixels = form_.outputs();
        if (taps_of(form_) == 1 && pixels == form_.inputs() && !reads_padding(form_)) {
            constexpr std::size_t transposing = 12;  // costs as much as so many steps of a sum
            const std::size_t by_pixels = whole_registers(pixels) * filters_ * depth_;
            if (by_pixels <= pixels * whole_registers(filters_) * (depth_ + transposing)) return way::pixels_in_lanes;
        }
        if (filters_ < 8 && depth_ != 0) return way::stencils;
        return suits_squares() ? way::squares : way::channels_in_lanes;
    }

    // Enough planes must repay transforming the image, and 36 squares fetching the larger weights.
    [[nodiscard]] bool suits_squares() const {
        const auto& [deep, down, along] = form_.axes;
        const auto fits = [](const integer::slide& axis) {
            return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1 && axis.outputs >= 4;
        };
        const bool is_flat = deep.inputs == 1 && deep.outputs == 1 && deep.taps == 1 && deep.before == 0;
        return is_flat && fits(down) && fits(along) && planes_ >= 24 && form_.outputs() >= 144;
    }

    error plan(const ops::sliding& window, const shape& x, const shape& w, std::size_t groups) {
        const dims weight{w};
        form_ = axes_of({window, x, &weight});
        groups_ = groups;
        units_ = x[0] * groups;
        planes_ = w[1];
        filters_ = w[0] / groups;
        depth_ = size_between(w, 1);
        way_ = best_way();
        stages_ = way_ == way::stencils || reads_padding(form_);
        const plane_layout layout = stages_ ? plane_layout::padded : plane_layout::as_given;
        XQUANT_TRY(lay_out(form_, way_ == way::stencils ? plane_layout::dealt : layout));
        if (capped_product(planes_, form_.plane) == max_floats) return error{errc::out_of_memory};
        if (way_ == way::channels_in_lanes || way_ == way::stencils) list_taps(form_, planes_, taps_);
        if (way_ == way::channels_in_lanes) list_corners(form_, corners_);
        input_ = x;
        weight_ = w;
        return {};
    }

    [[nodiscard]] std::size_t staged_floats() const {
        return stages_ ? capped_product(planes_, form_.plane) + widest_register : 0;
    }

    // A unit is one group of one image.
    void stage(const operands& given, std::size_t unit, float* staged, bool pads) const {
        for (std::size_t plane = 0; plane < planes_; ++plane) {
            float* const to = staged + plane * form_.plane;
            if (pads) best<fill_loop>()(0, to, form_.plane + widest_register);
            best<stage_loop>()(form_, given.x + (unit * planes_ + plane) * form_.inputs(), to);
        }
    }

    [[nodiscard]] output_matrix output_of(const operands& given, std::size_t unit) const {
        const std::size_t start = unit * filters_ * form_.outputs();
        return {given.y + start,
                form_.outputs(),
                {1, advanced(given.bias, unit % groups_ * filters_), nullptr, advanced(given.residual, start),
                 given.activation}};
    }

    void with_pixels_in_lanes(evaluation& node, const operands& given) const {
        product form;
        form.rows = filters_;
        form.columns = form_.outputs();
        form.depth = depth_;
        shared_tasks{node, units_ * form.blocks(), block_cost(form), product_floats}.run(
            [&](interval blocks, float* room) {
                run_products(form, blocks, room, [&](product& job, std::size_t unit) {
                    job.left = {given.w + unit % groups_ * filters_ * depth_, depth_, 1};
                    job.right = {given.x + unit * depth_ * job.columns, job.columns, 1};
                    job.output = output_of(given, unit);
                });
            });
    }

    void with_channels_in_lanes(evaluation& node, const operands& given) {
        product form;
        form.rows = form_.outputs();
        form.columns = filters_;
        form.depth = depth_;
        form.row_offsets = corners_.data();
        form.depth_offsets = taps_.data();
        form.right = {given.w, 1, depth_};
        form.transposes = true;
        const float* packed = node.is_constant(1) ? packed_.of(form, groups_) : nullptr;
        if (packed == nullptr && units_ > groups_) packed = packed_.anew(form, groups_);
        const shared_tasks tasks{node, units_ * form.blocks(), block_cost(form), product_floats + staged_floats()};
        tasks.run([&](interval blocks, float* room) {
            float* const staged = room + product_floats;
            bool pads = true;
            run_products(form, blocks, room, [&](product& job, std::size_t unit) {
                if (stages_) stage(given, unit, staged, std::exchange(pads, false));
                job.left.data = stages_ ? staged : given.x + unit * planes_ * form_.inputs();
                job.right.data = given.w + unit % groups_ * filters_ * depth_;
                job.packed_right = advanced(packed, unit % groups_ * packed_size(depth_, filters_));
                job.output = output_of(given, unit);
            });
        });
    }

    [[nodiscard]] winograd squares_for(const evaluation& node) const {
        const bool is_large = form_.outputs() >= 576 && min(form_.axes[1].outputs, form_.axes[2].outputs) >= 12;
        winograd form{form_.axes[1], form_.axes[2], is_large ? 4U : 2U, planes_, filters_};
        // A small patch stays in cache. Weights that do not are fetched for each patch, and so want large ones, as far
        // as those give each thread a block.
        if (form.points() * planes_ * filters_ <= std::size_t{1} << 18U) form.max_squares /= 2;
        while (form.max_squares > 15 && units_ * form.blocks() < node.parts_for(max_floats)) form.max_squares /= 2;
        return form;
    }

    void by_squares(evaluation& node, const operands& given) {
        const winograd form = squares_for(node);
        constexpr std::size_t room_floats = sizeof(winograd_workspace) / sizeof(float);
        const std::size_t each = form.points() * packed_size(planes_, filters_);
        const bool keeps = node.is_constant(1);
        const shared_tasks tasks{node, units_ * form.blocks(),
                                 form.points() * form.max_squares * block_columns * planes_ / 8,
                                 room_floats + form.points() * form.input_step(), keeps ? 0 : groups_ * each};
        const bool is_ready = keeps && points_.defined() && points_.size() == groups_ * each;
        if (keeps && !is_ready) points_ = tensor::allocate(element_type::float32, {groups_, each});
        float* const points = keeps ? points_.writable<float>().data() : tasks.common();
        for (std::size_t group = 0; group < groups_ && !is_ready; ++group)
            best<winograd_weights_loop>()(given.w + group * filters_ * depth_, planes_, filters_, form.side,
                                          points + group * each);
        tasks.run([&](interval blocks, float* room) {
            for_each_job(blocks, form.blocks(), [&](std::size_t unit, std::size_t first, std::size_t last) {
                winograd job = form;
                job.x = given.x + unit * planes_ * form_.inputs();
                job.weights = points + unit % groups_ * each;
                job.output = output_of(given, unit);
                best<winograd_loop>()(job, first, last, *reinterpret_cast<winograd_workspace*>(room),
                                      room + room_floats);
            });
        });
    }

    void by_stencils(evaluation& node, const operands& given) const {
        const stencil job{form_,        given.x, planes_, filters_,           groups_,
                          taps_.data(), depth_,  given.w, output_of(given, 0)};
        shared_tasks{node, units_, filters_ * form_.outputs() * (depth_ / 4 + 1), job.room()}.run(
            [&](interval units, float* room) { best<stencil_loop>()(job, units.first, units.last, room); });
    }

    shape input_;  // what the rest was planned for
    shape weight_;
    staging form_;
    way way_ = way::stencils;
    bool stages_ = false;
    std::size_t groups_ = 1;
    std::size_t units_ = 0;
    std::size_t planes_ = 0;  // these three are of one group
    std::size_t filters_ = 0;
    std::size_t depth_ = 0;
    std::vector<std::size_t> taps_;
    std::vector<std::size_t> corners_;
    packed_weights packed_;
    tensor points_;  // a constant weight, for squares
};

}  // namespace xq::detail::floating
