// What an observer of ranges has seen, as floats that a graph can hold and a file can save. Each block has a row:
//
//   minmax, absmax   the least and the greatest value
//   moving average   the sum and the weight
//   windowed         the threshold, the count of steps, and the window
//
// The last two follow a magnitude. Under an asymmetric scheme they have two rows, for how far the values reach below
// zero and above it, or half of a ReLU's codes would go unused.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <span>

#include "xquant/codec/observers/range_observers.hpp"
#include "xquant/core/descriptor.hpp"
#include "xquant/host/observer_settings.hpp"

namespace xq::detail {

class observed_state {
public:
    observed_state(const descriptor& scheme, const observer_settings& settings) : settings_{settings} {
        if (settings.kind == observer_kind::windowed) row_ += settings.window;
        has_two_rows_ = follows_magnitude() && scheme.mapping == mapping_kind::asymmetric;
    }

    // A histogram lives only as long as a calibration.
    static constexpr bool holds(observer_kind kind) { return kind < observer_kind::percentile; }

    // The floats of one block.
    [[nodiscard]] std::size_t width() const { return has_two_rows_ ? 2 * row_ : row_; }

    void start(std::span<float> all) const {
        std::fill(all.begin(), all.end(), settings_.kind == observer_kind::moving_average ? settings_.start : 0.0F);
        for (std::size_t at = 0; at < all.size(); at += row_) {
            if (settings_.kind == observer_kind::windowed) all[at] = window{}.threshold();
            if (!follows_magnitude()) all[at] = FLT_MAX, all[at + 1] = -FLT_MAX;
        }
    }

    // Gives the block's range, now that it has seen the batch.
    result<range> add(std::span<float> all, std::size_t block, range batch) const {
        const std::span<float> own = all.subspan(block * width(), width());
        if (!has_two_rows_) return add_to(own, batch);
        const result<range> below = add_to(own.first(row_), {std::min(batch.min, 0.0F), 0});
        const result<range> above = add_to(own.last(row_), {0, std::max(batch.max, 0.0F)});
        if (!below.ok() || !above.ok()) return errc::invalid_setting;
        return range{below.value().min, above.value().max};
    }

private:
    using window = windowed_observer<std::span<float>>;

    [[nodiscard]] bool follows_magnitude() const {
        return settings_.kind == observer_kind::windowed || settings_.kind == observer_kind::moving_average;
    }

    result<range> add_to(std::span<float> row, range batch) const {
        if (settings_.kind == observer_kind::windowed) return add_to_window(row, batch);
        if (settings_.kind == observer_kind::moving_average) {
            moving_average_observer seen{settings_.rate, row[0], row[1]};
            seen.add(batch);
            row[0] = static_cast<float>(std::min<double>(seen.sum(), FLT_MAX));
            row[1] = static_cast<float>(std::min<double>(seen.weight(), FLT_MAX));
            return seen.range();
        }
        min_max_observer seen;
        seen.add({row[0], row[1]});
        seen.add(settings_.kind == observer_kind::abs_max ? range{-abs_max(batch), abs_max(batch)} : batch);
        const result<range> ends = seen.range();
        if (ends.ok()) row[0] = ends.value().min, row[1] = ends.value().max;
        return ends;
    }

    // The count turns back by whole windows, so that a float holds it exactly.
    result<range> add_to_window(std::span<float> row, range batch) const {
        const auto size = static_cast<float>(settings_.window);
        if (!(0 <= row[1] && row[1] <= 2 * size)) return errc::invalid_setting;
        window seen{row.subspan(2), static_cast<std::uint64_t>(row[1]), row[0]};
        seen.add(batch);
        row[0] = seen.threshold();
        row[1] += row[1] + 1 < 2 * size ? 1 : 1 - size;
        return seen.range();
    }

    observer_settings settings_;
    std::size_t row_ = 2;
    bool has_two_rows_ = false;
};

}  // namespace xq::detail
