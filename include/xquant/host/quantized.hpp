// A compressed tensor that owns its bytes.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>
#include <utility>

#include "xquant/codec/compress.hpp"
#include "xquant/codec/quantized_view.hpp"
#include "xquant/codec/static_quantized.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/layout.hpp"

namespace xq {

// It moves, and copies only through copy_of, since a copy can fail.
template <detail::any_scheme Scheme>
class quantized : public detail::compressed_tensor_queries<quantized<Scheme>, Scheme> {
public:
    // Storage for compress(x, q) to fill. Its bytes start as zeros.
    XQUANT_INLINE static result<quantized> with_shape(const xq::shape& shape, const Scheme& scheme = {}) noexcept {
        const result<xq::layout> cut = detail::layout_for(scheme, shape);
        if (!cut.ok()) return cut.status();
        quantized made{scheme, shape, cut.value().bytes()};
        if (made.bytes_ == nullptr) return errc::out_of_memory;
        return made;
    }

    XQUANT_INLINE static result<quantized> copy_of(const quantized_view<Scheme>& other) noexcept {
        if (!other.status().ok()) return other.status();
        result<quantized> made = with_shape(other.shape(), other.scheme());
        if (made.ok() && made.value().size_ != 0)
            __builtin_memcpy(made.value().bytes_.get(), other.bytes().data(), made.value().size_);
        return made;
    }

    [[nodiscard]] const Scheme& scheme() const noexcept { return scheme_; }
    [[nodiscard]] const xq::shape& shape() const noexcept { return shape_; }
    // Empty once moved from, which the routines then refuse.
    [[nodiscard]] std::span<const std::byte> bytes() const noexcept { return {bytes_.get(), bytes_ ? size_ : 0}; }
    [[nodiscard]] std::span<std::byte> writable_bytes() noexcept { return {bytes_.get(), bytes_ ? size_ : 0}; }

private:
    struct freeing {
        void operator()(std::byte* bytes) const noexcept { std::free(bytes); }
    };

    // calloc gets large blocks as untouched pages, and never throws.
    quantized(const Scheme& scheme, const xq::shape& shape, std::size_t size) noexcept
        : scheme_{scheme},
          shape_{shape},
          size_{size},
          bytes_{static_cast<std::byte*>(std::calloc(detail::max(size, 1), 1))} {}

    [[no_unique_address]] Scheme scheme_;
    xq::shape shape_;
    std::size_t size_;
    std::unique_ptr<std::byte, freeing> bytes_;
};

inline namespace XQUANT_ISA {

template <detail::any_scheme Scheme, detail::dense Values>
result<quantized<Scheme>> compress(const Scheme& scheme, Values&& x) noexcept {
    const auto input = detail::reading(x);
    if (!input.status().ok()) return input.status();
    result<quantized<Scheme>> made = quantized<Scheme>::with_shape(input.shape(), scheme);
    if (!made.ok()) return made;
    if (const status done = compress(input, made.value()); !done.ok()) return done;
    return made;
}

template <detail::static_scheme Scheme, detail::dense Values>
result<quantized<Scheme>> compress(Values&& x) noexcept {
    return compress(Scheme{}, x);
}

}  // namespace XQUANT_ISA
}  // namespace xq
