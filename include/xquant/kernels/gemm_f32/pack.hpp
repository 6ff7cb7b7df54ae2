// Packs the right operand of a matrix product into the strips that its tiles read.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/kernels/elementwise/binary_f32.hpp"
#include "xquant/kernels/gemm_f32/epilogue.hpp"
#include "xquant/kernels/gemm_f32/tile.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/float_lanes.hpp"

namespace xq::detail::floating {

struct matrix {
    const float* data = nullptr;
    std::size_t row_step = 0;
    std::size_t column_step = 1;
};

inline constexpr std::size_t block_columns = 64;  // a whole number of strips, whatever the lanes

XQUANT_INLINE constexpr std::size_t whole_registers(std::size_t count) noexcept {
    return divide_up(count, widest_register) * widest_register;
}

XQUANT_INLINE constexpr std::size_t packed_size(std::size_t depth, std::size_t columns) noexcept {
    return depth * whole_registers(columns);
}

inline namespace XQUANT_ISA {

// Strips follow one another. Each is `depth` rows of a tile's columns, the last only of as many registers as it needs.
template <class V = narrow_floats>
struct pack_loop {
    XQUANT_LOOP static void run(matrix right, std::size_t depth, std::size_t columns, float* packed) noexcept {
        constexpr std::size_t strip_columns = tile_registers * width<V>;
        for (std::size_t left = 0; left < columns && depth != 0; left += strip_columns) {
            const std::size_t count = min(columns - left, strip_columns);
            const std::size_t stride = divide_up(count, width<V>) * width<V>;
            const float* const from = right.data + left * right.column_step;
            float* const strip = packed + left * depth;
            if (right.column_step == 1) {
                copy_rows(from, right.row_step, depth, count, strip, stride);
                continue;
            }
            for (std::size_t k = 0; k < depth && count != stride; ++k)
                store(strip + (k + 1) * stride - width<V>, V{0.0F});
            if (right.row_step == 1) {
                transpose_loop<V>::run(from, right.column_step, strip, stride, count, depth);
                continue;
            }
            for (std::size_t k = 0; k < depth; ++k) {
                for (std::size_t j = 0; j < count; ++j)
                    strip[k * stride + j] = from[k * right.row_step + j * right.column_step];
            }
        }
    }

private:
    XQUANT_INLINE static void copy_rows(const float* from, std::size_t step, std::size_t rows, std::size_t count,
                                        float* to, std::size_t stride) noexcept {
        for (std::size_t k = 0; k < rows; ++k) {
            for_each_register<V>(count, [=](std::size_t j, auto lanes) XQUANT_INLINE_LAMBDA {
                // The processor follows too few streams to see the next block coming.
                prefetch_range<2>(reinterpret_cast<std::uintptr_t>(from + k * step + j) + 4 * block_columns);
                store(to + k * stride + j, lanes.load(from + k * step + j));
            });
        }
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::floating
