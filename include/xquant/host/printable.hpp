// Text from a file or a command line, made safe to show: it cannot end the line, move the cursor or reorder what
// stands around it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace xq {
namespace detail {

struct utf8_character {
    std::uint32_t code_point = 0;
    std::size_t bytes = 0;  // 0: not UTF-8
};

inline utf8_character first_character(std::string_view text) {
    const std::uint32_t lead = static_cast<unsigned char>(text.front());
    if (lead < 0x80) return {lead, 1};
    if (lead < 0xC2 || lead > 0xF4) return {};
    const std::size_t bytes = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
    if (text.size() < bytes) return {};
    std::uint32_t code_point = lead & (0x7FU >> bytes);
    for (const char next : text.substr(1, bytes - 1)) {
        if ((static_cast<unsigned char>(next) & 0xC0U) != 0x80) return {};
        code_point = (code_point << 6U) | (static_cast<unsigned char>(next) & 0x3FU);
    }
    const bool overlong = (bytes == 3 && code_point < 0x800) || (bytes == 4 && code_point < 0x10000);
    const bool surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;
    if (overlong || surrogate || code_point > 0x10FFFF) return {};
    return {code_point, bytes};
}

// Control characters, line separators, and the invisible marks that set the direction of text.
constexpr bool steers_a_terminal(std::uint32_t c) {
    return c < 0x20 || (c >= 0x7F && c <= 0x9F) || c == 0x61C || c == 0x200E || c == 0x200F ||
           (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069) || c == 0xFEFF;
}

inline std::string hexadecimal(std::uint32_t value, std::size_t digits) {
    std::string text(digits, '0');
    for (std::size_t i = digits; i-- > 0; value >>= 4U) text[i] = "0123456789abcdef"[value & 0xFU];
    return text;
}

// Such characters become \u001b, and bytes that are not UTF-8 become \xff. A second application changes nothing.
inline std::string printable(std::string_view text) {
    std::string shown;
    while (!text.empty()) {
        const auto [code_point, bytes] = first_character(text);
        if (bytes == 0) {
            shown += "\\x" + hexadecimal(static_cast<unsigned char>(text.front()), 2);
        } else if (steers_a_terminal(code_point)) {
            shown += "\\u" + hexadecimal(code_point, 4);
        } else {
            shown += text.substr(0, bytes);
        }
        text.remove_prefix(std::max<std::size_t>(bytes, 1));
    }
    return shown;
}

// In double quotes, so that an empty name shows, and cut short where it would drown a message.
inline std::string in_quotes(std::string_view text, std::size_t longest = 200) {
    std::string escaped = "\"";
    for (const char c : text.substr(0, longest)) {
        if (c == '"' || c == '\\') escaped += '\\';
        escaped += c;
    }
    return printable(escaped) + (text.size() > longest ? "\"..." : "\"");
}

}  // namespace detail

// Public too, since the names in a report are as their file had them.
using detail::in_quotes;
using detail::printable;

}  // namespace xq
