// Small jobs on ASCII text, the same in every locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace xq::detail {

inline constexpr std::string_view spaces = " \t\r\n";

inline std::string_view trim(std::string_view text) {
    const std::size_t first = text.find_first_not_of(spaces);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(spaces) + 1 - first);
}

// Each piece is trimmed, and empty ones are kept.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
        end = text.find(separator);
        pieces.push_back(trim(text.substr(0, end)));
    }
    return pieces;
}

inline std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
    std::string text;
    for (std::size_t i = 0; i < pieces.size(); ++i) text.append(i == 0 ? "" : separator).append(pieces[i]);
    return text;
}

std::string join_numbers(const auto& numbers, std::string_view separator) {
    std::string text;
    for (const auto number : numbers) text.append(text.empty() ? "" : separator).append(std::to_string(number));
    return text;
}

inline std::string shape_text(const auto& extents) { return "[" + join_numbers(extents, ", ") + "]"; }

// It sorts them.
inline std::optional<std::string_view> repeated_name(std::vector<std::string_view>& names) {
    std::sort(names.begin(), names.end());
    const auto twice = std::adjacent_find(names.begin(), names.end());
    return twice == names.end() ? std::nullopt : std::optional{*twice};
}

constexpr char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

inline std::string lower_case(std::string_view text) {
    std::string lower{text};
    for (char& c : lower) c = lower_case(c);
    return lower;
}

// Nothing unless the whole text is a decimal number that the type holds.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
    Number number{};
    const char* begin = text.data();  // NOLINT(bugprone-suspicious-stringview-data-usage): its end goes with it
    const char* end = begin + text.size();
    const auto [stop, failure] = std::from_chars(begin, end, number);
    if (failure != std::errc{} || stop != end) return std::nullopt;
    return number;
}

template <std::integral Integer>
std::optional<Integer> parse_integer(std::string_view text) {
    return parse_number<Integer>(text);
}

// Refuses "nan" and "inf" too.
inline std::optional<float> parse_float(std::string_view text) {
    const std::optional<float> number = parse_number<float>(text);
    return number && std::isfinite(*number) ? number : std::nullopt;
}

// The shortest text that parses back to the same float.
inline std::string float_text(float value) {
    std::string text(24, ' ');
    text.resize(
        static_cast<std::size_t>(std::to_chars(text.data(), text.data() + text.size(), value).ptr - text.data()));
    return text;
}

}  // namespace xq::detail
