// Columns of text, and the numbers that go in them.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "xquant/host/printable.hpp"

namespace cli {

inline std::string fixed(double value, int decimals) {
    std::array<char, 400> text{};
    static_cast<void>(std::snprintf(text.data(), text.size(), "%.*f", decimals, value));
    return text.data();
}

inline std::string three_digits(double value) {
    std::array<char, 32> text{};
    static_cast<void>(std::snprintf(text.data(), text.size(), "%.3g", value));
    return text.data();
}

// The fewest digits that read back as the same float.
inline std::string exact(float value) {
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string shape_text(const auto& extents) {
    std::string text;
    for (const auto extent : extents) text.append(text.empty() ? "" : ", ").append(std::to_string(extent));
    return "[" + text + "]";
}

inline std::string size_text(std::uint64_t bytes) {
    if (bytes < 1000) return std::to_string(bytes) + " B";
    auto size = static_cast<double>(bytes) / 1000;
    std::string_view prefixes = "kMGTPE";
    while (size >= 999.95) {
        size /= 1000;
        prefixes.remove_prefix(1);
    }
    return fixed(size, 1) + " " + prefixes.front() + "B";
}

inline std::string counted(std::uint64_t count, const std::string& noun) {
    return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

// Quoted unless that adds nothing, so that no name passes for another or for a column.
inline std::string name_text(const std::string& name) {
    const std::string quoted = xq::in_quotes(name, name.size());
    return name.empty() || name.contains(' ') || quoted.size() != name.size() + 2 ? quoted : name;
}

using row = std::vector<std::string>;

// A heading that starts with '>' marks a column of numbers. Rows are made twice rather than kept, as there may be many.
inline void print_table(row headings, std::size_t row_count, const std::function<row(std::size_t)>& row_at) {
    constexpr std::size_t widest = 100;  // one long name does not stretch every line
    const auto width_of = [](const std::string& cell) {
        return static_cast<std::size_t>(std::ranges::count_if(cell, [](char c) { return (c & 0xC0) != 0x80; }));
    };
    std::vector<bool> to_the_right;
    std::vector<std::size_t> widths;
    for (std::string& heading : headings) {
        to_the_right.push_back(heading.starts_with('>'));
        if (to_the_right.back()) heading.erase(0, 1);
        widths.push_back(heading.size());
    }
    for (std::size_t i = 0; i < row_count; ++i) {
        const row cells = row_at(i);
        for (std::size_t c = 0; c < cells.size(); ++c) {
            if (width_of(cells[c]) <= widest) widths[c] = std::max(widths[c], width_of(cells[c]));
        }
    }
    for (std::size_t i = 0; i <= row_count; ++i) {
        const row cells = i == 0 ? headings : row_at(i - 1);
        std::string line;
        for (std::size_t c = 0; c < cells.size(); ++c) {
            const std::string padding(widths[c] - std::min(widths[c], width_of(cells[c])), ' ');
            line += (to_the_right[c] ? padding + cells[c] : cells[c] + padding) + "  ";
        }
        std::cout << line.erase(line.find_last_not_of(' ') + 1) << '\n';
    }
}

}  // namespace cli
