// Codes moved to another scale, zero point or type, alone or side by side.
#pragma once

#include <cstddef>
#include <span>

#include "xquant/core/fixed_point.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/kernels/integer/unary_plan.hpp"

namespace xq {
namespace detail::integer::inline XQUANT_ISA {

constexpr void set_rows(rescale_args& job, std::size_t input_row, std::size_t output_row, std::size_t offset) noexcept {
    job.input_row = input_row;
    job.output_row = output_row;
    job.offset = offset;
    job.unit = job.copies ? unit_for_rows(input_row) : share_unit;
}

// With all the codes in one row.
constexpr result<rescale_args> rescale_job_for(const shape& extents, const activation& input,
                                               const activation& output) noexcept {
    const result<fixed_multiplier> factor = to_fixed_multiplier(input.scale, 1, output.scale);
    if (const status given = first_of(check_unary(extents, input, output), factor.status()); !given.ok()) return given;
    const std::size_t count = extents.size();
    rescale_args job{.count = count,
                     .input = input_codes(input),
                     .output = output_codes(output),
                     .factor = factor.value(),
                     .copies = keeps_codes(input, output)};
    set_rows(job, count, count, 0);
    return job;
}

}  // namespace detail::integer::inline XQUANT_ISA

inline namespace XQUANT_ISA {

template <requantization Rounding = single_rounding>
using rescale_plan = detail::integer::unary_plan<detail::integer::rescale_args, detail::integer::rescale_loop<Rounding>,
                                                 detail::integer::in_place::allowed>;

// The plan that writes input number `index` to its place in the output, and leaves the rest alone.
template <requantization Rounding = single_rounding>
constexpr result<rescale_plan<Rounding>> plan_concatenate(std::span<const shape> input_shapes, int axis,
                                                          std::size_t index, const activation& input,
                                                          const activation& output) noexcept {
    namespace integer = detail::integer;
    if (index >= input_shapes.size()) return errc::out_of_range;
    const shape& mine = input_shapes[index];
    result<integer::rescale_args> job = integer::rescale_job_for(mine, input, output);
    if (!job.ok()) return job.status();
    if (!mine.has_axis(axis)) return errc::invalid_axis;

    std::size_t before = 0;
    std::size_t total = 0;
    shape joined = mine;
    for (std::size_t i = 0; i < input_shapes.size(); ++i) {
        joined[axis] = input_shapes[i][axis];
        if (joined != input_shapes[i]) return status{errc::shape_mismatch, i};
        if (i == index) before = total;
        if (__builtin_add_overflow(total, joined[axis], &total)) return errc::invalid_shape;
    }
    joined[axis] = total;
    if (const status given = integer::check_extents(joined); !given.ok()) return given;

    std::size_t inner = 1;
    for (int later = axis + 1; later != 0 && mine.has_axis(later); ++later) inner *= mine[later];
    integer::set_rows(job.value(), mine[axis] * inner, total * inner, before * inner);
    return rescale_plan<Rounding>{job.value(), mine, joined};
}

template <requantization Rounding = single_rounding>
constexpr result<rescale_plan<Rounding>> plan_rescale(const shape& extents, const activation& input,
                                                      const activation& output) noexcept {
    const auto job = detail::integer::rescale_job_for(extents, input, output);
    if (!job.ok()) return job.status();
    return rescale_plan<Rounding>{job.value(), extents, extents};
}

}  // namespace XQUANT_ISA
}  // namespace xq
