// The parameters that a caller gives, in any of their forms.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/codec/walk/param_arrays.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/facts.hpp"
#include "xquant/core/other_params.hpp"
#include "xquant/core/params.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Two arrays of 32-bit words.
struct given_words {
    param_kind kind;
    const void* firsts;
    std::size_t count;
    const void* seconds;
    std::size_t second_count;
};

constexpr given_words words_of(const given_words& any) noexcept { return any; }
constexpr given_words words_of(const params& one) noexcept {
    return {param_kind::scale, &one.scale, 1, &one.zero_point, 1};
}
constexpr given_words words_of(const threshold& one) noexcept {
    return {param_kind::threshold, &one.value, 1, &one.zero_point, 1};
}
constexpr given_words words_of(const limits& one) noexcept { return {param_kind::limits, &one.low, 1, &one.high, 1}; }
constexpr given_words words_of(const params_view& each) noexcept {
    return {param_kind::scale, each.scales.data(), each.scales.size(), each.zero_points.data(),
            each.zero_points.size()};
}
constexpr given_words words_of(const thresholds_view& each) noexcept {
    return {param_kind::threshold, each.values.data(), each.values.size(), each.zero_points.data(),
            each.zero_points.size()};
}
constexpr given_words words_of(const limits_view& each) noexcept {
    return {param_kind::limits, each.lows.data(), each.lows.size(), each.highs.data(), each.highs.size()};
}

template <class Given>
concept given_params = requires(const Given& given) { words_of(given); };

template <class Scheme, class Given>
constexpr void require_params_for() noexcept {
    static_assert(!block_format<Scheme>, "xquant: a block format chooses its own parameters; use xq::compress");
    if constexpr (scaled_scheme<Scheme>) {
        static_assert(words_of(Given{}).kind == kind_of<typename Scheme::params_type>,
                      "xquant: Paddle's conventions take thresholds, OpenVINO's limits, and all others params");
    }
}

// Why the parameters are not those of a scheme's blocks, without looking at their values.
template <class Scheme>
constexpr status check_counts(const Scheme& scheme, const given_words& given, std::size_t blocks) noexcept {
    if constexpr (!block_format<Scheme>) {
        if (blocks_of(scheme).size != 0 || given.kind != param_kind_of(scheme)) return errc::invalid_scheme;
    }
    const bool seconds_fit =
        given.second_count == blocks || (given.second_count == 0 && given.kind != param_kind::limits);
    return given.count == blocks && seconds_fit ? errc::ok : errc::parameter_count;
}

template <class Scheme>
param_reader given_param_reader(const Scheme& scheme, const given_words& given) noexcept {
    const code_reader seconds{
        {given.second_count == 0 ? 0 : 32, true}, static_cast<const std::byte*>(given.seconds), nullptr};
    return {static_cast<const std::byte*>(given.firsts),
            scale_kind::f32,
            nullptr,
            seconds,
            default_zero_point(scheme),
            nullptr};
}

}  // namespace xq::detail::inline XQUANT_ISA
