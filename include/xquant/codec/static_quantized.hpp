// A compressed tensor that is nothing but its bytes, so that a constant one lands in flash.
#pragma once

#include <cstddef>
#include <span>

#include "xquant/codec/compress.hpp"
#include "xquant/codec/quantized_view.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/layout.hpp"

namespace xq {

template <detail::static_scheme Scheme, std::size_t... Extents>
class static_quantized : public detail::compressed_tensor_queries<static_quantized<Scheme, Extents...>, Scheme> {
    static_assert(((Extents != 0) && ...) && compressed_bytes<Scheme>({Extents...}) != 0,
                  "xq::static_quantized: the extents must hold some elements, and be a shape that the scheme takes");

public:
    constexpr static_quantized() noexcept = default;

    [[nodiscard]] XQUANT_INLINE static constexpr Scheme scheme() noexcept { return {}; }
    [[nodiscard]] XQUANT_INLINE static constexpr xq::shape shape() noexcept { return {Extents...}; }
    [[nodiscard]] XQUANT_INLINE constexpr std::span<const std::byte> bytes() const noexcept { return bytes_; }
    [[nodiscard]] XQUANT_INLINE constexpr std::span<std::byte> writable_bytes() noexcept { return bytes_; }

private:
    std::byte bytes_[detail::max(compressed_bytes<Scheme>({Extents...}), 1)]{};
};

namespace detail {

// Not constexpr, so that reaching it stops the build with its name in the message.
inline void xquant_cannot_compress_this_input(const char* /*reason*/) noexcept {}

}  // namespace detail

inline namespace XQUANT_ISA {

// Into storage that exists. x has its shape, or is flat with as many elements.
template <detail::dense Values, detail::holder Holder>
    requires requires(Holder& q) { q.writable_bytes(); }
constexpr status compress(Values&& x, Holder& q, part share = {}) noexcept {
    const auto input = detail::reading(x);
    if (const status fits = detail::check_shape(input, q.shape()); !fits.ok()) return fits;
    return compress_into(q.scheme(), view{input.data(), q.shape()}, q.writable_bytes(), share);
}

template <detail::static_scheme Scheme, std::size_t... Extents, detail::dense Values>
consteval static_quantized<Scheme, Extents...> compress_static(const Values& x) noexcept {
    static_quantized<Scheme, Extents...> q;
    if (const status done = compress(x, q); !done.ok()) detail::xquant_cannot_compress_this_input(done.message());
    return q;
}

}  // namespace XQUANT_ISA
}  // namespace xq
