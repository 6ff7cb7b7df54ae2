// A descriptor as text: FORMAT[,OPTION]..., such as "int4,group=32". Files store this text, so what a word means never
// changes. A new word is a row in format_words.hpp or option_words.hpp.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "xquant/core/descriptor.hpp"
#include "xquant/host/error.hpp"
#include "xquant/host/file_limits.hpp"
#include "xquant/host/format_words.hpp"
#include "xquant/host/option_words.hpp"
#include "xquant/host/text.hpp"

namespace xq {

// The granularity of a scheme whose text names none: a scale for each output channel.
inline constexpr tiling weight_tiling{tiling_kind::channel, 0};

// The words that a scheme's text may hold, for a program's help.
inline std::string scheme_words() {
    std::string text = "the formats are";
    for (const auto& family : detail::format_families) text.append(" ").append(family.usage).append(",");
    for (const auto& named : detail::named_formats()) text.append(" ").append(named.name).append(",");
    text.back() = ';';
    text += " the options are";
    for (const auto& option : detail::option_table) text.append(" ").append(option.usage).append(",");
    text.pop_back();
    return text;
}

namespace detail {

using word_list = std::vector<std::string_view>;

inline std::string_view key_of(std::string_view word) { return trim(word.substr(0, word.find('='))); }

// What the word decides; empty if it is unknown.
inline std::string_view setting_of(std::string_view word) {
    for (const option_words& option : option_table) {
        if (option.key() == key_of(word)) return option.setting;
    }
    return family_of(word) != nullptr || read_format(word) ? "format" : "";
}

inline error check_words(const word_list& words) {
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::string setting{setting_of(words[i])};
        if (words[i].empty()) return error{"a word is missing; " + scheme_words()};
        if (setting.empty()) return error{in_quotes(words[i]) + " is unknown; " + scheme_words()};
        for (std::size_t before = 0; before < i; ++before) {
            if (setting_of(words[before]) != setting) continue;
            return error{in_quotes(words[before]) + " and " + in_quotes(words[i]) + " both set the " + setting};
        }
    }
    return {};
}

inline error apply_format(descriptor& d, const word_list& words) {
    for (const std::string_view word : words) {
        if (setting_of(word) != "format") continue;
        const auto format = read_format(word);
        if (!format) {
            const std::string usage{family_of(word)->usage};
            return error{"write " + usage + ", and a comma before each option"}.within(in_quotes(word));
        }
        d = *format;
        if (d.blocks != block_kind::none && words.size() > 1) return error{in_quotes(word) + " takes no options"};
        return {};
    }
    return error{"it names no format, such as int8"};
}

inline error apply_option(descriptor& d, const option_words& option, std::string_view word) {
    const auto equals = word.find('=');
    const bool has_value = equals != std::string_view::npos;
    const bool well_formed = has_value == option.takes_value();
    if (well_formed && option.apply(d, has_value ? trim(word.substr(equals + 1)) : "")) return {};
    const bool by_rule = well_formed && !option.rule.empty();
    return error{by_rule ? std::string{option.rule} : "write " + std::string{option.usage}}.within(in_quotes(word));
}

inline error apply_words(descriptor& d, const word_list& words, const tiling& usual) {
    XQUANT_TRY(check_words(words));
    XQUANT_TRY(apply_format(d, words));
    if (!is_preset(d)) d.granularity = usual;
    for (const option_words& option : option_table) {
        for (const std::string_view word : words) {
            if (key_of(word) != option.key()) continue;
            XQUANT_TRY(apply_option(d, option, word));
        }
    }
    return d.valid() ? error{} : error{d.flaw()};
}

// The format's word, then the options in which the scheme differs from it. Empty if that is no format.
inline std::vector<std::string> spell_from(const std::string& format_word, const descriptor& scheme) {
    const auto format = read_format(format_word);
    if (!format) return {};
    std::vector<std::string> words{format_word};
    for (const option_words& option : option_table) {
        const auto value = option.spell(scheme);
        const bool has_no_default = option.setting == "granularity" && !is_preset(*format);
        if (!value || (value == option.spell(*format) && !has_no_default)) continue;
        words.push_back(std::string{option.key()} + (option.takes_value() ? "=" : "") + *value);
    }
    return words;
}

}  // namespace detail

// The words come in any order and letter case, with or without spaces around them.
inline result<descriptor, error> parse_scheme(std::string_view text, const tiling& usual = weight_tiling) {
    if (text.size() > detail::file_limits::scheme_bytes)
        return error{"scheme " + detail::in_quotes(text) + " is too long"};
    descriptor scheme;
    const std::string lower = detail::lower_case(text);
    const error failure = detail::apply_words(scheme, detail::split(lower, ','), usual);
    if (!failure.ok()) return failure.within("scheme " + detail::in_quotes(text));
    return scheme;
}

// The one canonical text: the fewest words that parse back to `scheme`, whatever the usual granularity.
inline result<std::string, error> scheme_text(const descriptor& scheme) {
    if (!scheme.valid()) return error{scheme.flaw()};
    std::vector<std::string> best;
    for (const std::string& format_word : detail::format_candidates(scheme)) {
        const auto words = detail::spell_from(format_word, scheme);
        if (words.empty() || (!best.empty() && best.size() <= words.size())) continue;
        const auto parsed = parse_scheme(detail::join(words, ","));
        if (parsed.ok() && parsed.value() == scheme) best = words;
    }
    if (best.empty()) return error{"the scheme has no text: no words name its format or its options"};
    return detail::join(best, ",");
}

}  // namespace xq
