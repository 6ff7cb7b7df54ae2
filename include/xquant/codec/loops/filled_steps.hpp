// How the shortcuts walk runs: a loop for each usual length, so that a step's parameters cost a load at most.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/loops/coding.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/divisor.hpp"
#include "xquant/simd/steps.hpp"

namespace xq::detail::inline XQUANT_ISA {

// The parameters of a step's lanes, which come in runs of Run.
template <class V, std::size_t Run>
struct step_params {
    static constexpr bool vary_in_register = Run == 1;

    const float* scale;
    const std::int32_t* zero_point;
    const float* divisor_parts[2];

    [[nodiscard]] XQUANT_INLINE V scales() const noexcept { return V::template repeating<Run>(scale); }
    [[nodiscard]] XQUANT_INLINE ints_of<V> zero_points() const noexcept {
        return ints_of<V>::template repeating<Run>(zero_point);
    }
    [[nodiscard]] XQUANT_INLINE V divide(const V& x, bool multiplies) const noexcept {
        return divisor<V>{V::template repeating<Run>(divisor_parts[0]), V::template repeating<Run>(divisor_parts[1])}
            .divide(x, multiplies);
    }
};

template <class V, std::size_t Run, class Step>
XQUANT_INLINE std::size_t for_each_step_of_groups(const runs& all, Step step) noexcept {
    const std::size_t blocks = all.count / width<V> * (width<V> / Run);
    for (std::size_t b = 0; b < blocks; b += width<V> / Run) {
        step(step_params<V, Run>{all.scales + b, all.zero_points_from(b), {all.divisors[0] + b, all.divisors[1] + b}},
             b * Run);
    }
    return blocks * Run;
}

// Calls step(step_params, index) for the steps that runs fill, and says how many elements those are. The divisors are
// read only if it Divides.
template <class V, bool Divides = true, class Step>
XQUANT_INLINE std::size_t for_each_filled(const runs& all, Step step) noexcept {
    if (all.run == 1) return for_each_step_of_groups<V, 1>(all, step);
    if (all.run == 16) return for_each_step_of_groups<V, 16>(all, step);
    if constexpr (width<V> >= 32) {
        if (all.run == 32) return for_each_step_of_groups<V, 32>(all, step);
    }
    std::size_t first = 0;
    for (std::size_t b = 0; all.run >= width<V> && first + width<V> <= all.count; ++b) {
        // No store can change these copies, so what a step makes of them is hoisted out of the run.
        const float scale = all.scales[b];
        const std::int32_t zero_point = *all.zero_points_from(b);
        const float parts[2]{Divides ? all.divisors[0][b] : 0, Divides ? all.divisors[1][b] : 0};
        const step_params<V, width<V>> shared{&scale, &zero_point, {parts, parts + 1}};
        const std::size_t size = min(all.run, all.count - first);
        for_each_step<V>(size, [&](std::size_t i) XQUANT_INLINE_LAMBDA { step(shared, first + i); });
        first += size;
    }
    return first;
}

}  // namespace xq::detail::inline XQUANT_ISA
