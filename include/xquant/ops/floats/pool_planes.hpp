// Runs a pool over each plane of a node's input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "xquant/ops/floats/staged_window.hpp"

namespace xq::detail::floating {

// What an average divides each window of a plane by.
inline std::vector<float> window_counts(const window_over& window, pooling kind) {
    const staging form = axes_of(window);
    std::vector<float> counts(form.outputs(), 1);
    for (std::size_t axis = max_window_axes, inner = 1; axis-- != 0; inner *= form.axes[axis].outputs) {
        auto [slide, padded] = window.along(axis);
        // What a last window covers beyond the padding never counts.
        if (kind == pooling::average_with_padding) slide.inputs = padded, slide.before = 0;
        for (std::size_t at = 0; at < counts.size(); ++at)
            counts[at] *= static_cast<float>(integer::taps_inside{slide, at / inner % slide.outputs}.count);
    }
    for (float& count : counts) count = max(count, 1.0F);
    return counts;
}

// A node's state.
class pooler {
public:
    error run(evaluation& node, const ops::sliding& window, pooling kind) {
        const auto x = node.input<float>(0);
        const auto y = node.output<float>();
        if (x.shape() != input_) {
            input_ = {};
            XQUANT_TRY(plan(node, {window, x.shape(), nullptr}, kind));
            input_ = x.shape();
        }
        const bool averages = kind != pooling::max;
        const std::size_t pixels = form_.outputs();
        const stencil job{form_,
                          x.data(),
                          1,
                          1,
                          1,
                          taps_.data(),
                          taps_.size(),
                          averages ? ones_.data() : nullptr,
                          {y.data(), pixels, {}}};
        shared_tasks{node, y.size() / pixels, pixels * (taps_.size() / 4 + 1), job.room()}.run(
            [&](interval planes, float* room) {
                best<stencil_loop>()(job, planes.first, planes.last, room);
                for (std::size_t at = planes.first * pixels; averages && at < planes.last * pixels; at += pixels)
                    combine(arithmetic::divide, y.data() + at, 1, counts_.data(), 1, y.data() + at, pixels);
            });
        return {};
    }

private:
    error plan(const evaluation& node, const window_over& window, pooling kind) {
        form_ = axes_of(window);
        XQUANT_TRY(lay_out(form_, plane_layout::dealt));
        node.will_hold(taps_of(form_) * (sizeof(std::size_t) + sizeof(float)));
        list_taps(form_, 1, taps_);
        if (kind == pooling::max) return {};
        ones_.assign(taps_.size(), 1);
        counts_ = window_counts(window, kind);
        return {};
    }

    shape input_;  // what the rest was planned for
    staging form_;
    std::vector<std::size_t> taps_;
    std::vector<float> ones_;
    std::vector<float> counts_;
};

// Where the first largest input of a window lies, or its first NaN. The place past the plane, if it is all padding.
template <class T>
std::size_t place_of_largest(const staging& form, const T* plane, std::size_t output) {
    const auto& [deep, down, along] = form.axes;
    const integer::taps_inside layers{deep, output / along.outputs / down.outputs};
    const integer::taps_inside rows{down, output / along.outputs % down.outputs};
    const integer::taps_inside row{along, output % along.outputs};
    std::size_t found = form.inputs();
    for (std::size_t line = 0; line < layers.count * rows.count; ++line) {
        const std::size_t z = layers.input + line / rows.count * deep.dilation;
        const std::size_t y = rows.input + line % rows.count * down.dilation;
        for (std::size_t tap = 0; tap < row.count; ++tap) {
            const std::size_t at = (z * down.inputs + y) * along.inputs + row.input + tap * along.dilation;
            if (is_nan(static_cast<float>(plane[at]))) return at;
            if (found == form.inputs() || plane[at] > plane[found]) found = at;
        }
    }
    return found;
}

// A maximum in any type, and the node's second result if it has one: flat indices, or -1 for a window of padding.
template <class T>
error pool_with_indices(evaluation& node, const ops::sliding& window, bool column_major, T lowest) {
    const auto x = node.input<T>(0);
    const auto y = node.output<T>();
    std::int64_t* const indices = node.output_count() > 1 ? node.output<std::int64_t>(1).data() : nullptr;
    staging form = axes_of({window, x.shape(), nullptr});
    XQUANT_TRY(lay_out(form, plane_layout::padded));
    const std::size_t layers = form.axes[0].inputs;
    const std::size_t rows = form.axes[1].inputs;
    const std::size_t length = form.axes[2].inputs;
    shared_tasks{node, y.size(), taps_of(form)}.run([&](interval outputs, float* /*room*/) {
        for (std::size_t at = outputs.first; at < outputs.last; ++at) {
            const std::size_t start = at / form.outputs() * form.inputs();
            std::size_t place = place_of_largest(form, x.data() + start, at % form.outputs());
            const bool found = place != form.inputs();
            y[at] = found ? x[start + place] : lowest;
            if (found && column_major)
                place = (place % length * rows + place / length % rows) * layers + place / length / rows;
            if (indices != nullptr) indices[at] = found ? static_cast<std::int64_t>(start + place) : -1;
        }
    });
    return {};
}

}  // namespace xq::detail::floating
