// Runs a constexpr plan, and leaves out of the program what only planning needed: its shapes and its window.
#pragma once

#include "xquant/core/config.hpp"
#include "xquant/core/status.hpp"
#include "xquant/simd/target.hpp"

namespace xq {
namespace detail::integer {

// Every plan's friend. `job_of` is a copy of what the loops read, and an object of its own, since a linker keeps all of
// an object or none. The checks read the plan itself, but they are inline and leave no reference to it.
struct static_runner {
    template <const auto& Plan, class... Arguments>
    XQUANT_INLINE static status run(Arguments&... arguments) noexcept {
        return Plan.run_job(Plan.template job_of<Plan>, arguments...);
    }
};

}  // namespace detail::integer

inline namespace XQUANT_ISA {

// The same as Plan.run(arguments...).
template <const auto& Plan, class... Arguments>
XQUANT_INLINE status run_static(Arguments&&... arguments) noexcept {
    return detail::integer::static_runner::run<Plan>(arguments...);
}

}  // namespace XQUANT_ISA
}  // namespace xq
