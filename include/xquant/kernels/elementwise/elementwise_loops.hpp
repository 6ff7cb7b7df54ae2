// Adding and multiplying with broadcasting.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/kernels/integer/code_runs.hpp"
#include "xquant/kernels/integer/rescale.hpp"

namespace xq::detail::integer {

inline constexpr std::uint8_t byte_headroom = 20;
inline constexpr std::uint8_t half_headroom = 15;

struct binary_args {
    static constexpr std::size_t unit = share_unit;

    // The output's axes, innermost first, with neighbours joined if the same inputs repeat along them.
    std::size_t extents[shape::max_rank]{1};
    std::uint8_t repeats[2]{};  // a bit for each axis
    std::uint8_t rank = 1;
    std::uint8_t headroom = 0;  // bits by which the terms of a sum move up; 0 for a product
    bool is_usual = false;      // See has_usual_form.
    std::size_t count = 0;
    codes inputs[2];
    codes output;
    fixed_multiplier input_factors[2];
    fixed_multiplier output_factor;
};

inline namespace XQUANT_ISA {

// One type, nothing to broadcast, and factors that are not extreme.
constexpr bool has_usual_form(const binary_args& job) noexcept {
    for (std::size_t input = 0; input < 2; ++input) {
        const fixed_multiplier factor = job.input_factors[input];
        if (job.repeats[input] != 0 || job.inputs[input].type != job.output.type) return false;
        if (job.headroom != 0 && (factor.value == 0 || factor.shift + job.headroom < 0)) return false;
    }
    return bits_to_small(job.output_factor.shift) == 0;
}

// Where an input has the element that goes to that place in the output.
inline std::size_t start_of(const binary_args& job, std::size_t input, std::size_t row, std::size_t column) noexcept {
    std::size_t start = 0;
    std::size_t step = 1;
    for (std::size_t axis = 0; axis < job.rank; ++axis) {
        if ((job.repeats[input] >> axis & 1) == 0) {
            start += column * step;
            step *= job.extents[axis];
        }
        column = row;  // the position along the next axis
        if (axis + 2 < job.rank) {
            column = row % job.extents[axis + 1];
            row /= job.extents[axis + 1];
        }
    }
    return start;
}

template <class Rounding, bool Adds, class I = lanes_with<Rounding>>
struct binary_loop {
    XQUANT_INLINE static auto form_for(const binary_args& job) noexcept {
        if constexpr (is_single) {
            if (job.is_usual)
                return for_type(job.output.type, &run,
                                []<class Code>(Code) XQUANT_INLINE_LAMBDA { return &run_usual<Code>; });
        }
        return &run;
    }

    XQUANT_LOOP static void run(const binary_args& job, const std::byte* a, const std::byte* b, std::byte* y,
                                std::size_t first, std::size_t last) noexcept {
        if constexpr (is_single && has_vectors) {
            // Bytes have room for two more bits, which make the inputs' factors small and change no result.
            const bool has_room =
                job.headroom == byte_headroom && min(job.input_factors[0].shift, job.input_factors[1].shift) >= -29;
            if ((has_room || !Adds) && small_rescaler<I>::takes(job.output_factor.shift)) {
                return broadcast<small_rescaler<I>>(job, job.headroom + 2, a, b, y, first, last);
            }
        }
        broadcast<rescaler<Rounding, I>>(job, job.headroom, a, b, y, first, last);
    }

private:
    static constexpr bool is_single = std::is_same_v<Rounding, single_rounding>;

    // On codes less their zero points. The terms of a sum move up by `up` bits, and their factors make up the
    // difference.
    template <class TermRescaler, class Rescaler>
    class arithmetic {
    public:
        XQUANT_INLINE arithmetic(const binary_args& job, int up) noexcept
            : scale_a_{job.input_factors[0].value, job.input_factors[0].shift + job.headroom - up},
              scale_b_{job.input_factors[1].value, job.input_factors[1].shift + job.headroom - up},
              scale_{job.output_factor.value, job.output_factor.shift},
              up_{up} {}

        XQUANT_INLINE I operator()(I u, I v) const noexcept {
            if constexpr (Adds)
                return scale_(scale_a_(u << up_) + scale_b_(v << up_));
            else
                return scale_(u * v);
        }

    private:
        TermRescaler scale_a_;
        TermRescaler scale_b_;
        Rescaler scale_;
        int up_;
    };

    template <class Code>
    XQUANT_LOOP static void run_usual(const binary_args& job, const std::byte* a, const std::byte* b, std::byte* y,
                                      std::size_t first, std::size_t last) noexcept {
        const auto& read_a = code_reader<I, Code>{job.inputs[0]};
        const auto& read_b = code_reader<I, Code>{job.inputs[1]};
        const auto& combine = arithmetic<large_rescaler<I>, small_rescaler<I>>{job, 0};
        const auto& write = code_writer<I, Code>{job.output};
        a += first * sizeof(Code);
        b += first * sizeof(Code);
        y += first * sizeof(Code);
        for_each_register<I>(last - first, [&](std::size_t /*index*/, std::size_t some) XQUANT_INLINE_LAMBDA {
            write.next(y, combine(read_a.next(a, some), read_b.next(b, some)), some);
        });
    }

    template <class Rescaler>
    XQUANT_INLINE static void broadcast(const binary_args& job, int up, const std::byte* a, const std::byte* b,
                                        std::byte* y, std::size_t first, std::size_t last) noexcept {
        const auto& read_a = code_reader<I>{job.inputs[0]};
        const auto& read_b = code_reader<I>{job.inputs[1]};
        const auto& combine = arithmetic<Rescaler, Rescaler>{job, up};
        const auto& write = code_writer<I>{job.output};
        const bool a_repeats = (job.repeats[0] & 1) != 0;
        const bool b_repeats = (job.repeats[1] & 1) != 0;

        const auto one_run = [&](std::size_t row, std::size_t column, std::size_t run) XQUANT_INLINE_LAMBDA {
            const std::byte* from_a = a + start_of(job, 0, row, column) * bytes_of(job.inputs[0].type);
            const std::byte* from_b = b + start_of(job, 1, row, column) * bytes_of(job.inputs[1].type);
            std::byte* to = y + (row * job.extents[0] + column) * bytes_of(job.output.type);
            const I one_a = a_repeats ? code_reader<std::int32_t>{job.inputs[0]}(from_a, 0, 1) : 0;
            const I one_b = b_repeats ? code_reader<std::int32_t>{job.inputs[1]}(from_b, 0, 1) : 0;
            for_each_register<I>(run, [&](std::size_t /*index*/, std::size_t some) XQUANT_INLINE_LAMBDA {
                const I u = a_repeats ? one_a : read_a.next(from_a, some);
                const I v = b_repeats ? one_b : read_b.next(from_b, some);
                write.next(to, combine(u, v), some);
            });
        };
        for_each_row_run(first, last, job.extents[0], one_run);
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::integer
