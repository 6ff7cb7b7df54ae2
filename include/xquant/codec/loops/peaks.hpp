// The leaf loop that finds each block's range.
//
// A range is kept as two peaks: the largest keys that the values' bits give, upwards and downwards. Integer maxima
// agree on every instruction set, and NaN and infinity have the largest keys of all, so finding them costs nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/mapping.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/memory.hpp"
#include "xquant/simd/steps.hpp"

namespace xq::detail {

struct peak_arrays {
    std::int32_t* up;
    std::int32_t* down;
};

inline namespace XQUANT_ISA {

// From -max|x| to max|x|.
struct magnitude_keys {
    static constexpr bool two_sided = false;
    static constexpr std::int32_t none = 0;
    XQUANT_INLINE static constexpr auto up(const auto& bits) noexcept { return bits & magnitude_bits; }
    XQUANT_INLINE static constexpr auto down(const auto& bits) noexcept { return up(bits); }
};

// The range widened to hold zero: a value of the other sign has a negative key.
struct around_zero_keys {
    static constexpr bool two_sided = true;
    static constexpr std::int32_t none = 0;
    XQUANT_INLINE static constexpr auto up(const auto& bits) noexcept { return bits; }
    XQUANT_INLINE static constexpr auto down(const auto& bits) noexcept { return bits ^ sign_bit; }
};

// The range itself. `up` orders all floats, and is its own inverse.
struct exact_keys {
    static constexpr bool two_sided = true;
    static constexpr std::int32_t none = INT32_MIN;
    XQUANT_INLINE static constexpr auto up(const auto& bits) noexcept { return bits ^ ((bits >> 31) & magnitude_bits); }
    XQUANT_INLINE static constexpr auto down(const auto& bits) noexcept { return up(bits) ^ -1; }
};

template <class Mapping>
using keys_for = std::conditional_t<reads_magnitude_only<Mapping>, magnitude_keys, around_zero_keys>;

// Raises the peaks of element i's block, i / run, to cover it. Runs of 1 may come as four lines, so many floats
// `apart`.
template <class Keys>
struct peak_loop {
    XQUANT_LOOP static constexpr void run(const float* values, std::size_t count, std::size_t run, peak_arrays peaks,
                                          lookahead ahead, std::size_t apart) noexcept {
        if (run == 1) return raise_each(values, count, peaks, ahead, apart);
        std::size_t block = 0;
        if constexpr (has_vectors && optimises) {
            if (!std::is_constant_evaluated() && run < count) {
                if (run == 32)
                    block = many_runs<floats>(values, count, 32, peaks, ahead);
                else if (run == 16)
                    block = many_runs<narrow_floats>(values, count, 16, peaks, ahead);
                else if (run >= width<floats>)
                    block = many_runs<floats>(values, count, run, peaks, ahead);
            }
        }
        for (std::size_t first = block * run; first < count; first += run, ++block)
            raise_by_run(peaks, block, values, first, min(run, count - first), ahead);
    }

private:
    static constexpr std::size_t beyond_cache = std::size_t{1} << 18;

    template <class I>
    XQUANT_INLINE static constexpr void raise(peak_arrays peaks, std::size_t at, const I& up, const I& down) noexcept {
        store(peaks.up + at, max(load<I>(peaks.up + at), up));
        if constexpr (Keys::two_sided) store(peaks.down + at, max(load<I>(peaks.down + at), down));
    }

    XQUANT_INLINE static constexpr void raise_each(const float* values, std::size_t count, peak_arrays peaks,
                                                   lookahead ahead, std::size_t apart) noexcept {
        for_each_lane<floats>(count, [&]<class V>(std::size_t i) XQUANT_INLINE_LAMBDA {
            prefetch<V>(values, i, ahead);
            const ints_of<V> bits = bits_of(load<V>(values + i));
            ints_of<V> up = Keys::up(bits);
            ints_of<V> down = Keys::down(bits);
            if (has_vectors && apart != 0) {
#pragma GCC unroll 3
                for (std::size_t line = 1; line < 4; ++line) {
                    prefetch<V>(values + line * apart, i, ahead);
                    const ints_of<V> later = bits_of(load<V>(values + line * apart + i));
                    up = max(up, Keys::up(later));
                    down = max(down, Keys::down(later));
                }
            }
            raise(peaks, i, up, down);
        });
    }

    XQUANT_INLINE static constexpr void raise_by_run(peak_arrays peaks, std::size_t block, const float* values,
                                                     std::size_t first, std::size_t size, lookahead ahead) noexcept {
        if constexpr (has_vectors && optimises) {
            if (!std::is_constant_evaluated() && size >= beyond_cache)
                return raise_by_long_run<long_floats>(peaks, block, values + first, size);
            if (!std::is_constant_evaluated() && 8 <= size && size < width<floats> && first >= width<floats>)
                return raise_by_short_run<floats>(peaks, block, values + first, size);
        }
        const auto with = [&]<class V>() XQUANT_INLINE_LAMBDA {
            const auto [up, down] = keys_of_run<V>(values, first, size, ahead);
            raise(peaks, block, max_of_lanes(up), max_of_lanes(down));
        };
        using longest = std::conditional_t<optimises, long_floats, floats>;
        if (!std::is_same_v<longest, floats> && size >= width<longest>)
            with_lanes<longest>(size, with);
        else
            with_lanes<floats>(size, with);
    }

    // Loads the step that ends with the run. Lanes before the run repeat its first value.
    template <class V>
    XQUANT_INLINE static void raise_by_short_run(peak_arrays peaks, std::size_t at, const float* values,
                                                 std::size_t count) noexcept {
        const auto before = lane_indices<ints_of<V>>() < static_cast<std::int32_t>(width<V> - count);
        const ints_of<V> bits = bits_of(select(before, V{*values}, load<V>(values + count - width<V>)));
        raise(peaks, at, max_of_lanes(Keys::up(bits)), max_of_lanes(Keys::down(bits)));
    }

    // Each of four registers walks a quarter of the run, which keeps more reads in flight.
    template <class V>
    XQUANT_INLINE static void raise_by_long_run(peak_arrays peaks, std::size_t at, const float* values,
                                                std::size_t count) noexcept {
        using one = typename V::one_register;
        const std::size_t quarter = divide_up(count, width<V>) * width<one>;
        ints_of<V> down{Keys::none};
        ints_of<V> up{Keys::none};
        for (std::size_t i = 0; i < quarter; i += width<one>) {
            const ints_of<V> bits = bits_of(V::from([&](std::size_t k) XQUANT_INLINE_LAMBDA {
                const float* const from = values + min(k * quarter, count - quarter) + i;
                prefetch<one, 32>(from, prefetch_bytes / 4);
                return load<one>(from).at[0];
            }));
            down = max(down, Keys::down(bits));
            up = max(up, Keys::up(bits));
        }
        raise(peaks, at, max_of_lanes(up), max_of_lanes(down));
    }

    // In one register each. GCC would keep a struct of more on the stack.
    template <class V>
    XQUANT_INLINE static constexpr auto keys_of_run(const float* values, std::size_t first, std::size_t count,
                                                    lookahead ahead) noexcept {
        const std::size_t last_step = first + count - width<V>;
        const ints_of<V> last = bits_of(load<V>(values + last_step));
        ints_of<V> down = Keys::down(last);
        ints_of<V> up = Keys::up(last);
        for (std::size_t i = 0; i + width<V> < count; i += width<V>) {
            prefetch<V>(values, first + i, ahead);
            const ints_of<V> bits = bits_of(load<V>(values + first + i));
            down = max(down, Keys::down(bits));
            up = max(up, Keys::up(bits));
        }
        prefetch<V>(values, last_step, ahead);
        return key_pair<decltype(max_of_registers(up))>{max_of_registers(up), max_of_registers(down)};
    }

    // A register's worth of runs at a time, which leaves one in each lane. Returns how many runs it did.
    template <class V>
    XQUANT_INLINE static std::size_t many_runs(const float* values, std::size_t count, std::size_t run,
                                               peak_arrays peaks, lookahead ahead) noexcept {
        using one = typename ints_of<V>::one_register;
        const auto of_run = [&](std::size_t block)
                                XQUANT_INLINE_LAMBDA { return keys_of_run<V>(values, block * run, run, ahead); };
        std::size_t block = 0;
        for (; count - block * run >= width<one> * run; block += width<one>) {
            key_pair<one> fours[width<one> / 4];
            for (std::size_t j = 0; j < width<one>; j += 4) fours[j / 4] = max_of_each<4>(of_run, block + j);
            auto [up, down] =
                max_of_each<width<one>, 4>([&](std::size_t j) XQUANT_INLINE_LAMBDA { return fours[j / 4]; });
            raise(peaks, block, up, down);
        }
        return block;
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail
