// Recognizes the fill values of a mask among the values of a tensor, such as -1e9 among logits.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "xquant/core/view.hpp"

namespace xq::detail {

// Returns a bound at or below which every value is a fill value. Fill values are at most -100, and 20 times as large in
// magnitude as every other value. With several fill values, such as -inf and -1e4, it covers all of them.
inline std::optional<float> find_mask_bound(view<const float> values) {
    constexpr float min_gap = 20;
    std::optional<float> mask_bound;
    while (true) {
        float min = 0;
        for (const float value : values) min = !mask_bound || value > *mask_bound ? std::min(min, value) : min;
        if (min > -100) return mask_bound;
        const float bound = min / 4;  // Masks that overlap add up.
        const auto is_in_gap = [&](float value) { return value > bound && std::abs(value) >= -min / min_gap; };
        const auto is_unmasked = [&](float value) { return value > bound; };
        if (std::ranges::any_of(values, is_in_gap) || std::ranges::none_of(values, is_unmasked)) return mask_bound;
        mask_bound = bound;
    }
}

}  // namespace xq::detail
