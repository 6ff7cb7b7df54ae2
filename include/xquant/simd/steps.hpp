// The loop driver: the one owner of tails.
#pragma once

#include <cstddef>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/policy_traits.hpp"
#include "xquant/simd/lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

// The widest lanes that every one of the policies can take.
template <class... Policies>
using floats_for = std::conditional_t<(takes_lanes<Policies> && ...), floats, float>;

// Calls body<V>() if `count` elements fill the lanes V, and body<one lane>() otherwise, or at compile time.
template <class V, class Body>
XQUANT_INLINE constexpr auto with_lanes(std::size_t count, Body body) noexcept {
    if constexpr (width<V> > 1) {
        if (!std::is_constant_evaluated() && count >= width<V>) return body.template operator()<V>();
    }
    return body.template operator()<typename lane_of<V>::type>();
}

// Calls step(index) so that the steps cover `count` elements, which must fill V. The last step is moved back to end
// with the data, so no byte outside it is touched, and some elements may come twice.
template <class V, class Step>
XQUANT_INLINE constexpr void for_each_step(std::size_t count, Step step) noexcept {
    for (std::size_t index = 0; index < count; index += width<V>)
        step(width<V> == 1 ? index : min(index, count - width<V>));
}

// Calls step<Lanes>(index) over any count of elements.
template <class V, class Step>
XQUANT_INLINE constexpr void for_each_lane(std::size_t count, Step step) noexcept {
    with_lanes<V>(count, [&]<class Lanes>() XQUANT_INLINE_LAMBDA {
        for_each_step<Lanes>(count,
                             [&](std::size_t index) XQUANT_INLINE_LAMBDA { step.template operator()<Lanes>(index); });
    });
}

}  // namespace xq::detail::inline XQUANT_ISA
