// The operands of a product behind plain functions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "xquant/codec/compress.hpp"
#include "xquant/codec/quantized_view.hpp"
#include "xquant/codec/walk/arrays.hpp"
#include "xquant/codec/walk/layout_for.hpp"
#include "xquant/core/view.hpp"
#include "xquant/kernels/overlap.hpp"

namespace xq::detail {

// Compressed, or a dense tensor of float, f16 or bf16.
template <class T>
concept product_operand = holder<std::remove_cvref_t<T>> || dense<T>;

inline namespace XQUANT_ISA {

// A view of either kind, which has status() and shape().
template <product_operand T>
constexpr auto view_of(T& tensor) noexcept {
    if constexpr (holder<std::remove_cv_t<T>>)
        return quantized_view<typename T::scheme_type>{tensor};
    else
        return reading(tensor);
}

template <class T>
view<float> as_result(const view<T>& y) noexcept {
    static_assert(std::is_same_v<T, float>, "xquant: the result of a product must be writable floats");
    if constexpr (std::is_same_v<T, float>)
        return y;
    else
        return {nullptr, {}};
}

// Those that a view of either kind uses.
template <class View>
result<std::span<const std::byte>> checked_bytes(const View& tensor) noexcept {
    if constexpr (holder<View>) {
        const result<layout> cut = checked_layout(tensor);
        if (!cut.ok()) return cut.status();
        return tensor.bytes().first(cut.value().bytes());
    } else {
        if (!tensor.status().ok()) return tensor.status();
        return std::as_bytes(std::span{tensor.data(), tensor.size()});
    }
}

// Reads any elements of a sound tensor as floats.
class float_source {
public:
    template <class View>
    explicit float_source(const View& tensor) noexcept : tensor_{&tensor}, read_{read_from<View>} {}

    status operator()(std::size_t first, std::size_t count, float* to) const noexcept {
        return read_(tensor_, first, count, to);
    }

private:
    template <class View>
    static status read_from(const void* given, std::size_t first, std::size_t count, float* to) noexcept {
        const auto& tensor = *static_cast<const View*>(given);
        if constexpr (holder<View>) {
            return decompress_checked(tensor, {first, first + count}, to);
        } else {
            value_reader values{tensor.data()};
            values.copy_first();
            values.read(first, count, to);
            return {};
        }
    }

    const void* tensor_;
    status (*read_)(const void*, std::size_t, std::size_t, float*) noexcept;
};

// Decodes the elements only to find a parameter that is at fault.
inline status check_decoding(const float_source& tensor, interval elements) noexcept {
    float tile[tile_size];
    status sound;
    for (std::size_t first = elements.first; first < elements.last && sound.ok(); first += tile_size)
        sound = tensor(first, min(tile_size, elements.last - first), tile);
    return sound;
}

}  // namespace XQUANT_ISA
}  // namespace xq::detail
