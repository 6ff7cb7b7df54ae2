// The observers that need only the range of each batch. Each watches one block: a tensor, or one channel of it.
//
// add() takes a batch's range, which is finite. a.merge(b) leaves what a would be if b's batches had followed its own.
#pragma once

#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/params.hpp"
#include "xquant/core/status.hpp"

namespace xq {
namespace detail {

XQUANT_INLINE constexpr float abs_max(range values) noexcept {
    return max(magnitude(values.min), magnitude(values.max));
}

}  // namespace detail

class min_max_observer {
public:
    // Adding 0 turns -0 into 0, or the order of the batches would choose between the two.
    XQUANT_INLINE constexpr void add(xq::range batch) noexcept {
        seen_ = {detail::min(seen_.min, batch.min + 0.0F), detail::max(seen_.max, batch.max + 0.0F)};
    }

    XQUANT_INLINE constexpr status merge(const min_max_observer& other) noexcept {
        add(other.seen_);
        return {};
    }

    XQUANT_INLINE constexpr result<xq::range> range() const noexcept {
        if (seen_.min > seen_.max) return errc::no_data;
        return seen_;
    }

private:
    xq::range seen_{FLT_MAX, -FLT_MAX};
};

class abs_max_observer {
public:
    XQUANT_INLINE constexpr void add(xq::range batch) noexcept {
        seen_.add({-detail::abs_max(batch), detail::abs_max(batch)});
    }
    XQUANT_INLINE constexpr status merge(const abs_max_observer& other) noexcept { return seen_.merge(other.seen_); }
    XQUANT_INLINE constexpr result<xq::range> range() const noexcept { return seen_.range(); }

private:
    min_max_observer seen_;
};

// Paddle's range_abs_max: the largest magnitude of the last batches. Window is a container with a float for each.
template <class Window>
class windowed_observer {
public:
    constexpr windowed_observer() = default;
    XQUANT_INLINE explicit constexpr windowed_observer(Window window) noexcept : window_{std::move(window)} {}
    // Goes on from a saved state.
    XQUANT_INLINE constexpr windowed_observer(Window window, std::uint64_t steps, float threshold) noexcept
        : window_{std::move(window)}, steps_{steps}, threshold_{threshold} {}

    XQUANT_INLINE constexpr void add(xq::range batch) noexcept {
        if (window_.size() == 0) return;
        const float newest = detail::abs_max(batch);
        float& slot = window_[place_of(++steps_)];
        const float evicted = steps_ > window_.size() ? slot : 0;
        slot = newest;
        if (newest > threshold_) {
            threshold_ = newest;
        } else if (detail::magnitude(evicted - threshold_) <= 1e-6F) {  // only once the window is full
            threshold_ = 0;
            for (const float kept : window_) threshold_ = detail::max(threshold_, kept);
        }
    }

    XQUANT_INLINE constexpr status merge(const windowed_observer& other) noexcept {
        if (window_.size() != other.window_.size()) return errc::invalid_setting;
        const std::uint64_t last = other.steps_;
        if (last >= window_.size()) {  // nothing of this window would be left
            for (std::size_t i = 0; i < window_.size(); ++i) window_[i] = other.window_[i];
            steps_ = last;
            threshold_ = other.threshold_;
            return {};
        }
        for (std::uint64_t step = 1; step <= last; ++step) add({0, other.window_[place_of(step)]});
        return {};
    }

    XQUANT_INLINE constexpr result<xq::range> range() const noexcept {
        if (window_.size() == 0) return errc::invalid_setting;
        if (steps_ == 0) return errc::no_data;
        return xq::range{-threshold_, threshold_};
    }

    // The state to save.
    [[nodiscard]] XQUANT_INLINE constexpr const Window& window() const noexcept { return window_; }
    [[nodiscard]] XQUANT_INLINE constexpr std::uint64_t steps() const noexcept { return steps_; }
    [[nodiscard]] XQUANT_INLINE constexpr float threshold() const noexcept { return threshold_; }

private:
    [[nodiscard]] XQUANT_INLINE constexpr std::size_t place_of(std::uint64_t step) const noexcept {
        return static_cast<std::size_t>(step % window_.size());
    }

    Window window_{};
    std::uint64_t steps_ = 0;
    float threshold_ = 0.001F;
};

// Paddle's moving_average_abs_max: sum = rate * sum + max|x|, over weight = rate * weight + 1.
class moving_average_observer {
public:
    constexpr moving_average_observer() noexcept = default;
    // Paddle starts both at 1. From 0, the average is that of the batches alone.
    XQUANT_INLINE explicit constexpr moving_average_observer(float rate, float sum = 1, float weight = 1) noexcept
        : rate_{rate},
          valid_{0 <= rate && rate <= 1 && 0 <= sum && sum <= FLT_MAX && 0 <= weight && weight <= FLT_MAX},
          all_{sum, weight} {}

    XQUANT_INLINE void add(xq::range batch) noexcept { follow_with({detail::abs_max(batch), 1}, rate_); }

    // Equal to adding the other's batches, but for rounding.
    XQUANT_INLINE status merge(const moving_average_observer& other) noexcept {
        if (!valid_ || !other.valid_ || rate_ != other.rate_) return errc::invalid_setting;
        follow_with(other.batches_, other.decay_);
        return {};
    }

    XQUANT_INLINE constexpr result<xq::range> range() const noexcept {
        if (!valid_) return errc::invalid_setting;
        if (batches_.weight == 0) return errc::no_data;
        const auto threshold = static_cast<float>(detail::min(all_.sum / all_.weight, FLT_MAX));
        return xq::range{-threshold, threshold};
    }

    [[nodiscard]] XQUANT_INLINE constexpr double sum() const noexcept { return all_.sum; }
    [[nodiscard]] XQUANT_INLINE constexpr double weight() const noexcept { return all_.weight; }

private:
    struct average {
        double sum = 0;
        double weight = 0;
    };

    // The arithmetic is float32's, as Paddle's is, until that would overflow.
    XQUANT_INLINE static double rounded(double x) noexcept {
        return detail::unfused(x <= FLT_MAX ? static_cast<double>(static_cast<float>(x)) : x);
    }

    XQUANT_INLINE static average joined(average earlier, double decay, average later) noexcept {
        return {rounded(rounded(decay * earlier.sum) + later.sum),
                rounded(rounded(decay * earlier.weight) + later.weight)};
    }

    XQUANT_INLINE void follow_with(average later, double decay) noexcept {
        if (!valid_) return;
        all_ = joined(all_, decay, later);
        batches_ = joined(batches_, decay, later);
        decay_ *= decay;
    }

    float rate_ = 0.9F;
    bool valid_ = true;
    average all_{1, 1};
    average batches_;   // without the start, which a merge must count once
    double decay_ = 1;  // what is left of the start
};

}  // namespace xq
