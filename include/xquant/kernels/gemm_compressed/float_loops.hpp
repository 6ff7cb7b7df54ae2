// The leaf loops on floats that the codec has decoded, which serve every format.
#pragma once

#include <cstddef>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/kernels/gemm_compressed/tiles.hpp"
#include "xquant/simd/memory.hpp"
#include "xquant/simd/word_lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Adds the dot product of row n of w and row m of x to sums[m * stride + n]. Rows of w follow one another.
template <std::size_t Rows, class V = narrow_floats>
struct float_dots_loop {
    XQUANT_LOOP static void run(const float* w, std::size_t w_rows, std::size_t columns, const activation_rows& x,
                                std::size_t stride) noexcept {
        for (std::size_t m = 0; m < x.rows; m += Rows) {
            for (std::size_t n = 0; n < w_rows; n += across) {
                const float* left[across];
                const float* right[Rows];
                for (std::size_t i = 0; i < across; ++i) left[i] = w + min(n + i, w_rows - 1) * columns;
                for (std::size_t i = 0; i < Rows; ++i)
                    right[i] = reinterpret_cast<const float*>(x.bytes + min(m + i, x.rows - 1) * x.stride);
                float dots[Rows * across];
                multiply(left, right, columns, dots);
                for (std::size_t i = 0; i < min(Rows, x.rows - m); ++i) {
                    for (std::size_t j = 0; j < min(across, w_rows - n); ++j)
                        x.sums[(m + i) * stride + n + j] += dots[i * across + j];
                }
            }
        }
    }

private:
    static constexpr std::size_t across = rows_at_once;

    XQUANT_INLINE static void multiply(const float* const* left, const float* const* right, std::size_t columns,
                                       float* dots) noexcept {
        V sums[Rows * across];
#pragma GCC unroll 16
        for (std::size_t i = 0; i < Rows * across; ++i) sums[i] = 0.0F;
        std::size_t k = 0;
        for (; k + width<V> <= columns; k += width<V>) {
#pragma GCC unroll 16
            for (std::size_t i = 0; i < Rows * across; ++i)
                sums[i] = multiply_add(load<V>(left[i % across] + k), load<V>(right[i / across] + k), sums[i]);
        }
#pragma GCC unroll 16
        for (std::size_t i = 0; i < Rows * across; ++i) dots[i] = sum_of_lanes(sums[i]);
        for (; k < columns; ++k) {
            for (std::size_t i = 0; i < Rows * across; ++i)
                dots[i] = multiply_add(left[i % across][k], right[i / across][k], dots[i]);
        }
    }
};

// Adds values times a factor to as many sums.
template <class V = narrow_floats>
struct add_scaled_loop {
    XQUANT_LOOP static void run(const float* values, std::size_t count, float factor, float* sums) noexcept {
        std::size_t i = 0;
        for (; i + width<V> <= count; i += width<V>)
            store(sums + i, unfused(load<V>(values + i) * factor) + load<V>(sums + i));
        for (; i < count; ++i) sums[i] += unfused(values[i] * factor);
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
