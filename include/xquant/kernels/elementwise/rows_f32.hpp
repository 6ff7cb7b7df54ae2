// Sums along rows of floats, and what is built on them: moments, normalization and softmax.
#pragma once

#include <cstddef>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/kernels/elementwise/unary_f32.hpp"
#include "xquant/simd/float_lanes.hpp"
#include "xquant/simd/word_lanes.hpp"

namespace xq::detail::floating {

struct moments {
    float mean;
    float variance;
};

// Of a row x: its largest value, and the sum of exp(x - peak).
struct exponentials {
    float peak;
    float sum;
};

inline namespace XQUANT_ISA {

// The sum of term(index, lanes). Whatever the lanes, element i is added to partial sum i % 16, and those are added as a
// tree. A long row is summed in stretches, whose sums add up as doubles, so that its error does not grow.
template <class V, class Term>
XQUANT_INLINE float ordered_sum(std::size_t count, Term term) noexcept {
    constexpr std::size_t ways = 16;
    constexpr std::size_t stretch = 2048;
    double total = 0;
    for (std::size_t start = 0; start < count; start += stretch) {
        const std::size_t end = min(start + stretch, count);
        float partial[ways];
        for (std::size_t way = 0; way < ways; way += width<V>) {
            V sum{0.0F};
            std::size_t i = start + way;
            for (; i + width<V> <= end; i += ways) sum = sum + term(i, all_lanes<V>{});
            if (width<V> > 1 && i < end) {
                const first_lanes<V> lanes{end - i};
                sum = sum + lanes.or_else(term(i, lanes), 0.0F);
            }
            store(partial + way, sum);
        }
#pragma GCC unroll 8
        for (std::size_t i = 0; i < 8; ++i) partial[i] += partial[i + 8];
#pragma GCC unroll 4
        for (std::size_t i = 0; i < 4; ++i) partial[i] += partial[i + 4];
        total += static_cast<double>((partial[0] + partial[2]) + (partial[1] + partial[3]));
    }
    return static_cast<float>(total);
}

template <class V = narrow_floats>
struct row_sums_loop {
    XQUANT_LOOP static void run(const float* x, std::size_t rows, std::size_t columns, float* sums) noexcept {
        for (std::size_t row = 0; row < rows; ++row, x += columns) {
            sums[row] = ordered_sum<V>(
                columns, [x](std::size_t i, auto lanes) XQUANT_INLINE_LAMBDA { return lanes.load(x + i); });
        }
    }
};

// In two passes, since a mean of squares loses a small variance around a large mean.
template <class V = narrow_floats>
struct moments_loop {
    XQUANT_LOOP static moments run(const float* x, std::size_t count) noexcept {
        float sum = 0;
        row_sums_loop<V>::run(x, 1, count, &sum);
        const float mean = sum / static_cast<float>(count);
        const float squares = ordered_sum<V>(count, [=](std::size_t i, auto lanes) XQUANT_INLINE_LAMBDA {
            const V distance = lanes.load(x + i) - mean;
            return unfused(distance * distance);
        });
        return {mean, squares / static_cast<float>(count)};
    }
};

// y = (x - mean) * factor * scale + bias. Those two are runs, or single values if their step is 0.
template <class V = narrow_floats>
struct normalize_loop {
    XQUANT_LOOP static void run(const float* x, float mean, float factor, const float* scale, const float* bias,
                                std::size_t step, float* y, std::size_t count) noexcept {
        for_each_register<V>(count, [=](std::size_t i, auto lanes) XQUANT_INLINE_LAMBDA {
            const V times = step != 0 ? lanes.load(scale + i) : V{*scale};
            const V plus = step != 0 ? lanes.load(bias + i) : V{*bias};
            lanes.store(y + i, multiply_add<V>((lanes.load(x + i) - mean) * factor, times, plus));
        });
    }
};

// y may be x.
template <class V = narrow_floats>
struct softmax_loop {
    XQUANT_LOOP static exponentials run(const float* x, float* y, std::size_t count) noexcept {
        const float peak = peak_of(x, count);
        const float sum = ordered_sum<V>(count, [=](std::size_t i, auto lanes) XQUANT_INLINE_LAMBDA {
            const V power = exp_of(lanes.or_else(lanes.load(x + i) - peak, 0.0F));
            lanes.store(y + i, power);
            return power;
        });
        const V share{1 / sum};
        for_each_register<V>(count, [=](std::size_t i, auto lanes)
                                        XQUANT_INLINE_LAMBDA { lanes.store(y + i, lanes.load(y + i) * share); });
        return {peak, sum};
    }

private:
    // Passes over NaN, which reaches the sum all the same.
    XQUANT_INLINE static float peak_of(const float* x, std::size_t count) noexcept {
        V peaks{-float_of(infinity_bits)};
        for_each_register<V>(count, [&](std::size_t i, auto lanes) XQUANT_INLINE_LAMBDA {
            peaks = at_least(peaks, lanes.or_else(lanes.load(x + i), peaks));
        });
#pragma GCC unroll 4
        for (std::size_t left = width<V>; left > 1; left /= 2)
            peaks = at_least(every_other<0>(peaks, peaks), every_other<1>(peaks, peaks));
        float each[width<V>];
        store(each, peaks);
        return each[0];
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::floating
