// The leaf loop of OpenVINO's FakeQuantize: to a level by one pair of limits, and back by another.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/step.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/memory.hpp"
#include "xquant/simd/steps.hpp"

namespace xq::detail {

// Each element has limits of its own.
struct level_arrays {
    const float* input_low;
    const float* input_high;
    const float* output_low;
    const float* output_high;
    float steps;
};

// A code_range could not hold every number of levels.
template <class V>
XQUANT_INLINE constexpr by_limits::on<V> step_between(const V& low, const V& high, float steps) noexcept {
    by_limits::on<V> step{low, bits_of(high), {}};
    step.steps = steps;
    return step;
}

// Floats from 2^23 on are whole already.
template <class V>
XQUANT_INLINE constexpr V level_of(const by_limits::on<V>& input, const V& x) noexcept {
    const V position = input.position(x);
    return select(position < 0x1p23F, position + 0x1p23F - 0x1p23F, position);
}

inline namespace XQUANT_ISA {

// The last step may read what an earlier one wrote, so `values` and `faked` must be apart.
template <class = void>
struct fake_levels_loop {
    XQUANT_LOOP static void run(const float* values, std::size_t count, const level_arrays& given, float* faked,
                                bool stream) noexcept {
        for_each_lane<floats>(count, [=, at = given]<class V>(std::size_t i) XQUANT_INLINE_LAMBDA {
            prefetch<V, 32>(values + i, prefetch_bytes);
            const V x = load<V>(values + i);
            const V low = load<V>(at.output_low + i);
            const V high = load<V>(at.output_high + i);
            const auto input = step_between(load<V>(at.input_low + i), load<V>(at.input_high + i), at.steps);
            const V between = step_between(low, high, at.steps).value(level_of(input, x));
            const V y = select(x <= input.least, low, select(x > input.most, high, between));
            store_output(faked + i, select(is_nan(x), x, y), stream);
        });
    }
};

// Each level plus `lowest`, in a byte. The values are finite.
template <class = void>
struct encode_levels_loop {
    XQUANT_LOOP static void run(const float* values, std::size_t count, const level_arrays& given, std::int32_t lowest,
                                std::byte* codes) noexcept {
        for_each_lane<floats>(count, [=, at = given]<class V>(std::size_t i) XQUANT_INLINE_LAMBDA {
            prefetch<V, 32>(values + i, prefetch_bytes);
            const auto input = step_between(load<V>(at.input_low + i), load<V>(at.input_high + i), at.steps);
            field<8, false>::store(codes, i, to_int(level_of(input, load<V>(values + i))) + lowest);
        });
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail
