// What happens to a sum on its way to the output, while it is still in cache.
#pragma once

#include <cstddef>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/kernels/elementwise/unary_f32.hpp"
#include "xquant/kernels/gemm_f32/tile.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/float_lanes.hpp"
#include "xquant/simd/word_lanes.hpp"

namespace xq::detail::floating {

inline constexpr std::size_t widest_register = 16;

XQUANT_INLINE const float* advanced(const float* optional, std::size_t count) noexcept {
    return optional != nullptr ? optional + count : nullptr;
}

// y = activation(sum * scale + row_bias[row] + column_bias[column] + residual), in that order. Any pointer may be null.
struct epilogue {
    float scale = 1;
    const float* row_bias = nullptr;
    const float* column_bias = nullptr;
    const float* residual = nullptr;  // laid out as y is; a product's may be y itself
    function activation;
};

struct output_matrix {
    float* data = nullptr;
    std::size_t stride = 0;
    epilogue finish;
};

inline namespace XQUANT_ISA {

// The activations that are cheap enough to apply in registers. The others take a second pass over the output.
template <class V>
class quick_activation {
public:
    XQUANT_INLINE explicit quick_activation(function given) noexcept
        : low_{given.alpha}, high_{given.beta}, given_{given} {}

    template <std::size_t Count>
    XQUANT_INLINE void operator()(V (&x)[Count]) const noexcept {
        if (given_.kind == curve::hard_swish) {
#pragma GCC unroll 7
            for (std::size_t i = 0; i < Count; ++i) x[i] = hard_swish_of(x[i]);
        } else if (given_.kind == curve::clip) {
#pragma GCC unroll 7
            for (std::size_t i = 0; i < Count; ++i) x[i] = clipped(x[i], low_, high_);
        }
    }
    [[nodiscard]] XQUANT_INLINE bool is_complete() const noexcept { return given_.kind <= curve::hard_swish; }
    XQUANT_INLINE void complete(float* y, std::size_t count) const noexcept {
        if (!is_complete()) curve_loop<V>::run(given_, y, y, count);
    }

private:
    V low_;
    V high_;
    function given_;
};

// Finishes a few registers of a row, from that column and that element of the output on.
template <std::size_t Count, class V, class Lanes>
XQUANT_INLINE void finish_registers(const output_matrix& output, const quick_activation<V>& activate, const V& bias,
                                    const float* sums, std::size_t column, std::size_t at, Lanes lanes) noexcept {
    const epilogue& finish = output.finish;
    V values[Count];
#pragma GCC unroll 4
    for (std::size_t i = 0; i < Count; ++i)
        values[i] = multiply_add<V>(load<V>(sums + i * width<V>), finish.scale, bias);
    if (finish.column_bias != nullptr) {
#pragma GCC unroll 4
        for (std::size_t i = 0; i < Count; ++i)
            values[i] = values[i] + lanes.load(finish.column_bias + column + i * width<V>);
    }
    if (finish.residual != nullptr) {
#pragma GCC unroll 4
        for (std::size_t i = 0; i < Count; ++i) values[i] = values[i] + lanes.load(finish.residual + at + i * width<V>);
    }
    activate(values);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < Count; ++i) lanes.store(output.data + at + i * width<V>, values[i]);
}

// Finishes a block of sums, whose corner goes to (top, left) of the output. Its rows hold whole registers.
template <class V>
XQUANT_LOOP void finish_block(const output_matrix& given, std::size_t top, std::size_t left, const float* sums,
                              std::size_t stride, std::size_t rows, std::size_t columns) noexcept {
    const output_matrix output = given;  // which no store can then change
    const quick_activation<V> activate{output.finish.activation};
    constexpr std::size_t step = tile_registers * width<V>;
    for (std::size_t row = top; row < top + rows; ++row, sums += stride) {
        const std::size_t at = row * output.stride + left;
        const V bias{output.finish.row_bias != nullptr ? output.finish.row_bias[row] : -0.0F};
        std::size_t i = 0;
        for (; i + step <= columns; i += step)
            finish_registers<tile_registers>(output, activate, bias, sums + i, left + i, at + i, all_lanes<V>{});
        for (; i < columns; i += width<V>)
            finish_registers<1>(output, activate, bias, sums + i, left + i, at + i,
                                first_lanes<V>{min(columns - i, width<V>)});
    }
    for (std::size_t row = top; row < top + rows && !activate.is_complete(); ++row)
        activate.complete(output.data + row * output.stride + left, columns);
}

// Asks for a block of the output, and of its residual.
XQUANT_INLINE void prefetch_block(const output_matrix& output, std::size_t top, std::size_t left, std::size_t rows,
                                  std::size_t columns) noexcept {
    for (std::size_t row = top; row < top + rows; ++row) {
        const std::size_t start = 4 * (row * output.stride + left);
        prefetch_range<2>(reinterpret_cast<std::uintptr_t>(output.data) + start, 4 * columns);
        if (output.finish.residual != nullptr)
            prefetch_range<2>(reinterpret_cast<std::uintptr_t>(output.finish.residual) + start, 4 * columns);
    }
}

}  // namespace XQUANT_ISA
}  // namespace xq::detail::floating
