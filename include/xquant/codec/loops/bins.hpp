// The leaf loop that counts values into a histogram's bins.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/memory.hpp"
#include "xquant/simd/steps.hpp"

namespace xq::detail {

// Half of a ReLU's outputs are zeros, and each increment of one counter would wait for the one before.
inline constexpr std::int32_t zero_counters = 16;

// Bin k holds the magnitudes from k up to k + 1 widths, and bin ~k their negatives.
template <class V>
XQUANT_INLINE constexpr ints_of<V> bin_of(const V& x, float per_width) noexcept {
    return to_int(magnitude(x) * per_width) ^ (bits_of(x) >> 31);
}

// A ring of counters for the bins, followed by those for the zeros.
struct bin_counters {
    std::uint64_t* counts;
    std::int32_t bins;  // a power of two
    float per_width;

    template <class V>
    [[nodiscard]] XQUANT_INLINE constexpr ints_of<V> slot_of(const V& x) const noexcept {
        const ints_of<V> for_zero = (lane_indices<ints_of<V>>() & (zero_counters - 1)) + bins;
        return select((bits_of(x) & magnitude_bits) == 0, for_zero, bin_of(x, per_width) & (bins - 1));
    }
};

inline namespace XQUANT_ISA {

// The lanes find the slots. No instruction set increments them faster than one by one.
template <class = void>
struct bin_loop {
    XQUANT_LOOP static void run(const float* values, std::size_t count, bin_counters into, lookahead ahead) noexcept {
        constexpr std::size_t chunk = has_vectors ? 256 : 16;
        alignas(64) std::int32_t slots[chunk];
        for (std::size_t first = 0; first < count; first += chunk) {
            const std::size_t size = min(chunk, count - first);
            for_each_lane<floats>(size, [&]<class V>(std::size_t i) XQUANT_INLINE_LAMBDA {
                prefetch<V>(values, first + i, ahead);
                store(slots + i, into.slot_of(load<V>(values + first + i)));
            });
#pragma GCC unroll 8
            for (std::size_t i = 0; i < size; ++i) ++into.counts[slots[i]];
        }
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail
