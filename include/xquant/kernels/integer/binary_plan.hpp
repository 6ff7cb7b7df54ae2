// The plan of any kernel with two inputs.
#pragma once

#include "xquant/core/config.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/kernels/integer/operand.hpp"
#include "xquant/kernels/run_static.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

template <class Job, class Loop, in_place Sharing>
class binary_plan {
public:
    constexpr binary_plan(const Job& job, const operand& a, const operand& b, const operand& output) noexcept
        : job_{job}, a_{a}, b_{b}, output_{output} {}

    [[nodiscard]] constexpr shape output_shape() const noexcept { return output_.extents; }

    template <dense A, dense B, dense Output>
    XQUANT_INLINE status run(const A& a, const B& b, Output&& y, part share = {}) const noexcept {
        return run_job(job_, a, b, y, share);
    }

private:
    friend static_runner;
    template <const auto& Plan>
    static constexpr Job job_of = Plan.job_;

    template <dense A, dense B, dense Output>
    XQUANT_INLINE status run_job(const Job& job, const A& a, const B& b, Output& y, part share = {}) const noexcept {
        if (const status& given = check_run(a_, a, output_, y, share, Sharing); !given.ok()) return given;
        if (const status& given = check_run(b_, b, output_, y, share, Sharing); !given.ok()) return given;
        Loop::run(job, input_bytes(a), input_bytes(b), output_bytes(y), share);
        return {};
    }

    Job job_;
    operand a_;
    operand b_;
    operand output_;
};

}  // namespace xq::detail::integer::inline XQUANT_ISA
