// The values of a code book, and a search tree over the midpoints between them.
#pragma once

#include <cstddef>
#include <span>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"

namespace xq {
namespace detail {

template <std::size_t Capacity>
class basic_code_table {
public:
    constexpr basic_code_table() noexcept = default;
    XQUANT_INLINE explicit constexpr basic_code_table(std::span<const float> ascending) noexcept {
        if (ascending.size() < 2 || ascending.size() > Capacity) return;
        size_ = ascending.size();
        for (std::size_t i = 0; i < Capacity; ++i) values_[i] = ascending[min(i, size_ - 1)];
        if (!valid()) return;
        // Node n has the children 2n and 2n + 1, so each level is a short array of its own.
        const std::size_t leaves = std::size_t{1} << bits();
        for (std::size_t level = 1, span = leaves; level < leaves; level *= 2, span /= 2) {
            for (std::size_t i = 0; i < level; ++i) {
                const std::size_t above = i * span + span / 2;
                tree_[level + i] = above < size_ ? (values_[above - 1] + values_[above]) / 2 : float_of(infinity_bits);
            }
        }
    }

    [[nodiscard]] XQUANT_INLINE constexpr std::span<const float> values() const noexcept { return {values_, size_}; }

    [[nodiscard]] XQUANT_INLINE constexpr bool valid() const noexcept {
        bool ascends = size_ >= 2;
        for (std::size_t i = 1; i < size_; ++i) ascends = ascends && values_[i - 1] < values_[i];
        return ascends && 0x1p-16F <= reach() && reach() <= 0x1p16F;
    }

    [[nodiscard]] XQUANT_INLINE constexpr int bits() const noexcept {
        int bits = 1;
        while ((std::size_t{1} << bits) < size_) ++bits;
        return bits;
    }
    [[nodiscard]] XQUANT_INLINE constexpr float reach() const noexcept {
        return max(-values_[0], values_[Capacity - 1]);
    }

    XQUANT_INLINE friend constexpr const float* tree_of(const basic_code_table& table) noexcept { return table.tree_; }
    XQUANT_INLINE friend constexpr bool operator==(const basic_code_table&, const basic_code_table&) = default;

private:
    float values_[Capacity]{};
    float tree_[Capacity + 8]{};  // a look-up reads 16 entries
    std::size_t size_ = 0;
};

}  // namespace detail

// The code book of a descriptor: 2 to 16 ascending values.
using code_table = detail::basic_code_table<16>;

}  // namespace xq
