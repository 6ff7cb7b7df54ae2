// The extents of a dense, row-major tensor.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <type_traits>

#include "xquant/core/config.hpp"

namespace xq {
namespace detail {

// Lets one braced list mix integer types, and remembers a value that size_t cannot hold.
struct extent {
    template <std::integral T>
    // NOLINTNEXTLINE(google-explicit-constructor)
    XQUANT_INLINE constexpr extent(T given) noexcept : fits{!__builtin_add_overflow(given, 0, &value)} {}

    std::size_t value = 0;
    bool fits;
};

XQUANT_INLINE constexpr std::size_t divide_up(std::size_t a, std::size_t b) noexcept {
    return a / b + (a % b != 0 ? 1 : 0);
}

}  // namespace detail

class shape {
public:
    static constexpr std::size_t max_rank = 8;

    constexpr shape() noexcept = default;
    XQUANT_INLINE constexpr shape(std::initializer_list<detail::extent> extents) noexcept {
        for (const detail::extent extent : extents) push_back(extent);
    }
    template <class Extents>
        requires requires(const Extents& extents) { detail::extent{*extents.begin()}; }
    XQUANT_INLINE explicit constexpr shape(const Extents& extents) noexcept {
        for (const auto extent : extents) push_back(extent);
    }

    // What a granularity returns for a tensor that it does not fit.
    [[nodiscard]] XQUANT_INLINE static constexpr shape invalid() noexcept { return {-1}; }

    XQUANT_INLINE constexpr void push_back(detail::extent extent) noexcept {
        fits_ = fits_ && extent.fits && rank_ < max_rank;
        if (rank_ < max_rank) extents_[rank_++] = extent.value;
    }

    [[nodiscard]] XQUANT_INLINE constexpr std::size_t rank() const noexcept { return rank_; }
    [[nodiscard]] XQUANT_INLINE constexpr bool has_axis(int axis) const noexcept {
        return -rank_ <= axis && axis < rank_;
    }

    // A negative axis counts from the end.
    XQUANT_INLINE constexpr std::size_t& operator[](std::integral auto axis) noexcept { return extents_[slot(axis)]; }
    XQUANT_INLINE constexpr std::size_t operator[](std::integral auto axis) const noexcept {
        return extents_[slot(axis)];
    }
    [[nodiscard]] XQUANT_INLINE constexpr const std::size_t* begin() const noexcept { return extents_; }
    [[nodiscard]] XQUANT_INLINE constexpr const std::size_t* end() const noexcept { return extents_ + rank_; }

    // A zero extent does not excuse the others: their product is a stride or a count of blocks.
    [[nodiscard]] XQUANT_INLINE constexpr bool valid() const noexcept {
        std::size_t product = 1;
        for (const std::size_t extent : *this) {
            if (extent != 0 && __builtin_mul_overflow(product, extent, &product)) return false;
        }
        return fits_;
    }

    // The number of elements; 0 for an invalid shape.
    [[nodiscard]] XQUANT_INLINE constexpr std::size_t size() const noexcept {
        std::size_t product = 1;
        for (const std::size_t extent : *this) product *= extent;
        return valid() ? product : 0;
    }

    XQUANT_INLINE friend constexpr bool operator==(const shape& a, const shape& b) noexcept {
        bool same = a.rank_ == b.rank_ && a.fits_ == b.fits_;
        for (std::size_t axis = 0; same && axis < a.rank(); ++axis) same = a[axis] == b[axis];
        return same;
    }

private:
    template <class Axis>
    [[nodiscard]] XQUANT_INLINE constexpr std::size_t slot(Axis axis) const noexcept {
        if constexpr (std::is_signed_v<Axis>) {
            if (axis < 0) return (static_cast<std::size_t>(axis) + rank_) % max_rank;
        }
        return static_cast<std::size_t>(axis) % max_rank;
    }

    std::size_t extents_[max_rank]{};
    std::uint8_t rank_ = 0;
    bool fits_ = true;
};

}  // namespace xq
