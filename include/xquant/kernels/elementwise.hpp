// Integer addition and multiplication, which broadcast as NumPy's do.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/kernels/integer/binary_plan.hpp"
#include "xquant/kernels/integer/operand.hpp"
#include "xquant/kernels/microkernels_int.hpp"

namespace xq {
namespace detail::integer::inline XQUANT_ISA {

// Gives the output's shape, and the job its axes.
constexpr result<shape> broadcast(const shape& a, const shape& b, binary_args& job) noexcept {
    if (const status given = first_of(check_extents(a), check_extents(b)); !given.ok()) return given;
    shape output = a.rank() < b.rank() ? b : a;
    for (int axis = -1; output.has_axis(axis); --axis) {
        const std::size_t of_a = a.has_axis(axis) ? a[axis] : 1;
        const std::size_t of_b = b.has_axis(axis) ? b[axis] : 1;
        if (of_a != of_b && of_a != 1 && of_b != 1) return errc::shape_mismatch;
        output[axis] = of_a == 1 ? of_b : of_a;
        if (output[axis] == 1) continue;
        const bool joins = (job.repeats[0] >> (job.rank - 1) != 0) == (of_a == 1) &&
                           (job.repeats[1] >> (job.rank - 1) != 0) == (of_b == 1);
        if (!joins && job.extents[0] != 1) job.extents[job.rank++] = 1;
        job.extents[job.rank - 1] *= output[axis];
        if (of_a == 1) job.repeats[0] |= static_cast<std::uint8_t>(1 << (job.rank - 1));
        if (of_b == 1) job.repeats[1] |= static_cast<std::uint8_t>(1 << (job.rank - 1));
    }
    if (const status given = check_extents(output); !given.ok()) return given;
    job.count = output.size();
    return output;
}

// TensorFlow Lite's and CMSIS-NN's recipe: integer-kernels.md (8).
constexpr result<fixed_multiplier> sum_factor(const activation& a, const activation& b, const activation& output,
                                              binary_args& job) noexcept {
    job.headroom = bytes_of(a.type) == 1 && bytes_of(b.type) == 1 ? byte_headroom : half_headroom;
    const double common = 2 * double{max(a.scale, b.scale)};
    job.input_factors[0] = to_fixed_multiplier(double{a.scale} / common).value();
    job.input_factors[1] = to_fixed_multiplier(double{b.scale} / common).value();
    return to_fixed_multiplier(common / ((std::int32_t{1} << job.headroom) * double{output.scale}));
}

constexpr result<fixed_multiplier> product_factor(const activation& a, const activation& b,
                                                  const activation& output) noexcept {
    if (reach_of(input_codes(a)) * reach_of(input_codes(b)) > INT32_MAX) return errc::accumulator_overflow;
    return to_fixed_multiplier(a.scale, b.scale, output.scale);
}

template <class Rounding>
struct add_or_multiply {
    XQUANT_INLINE static void run(const binary_args& job, const std::byte* a, const std::byte* b, std::byte* y,
                                  part share) noexcept {
        if (job.headroom != 0)
            run_share<binary_loop<Rounding, true>>(job, share, a, b, y);
        else
            run_share<binary_loop<Rounding, false>>(job, share, a, b, y);
    }
};

template <class Plan>
constexpr result<Plan> plan_elementwise(bool adds, const shape& a_shape, const activation& a, const shape& b_shape,
                                        const activation& b, const activation& output) noexcept {
    const status given = first_of(check_activation(a), check_activation(b), check_activation(output));
    if (!given.ok()) return given;
    binary_args job;
    const result<shape> extents = broadcast(a_shape, b_shape, job);
    const result<fixed_multiplier> factor = adds ? sum_factor(a, b, output, job) : product_factor(a, b, output);
    if (!extents.ok() || !factor.ok()) return first_of(extents.status(), factor.status());
    job.inputs[0] = input_codes(a);
    job.inputs[1] = input_codes(b);
    job.output = output_codes(output);
    job.output_factor = factor.value();
    job.is_usual = specialises && has_usual_form(job);
    return Plan{job, operand_of(a.type, a_shape), operand_of(b.type, b_shape),
                operand_of(output.type, extents.value())};
}

}  // namespace detail::integer::inline XQUANT_ISA

inline namespace XQUANT_ISA {

template <requantization Rounding = single_rounding>
using elementwise_plan =
    detail::integer::binary_plan<detail::integer::binary_args, detail::integer::add_or_multiply<Rounding>,
                                 detail::integer::in_place::allowed>;

template <requantization Rounding = single_rounding>
constexpr result<elementwise_plan<Rounding>> plan_add(const shape& a_shape, const activation& a, const shape& b_shape,
                                                      const activation& b, const activation& output) noexcept {
    return detail::integer::plan_elementwise<elementwise_plan<Rounding>>(true, a_shape, a, b_shape, b, output);
}

template <requantization Rounding = single_rounding>
constexpr result<elementwise_plan<Rounding>> plan_multiply(const shape& a_shape, const activation& a,
                                                           const shape& b_shape, const activation& b,
                                                           const activation& output) noexcept {
    return detail::integer::plan_elementwise<elementwise_plan<Rounding>>(false, a_shape, a, b_shape, b, output);
}

}  // namespace XQUANT_ISA
}  // namespace xq
