// Quantiles of a histogram, and the range that keeps a share of its values.
#pragma once

#include <cstdint>

#include "xquant/codec/observers/histogram.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/facts.hpp"
#include "xquant/core/lane.hpp"

namespace xq {
namespace detail::inline XQUANT_ISA {

// The values that a histogram has seen, or their magnitudes, as if they were sorted.
template <class Histogram>
class sorted_values {
public:
    sorted_values(const Histogram& seen, bool as_magnitudes) noexcept
        : seen_{seen}, total_{seen.total()}, ends_{seen.range().value()}, as_magnitudes_{as_magnitudes} {
        if (as_magnitudes) ends_ = {max(max(ends_.min, -ends_.max), 0), abs_max(ends_)};
    }

    // NumPy's default: between the two values around the place.
    [[nodiscard]] float quantile(double share) const noexcept {
        const double place = unfused(share * static_cast<double>(total_ - 1));
        const auto below = static_cast<std::uint64_t>(place);
        const double low = at(below);
        return static_cast<float>(low + unfused((at(below + 1) - low) * (place - static_cast<double>(below))));
    }

private:
    // A bin's values are taken to be evenly spread.
    [[nodiscard]] double at(std::uint64_t rank) const noexcept {
        if (rank + 1 >= total_) return ends_.max;
        if (rank == 0 && !as_magnitudes_) return ends_.min;
        for (std::int32_t bin = as_magnitudes_ ? 0 : seen_.first_bin();; ++bin) {
            if (bin == 0) {
                if (rank < seen_.zeros()) return 0;
                rank -= seen_.zeros();
            }
            const std::uint64_t count = seen_.count(bin) + (as_magnitudes_ ? seen_.count(~bin) : 0);
            if (rank < count) {
                const double widths = bin + (static_cast<double>(rank) + 0.5_f64) / static_cast<double>(count);
                return clamp<double>(unfused(widths * seen_.bin_width()), ends_.min, ends_.max);
            }
            rank -= count;
        }
    }

    const Histogram& seen_;
    std::uint64_t total_;
    range ends_;
    bool as_magnitudes_;
};

template <class Scheme, class Histogram>
status check_for_range(const Scheme& scheme, const Histogram& seen) noexcept {
    if (!is_valid(scheme) || blocks_of(scheme).size != 0) return errc::invalid_scheme;
    return seen.range().status();
}

// The part of `all` that a symmetric scheme keeps at this threshold.
constexpr range within(float threshold, range all) noexcept {
    return {clamp(all.min, -threshold, threshold), clamp(all.max, -threshold, threshold)};
}

}  // namespace detail::inline XQUANT_ISA

inline namespace XQUANT_ISA {

// Within a bin's width of numpy.percentile, and exact at 0 and 100.
template <std::int32_t Bins>
result<float> percentile(const histogram<Bins>& seen, double percent) noexcept {
    if (!(0 <= percent && percent <= 100)) return errc::invalid_setting;
    if (!seen.range().ok()) return seen.range().status();
    return detail::sorted_values{seen, false}.quantile(percent / 100);
}

// A symmetric scheme leaves out the largest magnitudes, and an asymmetric one as many values at either end.
template <detail::any_scheme Scheme, std::int32_t Bins>
result<range> percentile_range(const Scheme& scheme, const histogram<Bins>& seen, double percent) noexcept {
    if (!(0 < percent && percent <= 100)) return errc::invalid_setting;
    if (const status fits = detail::check_for_range(scheme, seen); !fits.ok()) return fits;
    const bool is_symmetric = !detail::chooses_zero_points(scheme);
    const detail::sorted_values values{seen, is_symmetric};
    if (is_symmetric) return detail::within(values.quantile(percent / 100), seen.range().value());
    return range{values.quantile((100 - percent) / 200), values.quantile((100 + percent) / 200)};
}

template <detail::scaled_scheme Scheme, std::int32_t Bins>
result<range> percentile_range(const histogram<Bins>& seen, double percent) noexcept {
    return percentile_range(Scheme{}, seen, percent);
}

}  // namespace XQUANT_ISA
}  // namespace xq
