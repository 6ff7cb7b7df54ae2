// One code among others of any width, packed lowest bits first: layouts.md.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"

namespace xq::detail {

// Where a packed code lies. Counting in groups of eight keeps the index of a bit, which may overflow, out of it.
struct bit_position {
    XQUANT_INLINE constexpr bit_position(std::size_t index, int bits) noexcept
        : byte{index / 8 * static_cast<std::size_t>(bits) + index % 8 * static_cast<std::size_t>(bits) / 8},
          shift{static_cast<int>(index % 8) * bits % 8} {}

    std::size_t byte;
    int shift;
};

XQUANT_INLINE constexpr std::int32_t packed_code(const std::byte* packed, std::size_t index, int bits,
                                                 bool is_signed) noexcept {
    const bit_position at{index, bits};
    std::int32_t window = 0;
    for (int i = 0; 8 * i < at.shift + bits; ++i) window |= static_cast<std::int32_t>((packed + at.byte)[i]) << (8 * i);
    const std::int32_t sign = is_signed ? std::int32_t{1} << (bits - 1) : 0;
    return (((window >> at.shift) & ((std::int32_t{1} << bits) - 1)) ^ sign) - sign;
}

XQUANT_INLINE constexpr void set_packed_code(std::byte* packed, std::size_t index, int bits,
                                             std::int32_t code) noexcept {
    const bit_position at{index, bits};
    const std::int32_t mask = ((std::int32_t{1} << bits) - 1) << at.shift;
    const std::int32_t window = (code << at.shift) & mask;
    for (int i = 0; 8 * i < at.shift + bits; ++i) {
        std::byte& target = (packed + at.byte)[i];
        target = (target & static_cast<std::byte>(~mask >> (8 * i))) | static_cast<std::byte>(window >> (8 * i));
    }
}

}  // namespace xq::detail
