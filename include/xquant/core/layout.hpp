// How a scheme cuts a tensor into blocks, and the bytes that it takes compressed.
#pragma once

#include <cstddef>

#include "xquant/core/config.hpp"
#include "xquant/core/facts.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"

namespace xq {

struct layout {
    xq::shape shape;
    xq::shape block_shape;       // no extent is larger than the tensor's
    xq::shape param_shape;       // blocks along each axis
    std::size_t code_bytes = 0;  // all of a block format's bytes
    std::size_t scale_bytes = 0;
    std::size_t zero_point_bytes = 0;

    // The three sections follow one another in this order, with no padding.
    [[nodiscard]] XQUANT_INLINE constexpr std::size_t bytes() const noexcept {
        return code_bytes + scale_bytes + zero_point_bytes;
    }

    // The block that holds an element; both are row-major indices.
    [[nodiscard]] XQUANT_INLINE constexpr std::size_t block_at(std::size_t element) const noexcept {
        std::size_t block = 0;
        std::size_t stride = 1;
        for (std::size_t axis = shape.rank(); axis-- > 0;) {
            block += element % shape[axis] / block_shape[axis] * stride;
            element /= shape[axis];
            stride *= param_shape[axis];
        }
        return block;
    }
};

namespace detail {

XQUANT_INLINE constexpr result<layout> cut_into_blocks(const shape& tensor, const shape& block) noexcept {
    if (!tensor.valid()) return errc::invalid_shape;
    if (!block.valid() || block.rank() != tensor.rank()) return errc::invalid_axis;
    layout cut{tensor, block, tensor};
    for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
        if (block[axis] == 0 && tensor[axis] != 0) return errc::invalid_axis;
        // A block that spans an empty axis still exists: an empty tensor has one scale per_tensor.
        cut.param_shape[axis] = block[axis] == 0 ? 1 : divide_up(tensor[axis], block[axis]);
        if (block[axis] > tensor[axis]) cut.block_shape[axis] = tensor[axis];
    }
    return cut;
}

// False if the size overflows. Eight codes fill whole bytes, so the count of bits, which may overflow, is not needed.
XQUANT_INLINE constexpr bool packed_size(std::size_t count, int bits, std::size_t& bytes) noexcept {
    const auto width = static_cast<std::size_t>(bits);
    return !__builtin_mul_overflow(count / 8, width, &bytes) &&
           !__builtin_add_overflow(bytes, divide_up(count % 8 * width, 8), &bytes);
}

template <class Scheme>
XQUANT_INLINE constexpr result<layout> layout_of_sections(const Scheme& scheme, const shape& tensor) noexcept {
    result<layout> made = cut_into_blocks(tensor, block_of(scheme, tensor));
    if (!made.ok()) return made;

    layout& cut = made.value();
    const std::size_t blocks = cut.param_shape.size();
    std::size_t total = 0;
    const bool fits = packed_size(tensor.size(), scheme.bits, cut.code_bytes) &&
                      packed_size(blocks, zero_point_bits(scheme), cut.zero_point_bytes) &&
                      !__builtin_mul_overflow(blocks, bytes_of(stored_scale(scheme)), &cut.scale_bytes) &&
                      !__builtin_add_overflow(cut.code_bytes, cut.scale_bytes, &total) &&
                      !__builtin_add_overflow(total, cut.zero_point_bytes, &total);
    return fits ? made : errc::invalid_shape;
}

XQUANT_INLINE constexpr result<layout> layout_of_blocks(block_extent block, const shape& tensor) noexcept {
    result<layout> made = cut_into_blocks(tensor, tiling{tiling_kind::group, -1, {block.size}}.block(tensor));
    if (!made.ok()) return made;
    if (tensor[-1] % block.size != 0) return errc::partial_block;
    const bool fits = !__builtin_mul_overflow(tensor.size() / block.size, block.bytes, &made.value().code_bytes);
    return fits ? made : errc::invalid_shape;
}

}  // namespace detail

template <detail::any_scheme Scheme>
XQUANT_INLINE constexpr result<layout> layout_of(const Scheme& scheme, const shape& tensor) noexcept {
    if (!detail::is_valid(scheme)) return errc::invalid_scheme;
    if constexpr (detail::scaled_scheme<Scheme>) {
        return detail::layout_of_sections(scheme, tensor);
    } else {
        const detail::block_extent block = detail::blocks_of(scheme);
        if constexpr (!block_format<Scheme>) {
            if (block.size == 0) return detail::layout_of_sections(scheme, tensor);
        }
        return detail::layout_of_blocks(block, tensor);
    }
}

// These two give 0 for a shape that the scheme refuses; layout_of, or the routine itself, says why.
template <detail::any_scheme Scheme>
[[nodiscard]] XQUANT_INLINE constexpr std::size_t compressed_bytes(const Scheme& scheme, const shape& tensor) noexcept {
    const result<layout> cut = layout_of(scheme, tensor);
    return cut.ok() ? cut.value().bytes() : 0;
}

template <detail::any_scheme Scheme>
[[nodiscard]] XQUANT_INLINE constexpr std::size_t param_count(const Scheme& scheme, const shape& tensor) noexcept {
    const result<layout> cut = layout_of(scheme, tensor);
    return cut.ok() ? cut.value().param_shape.size() : 0;
}

template <detail::static_scheme Scheme>
XQUANT_INLINE constexpr result<layout> layout_of(const shape& tensor) noexcept {
    return layout_of(Scheme{}, tensor);
}

template <detail::static_scheme Scheme>
[[nodiscard]] XQUANT_INLINE constexpr std::size_t compressed_bytes(const shape& tensor) noexcept {
    return compressed_bytes(Scheme{}, tensor);
}

template <detail::static_scheme Scheme>
[[nodiscard]] XQUANT_INLINE constexpr std::size_t param_count(const shape& tensor) noexcept {
    return param_count(Scheme{}, tensor);
}

}  // namespace xq
