// Values as C and C++ spell them. Nothing else of a model reaches the source, and its names only inside comments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/host/text.hpp"
#include "xquant/ops/integer/fields.hpp"

namespace xq::detail::firmware {

inline constexpr std::string_view identifier_characters =
    "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

// Of C23 and C++20, between spaces.
inline constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class compl"
    " concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default"
    " delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long"
    " mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using"
    " virtual void volatile wchar_t while xor xor_eq ";

inline std::string upper_case(std::string text) {
    for (char& c : text) {
        if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
    }
    return text;
}

// For a `//` comment. No character is left that could end a comment, join two lines or be part of a trigraph.
inline std::string comment_name(std::string_view name) {
    constexpr std::size_t longest = 72;
    std::string shown{name.substr(0, longest)};
    for (char& c : shown) {
        const bool is_plain = identifier_characters.contains(c) || std::string_view{" ./:+-"}.contains(c);
        if (!is_plain) c = '_';
    }
    return '"' + shown + (name.size() > longest ? "\"..." : "\"");
}

// Of a finite value. It parses back to the same bits.
inline std::string literal(float value) {
    const std::string digits = float_text(value);
    return digits + (digits.find_first_of(".e") == std::string::npos ? ".0F" : "F");
}

inline std::string literal(const shape& extents) { return "{" + join_numbers(extents, ", ") + "}"; }

inline std::string c_type(integer_type type) { return std::string{name_of(element_for(type))} + "_t"; }

// The source has `using enum xq::integer_type`.
inline std::string literal(integer_type type) { return std::string{name_of(element_for(type))}; }

inline std::string literal(const activation& codes) {
    if (codes.type == integer_type::int32) return "{int32}";
    std::string text =
        "{" + literal(codes.type) + ", " + literal(codes.scale) + ", " + std::to_string(codes.zero_point);
    const integer::codes ends = integer::output_codes(codes);
    const integer::codes all = integer::input_codes(codes);
    if (ends.low != all.low || ends.high != all.high)
        text += ", " + std::to_string(ends.low + ends.zero_point) + ", " + std::to_string(ends.high + ends.zero_point);
    return text + "}";
}

// With the fields that differ from their defaults.
inline std::string literal(const window& slide) {
    std::vector<std::string> fields;
    const auto pair = [&](const std::string& field, const std::size_t (&given)[2], std::size_t usual) {
        if (given[0] != usual || given[1] != usual) fields.push_back("." + field + literal(shape{given[0], given[1]}));
    };
    pair("stride", slide.stride, 1);
    pair("dilation", slide.dilation, 1);
    pair("before", slide.before, 0);
    pair("after", slide.after, 0);
    if (slide.padding == padding::valid) fields.emplace_back(".padding = xq::padding::valid");
    if (slide.padding == padding::same) fields.emplace_back(".padding = xq::padding::same");
    if (slide.padding == padding::same_lower) fields.emplace_back(".padding = xq::padding::same_lower");
    pair("output_padding", slide.output_padding, 0);
    if (slide.ceil_mode) fields.emplace_back(".ceil_mode = true");
    return "{" + join(fields, ", ") + "}";
}

// As a plan_ function's template argument.
inline std::string literal(requantize_mode rounding) {
    if (rounding == requantize_mode::single_rounding) return {};
    return rounding == requantize_mode::double_rounding ? "<xq::double_rounding>" : "<xq::float_rounding>";
}

// As a string literal, which compilers read many times faster than a list of numbers. It ends in one more byte.
inline std::string string_literal(std::span<const std::byte> bytes) {
    constexpr std::size_t line = 28;
    std::string text;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        if (i % line == 0) text += i == 0 ? "\n    \"" : "\"\n    \"";
        text += '\\';
        for (const unsigned shift : {6U, 3U, 0U}) text += "01234567"[std::to_integer<unsigned>(bytes[i]) >> shift & 7U];
    }
    return text + '"';
}

// A braced list, in lines that fit a screen.
class list_text {
public:
    void add(const std::string& element) {
        constexpr std::size_t widest = 112;
        if (!text_.empty()) text_ += ',';
        if (text_.size() - line_start_ + element.size() > widest) {
            text_ += "\n    ";
            line_start_ = text_.size();
        } else if (!text_.empty()) {
            text_ += ' ';
        }
        text_ += element;
    }

    [[nodiscard]] std::string text() const { return text_.size() <= 60 ? "{" + text_ + "}" : "{\n    " + text_ + "}"; }

private:
    std::string text_;
    std::size_t line_start_ = 0;
};

}  // namespace xq::detail::firmware
