// The leaf loop that sums each block's errors. The terms are whole numbers, so their order changes nothing.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/step.hpp"
#include "xquant/simd/memory.hpp"
#include "xquant/simd/steps.hpp"

namespace xq::detail::inline XQUANT_ISA {

inline constexpr float error_unit = 0x1p30F;

// Adds (a - b)^2, or |a| where b is null, to the sum of block i / run. Each is measured in that block's `size`, capped
// at 1, and counted in error_units. `terms` is room for `count` numbers.
template <class = void>
struct error_loop {
    XQUANT_LOOP static constexpr void run(const float* a, const float* b, std::size_t count, std::size_t run,
                                          const float* sizes, std::int32_t* terms, std::int64_t* sums) noexcept {
        const std::size_t stretch = run == 1 ? count : run;
        for (std::size_t first = 0, block = 0; first < count; first += stretch, ++block) {
            const std::size_t length = min(stretch, count - first);
            for_each_lane<floats>(length, [&]<class V>(std::size_t i) XQUANT_INLINE_LAMBDA {
                const by_reciprocal::on<V> size{run == 1 ? load<V>(sizes + i) : V{sizes[block]}, 0, {}};
                const V error = load<V>(a + first + i) - (b ? load<V>(b + first + i) : V{0.0F});
                const V share = min(magnitude(size.position(error)), V{1.0F});
                store(terms + i, to_int((b ? share * share : share) * error_unit));
            });
            std::int64_t sum = 0;
            for (std::size_t i = 0; run == 1 && i < length; ++i) sums[i] += terms[i];
            for (std::size_t i = 0; run != 1 && i < length; ++i) sum += terms[i];
            sums[block] += sum;
        }
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
