// A granularity says which values share a scale, as a function from a tensor's shape to a block's.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/shape.hpp"

namespace xq {

template <class G>
concept granularity = requires(shape tensor) {
    { G::block(tensor) } -> std::same_as<shape>;
};

enum class tiling_kind : std::uint8_t { tensor, channel, group, block };

// One of the granularities below, as a value.
struct tiling {
    tiling_kind kind = tiling_kind::tensor;
    int axis = 0;     // of a channel or a group
    shape extents{};  // {N} for a group; the trailing axes of a block

    [[nodiscard]] XQUANT_INLINE constexpr shape block(shape tensor) const noexcept {
        if (kind == tiling_kind::tensor) return tensor;
        if (kind == tiling_kind::block ? tensor.rank() < extents.rank() : !tensor.has_axis(axis)) {
            return shape::invalid();
        }
        if (kind == tiling_kind::channel) {
            tensor[axis] = 1;
            return tensor;
        }
        for (std::size_t i = 0; i < tensor.rank(); ++i) tensor[i] = 1;
        const int first = kind == tiling_kind::group ? axis : -static_cast<int>(extents.rank());
        for (int i = 0; i < static_cast<int>(extents.rank()); ++i) tensor[first + i] = extents[i];
        return tensor;
    }

    [[nodiscard]] XQUANT_INLINE constexpr bool valid() const noexcept {
        if (kind == tiling_kind::tensor || kind == tiling_kind::channel) return true;
        const bool ranked = kind == tiling_kind::group ? extents.rank() == 1 : kind == tiling_kind::block;
        return ranked && extents.rank() != 0 && extents.size() != 0;
    }

    XQUANT_INLINE friend constexpr bool operator==(const tiling&, const tiling&) = default;
};

namespace detail {

template <tiling_kind Kind, int Axis, std::int64_t... Extents>
struct tiled {
    static_assert(((Extents > 0) && ...), "xquant: a group or a block must hold at least one element on each axis");
    static_assert(-8 <= Axis && Axis < 8, "xquant: an axis must lie between -8 and 7, as a shape has up to 8");

    XQUANT_INLINE static constexpr tiling as_value() noexcept { return {Kind, Axis, shape{Extents...}}; }
    XQUANT_INLINE static constexpr shape block(const shape& tensor) noexcept { return as_value().block(tensor); }
};

}  // namespace detail

struct per_tensor : detail::tiled<tiling_kind::tensor, 0> {};

// Axis 0: {64, 3, 3, 3} -> {1, 3, 3, 3}
template <int Axis>
struct per_channel : detail::tiled<tiling_kind::channel, Axis> {};

// 32 along the last axis: {64, 70} -> {1, 32}, and each row ends in a group of 6
template <std::int64_t Size, int Axis = -1>
struct per_group : detail::tiled<tiling_kind::group, Axis, Size> {};

// 128, 128: {8, 512, 256} -> {1, 128, 128}
template <std::int64_t First, std::int64_t... Rest>
struct per_block : detail::tiled<tiling_kind::block, 0, First, Rest...> {};

}  // namespace xq
