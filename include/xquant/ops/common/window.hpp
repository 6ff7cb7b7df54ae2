// How a window slides over the axes after batch and channels: the fields and the shapes that convolutions and pools
// share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "xquant/graph/op_set.hpp"
#include "xquant/kernels/window.hpp"
#include "xquant/ops/common/shapes.hpp"

namespace xq {
namespace ops {

// An empty list stands for the default on every axis.
struct sliding {
    std::vector<std::int64_t> kernel_shape{};  // a convolution takes its weight's
    std::vector<std::int64_t> strides{};
    std::vector<std::int64_t> dilations{};
    std::vector<std::int64_t> pads{};  // before each axis, then after each
    padding auto_pad = padding::given;
    bool ceil_mode = false;                      // only of a pool
    std::vector<std::int64_t> output_padding{};  // these two only of a transposed convolution
    std::vector<std::int64_t> output_shape{};

    // Those that every window has.
    void attributes(attribute_visitor& visit, std::int64_t dilations_since = 0) {
        visit("kernel_shape", kernel_shape);
        visit("strides", strides);
        visit.since(dilations_since)("dilations", dilations);
        visit("pads", pads);
        visit("auto_pad", auto_pad, {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
    }
};

}  // namespace ops

namespace detail {

inline constexpr std::size_t max_window_axes = 3;

// A window over one input. The kernel is the weight's shape, or null for a pool.
class window_over {
public:
    window_over(const ops::sliding& window, const dims& input, const dims* weight, bool transposed = false)
        : window_{&window},
          input_{input},
          weight_{weight != nullptr ? *weight : dims::unranked()},
          transposed_{transposed} {}

    // Checks the window, and gives the node's first result its shape.
    error infer(inference& node, dim channels) const {
        XQUANT_TRY(check());
        if (axes() > max_window_axes) node.cannot_run("a window has over three axes");
        dims result{input_[0], channels};
        for (std::size_t axis = 0; axis < axes(); ++axis) {
            if (!input_[axis + 2].known() || !taps(axis).known()) {
                result.push_back(open_extent(axis));
                continue;
            }
            const auto placed = place(axis);
            if (!placed.ok()) {
                const bool is_short = placed.status().code() == errc::shape_mismatch;
                return refusal(is_short ? "axis {}: the window and its padding do not fit the input"
                                        : "axis {}: the window is not valid",
                               {axis + 2});
            }
            result.push_back(placed.value().axis.outputs);
            if (drops_a_window(axis, placed.value().axis)) node.needs_opset(22);
        }
        node.output().shape = result;
        return {};
    }

    // In a run, once `infer` has passed. Counted so that the last axis is 2; those that the input lacks have one
    // element.
    [[nodiscard]] integer::placed_slide along(std::size_t axis) const {
        const std::size_t lacking = max_window_axes - axes();
        return axis < lacking ? integer::placed_slide{{}, 1} : place(axis - lacking).value();
    }

private:
    [[nodiscard]] std::size_t axes() const { return input_.rank() - 2; }
    [[nodiscard]] dim taps(std::size_t axis) const {
        return window_->kernel_shape.empty() ? weight_[axis + 2] : window_->kernel_shape[axis];
    }
    static std::size_t entry(const std::vector<std::int64_t>& list, std::size_t index, std::size_t otherwise) {
        return list.empty() ? otherwise : static_cast<std::size_t>(list[index]);
    }

    static error check_list(const char* name, const std::vector<std::int64_t>& list, std::size_t size,
                            std::int64_t least) {
        if (!list.empty() && list.size() != size)
            return refusal(std::string{name} + " has {} entries, and needs {}", {list.size(), size});
        for (const std::int64_t each : list) {
            if (each < least || each > INT32_MAX)
                return refusal(std::string{name} + " holds {}, which is out of range", {each});
        }
        return {};
    }

    [[nodiscard]] error check() const {
        const ops::sliding& window = *window_;
        if (input_.rank() < 3) return error{"the input needs a batch, channels and at least one more axis"};
        if (weight_.ranked() && weight_.rank() != input_.rank()) return error{"the weight's rank is not the input's"};
        if (!weight_.ranked() && window.kernel_shape.empty()) return error{"kernel_shape is missing"};
        const bool whole_shape = window.output_shape.size() == input_.rank();
        for (const error& wrong :
             {check_list("kernel_shape", window.kernel_shape, axes(), 1),
              check_list("strides", window.strides, axes(), 1), check_list("dilations", window.dilations, axes(), 1),
              check_list("pads", window.pads, 2 * axes(), 0),
              check_list("output_padding", window.output_padding, axes(), 0),
              check_list("output_shape", window.output_shape, whole_shape ? input_.rank() : axes(), 0)}) {
            if (!wrong.ok()) return wrong;
        }
        for (std::size_t axis = 0; weight_.ranked() && axis < axes(); ++axis) {
            if (differ(taps(axis), weight_[axis + 2])) return error{"kernel_shape is not the weight's"};
        }
        if (!transposed_ && !window.output_shape.empty()) return error{"only a transposed window has an output_shape"};
        return {};
    }

    [[nodiscard]] xq::window settings(std::size_t axis) const {
        return {.stride{entry(window_->strides, axis, 1)},
                .dilation{entry(window_->dilations, axis, 1)},
                .before{entry(window_->pads, axis, 0)},
                .after{entry(window_->pads, axis + axes(), 0)},
                .padding = window_->auto_pad,
                .output_padding{entry(window_->output_padding, axis, 0)},
                .ceil_mode = window_->ceil_mode};
    }

    // Rounding up leaves out a last window that would start in the padding. Before opset 22, ONNX's shapes count it.
    [[nodiscard]] bool drops_a_window(std::size_t axis, const integer::slide& slide) const {
        const xq::window given = settings(axis);
        return given.ceil_mode && given.padding < padding::same &&
               slide.span(slide.outputs) < given.before[0] + slide.inputs + given.after[0];
    }

    [[nodiscard]] std::size_t wanted_extent(std::size_t axis) const {
        return entry(window_->output_shape, window_->output_shape.size() - axes() + axis, 0);
    }

    // A symbol lasts through a window that keeps every size.
    [[nodiscard]] dim open_extent(std::size_t axis) const {
        if (!window_->output_shape.empty()) return wanted_extent(axis);
        const xq::window given = settings(axis);
        const dim reach = (taps(axis) - 1) * given.dilation[0] + given.output_padding[0];
        const bool keeps = given.padding >= padding::same || reach == given.before[0] + given.after[0];
        return given.stride[0] == 1 && keeps ? input_[axis + 2] : dim{};
    }

    [[nodiscard]] result<integer::placed_slide> place(std::size_t axis) const {
        xq::window given = settings(axis);
        const std::size_t inputs = input_[axis + 2].size();
        const auto with = [&](const xq::window& these) {
            return integer::place(these, {1, inputs, 1}, 0, taps(axis).size(), transposed_);
        };
        if (!window_->output_shape.empty()) {
            // The padding is whatever the wanted extent leaves.
            given.before[0] = given.after[0] = 0;
            given.padding = padding::given;
            const auto uncropped = with(given);
            if (!uncropped.ok()) return uncropped;
            integer::placed_slide made = uncropped.value();
            const std::size_t pads = max(made.axis.outputs, wanted_extent(axis)) - wanted_extent(axis);
            made.axis.outputs = wanted_extent(axis);
            made.axis.before =
                static_cast<std::ptrdiff_t>(window_->auto_pad == padding::same ? pads / 2 : pads - pads / 2);
            return made;
        }
        return with(given);
    }

    const ops::sliding* window_;
    dims input_;
    dims weight_;
    bool transposed_;
};

// Of a convolution in any number type. Its bias, if it has one, is that input of the node.
inline error convolution_shapes(inference& node, const ops::sliding& window, std::int64_t group, std::size_t weight,
                                std::size_t bias, bool transposed = false) {
    const dims& x = node.shape(0);
    const dims& w = node.shape(weight);
    if (group < 1 || group > INT32_MAX) return error{"group is out of range"};
    const dim channels = transposed ? w[1] * group : w[0];
    XQUANT_TRY(window_over{window, x, &w, transposed}.infer(node, channels));
    if (differ(x[1], transposed ? w[0] : w[1] * group)) return error{"the input's channels are not the weight's"};
    if (w[0].known() && w[0].value() % group != 0) return error{"group does not divide the weight's first axis"};
    if (w[1].known() && !(w[1] * group).known()) return error{"the channels are too many"};
    if (node.has(bias) && differ(node.shape(bias), dims{channels}))
        return error{"the bias needs one value for each output channel"};
    return {};
}

}  // namespace detail
}  // namespace xq
