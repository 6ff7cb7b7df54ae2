// The three transforms of Winograd's convolution with a 3x3 window. A square of 2x2 outputs takes 16 products in place
// of 36, and one of 4x4 takes 36 in place of 144.
//
// Along one axis, inputs and weights are each turned into a polynomial's values at a few points, and the outputs are
// found from the products of those. The points are 0, 1, -1 and infinity, with 2 and -2 for the larger square.
#pragma once

#include <cstddef>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/kernels/gemm_f32/pack.hpp"
#include "xquant/simd/float_lanes.hpp"

namespace xq::detail::floating::inline XQUANT_ISA {

// Along one axis, in place. The outputs and the taps are the first of the values.
template <class V>
struct line_of {
    XQUANT_INLINE static void inputs(V (&d)[4]) noexcept {
        const V second = d[1];
        d[0] = d[0] - d[2];
        d[1] = second + d[2];
        d[2] = d[2] - second;
        d[3] = d[3] - second;
    }
    XQUANT_INLINE static void inputs(V (&d)[6]) noexcept {
        const V even = multiply_add<V>(d[2], -4.0F, d[4]);
        const V odd = multiply_add<V>(d[1], -4.0F, d[3]);
        const V far_even = d[4] - d[2];
        const V far_odd = d[3] - d[1];
        d[0] = multiply_add<V>(d[0] - d[2], 4.0F, far_even);
        d[5] = multiply_add<V>(far_odd, -4.0F, d[5] - d[3]);
        d[1] = even + odd;
        d[2] = even - odd;
        d[3] = multiply_add<V>(far_odd, 2.0F, far_even);
        d[4] = multiply_add<V>(far_odd, -2.0F, far_even);
    }

    // Each is yet to be multiplied by its `factor`.
    template <std::size_t Points>
    XQUANT_INLINE static void taps(V (&g)[Points]) noexcept {
        const V middle = g[1];
        g[Points - 1] = g[2];
        if constexpr (Points == 6) {
            const V far_ends = multiply_add<V>(g[2], 4.0F, g[0]);
            g[3] = multiply_add<V>(middle, 2.0F, far_ends);
            g[4] = multiply_add<V>(middle, -2.0F, far_ends);
        }
        const V ends = g[0] + g[2];
        g[1] = ends + middle;
        g[2] = ends - middle;
    }
    XQUANT_INLINE static constexpr float factor(std::size_t points, std::size_t index) noexcept {
        constexpr float factors[2][6]{{1, 0.5F, 0.5F, 1}, {0.25F, -1.0F / 6, -1.0F / 6, 1.0F / 24, 1.0F / 24, 1}};
        return factors[points / 6][index];
    }

    XQUANT_INLINE static void outputs(V (&m)[4]) noexcept {
        m[0] = m[0] + (m[1] + m[2]);
        m[1] = m[3] + (m[1] - m[2]);
    }
    XQUANT_INLINE static void outputs(V (&m)[6]) noexcept {
        const V even = m[1] + m[2];
        const V odd = m[1] - m[2];
        const V far_even = m[3] + m[4];
        const V far_odd = m[3] - m[4];
        m[0] = m[0] + (even + far_even);
        m[1] = multiply_add<V>(far_odd, 2.0F, odd);
        m[2] = multiply_add<V>(far_even, 4.0F, even);
        m[3] = m[5] + multiply_add<V>(far_odd, 8.0F, odd);
    }
};

// Reads From x From values, applies `transform` down and then along, and writes To x To.
template <class V, std::size_t Points, std::size_t From, std::size_t To, class Read, class Transform, class Write>
XQUANT_INLINE void transform_square(Read read, Transform transform, Write write) noexcept {
    V rows[To][Points];
#pragma GCC unroll 6
    for (std::size_t x = 0; x < From; ++x) {
        V column[Points];
#pragma GCC unroll 6
        for (std::size_t y = 0; y < From; ++y) column[y] = read(y, x);
        transform(column);
#pragma GCC unroll 6
        for (std::size_t y = 0; y < To; ++y) rows[y][x] = column[y];
    }
#pragma GCC unroll 6
    for (std::size_t y = 0; y < To; ++y) {
        transform(rows[y]);
#pragma GCC unroll 6
        for (std::size_t x = 0; x < To; ++x) write(y, x, rows[y][x]);
    }
}

// For one register of channels. Points are `step` apart, and pixel (y, x) is at `places[y * across + x]`.
template <class V, std::size_t Points>
struct square_of {
    XQUANT_LOOP static void inputs(const float* pixels, const std::size_t* places, std::size_t across, float* points,
                                   std::size_t step) noexcept {
        transform_square<V, Points, Points, Points>(
            [=](std::size_t y, std::size_t x) XQUANT_INLINE_LAMBDA { return load<V>(pixels + places[y * across + x]); },
            [](V(&line)[Points]) XQUANT_INLINE_LAMBDA { line_of<V>::inputs(line); },
            [&](std::size_t /*y*/, std::size_t /*x*/, const V& point) XQUANT_INLINE_LAMBDA {
                store(points, point);
                points += step;
            });
    }

    XQUANT_LOOP static void taps(const float* given, std::size_t tap_step, float* points, std::size_t step) noexcept {
        transform_square<V, Points, 3, Points>(
            [=](std::size_t y, std::size_t x) XQUANT_INLINE_LAMBDA { return load<V>(given + (3 * y + x) * tap_step); },
            [](V(&line)[Points]) XQUANT_INLINE_LAMBDA { line_of<V>::taps(line); },
            [=](std::size_t y, std::size_t x, const V& point) XQUANT_INLINE_LAMBDA {
                store(points + (y * Points + x) * step,
                      point * V{line_of<V>::factor(Points, y) * line_of<V>::factor(Points, x)});
            });
    }

    XQUANT_LOOP static void outputs(const float* points, std::size_t step, float* pixels, const std::size_t* places,
                                    std::size_t across) noexcept {
        transform_square<V, Points, Points, Points - 2>(
            [=](std::size_t y, std::size_t x)
                XQUANT_INLINE_LAMBDA { return load<V>(points + (y * Points + x) * step); },
            [](V(&line)[Points]) XQUANT_INLINE_LAMBDA { line_of<V>::outputs(line); },
            [=](std::size_t y, std::size_t x, const V& pixel)
                XQUANT_INLINE_LAMBDA { store(pixels + places[y * across + x], pixel); });
    }
};

// For each block of filters, each point's matrix as pack_loop has it. That is packed_size(planes, filters) a point.
template <class V = narrow_floats>
struct winograd_weights_loop {
    XQUANT_LOOP static void run(const float* w, std::size_t planes, std::size_t filters, std::size_t side,
                                float* points) noexcept {
        const auto transform = side == 2 ? square_of<V, 4>::taps : square_of<V, 6>::taps;
        constexpr std::size_t strip_columns = tile_registers * width<V>;
        constexpr std::size_t few_planes = 8;
        alignas(64) float taps[few_planes * 9 * strip_columns];
        for (std::size_t filter = 0; filter < filters; filter += strip_columns) {
            const std::size_t block = filter / block_columns * block_columns;
            const std::size_t step = packed_size(planes, min(filters - block, block_columns));
            const std::size_t count = min(filters - filter, strip_columns);
            const std::size_t stride = divide_up(count, width<V>) * width<V>;
            float* const strip = points + ((side + 2) * (side + 2) * block + filter - block) * planes;
            for (std::size_t k = 0; k < planes; ++k) {
                if (k % few_planes == 0) {
                    pack_loop<V>::run({w + 9 * (filter * planes + k), 1, 9 * planes}, 9 * min(planes - k, few_planes),
                                      count, taps);
                }
                for (std::size_t j = 0; j < stride; j += width<V>)
                    transform(taps + k % few_planes * 9 * stride + j, stride, strip + k * stride + j, step);
            }
        }
    }
};

}  // namespace xq::detail::floating::inline XQUANT_ISA
