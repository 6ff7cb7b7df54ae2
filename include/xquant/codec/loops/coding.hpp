// The leaf loops between floats and codes, for every scheme and every input. shortcuts.hpp has faster ones for the
// usual.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/coder.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/format.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/memory.hpp"
#include "xquant/simd/steps.hpp"

namespace xq::detail {

// Consecutive elements and their parameters: element i has those of block i / run. The last run may be short.
struct runs {
    std::size_t first;  // in the tensor
    std::size_t count;
    std::size_t run;
    const float* scales;
    const std::int32_t* zero_points;
    std::size_t zero_point_mask;  // of a block's index: 0 if all share a zero point, which then fills a step
    const float* divisors[2];     // only for the shortcuts
    lookahead ahead;

    [[nodiscard]] XQUANT_INLINE constexpr const std::int32_t* zero_points_from(std::size_t block) const noexcept {
        return zero_points + (block & zero_point_mask);
    }

    // Without its first elements, which are whole runs.
    [[nodiscard]] XQUANT_INLINE constexpr runs after(std::size_t done) const noexcept {
        const std::size_t block = done / run;
        return {first + done, count - done,     run, scales + block, zero_points_from(block), zero_point_mask,
                {},           ahead.after(done)};
    }
};

inline namespace XQUANT_ISA {

// The two cases of every granularity: a scale for each lane, or one for a run of elements. Calls
// step<Lanes>(coder, index) for both.
template <class Arithmetic, class Step>
XQUANT_INLINE constexpr void for_each_coded(const runs all, const coding format, Step step) noexcept {
    using lanes = floats_for<typename Arithmetic::rounding>;
    const bool each_lane = all.run == 1;
    for (std::size_t first = 0, block = 0; first < all.count; ++block) {
        const std::size_t most = each_lane ? all.count : min(all.run, all.count - first);
        with_lanes<lanes>(most, [&]<class V>() XQUANT_INLINE_LAMBDA {
            using ints = ints_of<V>;
            const std::size_t size = each_lane ? width<V> : most;
            first = min(first, all.count - size);
            // NOLINTNEXTLINE(misc-const-correctness): GCC 12 would keep a const one on the stack
            coder<Arithmetic, V> its{
                each_lane ? load<V>(all.scales + first) : V{all.scales[block]},
                each_lane ? load<ints>(all.zero_points_from(first)) : ints{*all.zero_points_from(block)}, format};
            for_each_step<V>(size,
                             [&](std::size_t i) XQUANT_INLINE_LAMBDA { step.template operator()<V>(its, first + i); });
            first += size;
        });
    }
}

template <class Arithmetic>
struct encode_loop {
    XQUANT_LOOP static constexpr void run(const float* values, const runs& all, const coding& format, any_field kind,
                                          std::byte* codes) noexcept {
        const draw first{draw::key_of(format.seed), all.first};
        const lookahead ahead = all.ahead;
        for_each_coded<Arithmetic>(all, format, [=]<class V>(const auto& block, std::size_t i) XQUANT_INLINE_LAMBDA {
            prefetch<V>(values, i, ahead);
            store_field(kind, codes, i, block.encode(load<V>(values + i), {first.key, first.index + i}));
        });
    }
};

template <class Arithmetic>
struct decode_loop {
    XQUANT_LOOP static constexpr void run(const std::byte* codes, any_field kind, const runs& all, const coding& format,
                                          float* values, bool stream) noexcept {
        for_each_coded<Arithmetic>(all, format, [=]<class V>(const auto& block, std::size_t i) XQUANT_INLINE_LAMBDA {
            store_output(values + i, block.decode(load_field<ints_of<V>>(kind, codes, i)), stream);
        });
    }
};

// The last step may read what an earlier one wrote, so `values` and `faked` must be apart.
template <class Arithmetic>
struct fake_loop {
    XQUANT_LOOP static constexpr void run(const float* values, const runs& all, const coding& format, float* faked,
                                          bool stream) noexcept {
        const draw first{draw::key_of(format.seed), all.first};
        const lookahead ahead = all.ahead;
        for_each_coded<Arithmetic>(all, format, [=]<class V>(const auto& block, std::size_t i) XQUANT_INLINE_LAMBDA {
            prefetch<V>(values, i, ahead);
            store_output(faked + i, block.fake(load<V>(values + i), {first.key, first.index + i}), stream);
        });
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail
