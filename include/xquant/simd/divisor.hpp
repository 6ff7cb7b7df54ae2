// Division by a scale that many values share, at nearly a product's cost: maths.md (7).
#pragma once

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Two floats that stand for a scale. Its quotients up to 256 round to the whole numbers that true ones do, or are NaN.
template <class V>
struct divisor {
    V first;
    V second;

    // With `multiplies`, the quotients are those of x * (1 / scale) instead.
    XQUANT_INLINE static divisor of(const V& scale, bool multiplies) noexcept {
        const V plain = 1.0F / scale;
        // Beyond this, `second` and its products lose digits to underflow.
        const V reciprocal = select(max(scale, plain) > 0x1p64F, V{__builtin_nanf("")}, plain);
        if constexpr (native::has_fma) {
            const V shortfall = fnma(reciprocal, scale, 1.0F);
            return {reciprocal, multiplies ? V{0.0F} : fma(shortfall, reciprocal, shortfall * reciprocal * shortfall)};
        } else {
            return {multiplies ? reciprocal : scale, 0.0F};
        }
    }

    [[nodiscard]] XQUANT_INLINE V divide(const V& x, [[maybe_unused]] bool multiplies) const noexcept {
        if constexpr (native::has_fma)
            return fma(x, first, x * second);
        else
            return unfused(multiplies ? x * first : x / first);
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
