// What source from `xquant emit` needs besides the public interface. It is for nobody else, but it stays as that does,
// since such source must build with the headers of every later release.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "xquant/core/config.hpp"
#include "xquant/kernels/integer_weights.hpp"

namespace xq::emitted {

// It goes up when `emit` starts to write what earlier headers lack.
inline constexpr int version = 2;

// Codes that have passed check_accumulators on the host. Their plan does not read them again, which could take a
// compiler past its limit on constant expressions.
XQUANT_INLINE constexpr detail::integer::weight_bytes checked(detail::integer::weight_bytes codes) noexcept {
    codes.trust_sums();
    return codes;
}

inline constexpr int multiplier_shift = 30;

// Gives codes with a scale for each channel one scale. Element i is in channel i / run_length % multipliers.size(),
// whose multiplier is its scale over the common one, times 2^multiplier_shift. `codes` holds whole cycles of the
// channels.
template <class Code>
XQUANT_INLINE constexpr void unify_scales(std::span<Code> codes, std::int32_t zero_point,
                                          std::span<const std::int32_t> multipliers, std::size_t run_length) noexcept {
    constexpr std::int64_t half = std::int64_t{1} << (multiplier_shift - 1);
    for (std::size_t i = 0; i < codes.size();) {
        for (const std::int64_t multiplier : multipliers) {
            for (const std::size_t end = i + run_length; i < end; ++i) {
                const std::int64_t steps =
                    ((std::int64_t{codes[i]} - zero_point) * multiplier + half) >> multiplier_shift;
                codes[i] = static_cast<Code>(detail::clamp<std::int64_t>(
                    steps + zero_point, std::numeric_limits<Code>::min(), std::numeric_limits<Code>::max()));
            }
        }
    }
}

}  // namespace xq::emitted
