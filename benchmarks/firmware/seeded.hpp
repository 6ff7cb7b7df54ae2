// The same random numbers for every library and board.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace bench {

constexpr std::uint32_t next(std::uint32_t& state) noexcept { return (state = state * 1664525 + 1013904223) >> 8; }

inline void fill(std::span<std::byte> memory) noexcept {
    std::uint32_t state = 3;
    for (std::byte& byte : memory) byte = static_cast<std::byte>(next(state) >> 16);
}

}  // namespace bench
