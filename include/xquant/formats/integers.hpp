// Integer codes.
#pragma once

#include <bit>
#include <cstdint>

namespace xq {
namespace detail {

template <int Bits>
struct integer_width {
    static_assert(2 <= Bits && Bits <= 16, "xquant: an integer format has 2 to 16 bits");
    static constexpr int bits = 2 <= Bits && Bits <= 16 ? Bits : 8;  // so that the sentence is the only error
};

}  // namespace detail

template <int Bits>
struct ints : detail::integer_width<Bits> {
    static constexpr std::int32_t q_max = (std::int32_t{1} << (ints::bits - 1)) - 1;
    static constexpr std::int32_t q_min = -q_max - 1;
};

// Without the lowest code, so that a code can always be negated.
template <int Bits>
struct narrow_ints : detail::integer_width<Bits> {
    static constexpr std::int32_t q_max = ints<Bits>::q_max;
    static constexpr std::int32_t q_min = -q_max;
};

template <int Bits>
struct uints : detail::integer_width<Bits> {
    static constexpr std::int32_t q_min = 0;
    static constexpr std::int32_t q_max = (std::int32_t{1} << uints::bits) - 1;
};

// The codes 0 to Count - 1, in the fewest bits that hold them.
template <std::int32_t Count>
struct levels {
    static_assert(2 <= Count && Count <= 65536, "xq::levels: the count must be 2 to 65536");
    static constexpr std::int32_t q_min = 0;
    static constexpr std::int32_t q_max = 2 <= Count && Count <= 65536 ? Count - 1 : 255;
    static constexpr int bits = 32 - std::countl_zero(static_cast<std::uint32_t>(q_max));
};

}  // namespace xq
