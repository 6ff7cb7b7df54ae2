// Softmax in fixed point: integer-kernels.md (9).
#pragma once

#include <cstddef>
#include <cstdint>
#include <numbers>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/kernels/integer/code_runs.hpp"
#include "xquant/kernels/integer/rescale.hpp"
#include "xquant/simd/element_lanes.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::integer {

inline constexpr int exponent_bits = 24;  // after the point

struct softmax_args {
    static constexpr std::size_t unit = 1;

    std::size_t count = 0;  // of rows
    std::size_t length = 0;
    codes input;
    codes output;
    fixed_multiplier to_exponent;  // of 1/2, from a distance in codes
    fixed_multiplier to_output;    // from a probability
};

inline namespace XQUANT_ISA {

template <class I>
struct softmax_loop {
    XQUANT_INLINE static auto form_for(const softmax_args& /*job*/) noexcept { return &run; }

    XQUANT_LOOP static void run(const softmax_args& job, const std::byte* x, std::byte* y, std::size_t first,
                                std::size_t last) noexcept {
        const auto& read = code_reader<I>{job.input};
        const auto& write = code_writer<I>{job.output};
        const auto& to_exponent = rescaler<single_rounding, I>{job.to_exponent.value, job.to_exponent.shift};
        const std::size_t length = job.length;
        for (std::size_t start = first * length; start < last * length; start += length) {
            I peaks = job.input.low;
            for (std::size_t i = 0; i < length; i += width<I>) {
                const auto some = min(length - i, width<I>);
                peaks = max(peaks, take_first(some, read(x, start + i, some), peaks));
            }
            const I peak = max_of_lanes(peaks);

            const auto power_at = [&](std::size_t i, std::size_t some) XQUANT_INLINE_LAMBDA {
                return power_of_half(to_exponent(peak - read(x, start + i, some)));
            };

            std::int32_t powers[kept + width<I>];
            std::uint64_t totals[width<I>]{};
            for (std::size_t i = 0; i < length; i += width<I>) {
                const auto some = min(length - i, width<I>);
                std::int32_t* const these = powers + min(i, kept);
                store(these, take_first(some, power_at(i, some), I{0}));
                for (std::size_t lane = 0; lane < width<I>; ++lane)
                    totals[lane] += static_cast<std::uint32_t>(these[lane]);
            }
            std::uint64_t total = 0;
            for (const std::uint64_t lane : totals) total += lane;

            const fixed_multiplier factor = divided(job.to_output, total);
            const auto& to_output = rescaler<single_rounding, I>{factor.value, factor.shift};
            for (std::size_t i = 0; i < length; i += width<I>) {
                const auto some = min(length - i, width<I>);
                write(y, start + i, to_output(i < kept ? load<I>(powers + i) : power_at(i, some)), some);
            }
        }
    }

private:
    // The powers that stay on the stack. Later ones are taken twice, which spares the caller a scratch.
    static constexpr std::size_t kept = has_vectors ? 32 * width<I> : 32;

    // Taylor's coefficient of u^n in 2^30 * 2^(u - 1/2).
    static consteval std::int32_t coefficient(int n) noexcept {
        double term = 759250124.99401_f64;
        for (int k = 1; k <= n; ++k) term *= std::numbers::ln2 / k;
        return static_cast<std::int32_t>(term);
    }

    // 2^(30 - exponent). With the exponent's fraction written as 1/2 - u, u lies within 1/2 of zero.
    XQUANT_INLINE static I power_of_half(I exponent) noexcept {
        exponent = clamp(exponent, 0, 31 << exponent_bits);
        const I u = (exponent << (32 - exponent_bits)) ^ INT32_MAX;  // 32 bits after the point
        const auto horner = [u](I higher, uniform<I> lower)
                                XQUANT_INLINE_LAMBDA { return code_lanes<I>::high(u, higher) + lower; };
        const I cubic = horner(horner(horner(coefficient(6), coefficient(5)), coefficient(4)), coefficient(3));
        const I power = horner(horner(horner(cubic, coefficient(2)), coefficient(1)), coefficient(0));
        return code_lanes<I>::shift_right(power, exponent >> exponent_bits);
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::integer
