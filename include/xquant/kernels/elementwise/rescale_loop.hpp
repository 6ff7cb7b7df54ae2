// Codes copied or rescaled into a slice.
#pragma once

#include <cstddef>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/kernels/integer/code_runs.hpp"
#include "xquant/kernels/integer/rescale.hpp"

namespace xq::detail::integer {

// Rows of the input go to the same place in longer rows of the output.
struct rescale_args {
    std::size_t count = 0;
    std::size_t unit = 1;  // of a share
    std::size_t input_row = 0;
    std::size_t output_row = 0;
    std::size_t offset = 0;
    codes input{};
    codes output{};
    fixed_multiplier factor{};
    bool copies = false;
};

inline namespace XQUANT_ISA {

template <class Rounding, class I = lanes_with<Rounding>>
struct rescale_loop {
    XQUANT_INLINE static auto form_for(const rescale_args& job) noexcept {
        if (!job.copies) return &convert;
        return bytes_of(job.input.type) == 1 ? &copy<1> : &copy<2>;
    }

    XQUANT_LOOP static void run(const rescale_args& job, const std::byte* x, std::byte* y, std::size_t first,
                                std::size_t last) noexcept {
        form_for(job)(job, x, y, first, last);
    }

private:
    // Calls visit(from, to, count) for each run.
    template <bool WholeRows, class Visit>
    XQUANT_INLINE static void for_each_run(const rescale_args& job, const std::byte* x, std::size_t x_bytes,
                                           std::byte* y, std::size_t y_bytes, std::size_t first, std::size_t last,
                                           Visit visit) noexcept {
        const std::size_t output_row = job.output_row;
        x += first * x_bytes;
        y += job.offset * y_bytes;
        for_each_row_run<WholeRows>(first, last, job.input_row,
                                    [&](std::size_t row, std::size_t column, std::size_t run) XQUANT_INLINE_LAMBDA {
                                        visit(x, y + (row * output_row + column) * y_bytes, run);
                                        x += run * x_bytes;
                                    });
    }

    template <std::size_t Bytes>
    XQUANT_LOOP static void copy(const rescale_args& job, const std::byte* x, std::byte* y, std::size_t first,
                                 std::size_t last) noexcept {
        if (x == y) return;  // The only overlap that a plan allows.
        for_each_run<specialises>(job, x, Bytes, y, Bytes, first, last,
                                  [](const std::byte* from, std::byte* to, std::size_t count)
                                      XQUANT_INLINE_LAMBDA { copy_run(to, from, count * Bytes); });
    }

    XQUANT_LOOP static void convert(const rescale_args& job, const std::byte* x, std::byte* y, std::size_t first,
                                    std::size_t last) noexcept {
        const auto& read = code_reader<I>{job.input};
        const auto& scale = rescaler<Rounding, I>{job.factor.value, job.factor.shift};
        const auto& write = code_writer<I>{job.output};
        const auto one_run = [&](const std::byte* from, std::byte* to, std::size_t count) XQUANT_INLINE_LAMBDA {
            for_each_register<I>(count, [&](std::size_t /*index*/, std::size_t some) XQUANT_INLINE_LAMBDA {
                write.next(to, scale(read.next(from, some)), some);
            });
        };
        for_each_run<false>(job, x, bytes_of(job.input.type), y, bytes_of(job.output.type), first, last, one_run);
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::integer
