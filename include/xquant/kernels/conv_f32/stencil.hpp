// Windows over staged planes, with a row's neighbouring outputs in the lanes: depthwise convolution and pooling.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/kernels/conv_f32/staging.hpp"
#include "xquant/kernels/gemm_f32/epilogue.hpp"
#include "xquant/simd/float_lanes.hpp"

namespace xq::detail::floating {

// Each unit of `planes` input planes gives `filters` output planes. Units take the groups of weights in turn.
struct stencil {
    staging form;  // with a phase for each step of its stride
    const float* x = nullptr;
    std::size_t planes = 1;
    std::size_t filters = 1;
    std::size_t groups = 1;
    const std::size_t* offsets = nullptr;  // of each tap of the first output
    std::size_t taps = 0;
    const float* weights = nullptr;  // null for a maximum, which keeps NaN and has no epilogue
    output_matrix output;            // a row is a plane; with no scale or column bias

    // Small planes are staged several at a time, since a load must wait for the stores that it straddles.
    [[nodiscard]] XQUANT_INLINE std::size_t units_at_once() const noexcept {
        return max<std::size_t>(2048 / (planes * form.plane), 1);
    }
    // What one thread works in.
    [[nodiscard]] XQUANT_INLINE std::size_t room() const noexcept {
        return units_at_once() * planes * form.plane + widest_register;
    }
};

inline namespace XQUANT_ISA {

// Computes the units from `first` up to `last`.
template <class V = narrow_floats>
class stencil_loop {
public:
    XQUANT_LOOP static void run(const stencil& job, std::size_t first, std::size_t last, float* room) noexcept {
        const staging& form = job.form;
        const auto slide = loop_for(job);
        const epilogue& finish = job.output.finish;
        fill_loop<V>::run(job.weights != nullptr ? 0 : -float_of(infinity_bits), room, job.room());
        const std::size_t at_once = job.units_at_once();
        std::size_t channel = first % job.groups * job.filters;
        for (std::size_t unit = first; unit < last;) {
            const std::size_t end = min(unit + at_once, last);
            for (std::size_t i = 0; i < (end - unit) * job.planes; ++i)
                stage_loop<V>::run(form, job.x + (unit * job.planes + i) * form.inputs(), room + i * form.plane);
            for (const float* staged = room; unit < end; ++unit, staged += job.planes * form.plane) {
                for (std::size_t plane = unit * job.filters; plane < (unit + 1) * job.filters; ++plane, ++channel) {
                    const std::size_t start = plane * job.output.stride;
                    slide(job,
                          {staged, advanced(job.weights, channel * job.taps), advanced(finish.residual, start),
                           job.output.data + start, finish.row_bias != nullptr ? finish.row_bias[channel] : -0.0F});
                }
                if (channel == job.groups * job.filters) channel = 0;
            }
        }
    }

private:
    // Seven rows keep the multipliers busy, and divide the sides of the usual images.
    static constexpr std::size_t tall = 7;

    struct one_plane {
        const float* staged;
        const float* weights;
        const float* residual;
        float* y;
        float bias;
    };

    XQUANT_INLINE static auto loop_for(const stencil& job) noexcept {
        const integer::slide& down = job.form.axes[1];
        if (down.outputs < tall) return job.weights != nullptr ? over<1, true> : over<1, false>;
        if (job.weights == nullptr) return over<tall, false>;
        if constexpr (!number<V> && optimises) {
            const bool is_square = down.taps == job.form.axes[2].taps && job.taps == down.taps * down.taps;
            if (is_square && down.stride == 1 && down.dilation == 1) {
                if (down.taps == 3) return over<tall, true, 3>;
                if (down.taps == 5) return over<tall, true, 5>;
            }
        }
        return over<tall, true>;
    }

    template <std::size_t Rows, bool Weighs, std::size_t Side = 0>
    static void over(const stencil& job, const one_plane& plane) noexcept {
        const staging& form = job.form;
        const quick_activation<V> activate{job.output.finish.activation};
        const std::size_t height = form.axes[1].outputs;
        const std::size_t length = form.axes[2].outputs;
        const std::size_t step = form.axes[1].stride * form.row;
        for (std::size_t z = 0; z < form.axes[0].outputs; ++z) {
            for (std::size_t next = 0; next < height; next += Rows) {
                const std::size_t y = min(next, height - Rows);
                const float* const corner = plane.staged + z * form.axes[0].stride * form.layer + y * step;
                for (std::size_t x = 0; x < length; x += width<V>) {
                    V sums[Rows];
                    if constexpr (Side != 0)
                        add_square<Side>(job.offsets, plane.weights, corner + x, step, sums);
                    else
                        add_taps<Weighs>(job, plane.weights, corner + x, step, sums);
                    const first_lanes<V> lanes{min(length - x, width<V>)};
                    const std::size_t at = (z * height + y) * length + x;
                    if constexpr (Weighs) finish(plane, activate, lanes, at, length, sums);
                    float* const to = plane.y + at;
#pragma GCC unroll 7
                    for (std::size_t i = 0; i < Rows; ++i) lanes.store(to + i * length, sums[i]);
                }
            }
        }
        activate.complete(plane.y, form.outputs());
    }

    template <bool Weighs, std::size_t Rows>
    XQUANT_INLINE static void add_taps(const stencil& job, const float* weights, const float* corner, std::size_t step,
                                       V (&sums)[Rows]) noexcept {
#pragma GCC unroll 7
        for (std::size_t i = 0; i < Rows; ++i) sums[i] = Weighs ? 0.0F : -float_of(infinity_bits);
        for (std::size_t tap = 0; tap < job.taps; ++tap) {
            const float* const from = corner + job.offsets[tap];
#pragma GCC unroll 7
            for (std::size_t i = 0; i < Rows; ++i) {
                const V x = load<V>(from + i * step);
                if constexpr (Weighs)
                    sums[i] = multiply_add<V>(x, weights[tap], sums[i]);
                else
                    sums[i] = select(is_nan(x), x, at_least(sums[i], x));
            }
        }
    }

    // The same sums in the same order, with each input loaded once for all the rows that it serves.
    template <std::size_t Side>
    XQUANT_INLINE static void add_square(const std::size_t* offsets, const float* weights, const float* corner,
                                         std::size_t step, V (&sums)[tall]) noexcept {
#pragma GCC unroll 7
        for (V& sum : sums) sum = 0.0F;
#pragma GCC unroll 11
        for (std::size_t row = 0; row < tall + Side - 1; ++row, corner += step) {
#pragma GCC unroll 5
            for (std::size_t across = 0; across < Side; ++across) {
                const V x = load<V>(corner + offsets[across]);
#pragma GCC unroll 5
                for (std::size_t down = 0; down < Side; ++down) {
                    if (row - down < tall)
                        sums[row - down] = multiply_add<V>(x, weights[down * Side + across], sums[row - down]);
                }
            }
        }
    }

    template <std::size_t Rows>
    XQUANT_INLINE static void finish(const one_plane& plane, const quick_activation<V>& activate, first_lanes<V> lanes,
                                     std::size_t at, std::size_t length, V (&sums)[Rows]) noexcept {
#pragma GCC unroll 7
        for (std::size_t i = 0; i < Rows; ++i) sums[i] = sums[i] + plane.bias;
        if (plane.residual != nullptr) {
#pragma GCC unroll 7
            for (std::size_t i = 0; i < Rows; ++i) sums[i] = sums[i] + lanes.load(plane.residual + at + i * length);
        }
        activate(sums);
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::floating
