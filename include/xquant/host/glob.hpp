// The shell's patterns, over whole names: * is any bytes, ? any one, [a-c] or [!a-c] one of a set, and \ quotes the
// next.
#pragma once

#include <cstddef>
#include <string_view>

namespace xq::detail {

// How many bytes the glob's first item has if it takes `c`, or else 0. The item is not a star.
inline std::size_t item_taking(std::string_view glob, char c) {
    if (glob[0] == '\\' && glob.size() > 1) return glob[1] == c ? 2 : 0;
    const bool negated = glob.starts_with("[!") || glob.starts_with("[^");
    const std::size_t first = negated ? 2 : 1;
    const std::size_t close = glob[0] == '[' ? glob.find(']', first + 1) : std::string_view::npos;
    if (close == std::string_view::npos) return glob[0] == '?' || glob[0] == c ? 1 : 0;

    const auto rank = [](char each) { return static_cast<unsigned char>(each); };
    bool listed = false;
    for (std::size_t at = first; at < close; ++at) {
        const char low = glob[at];
        if (at + 2 < close && glob[at + 1] == '-') at += 2;
        listed = listed || (rank(low) <= rank(c) && rank(c) <= rank(glob[at]));
    }
    return listed != negated ? close + 1 : 0;
}

// A name matches itself even if it holds a glob's special characters.
inline bool matches(std::string_view glob, std::string_view name) {
    if (glob == name) return true;
    bool starred = false;  // On a mismatch, the last star takes one byte more.
    std::string_view after_star;
    std::string_view rest;
    while (!name.empty()) {
        if (glob.starts_with('*')) {
            starred = true;
            glob = after_star = glob.substr(1);
            rest = name;
        } else if (const std::size_t item = glob.empty() ? 0 : item_taking(glob, name[0])) {
            glob.remove_prefix(item);
            name.remove_prefix(1);
        } else if (starred) {
            glob = after_star;
            name = rest = rest.substr(1);
        } else {
            return false;
        }
    }
    return glob.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace xq::detail
