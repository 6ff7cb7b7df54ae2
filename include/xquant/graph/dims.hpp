// Shapes as far as they are known before a run. Nothing here allocates.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>

#include "xquant/core/shape.hpp"
#include "xquant/graph/element_type.hpp"

namespace xq {

// An integer that is known, or named by one of the graph's symbols, or unknown.
class dim {
public:
    constexpr dim() = default;
    template <std::integral T>
    // NOLINTNEXTLINE(google-explicit-constructor): lists of dimensions read as numbers
    constexpr dim(T known) : code_{static_cast<std::int64_t>(known)} {
        if (!this->known()) code_ = unknown_code + 1;  // So far below zero, only an end of a slice, which is clamped.
    }
    static constexpr dim symbolic(std::uint32_t symbol) {
        dim made;
        made.code_ = unknown_code - 1 - symbol;
        return made;
    }
    // The lesser of a symbol and some positive number, as a slice leaves it. It counts as unknown, but it broadcasts
    // with its symbol to that symbol.
    [[nodiscard]] constexpr dim capped() const { return is_symbol() ? symbolic(symbol() + max_symbols) : dim{}; }

    [[nodiscard]] constexpr bool known() const { return code_ > unknown_code || code_ < last_symbol_code; }
    [[nodiscard]] constexpr bool is_symbol() const {
        return code_ < unknown_code && code_ >= unknown_code - max_symbols;
    }
    // Only of one that is known.
    [[nodiscard]] constexpr std::int64_t value() const { return code_; }
    [[nodiscard]] constexpr std::size_t size() const { return static_cast<std::size_t>(code_); }
    [[nodiscard]] constexpr std::uint32_t symbol() const {
        return static_cast<std::uint32_t>(unknown_code - 1 - code_);
    }

    // The same knowledge, so two unknowns are equal. About the numbers themselves, ask `same` or `differ`.
    friend constexpr bool operator==(dim, dim) = default;
    friend constexpr bool same(dim a, dim b) { return a == b && (a.known() || a.is_symbol()); }
    friend constexpr bool differ(dim a, dim b) { return a.known() && b.known() && a != b; }

    // A result that overflows is unknown.
    friend constexpr dim operator+(dim a, dim b) {
        if (a == 0 || b == 0) return a == 0 ? b : a;
        return a.known() && b.known() && !__builtin_add_overflow(a.code_, b.code_, &a.code_) ? a.code_ : dim{};
    }
    friend constexpr dim operator-(dim a, dim b) { return same(a, b) ? 0 : a + b * -1; }
    friend constexpr dim operator*(dim a, dim b) {
        if (a == 0 || b == 0) return 0;
        if (a == 1 || b == 1) return a == 1 ? b : a;
        return a.known() && b.known() && !__builtin_mul_overflow(a.code_, b.code_, &a.code_) ? a.code_ : dim{};
    }
    // Towards zero.
    friend constexpr dim operator/(dim a, dim b) {
        if (b == 1 || b == -1) return a * b;
        return a.known() && b.known() && b != 0 ? a.code_ / b.code_ : dim{};
    }

private:
    static constexpr std::int64_t unknown_code = -(std::int64_t{3} << 60U);
    static constexpr std::uint32_t max_symbols = 1U << 31U;
    static constexpr std::int64_t last_symbol_code = unknown_code - (std::int64_t{1} << 32U);

    std::int64_t code_ = unknown_code;
};

// Up to shape::max_rank dimensions. With more, the rank counts as unknown.
class dims {
public:
    constexpr dims() = default;
    constexpr dims(std::initializer_list<dim> list) {
        for (const dim next : list) push_back(next);
    }
    // NOLINTNEXTLINE(google-explicit-constructor): a shape is the case where all is known
    constexpr dims(const xq::shape& known) {
        for (const std::size_t next : known) push_back(next);
    }
    static constexpr dims unranked() { return filled(xq::shape::max_rank + 1); }
    static constexpr dims filled(std::size_t rank, dim each = {}) {
        dims made;
        for (std::size_t axis = 0; axis < rank && made.ranked(); ++axis) made.push_back(each);
        return made;
    }

    constexpr void push_back(dim next) {
        if (ranked_ && rank_ < xq::shape::max_rank) {
            dims_[rank_++] = next;
        } else {
            *this = {};
            ranked_ = false;
        }
    }

    [[nodiscard]] constexpr bool ranked() const { return ranked_; }
    [[nodiscard]] constexpr std::size_t rank() const { return rank_; }
    [[nodiscard]] constexpr const dim* begin() const { return dims_.data(); }
    [[nodiscard]] constexpr const dim* end() const { return dims_.data() + rank_; }

    // Where an axis lies, counting a negative one from the end. Nothing if there is no such axis.
    [[nodiscard]] constexpr std::optional<std::size_t> axis(std::int64_t given) const {
        if (given < -rank_ || given >= rank_) return std::nullopt;
        return static_cast<std::size_t>(given < 0 ? given + rank_ : given);
    }
    constexpr dim& operator[](std::integral auto given) { return dims_[slot(static_cast<std::int64_t>(given))]; }
    constexpr dim operator[](std::integral auto given) const { return dims_[slot(static_cast<std::int64_t>(given))]; }

    // The product of the dimensions from `first` up to `last`.
    [[nodiscard]] constexpr dim size(std::size_t first = 0, std::size_t last = xq::shape::max_rank) const {
        dim product = ranked_ ? 1 : dim{};
        for (std::size_t at = first; at < last && at < rank_; ++at) product = product * dims_[at];
        return product;
    }

    [[nodiscard]] constexpr bool known() const {
        bool all = ranked_;
        for (const dim each : *this) all = all && each.known();
        return all;
    }
    // Not valid unless all is known.
    [[nodiscard]] constexpr xq::shape shape() const {
        xq::shape made = ranked_ ? xq::shape{} : xq::shape::invalid();
        for (const dim each : *this) made.push_back(each.value());
        return made;
    }

    friend constexpr bool operator==(const dims&, const dims&) = default;
    friend constexpr bool same(const dims& a, const dims& b) {
        bool all = a.ranked_ && a == b;
        for (const dim each : a) all = all && same(each, each);
        return all;
    }
    friend constexpr bool differ(const dims& a, const dims& b) {
        bool any = a.rank_ != b.rank_;
        for (std::size_t at = 0; at < a.rank(); ++at) any = any || differ(a[at], b[at]);
        return any && a.ranked_ && b.ranked_;
    }

private:
    [[nodiscard]] constexpr std::size_t slot(std::int64_t given) const {
        return static_cast<std::size_t>(given < 0 ? given + rank_ : given) % xq::shape::max_rank;
    }

    std::array<dim, xq::shape::max_rank> dims_{};
    std::uint8_t rank_ = 0;
    bool ranked_ = true;
};

struct tensor_type {
    element_type element = element_type::undefined;
    dims shape = dims::unranked();
    // The elements of a small integer tensor that was computed from shapes. Unranked where they are not followed.
    dims contents = dims::unranked();

    friend constexpr bool operator==(const tensor_type&, const tensor_type&) = default;
};

}  // namespace xq
