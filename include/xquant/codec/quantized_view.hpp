// A compressed tensor in someone else's bytes, and what all holders of one can tell about it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "xquant/codec/walk/layout_for.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/facts.hpp"
#include "xquant/core/layout.hpp"
#include "xquant/core/packed_code.hpp"
#include "xquant/core/view.hpp"
#include "xquant/formats/bf16.hpp"
#include "xquant/formats/f16.hpp"

namespace xq {
namespace detail {

XQUANT_INLINE constexpr std::int32_t word_at(const std::byte* bytes, std::size_t index) noexcept {
    return packed_code(bytes, 2 * index, 16, false) | packed_code(bytes, 2 * index + 1, 16, false) << 16;
}

// Scales as they are stored, at any alignment, read as floats.
class stored_scales {
public:
    class iterator;

    constexpr stored_scales() noexcept = default;
    XQUANT_INLINE constexpr stored_scales(const std::byte* bytes, std::size_t count, scale_kind kind) noexcept
        : bytes_{bytes}, count_{count}, kind_{kind} {}

    [[nodiscard]] XQUANT_INLINE constexpr std::size_t size() const noexcept { return count_; }
    XQUANT_INLINE constexpr float operator[](std::size_t block) const noexcept {
        if (block >= count_) trap();
        switch (kind_) {
            case scale_kind::f16:
                return f16::decode(packed_code(bytes_, block, 16, false));
            case scale_kind::bf16:
                return bf16::decode(packed_code(bytes_, block, 16, false));
            case scale_kind::power_of_two:
                return power_of_two::decode(packed_code(bytes_, block, 8, false));
            default:
                return float_of(word_at(bytes_, block));
        }
    }
    [[nodiscard]] XQUANT_INLINE constexpr iterator begin() const noexcept;
    [[nodiscard]] XQUANT_INLINE constexpr iterator end() const noexcept;

private:
    const std::byte* bytes_ = nullptr;
    std::size_t count_ = 0;
    scale_kind kind_ = scale_kind::f32;
};

class stored_scales::iterator {
public:
    using iterator_category = std::input_iterator_tag;
    using value_type = float;
    using reference = float;
    using pointer = void;
    using difference_type = std::ptrdiff_t;

    constexpr iterator() noexcept = default;
    XQUANT_INLINE constexpr iterator(const stored_scales& all, std::size_t block) noexcept : all_{all}, block_{block} {}

    XQUANT_INLINE constexpr float operator*() const noexcept { return all_[block_]; }
    XQUANT_INLINE constexpr iterator& operator++() noexcept { return ++block_, *this; }
    XQUANT_INLINE constexpr iterator operator++(int) noexcept { return {all_, block_++}; }
    XQUANT_INLINE constexpr bool operator==(const iterator& other) const noexcept { return block_ == other.block_; }

private:
    stored_scales all_;
    std::size_t block_ = 0;
};

XQUANT_INLINE constexpr stored_scales::iterator stored_scales::begin() const noexcept { return {*this, 0}; }
XQUANT_INLINE constexpr stored_scales::iterator stored_scales::end() const noexcept { return {*this, count_}; }

template <class Scheme>
struct usual_params : std::type_identity<params> {};
template <scaled_scheme Scheme>
struct usual_params<Scheme> : std::type_identity<typename Scheme::params_type> {};

// Holder has scheme(), shape() and bytes(). Asking one whose status() is a failure, or for an element past the end,
// traps.
template <class Holder, class Scheme>
class compressed_tensor_queries {
public:
    using scheme_type = Scheme;

    // Why a routine would refuse this tensor.
    XQUANT_INLINE constexpr xq::status status() const noexcept { return checked_layout(self()).status(); }

    [[nodiscard]] XQUANT_INLINE constexpr xq::layout layout() const noexcept { return checked_layout(self()).value(); }

    [[nodiscard]] XQUANT_INLINE constexpr std::span<const std::byte> packed_codes() const noexcept {
        return self().bytes().first(layout().code_bytes);
    }

    // The rest is not for block formats.
    [[nodiscard]] XQUANT_INLINE constexpr stored_scales scales() const noexcept
        requires(!block_format<Scheme>)
    {
        const xq::layout cut = sections();
        return {self().bytes().data() + cut.code_bytes, cut.param_shape.size(), stored_scale(self().scheme())};
    }

    [[nodiscard]] XQUANT_INLINE constexpr auto code(std::size_t element) const noexcept
        requires(!block_format<Scheme>)
    {
        if (element >= sections().shape.size()) trap();
        const std::int32_t stored =
            packed_code(self().bytes().data(), element, self().scheme().bits, self().scheme().q_min < 0);
        if constexpr (scaled_scheme<Scheme>)
            return static_cast<typename Scheme::code_type>(stored);
        else
            return stored;
    }

    template <block_params Params = typename usual_params<Scheme>::type>
    [[nodiscard]] XQUANT_INLINE constexpr Params params_at(std::size_t element) const noexcept
        requires(!block_format<Scheme>)
    {
        const xq::layout cut = sections();
        const auto& scheme = self().scheme();
        if (element >= cut.shape.size() || param_kind_of(scheme) != kind_of<Params>) trap();
        const std::size_t block = cut.block_at(element);
        const std::byte* const zero_points = self().bytes().data() + cut.code_bytes + cut.scale_bytes;
        params words{scales()[block], default_zero_point(scheme)};
        if (const int bits = zero_point_bits(scheme); bits != 0) {
            words.zero_point =
                bits == 32 ? word_at(zero_points, block) : packed_code(zero_points, block, bits, scheme.q_min < 0);
        }
        return from_words<Params>(words);
    }

private:
    friend Holder;
    constexpr compressed_tensor_queries() noexcept = default;

    [[nodiscard]] XQUANT_INLINE constexpr const Holder& self() const noexcept {
        return static_cast<const Holder&>(*this);
    }
    [[nodiscard]] XQUANT_INLINE constexpr xq::layout sections() const noexcept {
        if (blocks_of(self().scheme()).size != 0) trap();
        return layout();
    }
};

template <class Holder>
concept holder = std::is_base_of_v<compressed_tensor_queries<Holder, typename Holder::scheme_type>, Holder>;

}  // namespace detail

template <detail::any_scheme Scheme>
class quantized_view : public detail::compressed_tensor_queries<quantized_view<Scheme>, Scheme> {
public:
    template <detail::range_of<const std::byte> Bytes>
    XQUANT_INLINE constexpr quantized_view(const Scheme& scheme, Bytes&& bytes, const xq::shape& shape) noexcept
        : scheme_{scheme}, bytes_{bytes}, shape_{shape} {}

    template <detail::range_of<const std::byte> Bytes>
        requires detail::static_scheme<Scheme>
    XQUANT_INLINE constexpr quantized_view(Bytes&& bytes, const xq::shape& shape) noexcept
        : bytes_{bytes}, shape_{shape} {}

    template <detail::holder Holder>
        requires std::is_same_v<typename Holder::scheme_type, Scheme>
    // NOLINTNEXTLINE(google-explicit-constructor): as a string gives a string_view
    XQUANT_INLINE constexpr quantized_view(const Holder& holder) noexcept
        : scheme_{holder.scheme()}, bytes_{holder.bytes()}, shape_{holder.shape()} {}
    template <detail::holder Holder>
        requires(!std::is_same_v<Holder, quantized_view>)
    quantized_view(const Holder&& temporary) = delete;

    [[nodiscard]] XQUANT_INLINE constexpr const Scheme& scheme() const noexcept { return scheme_; }
    [[nodiscard]] XQUANT_INLINE constexpr const xq::shape& shape() const noexcept { return shape_; }
    [[nodiscard]] XQUANT_INLINE constexpr std::span<const std::byte> bytes() const noexcept { return bytes_; }

private:
    [[no_unique_address]] Scheme scheme_{};
    std::span<const std::byte> bytes_;
    xq::shape shape_;
};

template <detail::holder Holder>
quantized_view(const Holder&) -> quantized_view<typename Holder::scheme_type>;

}  // namespace xq
