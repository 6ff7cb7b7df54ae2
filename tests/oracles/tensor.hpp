// What the bridges take and return.
#pragma once

#include <xquant/core/shape.hpp>
#include <xquant/core/status.hpp>
#include <xquant/core/view.hpp>

#include <cstddef>
#include <span>
#include <string_view>

struct tensor {
    void* data;
    const char* type;  // NumPy's name for it
    const std::ptrdiff_t* extents;
    std::size_t rank;

    [[nodiscard]] xq::shape shape() const { return xq::shape{std::span{extents, rank}}; }
    [[nodiscard]] bool is(std::string_view name) const { return type == name; }

    template <class T>
    [[nodiscard]] xq::view<T> as() const {
        return {static_cast<T*>(data), shape()};
    }

    template <class T>
    [[nodiscard]] std::span<T> flat() const {
        return {static_cast<T*>(data), shape().size()};
    }
};

namespace bridge {

using failure = const char*;

inline failure failure_of(xq::status status) { return status.ok() ? nullptr : status.message(); }

}  // namespace bridge
