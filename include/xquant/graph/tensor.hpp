// A dense, row-major tensor of any element type. Copies share its bytes, which nobody changes.
#pragma once

#include <cstddef>
#include <cstring>
#include <limits>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "xquant/core/view.hpp"
#include "xquant/graph/element_type.hpp"

namespace xq {
namespace detail {

inline constexpr std::size_t tensor_alignment = 64;
inline constexpr std::size_t too_many_bytes = std::numeric_limits<std::size_t>::max() / 2;

// More than can be allocated, for a shape that is not valid or whose bytes overflow.
constexpr std::size_t bytes_of(element_type type, const shape& extents) {
    std::size_t bits = 0;
    if (!extents.valid() || __builtin_mul_overflow(extents.size(), std::size_t{bits_of(type)}, &bits))
        return too_many_bytes;
    return divide_up(bits, 8);
}

inline std::shared_ptr<std::byte> aligned_bytes(std::size_t count) {
    constexpr std::align_val_t alignment{tensor_alignment};
    return {static_cast<std::byte*>(::operator new(count, alignment)),
            [](std::byte* bytes) { ::operator delete(bytes, std::align_val_t{tensor_alignment}); }};
}

}  // namespace detail

class tensor {
public:
    // Of type `undefined`: no tensor.
    tensor() = default;

    // Bytes that are aligned for the type. Without an owner, they are the caller's to keep alive.
    tensor(element_type type, const xq::shape& shape, std::span<const std::byte> bytes,
           std::shared_ptr<const void> owner = {})
        : type_{type}, shape_{shape}, bytes_{bytes}, owner_{std::move(owner)} {}

    // Reads the caller's memory in place.
    template <detail::dense Values>
    static tensor over(const Values& values) {
        const auto all = detail::reading(values);
        const std::span elements{all.data(), all.status().ok() ? all.size() : 0};
        return {element_type_of<typename decltype(all)::element_type>, all.shape(), std::as_bytes(elements)};
    }

    template <detail::dense Values>
    static tensor copy_of(const Values& values) {
        return over(values).owned();
    }

    template <class T>
    static tensor scalar(T value) {
        return copy_of(view<const T>{&value, {}});
    }

    // Not initialised: fill it through `writable` before it is shared.
    static tensor allocate(element_type type, const xq::shape& shape) {
        return allocate_bytes(type, shape, detail::bytes_of(type, shape));
    }

    [[nodiscard]] element_type type() const { return type_; }
    [[nodiscard]] const xq::shape& shape() const { return shape_; }
    [[nodiscard]] std::size_t size() const { return shape_.size(); }
    [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
    [[nodiscard]] bool defined() const { return type_ != element_type::undefined; }
    // Whether the bytes are as many as the type and the shape need. Strings stay as their file encodes them.
    [[nodiscard]] bool valid() const {
        return type_ == element_type::string ? shape_.valid()
                                             : defined() && bytes_.size() == detail::bytes_of(type_, shape_);
    }

    // Whether every bit is zero.
    [[nodiscard]] bool is_zero() const {
        return bytes_.empty() ||
               (bytes_[0] == std::byte{} && std::memcmp(bytes_.data(), bytes_.data() + 1, bytes_.size() - 1) == 0);
    }

    // Asking for another type than the tensor's traps.
    template <class T>
    [[nodiscard]] view<const T> values() const {
        if (type_ != element_type_of<T> || bytes_.size() != size() * sizeof(T)) detail::trap();
        return {reinterpret_cast<const T*>(bytes_.data()), shape_};
    }

    // For whoever allocated the tensor.
    [[nodiscard]] std::span<std::byte> writable_bytes() const {
        return {const_cast<std::byte*>(bytes_.data()), bytes_.size()};
    }
    template <class T>
    [[nodiscard]] view<T> writable() const {
        return {const_cast<T*>(values<T>().data()), shape_};
    }

    [[nodiscard]] tensor reshaped(const xq::shape& shape) const { return {type_, shape, bytes_, owner_}; }
    [[nodiscard]] tensor borrowed() const { return {type_, shape_, bytes_}; }

    // Itself, or a copy if its bytes are the caller's.
    [[nodiscard]] tensor owned() const {
        if (owner_ || !defined()) return *this;
        tensor copy = allocate_bytes(type_, shape_, bytes_.size());
        if (!bytes_.empty()) std::memcpy(copy.writable_bytes().data(), bytes_.data(), bytes_.size());
        return copy;
    }

    // The same type, shape and bits.
    friend bool operator==(const tensor& a, const tensor& b) {
        if (a.type_ != b.type_ || a.shape_ != b.shape_ || a.bytes_.size() != b.bytes_.size()) return false;
        return a.bytes_.empty() || a.bytes_.data() == b.bytes_.data() ||
               std::memcmp(a.bytes_.data(), b.bytes_.data(), a.bytes_.size()) == 0;
    }

private:
    static tensor allocate_bytes(element_type type, const xq::shape& shape, std::size_t bytes) {
        const std::shared_ptr<std::byte> room = detail::aligned_bytes(bytes);
        return {type, shape, {room.get(), bytes}, room};
    }

    element_type type_ = element_type::undefined;
    xq::shape shape_;
    std::span<const std::byte> bytes_;
    std::shared_ptr<const void> owner_;
};

}  // namespace xq
