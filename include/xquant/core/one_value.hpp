// The routines for one value. They check nothing. `index` is the value's place in its tensor, which only stochastic
// rounding reads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/coder.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/other_params.hpp"
#include "xquant/core/scheme.hpp"

namespace xq {
namespace detail {

template <class Scheme>
XQUANT_INLINE constexpr coder<arithmetic_of<Scheme>, float> coder_for(
    const typename Scheme::params_type& given) noexcept {
    const params words = as_words(given);
    return {words.scale, words.zero_point, coding_of(Scheme{})};
}

template <class Scheme>
XQUANT_INLINE constexpr draw draw_for(std::size_t index) noexcept {
    return {draw::key_of(coding_of(Scheme{}).seed), index};
}

}  // namespace detail

template <detail::scaled_scheme Scheme>
[[nodiscard]] XQUANT_INLINE constexpr typename Scheme::code_type quantize(float x, typename Scheme::params_type given,
                                                                          std::size_t index = 0) noexcept {
    return static_cast<typename Scheme::code_type>(
        detail::coder_for<Scheme>(given).encode(x, detail::draw_for<Scheme>(index)));
}

template <detail::scaled_scheme Scheme>
[[nodiscard]] XQUANT_INLINE constexpr float dequantize(std::int32_t code, typename Scheme::params_type given) noexcept {
    return detail::unfused(detail::coder_for<Scheme>(given).decode(code));
}

template <detail::scaled_scheme Scheme>
[[nodiscard]] XQUANT_INLINE constexpr float fake_quantize(float x, typename Scheme::params_type given,
                                                          std::size_t index = 0) noexcept {
    return detail::unfused(detail::coder_for<Scheme>(given).fake(x, detail::draw_for<Scheme>(index)));
}

}  // namespace xq
