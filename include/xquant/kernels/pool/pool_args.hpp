// What pooling's loop is told, and the inputs under one output's window.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/kernels/integer/code_runs.hpp"
#include "xquant/kernels/integer/rescale.hpp"
#include "xquant/kernels/window.hpp"

namespace xq::detail::integer {

struct pool_args {
    pooling kind{};
    bool keeps_codes = false;
    bool is_inside = false;  // No window meets padding, and an average's factor is divided by their size already.
    bool is_usual = false;   // See has_usual_form.
    std::size_t count = 0;
    std::size_t unit = 1;  // of a share
    std::size_t channels = 0;
    std::size_t row_step = 0;  // bytes from one tap to the next
    std::size_t column_step = 0;
    codes input{};
    codes output{};
    fixed_multiplier factor{};
    placed_slide y{};
    placed_slide x{};
};

inline namespace XQUANT_ISA {

// Whether every window is sure to hold an input.
XQUANT_INLINE constexpr bool meets_inputs(const slide& axis) noexcept {
    return stays_inside(axis) || (axis.dilation == 1 && axis.inputs != 0 && axis.input_at(0, axis.taps - 1) >= 0 &&
                                  axis.input_at(axis.outputs - 1, 0) < static_cast<std::ptrdiff_t>(axis.inputs));
}

// One type and no empty window. A maximum keeps its codes, and an average's sums have room to make its factor small.
constexpr bool has_usual_form(const pool_args& job) noexcept {
    if (job.input.type != job.output.type || !meets_inputs(job.y.axis) || !meets_inputs(job.x.axis)) return false;
    if (job.kind == pooling::max) return job.keeps_codes;
    const std::size_t size = job.y.axis.taps * job.x.axis.taps;
    const std::int64_t reach = static_cast<std::int64_t>(size) * reach_of(job.input);
    return (job.is_inside || (job.kind == pooling::average && divided(job.factor, size).value != 0)) &&
           reach <= std::int64_t{INT32_MAX} >> bits_to_small(job.factor.shift);
}

// With the members that follow from the others.
constexpr pool_args completed(pool_args job) noexcept {
    slide& y = job.y.axis;
    slide& x = job.x.axis;
    job.is_inside = stays_inside(y) && stays_inside(x);
    if (job.is_inside && job.kind != pooling::max) job.factor = divided(job.factor, std::uint64_t{y.taps} * x.taps);
    job.is_usual = specialises && has_usual_form(job);
    if (job.is_inside && x.taps == x.inputs && y.dilation == 1) {  // Whole rows are one run, as in a global pool.
        x = {y.inputs * x.inputs, y.outputs, y.taps * x.inputs, y.stride * x.inputs};
        y = {};
    }
    job.unit = unit_for_rows(job.channels);
    // No second tap is beyond the inputs, and a larger step might overflow.
    const std::size_t pixel_bytes = job.channels * bytes_of(job.input.type);
    job.row_step = min(y.dilation, y.inputs) * x.inputs * pixel_bytes;
    job.column_step = min(x.dilation, x.inputs) * pixel_bytes;
    return job;
}

// Padding is left out.
template <bool IsInside>
class pool_window {
public:
    XQUANT_INLINE pool_window(const pool_args& job, const std::byte* x, std::size_t pixel,
                              std::size_t code_bytes) noexcept
        : row_{pixel / job.x.axis.outputs % job.y.axis.outputs},
          column_{pixel % job.x.axis.outputs},
          row_step_{job.row_step},
          column_step_{job.column_step} {
        const std::size_t image = pixel / job.x.axis.outputs / job.y.axis.outputs;
        const auto [top, rows] = taps_of(job.y.axis, row_);
        const auto [left, columns] = taps_of(job.x.axis, column_);
        size_ = rows * columns;
        last_row_ = (rows - 1) * row_step_;
        last_column_ = (columns - 1) * column_step_;
        const std::size_t corner = (image * job.y.axis.inputs + top) * job.x.axis.inputs + left;
        corner_ = IsInside || size_ != 0 ? x + corner * job.channels * code_bytes : x;
    }

    [[nodiscard]] XQUANT_INLINE std::size_t size() const noexcept { return size_; }

    // With the padding, as far as that reaches.
    [[nodiscard]] XQUANT_INLINE std::size_t padded_size(const pool_args& job) const noexcept {
        return padded_taps(job.y, row_) * padded_taps(job.x, column_);
    }

    // Calls visit(address) for the code `offset` bytes into each input, of which there must be some.
    template <class Visit>
    XQUANT_INLINE void for_each(std::size_t offset, Visit visit) const noexcept {
        const std::size_t step = column_step_;
        std::size_t row = last_row_;
        do {  // Counting down saves a comparison.
            const std::byte* const start = corner_ + (row + offset);
            std::size_t column = last_column_;
            do {
                visit(start + column);
            } while (static_cast<std::ptrdiff_t>(column -= step) >= 0);
        } while (static_cast<std::ptrdiff_t>(row -= row_step_) >= 0);
    }

private:
    struct taps {
        std::size_t first_input;
        std::size_t count;
    };

    XQUANT_INLINE static taps taps_of(const slide& axis, std::size_t output) noexcept {
        if constexpr (IsInside) return {output * axis.stride, axis.taps};
        const taps_inside inside{axis, output};
        return {inside.input, inside.count};
    }

    static std::size_t padded_taps(const placed_slide& placed, std::size_t output) noexcept {
        slide padded = placed.axis;
        padded.inputs = placed.padded;
        padded.before = 0;
        return taps_inside{padded, output}.count;
    }

    std::size_t row_;
    std::size_t column_;
    std::size_t row_step_;
    std::size_t column_step_;
    std::size_t size_ = 0;
    std::size_t last_row_ = 0;  // bytes from the corner
    std::size_t last_column_ = 0;
    const std::byte* corner_ = nullptr;
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::integer
