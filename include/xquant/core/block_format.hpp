// A block format is a whole scheme with a layout of its own: each run of so many values along the last axis becomes so
// many bytes.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"

namespace xq {

template <class F>
concept block_format = requires {
    { F::block_size } -> std::convertible_to<std::size_t>;
    { F::block_bytes } -> std::convertible_to<std::size_t>;
};

namespace detail {

// One of ggml's, which a descriptor can name.
template <class F>
concept from_ggml = block_format<F> && requires { F::gguf.file_type; };

struct block_extent {
    std::size_t size = 0;
    std::size_t bytes = 0;
};

}  // namespace detail

// One of ggml's formats as a value, or none. It is made from the format's type, so it always names one that exists.
class block_kind {
public:
    static const block_kind none;

    XQUANT_INLINE constexpr block_kind() noexcept = default;
    template <detail::from_ggml Format>
    XQUANT_INLINE constexpr block_kind(Format /*format*/) noexcept  // NOLINT(google-explicit-constructor)
        : gguf_type_{Format::gguf.type}, size_{Format::block_size}, bytes_{Format::block_bytes} {}

    [[nodiscard]] XQUANT_INLINE constexpr std::size_t block_size() const noexcept { return size_; }
    [[nodiscard]] XQUANT_INLINE constexpr std::size_t block_bytes() const noexcept { return bytes_; }

    XQUANT_INLINE friend constexpr bool operator==(block_kind a, block_kind b) noexcept {
        return a.gguf_type_ == b.gguf_type_;
    }

private:
    std::uint16_t gguf_type_ = 0;  // in GGUF, 0 is plain floats
    std::uint16_t size_ = 0;
    std::uint16_t bytes_ = 0;
};

inline constexpr block_kind block_kind::none{};

namespace detail {

XQUANT_INLINE constexpr block_extent extent_of(block_kind kind) noexcept {
    return {kind.block_size(), kind.block_bytes()};
}

// What GGUF files call a format.
struct gguf_facts {
    const char* name;  // in lower case, it is the scheme's text
    std::uint16_t type;
    std::uint32_t file_type;  // general.file_type of a file that is mostly of this type
    block_kind fallback{};    // for rows that are not whole blocks, as llama-quantize chooses
};

}  // namespace detail
}  // namespace xq
