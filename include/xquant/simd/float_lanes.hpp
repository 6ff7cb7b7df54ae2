// One register of floats: what the float kernels need of an instruction set.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/lanes.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::inline XQUANT_ISA {

// The first `count` lanes of a register, from one to all. No memory is touched for the others, which load as zeros.
template <class V>
class first_lanes {
public:
    XQUANT_INLINE explicit first_lanes(std::size_t count) noexcept : count_{count} {}

    [[nodiscard]] XQUANT_INLINE V load(const float* from) const noexcept {
        V values{0.0F};
        if constexpr (width<V> > 4) {
#if defined(XQUANT_SIMD) && defined(__AVX2__)
            if constexpr (width<V> == 16)
                values.at[0] = _mm512_maskz_loadu_ps(mask(), from);
            else
                values.at[0] = count_ == 8 ? _mm256_loadu_ps(from) : _mm256_maskload_ps(from, mask());
#endif
        } else if (count_ == width<V>) {
            values = detail::load<V>(from);
        } else {
            const float some[4]{from[0], count_ > 1 ? from[1] : 0, count_ > 2 ? from[2] : 0, 0};
            values = detail::load<V>(some);
        }
        return values;
    }

    XQUANT_INLINE void store(float* to, const V& values) const noexcept {
        if (width<V> != 16 && count_ == width<V>) {
            detail::store(to, values);
        } else if constexpr (width<V> > 4) {
#if defined(XQUANT_SIMD) && defined(__AVX2__)
            if constexpr (width<V> == 16)
                _mm512_mask_storeu_ps(to, mask(), values.at[0]);
            else
                _mm256_maskstore_ps(to, mask(), values.at[0]);
#endif
        } else {
            float all[4]{};
            detail::store(all, values);
            to[0] = all[0];
            if (count_ > 1) to[1] = all[1];
            if (count_ > 2) to[2] = all[2];
        }
    }

    // These lanes of `values`, and `other` in the rest.
    [[nodiscard]] XQUANT_INLINE V or_else(const V& values, const V& other) const noexcept {
        return select(lane_indices<ints_of<V>>() < static_cast<std::int32_t>(count_), values, other);
    }

private:
    [[nodiscard]] XQUANT_INLINE auto mask() const noexcept {
        if constexpr (width<V> == 16)
            return static_cast<std::uint16_t>((1U << count_) - 1);
        else
            return (lane_indices<ints_of<V>>() < static_cast<std::int32_t>(count_)).at[0].data;
    }

    std::size_t count_;
};

// The same for a whole register, where that is known at compile time.
template <class V>
struct all_lanes {
    [[nodiscard]] XQUANT_INLINE static V load(const float* from) noexcept { return detail::load<V>(from); }
    XQUANT_INLINE static void store(float* to, const V& values) noexcept { detail::store(to, values); }
    [[nodiscard]] XQUANT_INLINE static V or_else(const V& values, const V& /*other*/) noexcept { return values; }
};

// Calls step(index, lanes) over `count` elements. Each comes once, so a step may work in place.
template <class V, class Step>
XQUANT_INLINE void for_each_register(std::size_t count, Step step) noexcept {
    std::size_t index = 0;
    for (; index + width<V> <= count; index += width<V>) step(index, all_lanes<V>{});
    if constexpr (!number<V>) {
        if (index < count) step(index, first_lanes<V>{count - index});
    }
}

// Unlike max and min, these two give x whenever the comparison fails: for NaN, and for zeros of either sign.
#if defined(XQUANT_SIMD) && defined(__SSE2__)
#define XQUANT_BOUND(instruction, fails)                             \
    if constexpr (number<V>) {                                       \
        return (fails) ? bound : x;                                  \
    } else {                                                         \
        V kept;                                                      \
        if constexpr (width<V> == 16)                                \
            kept.at[0] = _mm512_##instruction(bound.at[0], x.at[0]); \
        else if constexpr (width<V> == 8)                            \
            kept.at[0] = _mm256_##instruction(bound.at[0], x.at[0]); \
        else                                                         \
            kept.at[0] = _mm_##instruction(bound.at[0], x.at[0]);    \
        return kept;                                                 \
    }
#else
#define XQUANT_BOUND(instruction, fails) return select(fails, bound, x);
#endif
template <class V>
XQUANT_INLINE V at_least(const V& x, const std::type_identity_t<V>& bound) noexcept {
    XQUANT_BOUND(max_ps, x < bound)
}
template <class V>
XQUANT_INLINE V at_most(const V& x, const std::type_identity_t<V>& bound) noexcept {
    XQUANT_BOUND(min_ps, x > bound)
}
#undef XQUANT_BOUND

// Lanes First, First + 2, ... of a and then of b.
template <std::size_t First, class V, std::size_t... Lane>
XQUANT_INLINE V every_other(const V& a, const V& b, std::index_sequence<Lane...> /*lanes*/) noexcept {
    if constexpr (number<V>) {
        return First == 0 ? a : b;
    } else {
        return V::template shuffle<(2 * Lane + First)...>(a, b);
    }
}
template <std::size_t First, class V>
XQUANT_INLINE V every_other(const V& a, const V& b) noexcept {
    return every_other<First>(a, b, std::make_index_sequence<width<V>>{});
}

}  // namespace xq::detail::inline XQUANT_ISA
