// Arithmetic on runs of floats, and transposition.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/float_lanes.hpp"
#include "xquant/simd/transpose.hpp"
#include "xquant/simd/word_lanes.hpp"

namespace xq::detail::floating {

enum class arithmetic : std::uint8_t {
    add,
    subtract,
    multiply,
    divide,
    larger,  // These two keep a NaN.
    smaller,
    prelu,          // a * b below zero
    add_magnitude,  // a + |b|
    equal,          // These give 1 or 0.
    less,
    less_or_equal,
};

inline namespace XQUANT_ISA {

// A step is 1 for a run and 0 for one value. y may be a run that it reads.
template <class V = narrow_floats>
struct arithmetic_loop {
    XQUANT_LOOP static void run(arithmetic kind, const float* a, std::size_t a_step, const float* b, std::size_t b_step,
                                float* y, std::size_t count) noexcept {
        constexpr decltype(&over<arithmetic::add>) loops[]{
            over<arithmetic::add>,    over<arithmetic::subtract>,      over<arithmetic::multiply>,
            over<arithmetic::divide>, over<arithmetic::larger>,        over<arithmetic::smaller>,
            over<arithmetic::prelu>,  over<arithmetic::add_magnitude>, over<arithmetic::equal>,
            over<arithmetic::less>,   over<arithmetic::less_or_equal>};
        if (count != 0) loops[static_cast<std::size_t>(kind)](a, a_step != 0, b, b_step != 0, y, count);
    }

private:
    template <arithmetic Kind>
    static void over(const float* a, bool a_runs, const float* b, bool b_runs, float* y, std::size_t count) noexcept {
        const V first_a{*a};
        const V first_b{*b};
        for_each_register<V>(count, [&](std::size_t i, auto lanes) XQUANT_INLINE_LAMBDA {
            const V left = a_runs ? lanes.load(a + i) : first_a;
            const V right = b_runs ? lanes.load(b + i) : first_b;
            lanes.store(y + i, value<Kind>(left, right));
        });
    }

    template <arithmetic Kind>
    XQUANT_INLINE static V value(const V& a, const V& b) noexcept {
        if constexpr (Kind == arithmetic::add) return a + b;
        if constexpr (Kind == arithmetic::subtract) return a - b;
        if constexpr (Kind == arithmetic::multiply) return a * b;
        if constexpr (Kind == arithmetic::divide) return a / b;
        if constexpr (Kind == arithmetic::larger) return select(is_nan(b), b, at_least(a, b));
        if constexpr (Kind == arithmetic::smaller) return select(is_nan(b), b, at_most(a, b));
        if constexpr (Kind == arithmetic::prelu) return select(a < 0.0F, a * b, a);
        if constexpr (Kind == arithmetic::add_magnitude) return a + magnitude(b);
        if constexpr (Kind == arithmetic::equal) return select(a == b, V{1.0F}, V{0.0F});
        if constexpr (Kind == arithmetic::less) return select(a < b, V{1.0F}, V{0.0F});
        if constexpr (Kind == arithmetic::less_or_equal) return select(a <= b, V{1.0F}, V{0.0F});
    }
};

// Element j of row i becomes element i of row j. Elements are any four bytes, and strides count them.
template <class V = narrow_floats>
struct transpose_loop {
    XQUANT_LOOP static void run(const void* from, std::size_t from_stride, void* to, std::size_t to_stride,
                                std::size_t rows, std::size_t columns) noexcept {
        const auto* const source = static_cast<const std::byte*>(from);
        if constexpr (!number<V>) {
            if (columns >= across) {
                by_blocks(source, from_stride, static_cast<float*>(to), to_stride, rows, columns);
                return;
            }
        }
        for (std::size_t j = 0; j < columns; ++j) {
            std::byte* const row = static_cast<std::byte*>(to) + 4 * j * to_stride;
            for (std::size_t i = 0; i < rows; ++i) __builtin_memcpy(row + 4 * i, source + 4 * (i * from_stride + j), 4);
        }
    }

private:
    static constexpr std::size_t across = column_words<ints_of<V>>;

    XQUANT_INLINE static void by_blocks(const std::byte* from, std::size_t from_stride, float* to,
                                        std::size_t to_stride, std::size_t rows, std::size_t columns) noexcept {
        for (std::size_t top = 0; top < rows; top += width<V>) {
            const std::byte* starts[width<V>];
            for (std::size_t i = 0; i < width<V>; ++i) starts[i] = from + 4 * min(top + i, rows - 1) * from_stride;
            const first_lanes<V> lanes{min(rows - top, width<V>)};
            for (std::size_t next = 0; next < columns; next += across) {
                const std::size_t left = min(next, columns - across);
                ints_of<V> block[across];
                load_columns(starts, 4 * left, block);
#pragma GCC unroll 8
                for (std::size_t j = 0; j < across; ++j)
                    lanes.store(to + (left + j) * to_stride + top, float_of(block[j]));
            }
        }
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::floating
