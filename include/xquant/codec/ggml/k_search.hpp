// The searches for the scales of Q4_K, Q5_K and Q6_K. Each lane has a sub-block of its own, so every sum runs in the
// same order whatever the width.
//
// They minimise a weighted squared error. Large weights matter more to a model than their share of the plain error, so
// a value counts by its magnitude plus the sub-block's typical one. The last word goes to the error under the scales as
// they will be stored.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/ggml/scales.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/rounding.hpp"
#include "xquant/simd/block_lanes.hpp"
#include "xquant/simd/transpose.hpp"

namespace xq::detail::inline XQUANT_ISA {

template <int Bottom, int Top>
struct code_span {
    static constexpr float bottom = Bottom;
    static constexpr float top = Top;

    template <class V>
    XQUANT_INLINE static constexpr ints_of<V> code(const V& position) noexcept {
        return nearest_even(clamp(position, bottom, top));
    }
    // The same, as a float.
    template <class V>
    XQUANT_INLINE static constexpr V nearest(const V& position) noexcept {
        return (clamp(position, bottom, top) + rounding_bias) - rounding_bias;
    }
};

// value = scale * code - min
template <class R>
struct affine {
    R scale;
    R min;
};

// The candidate of least error so far. The earliest wins a tie.
template <class R>
struct best_affine {
    affine<R> found{0.0F, 0.0F};
    R error = float_of(infinity_bits);

    XQUANT_INLINE constexpr void offer(const affine<R>& candidate, const R& its_error, float handicap = 1) noexcept {
        const auto better = its_error * handicap < error;
        found = {select(better, candidate.scale, found.scale), select(better, candidate.min, found.min)};
        error = select(better, its_error, error);
    }
};

template <class R, std::size_t Size>
struct sub_blocks {
    R values[Size];
    R weights[Size];
    R lowest;  // the sign of a zero here depends on the instruction set
    R highest;
    R peak;

    // False if a value is not finite.
    [[nodiscard]] XQUANT_LOOP constexpr bool read(const float* from, std::size_t count) noexcept {
        transpose(from, count, values);
        ints_of<R> largest = 0;
        for (const R& x : values) largest = max(largest, bits_of(x) & magnitude_bits);
        if (any(largest >= infinity_bits)) return false;

        const R to_unit = inverse_or_zero(float_of(largest));
        R low = values[0];
        R high = low;
        R squares = 0;
        for (std::size_t i = 0; i < Size; ++i) {
            low = min(low, values[i]);
            high = max(high, values[i]);
            weights[i] = times(magnitude(values[i]), to_unit);
            squares = squares + times(weights[i], weights[i]);
        }
        const R typical = rough_root(squares * (1.0F / Size));
        for (R& weight : weights) weight = weight + typical;
        lowest = low;
        highest = high;
        peak = float_of(largest);
        return true;
    }

    template <class Codes>
    [[nodiscard]] XQUANT_INLINE constexpr R error_of(const affine<R>& grid, const R& multiplier) const noexcept {
        R error = 0;
        for (std::size_t i = 0; i < Size; ++i) {
            const R x = Codes::bottom < 0 ? values[i] : values[i] + grid.min;
            const R miss = Codes::nearest(x * multiplier) * grid.scale - x;  // an exact product
            error = error + times(miss * miss, weights[i]);
        }
        return error;
    }

private:
    // Halving the exponent gives a square root to within 7%.
    XQUANT_INLINE static constexpr R rough_root(const R& x) noexcept {
        return float_of((bits_of(x) >> 1) + (bits_of(1.0F) >> 1));
    }
};

// The best of the counts of units that propose(attempt) gives. The divisions come first, so that no try waits for one.
template <class Codes, int Tries, class R, std::size_t Size, class Propose>
XQUANT_INLINE constexpr affine<R> best_counts(const sub_blocks<R, Size>& subs, const affine<R>& units,
                                              Propose propose) noexcept {
    affine<R> counts[Tries];
    R multipliers[Tries];
    for (int i = 0; i < Tries; ++i) {
        counts[i] = propose(i);
        multipliers[i] = inverse_or_zero(counts[i].scale * units.scale);
    }
    best_affine<R> best;
    for (int i = 0; i < Tries; ++i) {
        const affine<R> grid{counts[i].scale * units.scale, counts[i].min * units.min};  // exact products
        best.offer(counts[i], subs.template error_of<Codes>(grid, multipliers[i]));
    }
    return best.found;
}

// The best scale and minimum, were they stored exactly. Each try rounds the values to some grid, and then fits the grid
// to those codes by least squares. The minimum cannot be negative.
template <class Codes, class R, std::size_t Size>
XQUANT_INLINE constexpr affine<R> fit_affine(const sub_blocks<R, Size>& subs) noexcept {
    const R least = min(subs.lowest, 0.0F);
    const R range = subs.highest - least;
    const R to_unit = inverse_or_zero(select(range > 0x1p-60F, range, R{0}));
    const R zero = times(-least, to_unit);

    R u[Size];  // from 0 to 1
    R sum_w = 0;
    R sum_u = 0;
    for (std::size_t i = 0; i < Size; ++i) {
        u[i] = times(subs.values[i] - least, to_unit);
        sum_w = sum_w + subs.weights[i];
        sum_u = sum_u + times(subs.weights[i], u[i]);
    }

    constexpr float overhangs[]{0, -0.45F, 0.45F, -0.9F};  // of an end of the range beyond the grid's, in steps
    best_affine<R> best;
    for (int attempt = 0; attempt < 16; ++attempt) {
        const float below = overhangs[attempt / 4];
        const R multiplier = Codes::top + below + overhangs[attempt % 4];
        R sum_q = 0;
        R sum_qq = 0;
        R sum_qu = 0;
        for (std::size_t i = 0; i < Size; ++i) {
            const R q = Codes::nearest(times(u[i], multiplier) - below);
            const R weighted = times(subs.weights[i], q);
            sum_q = sum_q + weighted;
            sum_qq = sum_qq + times(weighted, q);
            sum_qu = sum_qu + times(weighted, u[i]);
        }

        const R spread = times(sum_w, sum_qq) - times(sum_q, sum_q);
        const auto varied = spread > sum_w * sum_qq * 1e-5F;
        const R free_start = (times(sum_qq, sum_u) - times(sum_q, sum_qu)) / select(varied, spread, R{1});
        const R start = select(varied, min(free_start, zero), R{0});
        const R along = sum_qu - times(start, sum_q);
        const R scale = along * inverse_or_zero(sum_qq);
        // The error less the sum of w u^2, which all tries share. Rounding alone must not beat an earlier try.
        const R error = times(start, times(start, sum_w) - (sum_u + sum_u)) - times(scale, along);
        best.offer({scale, -start}, error, 0.999998F);
    }
    const R min_found = times(best.found.min, range) - least;
    return {magnitude(best.found.scale * range), select(min_found > 0.0F, min_found, R{0})};
}

// How many of each unit, from 0 to 63, serve best near a fit. A changed scale turns the grid about its middle.
template <class Codes, class R, std::size_t Size>
XQUANT_INLINE constexpr affine<R> count_affine(const sub_blocks<R, Size>& subs, const affine<R>& fitted,
                                               const affine<R>& units) noexcept {
    using counts = code_span<0, 63>;
    const R wanted_scale = times(fitted.scale, inverse_or_zero(units.scale));
    const R per_min_unit = inverse_or_zero(units.min);
    return best_counts<Codes, 6>(subs, units, [&](int attempt) XQUANT_INLINE_LAMBDA {
        const R scale_count = counts::nearest(wanted_scale + to_float(attempt / 2 - 1));
        const R scale = scale_count * units.scale;  // exact
        const R wanted_min = times(fitted.min + times(scale - fitted.scale, Codes::top / 2), per_min_unit);
        return affine<R>{scale_count, counts::nearest(wanted_min + (attempt % 2 == 0 ? -0.45F : 0.45F))};
    });
}

// How many units, from -128 to 127, make the best scale. The first try puts the peak on the lowest code, and each of
// the others a little further in.
template <class Codes, class R, std::size_t Size>
XQUANT_INLINE constexpr R count_symmetric(const sub_blocks<R, Size>& subs, float unit) noexcept {
    using counts = code_span<-128, 127>;
    const R fewest = times(subs.peak, inverse_or_zero(unit * (0.3F - Codes::bottom)));
    const R sign = select(subs.highest > -subs.lowest, R{-1}, R{1});
    const auto propose = [&](int attempt) XQUANT_INLINE_LAMBDA {
        return affine<R>{counts::nearest((fewest + to_float(attempt)) * sign), 0.0F};
    };
    return best_counts<Codes, 12>(subs, affine<R>{unit, 0.0F}, propose).scale;
}

}  // namespace xq::detail::inline XQUANT_ISA
