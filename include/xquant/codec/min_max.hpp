// The range of a tensor, or of each of its blocks.
#pragma once

#include <cstddef>
#include <span>

#include "xquant/codec/walk/arrays.hpp"
#include "xquant/codec/walk/patch_peaks.hpp"
#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/granularity.hpp"
#include "xquant/core/layout.hpp"
#include "xquant/core/view.hpp"

namespace xq {
namespace detail::inline XQUANT_ISA {

// Calls use(block, range) for each block that has elements.
template <class Use>
constexpr status for_each_range(const value_reader& values, const layout& cut, Use use) noexcept {
    const walk over{cut};
    const auto finder = peak_finder::with<exact_keys>();
    patch_peaks peaks;
    return over.for_each_patch(over.everything(), false, [&](const patch& next) {
        finder.find(values, next, peaks, next.ahead());
        for (std::size_t i = 0; i < next.blocks; ++i) {
            const range found{float_of(exact_keys::up(~peaks.down[i])), float_of(exact_keys::up(peaks.up[i]))};
            if (is_non_finite(found.min) || is_non_finite(found.max)) return values.check_finite(over.everything());
            use(next.first_block + i, found);
        }
        return status{};
    });
}

template <class T>
constexpr status ranges_of(view<const T> values, const shape& block, std::span<range> ranges) noexcept {
    if (!values.status().ok()) return values.status();
    const result<layout> cut = cut_into_blocks(values.shape(), block);
    if (!cut.ok()) return cut.status();
    if (ranges.size() != cut.value().param_shape.size()) return errc::parameter_count;
    for (std::size_t i = 0; values.size() == 0 && i < ranges.size(); ++i) ranges[i] = {};
    return for_each_range(value_reader{values.data()}, cut.value(),
                          [&](std::size_t i, range found) { ranges[i] = found; });
}

}  // namespace detail::inline XQUANT_ISA

inline namespace XQUANT_ISA {

// The range of no values is {0, 0}.
template <detail::dense Values>
constexpr status min_max(const tiling& granularity, Values&& x, std::span<range> ranges) noexcept {
    const auto values = detail::reading(x);
    if (!granularity.valid()) return errc::invalid_scheme;
    return detail::ranges_of(values, granularity.block(values.shape()), ranges);
}

template <granularity Granularity, detail::dense Values>
constexpr status min_max(Values&& x, std::span<range> ranges) noexcept {
    const auto values = detail::reading(x);
    return detail::ranges_of(values, Granularity::block(values.shape()), ranges);
}

template <detail::dense Values>
constexpr result<range> min_max(Values&& x) noexcept {
    range whole;
    const status found = min_max<per_tensor>(x, {&whole, 1});
    if (!found.ok()) return found;
    return whole;
}

}  // namespace XQUANT_ISA
}  // namespace xq
