// The lanes of this translation unit, under names that do not depend on the instruction set.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/link_guard.hpp"
#include "xquant/simd/target.hpp"

#ifdef XQUANT_SIMD
#include XQUANT_LANES_HEADER
#endif

namespace xq::detail::inline XQUANT_ISA {

struct scalar {
    using floats = float;
    using narrow_floats = float;
    using long_floats = float;
    using words = std::uint64_t;

    static constexpr const char* name = "scalar";
    static constexpr bool has_fma = false;
    static constexpr bool has_f16 = false;
};

using native = XQUANT_LANES;
using floats = native::floats;                // one step of a loop
using narrow_floats = native::narrow_floats;  // one register
using long_floats = native::long_floats;      // four, whose codes fill one as bytes

template <class V>
inline constexpr std::size_t width = V::size;
template <number V>
inline constexpr std::size_t width<V> = 1;

inline constexpr bool has_vectors = width<floats> > 1;
inline constexpr std::size_t vector_registers = width<narrow_floats> == 16 || XQUANT_FLAG(__aarch64__) == 1 ? 32 : 16;
static_assert(width<narrow_floats> <= 4 || XQUANT_FLAG(__AVX2__) == 1, "only x86 has code for wider registers");
// Unoptimised, vector code is slow to compile and gains little, so the loops that matter least do without.
inline constexpr bool optimises = XQUANT_FLAG(__OPTIMIZE__) == 1;

// The instruction set, as a name that is looked up only once V is known to be a vector.
template <class V>
using isa_of = std::conditional_t<number<V>, scalar, native>;

template <class V>
struct lane_of {
    using type = typename V::value_type;
};
template <number V>
struct lane_of<V> {
    using type = V;
};

// One register, with the largest of each lane.
template <class I>
XQUANT_INLINE constexpr auto max_of_registers(const I& keys) noexcept {
    if constexpr (number<I>)
        return keys;
    else
        return keys.fold([](const auto& a, const auto& b) XQUANT_INLINE_LAMBDA { return max(a, b); });
}

// The largest lane.
template <class I>
XQUANT_INLINE constexpr std::int32_t max_of_lanes(const I& keys) noexcept {
    if constexpr (number<I>) {
        return keys;
    } else {
        return reduce_max(max_of_registers(keys).at[0]);
    }
}

// A register of keys for each end of a range.
template <class I>
struct key_pair {
    I up;
    I down;
};

// Lane j of the result is the largest lane of keys_at(j), once Count is the width of a register. A smaller Count gives
// a part of that work, and keys_at may give such parts, for Each registers apiece.
template <std::size_t Count, std::size_t Each = 1, class KeysAt>
XQUANT_INLINE constexpr auto max_of_each(KeysAt keys_at, std::size_t first = 0) noexcept {
    if constexpr (Count == Each) {
        return keys_at(first);
    } else {
        auto both = max_of_each<Count / 2, Each>(keys_at, first);
        auto [up, down] = max_of_each<Count / 2, Each>(keys_at, first + Count / 2);
        using isa = isa_of<decltype(up)>;
        both.up.at[0] = isa::template max_of_pairs<Count>(both.up.at[0], up.at[0]);
        both.down.at[0] = isa::template max_of_pairs<Count>(both.down.at[0], down.at[0]);
        return both;
    }
}

}  // namespace xq::detail::inline XQUANT_ISA
