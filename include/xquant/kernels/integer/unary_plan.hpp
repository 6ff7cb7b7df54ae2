// The plan of any kernel with one input and no scratch.
#pragma once

#include "xquant/core/config.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/kernels/integer/operand.hpp"
#include "xquant/kernels/microkernels_int.hpp"
#include "xquant/kernels/run_static.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

template <class Job, class Loop, in_place Sharing>
class unary_plan {
public:
    constexpr unary_plan(const Job& job, const shape& input, const shape& output) noexcept
        : job_{job}, input_{operand_of(job.input.type, input)}, output_{operand_of(job.output.type, output)} {}

    [[nodiscard]] constexpr shape output_shape() const noexcept { return output_.extents; }

    template <dense Input, dense Output>
    XQUANT_INLINE status run(const Input& x, Output&& y, part share = {}) const noexcept {
        return run_job(job_, x, y, share);
    }

private:
    friend static_runner;
    template <const auto& Plan>
    static constexpr Job job_of = Plan.job_;

    template <dense Input, dense Output>
    XQUANT_INLINE status run_job(const Job& job, const Input& x, Output& y, part share = {}) const noexcept {
        if (const status& given = check_run(input_, x, output_, y, share, Sharing); !given.ok()) return given;
        run_share<Loop>(job, share, input_bytes(x), output_bytes(y));
        return {};
    }

    Job job_;
    operand input_;
    operand output_;
};

XQUANT_INLINE constexpr status check_unary(const shape& extents, const activation& input,
                                           const activation& output) noexcept {
    return first_of(check_extents(extents), check_activation(input), check_activation(output));
}

}  // namespace xq::detail::integer::inline XQUANT_ISA
