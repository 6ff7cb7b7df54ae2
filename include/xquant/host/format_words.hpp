// The word that names a scheme's format. It gives a descriptor with that format's defaults, which options then change.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "xquant/codec/ggml/formats.hpp"
#include "xquant/core/descriptor.hpp"
#include "xquant/core/type_list.hpp"
#include "xquant/formats/code_books.hpp"
#include "xquant/formats/small_floats.hpp"
#include "xquant/host/text.hpp"

namespace xq::detail {

inline descriptor of_integers(std::int32_t q_min, std::int32_t q_max) {
    return {.mapping = q_min < 0 ? mapping_kind::symmetric : mapping_kind::asymmetric,
            .bits = 32 - std::countl_zero(static_cast<std::uint32_t>(q_max - q_min)),
            .q_min = q_min,
            .q_max = q_max};
}

inline descriptor of_floats(const float_layout& layout) {
    const int bits = 1 + layout.exponent_bits + layout.mantissa_bits;
    return {.bits = bits, .q_min = 0, .q_max = (1 << bits) - 1, .format = format_kind::small_float, .floats = layout};
}

inline descriptor of_book(std::span<const float> values) {
    const code_table book{values};
    return {.bits = book.bits(),
            .q_min = 0,
            .q_max = static_cast<std::int32_t>(values.size()) - 1,
            .format = format_kind::code_book,
            .book = book};
}

inline descriptor by_mean(descriptor d) {
    d.mapping = mapping_kind::absmean;
    return d;
}

inline descriptor microscaled(descriptor d) {
    d.mapping = mapping_kind::shared_exponent;
    d.granularity = {tiling_kind::group, -1, {32}};
    d.scale = scale_kind::power_of_two;
    return d;
}

// Such a format brings its granularity with it.
inline bool is_preset(const descriptor& format) {
    return format.mapping == mapping_kind::shared_exponent || format.blocks != block_kind::none;
}

struct named_format {
    std::string_view name;
    descriptor format;
};

template <class Format>
inline constexpr auto block_word = [] {
    constexpr std::string_view name = Format::gguf.name;
    std::array<char, name.size() + 1> word{};
    for (std::size_t i = 0; i < name.size(); ++i) word[i] = lower_case(name[i]);
    return word;
}();

// Where two rows spell the same, the first is canonical.
template <class... Blocks>
auto named_formats(type_list<Blocks...> /*blocks*/) {
    return std::to_array<named_format>({
        {"fp8_e4m3", of_floats(fp8_e4m3::layout)},
        {"fp8_e5m2", of_floats(fp8_e5m2::layout)},
        {"fp6_e2m3", of_floats(fp6_e2m3::layout)},
        {"fp6_e3m2", of_floats(fp6_e3m2::layout)},
        {"fp4_e2m1", of_floats(fp4_e2m1::layout)},
        {"fp4", of_floats(fp4_e2m1::layout)},
        {"nf4", of_book(nf4_values)},
        {"binary", by_mean(of_book(binary_values))},
        {"ternary", by_mean(of_integers(-1, 1))},
        {"mxfp8_e4m3", microscaled(of_floats(fp8_e4m3::layout))},
        {"mxfp8_e5m2", microscaled(of_floats(fp8_e5m2::layout))},
        {"mxfp6_e2m3", microscaled(of_floats(fp6_e2m3::layout))},
        {"mxfp6_e3m2", microscaled(of_floats(fp6_e3m2::layout))},
        {"mxfp4_e2m1", microscaled(of_floats(fp4_e2m1::layout))},
        {"mxint8", microscaled({.q_min = -127, .format = format_kind::mx_int8})},
        {block_word<Blocks>.data(), {.blocks = Blocks{}}}...,
    });
}

inline auto named_formats() { return named_formats(ggml_formats{}); }

inline std::optional<std::int32_t> number_within(std::string_view text, std::int32_t least, std::int32_t most) {
    const auto number = parse_integer<std::int32_t>(text);
    return number && least <= *number && *number <= most ? number : std::nullopt;
}

inline std::optional<descriptor> read_book(std::string_view text) {
    if (!text.starts_with('=')) return std::nullopt;
    std::vector<float> values;
    for (const std::string_view word : split(text.substr(1), ':')) {
        const auto value = parse_float(word);
        if (!value) return std::nullopt;
        values.push_back(*value);
    }
    const descriptor made = of_book(values);
    return made.book.valid() ? std::optional{made} : std::nullopt;
}

// Formats that are spelled as a prefix and what follows it.
struct format_family {
    std::string_view prefix;
    std::string_view usage;
    std::optional<descriptor> (*read)(std::string_view rest);
    std::string (*spell)(const descriptor&);
};

inline constexpr auto format_families = std::to_array<format_family>({
    {"int", "int2 to int16",
     [](std::string_view rest) {
         const auto bits = number_within(rest, 2, 16);
         return bits ? std::optional{of_integers(-(1 << (*bits - 1)), (1 << (*bits - 1)) - 1)} : std::nullopt;
     },
     [](const descriptor& d) { return std::to_string(d.bits); }},
    {"uint", "uint2 to uint16",
     [](std::string_view rest) {
         const auto bits = number_within(rest, 2, 16);
         return bits ? std::optional{of_integers(0, (1 << *bits) - 1)} : std::nullopt;
     },
     [](const descriptor& d) { return std::to_string(d.bits); }},
    {"levels", "levels2 to levels65536",
     [](std::string_view rest) {
         const auto count = number_within(rest, 2, 65536);
         return count ? std::optional{of_integers(0, *count - 1)} : std::nullopt;
     },
     [](const descriptor& d) { return std::to_string(std::int64_t{d.q_max} + 1); }},
    {"book", "book=A:B:... (2 to 16 ascending numbers, the largest between 2^-16 and 2^16 in size)", read_book,
     [](const descriptor& d) {
         std::vector<std::string> words;
         for (const float value : d.book.values()) words.push_back(float_text(value));
         return '=' + join(words, ":");
     }},
});

inline const format_family* family_of(std::string_view word) {
    for (const format_family& family : format_families) {
        if (word.substr(0, word.find_first_of("0123456789= ")) == family.prefix) return &family;
    }
    return nullptr;
}

inline std::optional<descriptor> read_format(std::string_view word) {
    if (const format_family* family = family_of(word)) return family->read(trim(word.substr(family->prefix.size())));
    for (const auto& [name, format] : named_formats()) {
        if (name == word) return format;
    }
    return std::nullopt;
}

// The words that might name this descriptor's format, in order of preference.
inline std::vector<std::string> format_candidates(const descriptor& d) {
    std::vector<std::string> words;
    const auto add_families = [&] {
        for (const format_family& family : format_families)
            words.push_back(std::string{family.prefix} + family.spell(d));
    };
    const bool is_integer = d.format == format_kind::integer && d.blocks == block_kind::none;
    if (is_integer) add_families();
    for (const auto& [name, format] : named_formats()) {
        if (format.format == d.format && format.bits == d.bits && format.blocks == d.blocks) words.emplace_back(name);
    }
    if (!is_integer) add_families();
    return words;
}

}  // namespace xq::detail
