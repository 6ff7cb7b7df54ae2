// The leaf loops of embedding tables.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numbers>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/memory.hpp"
#include "xquant/simd/steps.hpp"

namespace xq::detail {

// 2^(i / 16), rounded. The even ones are the magnitudes of log coding, and the odd ones lie halfway between two.
inline constexpr double sixteenths[16]{1.0_f64,
                                       1.0442737824274138_f64,
                                       1.0905077326652577_f64,
                                       1.1387886347566916_f64,
                                       1.189207115002721_f64,
                                       1.241857812073484_f64,
                                       1.2968395546510096_f64,
                                       1.3542555469368927_f64,
                                       std::numbers::sqrt2,
                                       1.4768261459394993_f64,
                                       1.5422108254079407_f64,
                                       1.6104903319492543_f64,
                                       1.681792830507429_f64,
                                       1.7562521603732995_f64,
                                       1.8340080864093424_f64,
                                       1.9152065613971474_f64};

// A log key is 0 for zero, and otherwise rint(8 * log2|x|) counted from that of 2^-150.
inline constexpr int log_key_origin = 150;
inline constexpr std::int32_t log_keys = 8 * (log_key_origin + 128) + 1;
inline constexpr int log_entries = 128;

inline namespace XQUANT_ISA {

// x / divisor, and how many of the x exceed it in magnitude. `ratios` may be more than 1, and even infinite.
template <class = void>
struct ratio_loop {
    XQUANT_LOOP static std::size_t run(const float* values, std::size_t count, float divisor, float* ratios) noexcept {
        bool any_beyond = false;
        for_each_lane<floats>(count, [&]<class V>(std::size_t i) XQUANT_INLINE_LAMBDA {
            prefetch<V, 32>(values + i, prefetch_bytes);
            const V x = load<V>(values + i);
            any_beyond |= any(magnitude(x) > divisor);
            store(ratios + i, x / divisor);
        });
        std::size_t beyond = 0;  // counted apart, as the lanes may see a value twice
        for (std::size_t i = 0; any_beyond && i < count; ++i) beyond += magnitude(values[i]) > divisor ? 1U : 0U;
        return beyond;
    }
};

template <class = void>
struct log_key_loop {
    XQUANT_LOOP static void run(const float* values, std::size_t count, std::int32_t* keys) noexcept {
        for_each_lane<floats>(count, [&]<class V>(std::size_t i) XQUANT_INLINE_LAMBDA {
            using ints = ints_of<V>;
            prefetch<V, 32>(values + i, prefetch_bytes);
            const ints size = bits_of(load<V>(values + i)) & magnitude_bits;
            // A subnormal's bits, read as an integer, are its value in units of 2^-149.
            const ints normal = select(size < 0x800000, bits_of(to_float(size)), size);
            const ints fraction = normal & 0x7FFFFF;
            ints key = ((normal >> 23) + select(size < 0x800000, ints{-149}, ints{0}) + (log_key_origin - 127)) << 3;
#pragma GCC unroll 8
            for (int halfway = 1; halfway < 16; halfway += 2) {
                const auto last_below = static_cast<std::int32_t>((sixteenths[halfway] - 1) * 0x1p23_f64);
                key = key - ((ints{last_below} - fraction) >> 31);
            }
            store(keys + i, select(size == 0, ints{0}, key));
        });
    }
};

template <class = void>
struct log_decode_loop {
    XQUANT_LOOP static void run(const std::byte* codes, std::size_t count, const float* dictionary,
                                float* values) noexcept {
        for_each_lane<floats>(count, [&]<class V>(std::size_t i) XQUANT_INLINE_LAMBDA {
            const auto code = field<8, true>::load<ints_of<V>>(codes, i);
            const V size = look_up(dictionary, log_entries, code & (log_entries - 1));
            store(values + i, float_of(bits_of(size) ^ (code & sign_bit)));
        });
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail
