// Whether two buffers share a byte.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "xquant/core/config.hpp"

namespace xq::detail {

XQUANT_INLINE bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) noexcept {
    const std::uintptr_t a_to_b =
        reinterpret_cast<std::uintptr_t>(b.data()) - reinterpret_cast<std::uintptr_t>(a.data());
    return !a.empty() && !b.empty() && a_to_b + (b.size() - 1) < a.size() + (b.size() - 1);
}

}  // namespace xq::detail
