// The leaf loops that change how numbers are held.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/memory.hpp"
#include "xquant/simd/steps.hpp"

namespace xq::detail::inline XQUANT_ISA {

template <class Short>
struct widen_loop {
    XQUANT_LOOP static constexpr void run(const std::byte* from, std::size_t count, float* to) noexcept {
        for_each_lane<floats>(count, [&]<class V>(std::size_t i) XQUANT_INLINE_LAMBDA {
            prefetch<V, 8 * sizeof(Short)>(from + i * sizeof(Short), count * sizeof(Short));
            store(to + i, load_short<Short, V>(from, i));
        });
    }
};

// Saturates: an end code can decode to a little more than the finite value that it came from.
template <class Short>
struct narrow_loop {
    XQUANT_LOOP static constexpr void run(const float* from, std::size_t count, std::byte* to) noexcept {
        for_each_lane<floats>(count, [&]<class V>(std::size_t i) XQUANT_INLINE_LAMBDA {
            prefetch<V, 8 * sizeof(Short)>(to + i * sizeof(Short), count * sizeof(Short));
            V x = load<V>(from + i);
            if (const auto is_beyond = magnitude(x) > Short::largest; any(is_beyond)) [[unlikely]]
                x = select(is_beyond, with_sign_of(x, Short::largest), x);
            store_short<Short>(to, i, x);
        });
    }
};

template <class = void>
struct load_codes_loop {
    XQUANT_LOOP static constexpr void run(const std::byte* from, any_field kind, std::size_t count,
                                          std::int32_t* to) noexcept {
        for_each_lane<ints_of<floats>>(
            count, [&]<class I>(std::size_t i) XQUANT_INLINE_LAMBDA { store(to + i, load_field<I>(kind, from, i)); });
    }
};

template <class = void>
struct store_codes_loop {
    XQUANT_LOOP static constexpr void run(const std::int32_t* from, std::size_t count, any_field kind,
                                          std::byte* to) noexcept {
        for_each_lane<ints_of<floats>>(
            count, [&]<class I>(std::size_t i) XQUANT_INLINE_LAMBDA { store_field(kind, to, i, load<I>(from + i)); });
    }
};

// Room that spread_loop needs after its last element.
inline constexpr std::size_t spread_slack = 16;

// Writes each value `times` times.
template <class T>
struct spread_loop {
    XQUANT_LOOP static constexpr void run(const T* from, std::size_t count, std::size_t times, T* to) noexcept {
        using lanes = std::conditional_t<std::is_same_v<T, float>, narrow_floats, ints_of<narrow_floats>>;
        static_assert(width<lanes> <= spread_slack);
        with_lanes<lanes>(spread_slack, [&]<class V>() XQUANT_INLINE_LAMBDA {
            for (std::size_t i = 0; i < count; ++i) {
                const V value{from[i]};
                for (std::size_t j = 0; j < times; j += width<V>) store(to + i * times + j, value);
            }
        });
    }
};

// Whether any of the 32-bit words, masked, lies outside [least, most]. Valid parameters are all such ranges.
template <class = void>
struct outside_loop {
    XQUANT_LOOP static bool run(const void* words, std::size_t count, std::int32_t mask, std::int32_t least,
                                std::int32_t most) noexcept {
        return with_lanes<ints_of<floats>>(count, [&]<class I>() XQUANT_INLINE_LAMBDA {
            I low{least};
            I high{most};
            for_each_step<I>(count, [&](std::size_t i) XQUANT_INLINE_LAMBDA {
                const std::byte* const at = static_cast<const std::byte*>(words) + 4 * i;
                prefetch<I, 32>(at, prefetch_bytes / 2);
                const I word = load_bytes<I>(at) & mask;
                low = min(low, word);
                high = max(high, word);
            });
            return any(low < least) || any(high > most);
        });
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
