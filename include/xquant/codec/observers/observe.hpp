// Shows a batch to an observer, or each of its blocks to one of several.
#pragma once

#include <cstddef>
#include <span>

#include "xquant/codec/min_max.hpp"
#include "xquant/codec/observers/histogram.hpp"
#include "xquant/codec/observers/range_observers.hpp"
#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/codec/walk/arrays.hpp"
#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/granularity.hpp"
#include "xquant/core/layout.hpp"
#include "xquant/core/view.hpp"

namespace xq {
namespace detail {

template <class Observer>
concept counts_values = requires(Observer& seen) { histogram_access::counters(seen); };

template <class Observer>
concept block_observer = counts_values<Observer> || requires(Observer& seen, range batch) { seen.add(batch); };

template <class Observers>
concept block_observers = flat_range<Observers> && block_observer<element_of<Observers>>;

inline namespace XQUANT_ISA {

// Calls use(block, range) for every block, or for none if a value is not finite.
template <class Use>
status for_all_ranges_or_none(const value_reader& values, const layout& cut, Use use) noexcept {
    const std::size_t blocks = cut.param_shape.size();
    if (blocks == 1) return for_each_range(values, cut, use);
    const bool has_room = blocks <= max_blocks;
    range kept[max_blocks];
    const status found = for_each_range(values, cut, [&](std::size_t block, range its) {
        if (has_room) kept[block] = its;
    });
    if (!found.ok()) return found;
    if (!has_room) return for_each_range(values, cut, use);
    for (std::size_t block = 0; block < blocks; ++block) use(block, kept[block]);
    return {};
}

// Each histogram covers its block's values already.
template <class Histogram>
status count_values(const value_reader& values, const layout& cut, Histogram* histograms) noexcept {
    constexpr std::size_t worth_a_call = 32;
    const auto loop = pick<bin_loop<>>();
    const walk over{cut};
    alignas(64) float tile[tile_size];
    return over.for_each_patch(over.everything(), false, [&](const patch& at) {
        at.for_each_piece([&](const piece&) { return values.is_direct(); },
                          [&](const piece& next) {
                              const float* const from = values.read(next.first, next.count, tile);
                              Histogram* seen = histograms + at.first_block + next.block;
                              for (std::size_t first = 0; first < next.count; first += next.run) {
                                  const bin_counters into = histogram_access::counters(*seen++);
                                  const std::size_t size = min(next.run, next.count - first);
                                  if (size >= worth_a_call) loop(from + first, size, into, at.ahead());
                                  for (std::size_t i = 0; size < worth_a_call && i < size; ++i)
                                      ++into.counts[into.slot_of(from[first + i])];
                              }
                          });
        return status{};
    });
}

template <class T, class Observer>
status observe_blocks(view<const T> batch, const shape& block, std::span<Observer> observers) noexcept {
    if (!batch.status().ok()) return batch.status();
    if (batch.size() == 0) return {};
    const result<layout> cut = cut_into_blocks(batch.shape(), block);
    if (!cut.ok()) return cut.status();
    if (observers.size() != cut.value().param_shape.size()) return errc::parameter_count;

    const value_reader values{batch.data()};
    if constexpr (counts_values<Observer>) {
        const status covered = for_all_ranges_or_none(
            values, cut.value(), [&](std::size_t i, range its) { histogram_access::cover(observers[i], its); });
        return covered.ok() ? count_values(values, cut.value(), observers.data()) : covered;
    } else {
        return for_all_ranges_or_none(values, cut.value(), [&](std::size_t i, range its) { observers[i].add(its); });
    }
}

}  // namespace XQUANT_ISA
}  // namespace detail

inline namespace XQUANT_ISA {

// There is an observer for each block, in row-major order. A batch that is empty or refused changes none of them.
template <detail::dense Values, detail::block_observers Observers>
status observe(const tiling& granularity, Values&& x, Observers&& observers) noexcept {
    const auto batch = detail::reading(x);
    if (!granularity.valid()) return errc::invalid_scheme;
    return detail::observe_blocks(batch, granularity.block(batch.shape()),
                                  std::span<detail::element_of<Observers>>{observers});
}

template <granularity Granularity, detail::dense Values, detail::block_observers Observers>
status observe(Values&& x, Observers&& observers) noexcept {
    const auto batch = detail::reading(x);
    return detail::observe_blocks(batch, Granularity::block(batch.shape()),
                                  std::span<detail::element_of<Observers>>{observers});
}

template <detail::dense Values, detail::block_observer Observer>
status observe(Values&& x, Observer& observer) noexcept {
    return observe<per_tensor>(x, std::span{&observer, 1});
}

}  // namespace XQUANT_ISA
}  // namespace xq
