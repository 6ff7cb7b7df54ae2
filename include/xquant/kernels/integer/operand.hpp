// A plan's input or output, and the checks of the buffers that a run is given for it. They are all inline, so that for
// a constexpr plan and spans of constant size they leave no code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/core/view.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/kernels/overlap.hpp"

namespace xq::detail::integer {

struct operand {
    integer_type type{};
    std::size_t bytes = 0;
    shape extents;
};

XQUANT_INLINE constexpr operand operand_of(integer_type type, const shape& extents) noexcept {
    return {type, extents.size() * bytes_of(type), extents};
}

XQUANT_INLINE constexpr status check_extents(const shape& extents) noexcept {
    return extents.valid() && extents.size() <= PTRDIFF_MAX / 4 ? errc::ok : errc::invalid_shape;
}

template <class T>
XQUANT_INLINE constexpr bool holds(integer_type type) noexcept {
    constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<std::remove_const_t<T>, bool>;
    return is_integer && sizeof(T) == bytes_of(type) && std::is_signed_v<T> == (static_cast<int>(type) % 2 == 0);
}

template <class Tensor>
XQUANT_INLINE const std::byte* input_bytes(Tensor& tensor) noexcept {
    if constexpr (flat_range<Tensor>)
        return reinterpret_cast<const std::byte*>(std::span{tensor}.data());
    else
        return reinterpret_cast<const std::byte*>(tensor.data());
}

template <class Tensor>
XQUANT_INLINE std::byte* output_bytes(Tensor& tensor) noexcept {
    static_assert(!std::is_const_v<typename decltype(view{tensor})::element_type>,
                  "xquant: the output must be writable, not const");
    return const_cast<std::byte*>(input_bytes(tensor));
}

// A range or view of the operand's own type, or a range of std::byte.
template <class Tensor>
XQUANT_INLINE status check_buffer(const operand& wanted, Tensor& tensor) noexcept {
    using element = value_of<Tensor>;
    if constexpr (std::is_same_v<element, std::byte>) {
        const auto address = reinterpret_cast<std::uintptr_t>(input_bytes(tensor));
        if (address % bytes_of(wanted.type) != 0) return errc::type_mismatch;
    } else if (!holds<element>(wanted.type)) {
        return errc::type_mismatch;
    }
    if constexpr (flat_range<Tensor>)
        return std::span{tensor}.size_bytes() == wanted.bytes ? errc::ok : errc::shape_mismatch;
    else
        return check_shape(tensor, std::is_same_v<element, std::byte> ? shape{wanted.bytes} : wanted.extents);
}

// For a run that is not shared, it is known while compiling.
XQUANT_INLINE interval my_share(std::size_t count, std::size_t unit, part share) noexcept {
    return share.count == 1 ? interval{0, count} : share_of(count, unit, share);
}

enum class in_place : std::uint8_t { refused, allowed };

// A status is held by reference, since GCC 12 would keep a const one on the stack.
template <class Input, class Output>
XQUANT_INLINE status check_run(const operand& input, Input& x, const operand& output, Output& y, part share,
                               in_place sharing) noexcept {
    if (const status& given = check_buffer(input, x); !given.ok()) return given;
    if (const status& given = check_buffer(output, y); !given.ok()) return given;
    if (share.index >= share.count) return errc::out_of_range;
    const bool same = sharing == in_place::allowed && input_bytes(x) == input_bytes(y) && input.bytes == output.bytes &&
                      bytes_of(input.type) == bytes_of(output.type);
    return !same && overlap({input_bytes(x), input.bytes}, {input_bytes(y), output.bytes}) ? errc::overlapping_buffers
                                                                                           : errc::ok;
}

}  // namespace xq::detail::integer
