// A dense, row-major tensor in someone else's memory.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"

namespace xq {
namespace detail {

template <class Range>
using element_of = typename decltype(std::span{std::declval<Range&>()})::element_type;

// Something with a shape of its own may be strided or column-major, so it never passes for a plain range. That is
// asked first, as the other question is slow to compile.
template <class Range>
concept flat_range =
    !requires(Range& elements) { elements.shape(); } && requires(Range& elements) { std::span{elements}; };

// A view of a temporary that owns its data would dangle.
template <class Range>
inline constexpr bool outlives_call =
    std::is_lvalue_reference_v<Range> || std::ranges::enable_borrowed_range<std::remove_cvref_t<Range>>;

template <class Range, class T>
concept range_of = flat_range<Range> && outlives_call<Range> && std::is_convertible_v<element_of<Range> (*)[], T (*)[]>;

// Compiles in half the time of span's own conversion, which checks each type of container against the range concepts.
template <class List>
XQUANT_INLINE constexpr std::span<std::remove_pointer_t<decltype(std::declval<List&>().data())>> span_of(
    List& list) noexcept {
    return {list.data(), list.size()};
}

}  // namespace detail

template <class T>
class view {
public:
    using element_type = T;

    XQUANT_INLINE constexpr view(T* data, const xq::shape& shape) noexcept : data_{data}, shape_{shape} {}

    template <detail::range_of<T> Range>
    // NOLINTNEXTLINE(google-explicit-constructor): any contiguous range is a 1-D view
    XQUANT_INLINE constexpr view(Range&& elements) noexcept
        : view{std::span{elements}.data(), {std::span{elements}.size()}} {}

    template <detail::range_of<T> Range>
    XQUANT_INLINE constexpr view(Range&& elements, const xq::shape& shape) noexcept
        : data_{std::span{elements}.data()}, shape_{shape}, sized_right_{std::span{elements}.size() == shape.size()} {}

    template <class U>
        requires std::is_same_v<const U, T>
    // NOLINTNEXTLINE(google-explicit-constructor): adds const
    XQUANT_INLINE constexpr view(const view<U>& other) noexcept
        : data_{other.data()}, shape_{other.shape()}, sized_right_{other.status().ok()} {}

    [[nodiscard]] XQUANT_INLINE constexpr T* data() const noexcept { return data_; }
    [[nodiscard]] XQUANT_INLINE constexpr const xq::shape& shape() const noexcept { return shape_; }
    [[nodiscard]] XQUANT_INLINE constexpr std::size_t size() const noexcept { return sized_right_ ? shape_.size() : 0; }
    [[nodiscard]] XQUANT_INLINE constexpr T* begin() const noexcept { return data_; }
    [[nodiscard]] XQUANT_INLINE constexpr T* end() const noexcept { return data_ + size(); }
    XQUANT_INLINE constexpr T& operator[](std::size_t index) const noexcept { return data_[index]; }

    // Why a routine would refuse this view.
    XQUANT_INLINE constexpr xq::status status() const noexcept {
        if (!shape_.valid()) return errc::invalid_shape;
        if (!sized_right_) return errc::shape_mismatch;
        return data_ == nullptr && shape_.size() != 0 ? errc::buffer_too_small : errc::ok;
    }

private:
    T* data_;
    xq::shape shape_;
    bool sized_right_ = true;
};

template <detail::flat_range Range>
view(Range&&) -> view<detail::element_of<Range>>;
template <detail::flat_range Range>
view(Range&&, const shape&) -> view<detail::element_of<Range>>;

namespace detail {

// What the routines take as a tensor: a view or a contiguous range.
template <class Tensor>
concept dense = requires(Tensor& tensor) { view{tensor}; };

template <dense Tensor>
using value_of = std::remove_const_t<typename decltype(view{std::declval<Tensor&>()})::element_type>;

template <dense Tensor>
XQUANT_INLINE constexpr view<const value_of<Tensor>> reading(Tensor& tensor) noexcept {
    return view{tensor};
}

// A tensor passes if it has the shape, or is flat with as many elements.
template <class T>
XQUANT_INLINE constexpr status check_shape(const view<T>& tensor, const shape& wanted) noexcept {
    if (const status given = tensor.status(); !given.ok()) return given;
    const bool fits = tensor.shape().rank() == 1 ? tensor.size() == wanted.size() : tensor.shape() == wanted;
    return fits ? errc::ok : errc::shape_mismatch;
}

template <class T>
XQUANT_INLINE constexpr status check_output(const view<T>& output, const shape& wanted) noexcept {
    static_assert(!std::is_const_v<T>, "xquant: the output must be writable, not const");
    return check_shape(output, wanted);
}

}  // namespace detail
}  // namespace xq
