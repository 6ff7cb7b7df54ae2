// A histogram whose range grows. Its bins start at zero and are the narrowest power of two wide that covers the values,
// so growing only joins whole bins, and the counts depend on neither the order of the batches nor that of the merges.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/loops/bins.hpp"
#include "xquant/codec/observers/range_observers.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/params.hpp"
#include "xquant/core/status.hpp"

namespace xq {
namespace detail {
struct histogram_access;
}  // namespace detail

// At least half of the bins lie within the range, once that is widened to hold zero.
template <std::int32_t Bins = 4096>
class histogram {
    static_assert(16 <= Bins && Bins <= 1 << 20 && (Bins & (Bins - 1)) == 0,
                  "xq::histogram: the number of bins must be a power of two from 16 to 2^20");

public:
    XQUANT_INLINE constexpr status merge(const histogram& other) noexcept {
        if (!other.range().ok()) return {};
        cover(other.range().value());
        const int shift = detail::min(exponent_ - other.exponent_, 31);
        for (std::int32_t bin = other.first_bin(), last = other.last_bin(); bin <= last; ++bin) {
            at(bin >> shift) += other.count(bin);
        }
        counts_[Bins] += other.zeros();
        return {};
    }

    // The least and the greatest value, exactly.
    XQUANT_INLINE constexpr result<xq::range> range() const noexcept { return extremes_.range(); }

    // Bin k holds the values from k up to k + 1 widths, and bin -1 - k their negatives. Zeros are in no bin.
    [[nodiscard]] XQUANT_INLINE constexpr float bin_width() const noexcept { return two_to_the(exponent_); }
    [[nodiscard]] XQUANT_INLINE constexpr std::int32_t first_bin() const noexcept { return first_; }
    [[nodiscard]] XQUANT_INLINE constexpr std::int32_t last_bin() const noexcept { return last_; }
    [[nodiscard]] XQUANT_INLINE constexpr std::uint64_t count(std::int32_t bin) const noexcept {
        return first_ <= bin && bin <= last_ ? counts_[bin & (Bins - 1)] : 0;
    }

    [[nodiscard]] XQUANT_INLINE constexpr std::uint64_t zeros() const noexcept { return sum_from(Bins); }
    [[nodiscard]] XQUANT_INLINE constexpr std::uint64_t total() const noexcept { return sum_from(0); }

private:
    friend detail::histogram_access;

    XQUANT_INLINE static constexpr float two_to_the(int exponent) noexcept {
        return detail::float_of(std::int32_t{exponent + 127} << 23);
    }

    XQUANT_INLINE constexpr std::uint64_t& at(std::int32_t bin) noexcept { return counts_[bin & (Bins - 1)]; }

    [[nodiscard]] XQUANT_INLINE constexpr std::uint64_t sum_from(std::int32_t slot) const noexcept {
        std::uint64_t sum = 0;
        for (; slot < Bins + detail::zero_counters; ++slot) sum += counts_[slot];
        return sum;
    }

    XQUANT_INLINE constexpr void cover(xq::range more) noexcept {
        extremes_.add(more);
        const xq::range all = extremes_.range().value();
        // No narrower bin would hold the largest magnitude, and with this one its index fits an integer.
        constexpr int index_bits = __builtin_ctzl(Bins);
        const auto narrowest = static_cast<int>(detail::bits_of(detail::abs_max(all)) >> 23) - 126 - index_bits;
        int exponent = detail::max(exponent_, narrowest);
        const auto bin_of = [&](float x) XQUANT_INLINE_LAMBDA { return detail::bin_of(x, two_to_the(-exponent)); };
        const xq::range ends{detail::min(all.min, 0), detail::max(all.max, 0)};
        while (bin_of(ends.max) - bin_of(ends.min) >= Bins) ++exponent;

        if (exponent != exponent_) join_bins(detail::min(exponent - exponent_, 31));
        exponent_ = exponent;
        first_ = bin_of(ends.min);
        last_ = bin_of(ends.max);
    }

    // Outwards from zero, so that each count moves to a slot that has been emptied.
    XQUANT_INLINE constexpr void join_bins(int shift) noexcept {
        const auto move = [&](std::int32_t bin) XQUANT_INLINE_LAMBDA {
            const std::uint64_t moved = at(bin);
            at(bin) = 0;
            at(bin >> shift) += moved;
        };
        for (std::int32_t bin = 0; bin <= last_; ++bin) move(bin);
        for (std::int32_t bin = -1; bin >= first_; --bin) move(bin);
    }

    min_max_observer extremes_;
    int exponent_ = -126;
    std::int32_t first_ = 0;
    std::int32_t last_ = 0;
    std::uint64_t counts_[Bins + detail::zero_counters]{};
};

namespace detail {

// Values may be counted only once their range is covered, so the two steps are not public.
struct histogram_access {
    template <std::int32_t Bins>
    XQUANT_INLINE static constexpr void cover(histogram<Bins>& seen, range batch) noexcept {
        seen.cover(batch);
    }
    template <std::int32_t Bins>
    XQUANT_INLINE static constexpr bin_counters counters(histogram<Bins>& seen) noexcept {
        return {seen.counts_, Bins, seen.two_to_the(-seen.exponent_)};
    }
};

}  // namespace detail
}  // namespace xq
