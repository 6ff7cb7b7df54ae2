// The range under which a scheme loses least of a histogram: by squared error, or by Kullback-Leibler divergence. Each
// candidate is tried with the scheme's own rule and arithmetic, on one value for each bin.
#pragma once

#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include "xquant/codec/observers/histogram.hpp"
#include "xquant/codec/observers/percentile.hpp"
#include "xquant/codec/walk/actions.hpp"
#include "xquant/codec/walk/chooser.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/facts.hpp"
#include "xquant/core/lane.hpp"

namespace xq {
namespace detail::inline XQUANT_ISA {

// Of a positive, normal number, to 13 digits. libm is not at hand, and would not give the same bits everywhere.
XQUANT_INLINE double natural_log(double x) noexcept {
    const auto bits = __builtin_bit_cast(std::int64_t, x);
    const std::int64_t exponent = (bits - __builtin_bit_cast(std::int64_t, 0.7071067811865476_f64)) >> 52;
    const double near_one = __builtin_bit_cast(double, bits - (exponent << 52));
    const double z = (near_one - 1) / (near_one + 1);
    double series = 0;  // of atanh(z) / z
    constexpr double one = 1;
    for (const double term : {one / 15, one / 13, one / 11, one / 9, one / 7, one / 5, one / 3, one})
        series = unfused(series * (z * z)) + term;
    return unfused(2 * z * series) + unfused(static_cast<double>(exponent) * std::numbers::ln2);
}

// Each of the two costs is shown the bins that hold values, in order: add(count, value, what the scheme makes of it).
class squared_error {
public:
    static constexpr bool counts_zeros = true;

    constexpr explicit squared_error(range /*kept*/) noexcept {}

    XQUANT_INLINE void add(double count, float value, float faked) noexcept {
        const double error = static_cast<double>(faked) - value;
        sum_ += unfused(count * error * error);
    }
    [[nodiscard]] constexpr double total() const noexcept { return sum_; }

private:
    double sum_ = 0;
};

// The sum of p log(p / q). p is the counts, with those outside the range moved to its outermost bins. q is each code's
// count within the range, spread evenly over its bins. Zeros have a code that is exact, so they take no part.
class divergence {
public:
    static constexpr bool counts_zeros = false;

    constexpr explicit divergence(range kept) noexcept : kept_{kept} {}

    XQUANT_INLINE void add(double count, float value, float faked) noexcept {
        if (value < kept_.min || value > kept_.max) {
            clipped_ += count;
            return;
        }
        if (bins_ != 0) sum_ += times_log(last_, last_);
        if (bins_ != 0 && faked > code_) finish_code();
        if (bins_ == 0) code_ = faked;
        last_ = count + clipped_;
        p_ += last_;
        q_ += count;
        clipped_ = 0;
        ++bins_;
    }

    [[nodiscard]] XQUANT_INLINE double total() noexcept {
        if (bins_ == 0) return DBL_MAX;
        sum_ += times_log(last_ + clipped_, last_ + clipped_);
        p_ += clipped_;
        finish_code();
        return sum_;
    }

private:
    XQUANT_INLINE static double times_log(double a, double b) noexcept { return unfused(a * natural_log(b)); }

    XQUANT_INLINE void finish_code() noexcept {
        sum_ -= times_log(p_, q_ / bins_);
        p_ = q_ = bins_ = 0;
    }

    range kept_;
    double sum_ = 0;
    double clipped_ = 0;
    double last_ = 0;  // p of the latest bin, which may yet be the outermost
    float code_ = 0;   // the value of the latest code, which has these sums over so many bins
    double p_ = 0;
    double q_ = 0;
    double bins_ = 0;
};

template <class Cost, class Scheme, class Histogram>
double cost_of(range kept, const Scheme& scheme, const fake_quant_kernel& fake, const Histogram& seen) noexcept {
    const result<params> words = choose_for_range(scheme, kept);
    if (!words.ok()) return DBL_MAX;

    patch_params one_block{words.value()};
    fake.divisors.prepare(one_block, 1);
    constexpr std::size_t most = min(tile_size, 256);
    alignas(64) float values[most];
    alignas(64) float faked[most];
    double counts[most];
    Cost cost{kept};
    std::size_t done = 0;
    std::size_t size = 0;
    const auto flush = [&] {
        if (size != 0) fake(values, one_block.of({done, size, 0, size}, {}), faked, false);
        for (std::size_t i = 0; i < size; ++i) cost.add(counts[i], values[i], faked[i]);
        done += size;
        size = 0;
    };
    const auto take = [&](std::uint64_t count, float value) {
        values[size] = value;
        counts[size] = static_cast<double>(count);
        if (count != 0 && ++size == most) flush();
    };

    // A bin stands at its centre, or at the least or greatest value if it holds that.
    const range all = seen.range().value();
    if (Cost::counts_zeros) take(seen.zeros(), 0);
    for (std::int32_t bin = seen.first_bin(); bin <= seen.last_bin(); ++bin) {
        const float centre = clamp((to_float(bin) + 0.5F) * seen.bin_width(), all.min, all.max);
        const float outermost = bin < 0 ? all.min : all.max;
        take(seen.count(bin), bin == (bin < 0 ? seen.first_bin() : seen.last_bin()) ? outermost : centre);
    }
    flush();
    return cost.total();
}

// Shrinks both ends together, then for an asymmetric scheme each in turn. The whole range comes first and wins ties.
template <class Cost, class Scheme, class Histogram>
result<range> cheapest_range(const Scheme& scheme, const Histogram& seen) noexcept {
    if (const status fits = check_for_range(scheme, seen); !fits.ok()) return fits;
    const fake_quant_kernel fake{scheme};
    const range all = seen.range().value();
    range best = all;
    double least = cost_of<Cost>(all, scheme, fake, seen);

    // Tries 32 fractions, then twice those around the best in steps that are eight times finer.
    const auto search = [&](auto range_at) {
        constexpr int whole = 2048;
        int best_parts = whole;
        double min_here = DBL_MAX;
        for (int step = 64, reach = whole; step > 0; reach = step - step / 8, step /= 8) {
            const int centre = best_parts;
            for (int parts = min(centre + reach, whole); parts >= max(centre - reach, 1); parts -= step) {
                const double cost = cost_of<Cost>(range_at(to_float(parts) / whole), scheme, fake, seen);
                if (cost < min_here) min_here = cost, best_parts = parts;
            }
        }
        if (min_here < least) least = min_here, best = range_at(to_float(best_parts) / whole);
    };
    search([&](float fraction) { return within(abs_max(all) * fraction, all); });
    for (int round = 0; round < 2 && chooses_zero_points(scheme) && all.min < 0 && 0 < all.max; ++round) {
        search([&](float fraction) { return range{all.min * fraction, best.max}; });
        search([&](float fraction) { return range{best.min, all.max * fraction}; });
    }
    return best;
}

}  // namespace detail::inline XQUANT_ISA

inline namespace XQUANT_ISA {

template <detail::any_scheme Scheme, std::int32_t Bins>
result<range> mse_range(const Scheme& scheme, const histogram<Bins>& seen) noexcept {
    return detail::cheapest_range<detail::squared_error>(scheme, seen);
}

template <detail::any_scheme Scheme, std::int32_t Bins>
result<range> kl_range(const Scheme& scheme, const histogram<Bins>& seen) noexcept {
    return detail::cheapest_range<detail::divergence>(scheme, seen);
}

template <detail::scaled_scheme Scheme, std::int32_t Bins>
result<range> mse_range(const histogram<Bins>& seen) noexcept {
    return mse_range(Scheme{}, seen);
}

template <detail::scaled_scheme Scheme, std::int32_t Bins>
result<range> kl_range(const histogram<Bins>& seen) noexcept {
    return kl_range(Scheme{}, seen);
}

}  // namespace XQUANT_ISA
}  // namespace xq
