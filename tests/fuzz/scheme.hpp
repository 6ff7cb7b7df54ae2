// Fuzzes a scheme's text: what parses has one canonical text, which parses back to it.
#pragma once

#include <array>
#include <string>

#include "fuzz/target.hpp"
#include "xquant/host/scheme_text.hpp"

namespace fuzz {

inline strings scheme_seeds() {
    strings seeds{"int4,group=32", " UINT8 , Tensor", "int8,channel=-1", xq::scheme_words()};
    for (const auto& named : xq::detail::named_formats()) seeds.emplace_back(named.name);
    for (const auto& family : xq::detail::format_families) seeds.emplace_back(family.usage);
    for (const auto& option : xq::detail::option_table) {
        const std::string start = "uint4," + std::string{option.key()};
        seeds.insert(seeds.end(), {start, start + "=2", "int8," + std::string{option.usage}});
    }
    return seeds;
}

inline bool feed_scheme(const std::string& text) {
    const auto scheme = xq::parse_scheme(text);
    if (!succeeded(scheme.status())) return false;
    const auto canonical = xq::scheme_text(scheme.value());
    expect_ok(canonical.status(), "spelling the scheme");
    const auto again = xq::parse_scheme(canonical.value(), {});
    expect(again.ok() && again.value() == scheme.value(), canonical.value() + " is another scheme");
    return true;
}

inline constexpr std::array scheme_targets{target{"scheme", scheme_seeds, feed_scheme}};

}  // namespace fuzz
