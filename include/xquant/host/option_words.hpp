// The words of a scheme's text that follow its format.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "xquant/core/descriptor.hpp"
#include "xquant/host/text.hpp"

namespace xq::detail {

// The names of an enumeration's values, in its order.
inline constexpr auto scale_words = std::to_array<std::string_view>({"f32", "f16", "bf16", "pow2"});
inline constexpr auto convention_words =
    std::to_array<std::string_view>({"onnx", "pytorch", "tflite", "paddle", "paddle_linear", "openvino"});

template <class Enum, std::size_t Count>
bool read_choice(std::string_view word, const std::array<std::string_view, Count>& words, Enum& choice) {
    for (std::size_t i = 0; i < Count; ++i) {
        if (words[i] != word) continue;
        choice = static_cast<Enum>(i);
        return true;
    }
    return false;
}

template <class Enum, std::size_t Count>
std::optional<std::string> spell_choice(Enum choice, const std::array<std::string_view, Count>& words) {
    return std::string{words.at(static_cast<std::size_t>(choice))};
}

inline bool read_axis(std::string_view text, int& axis) {
    constexpr auto axes = static_cast<int>(shape::max_rank);
    const auto number = parse_integer<int>(text);
    axis = number.value_or(0);
    return number && -axes <= axis && axis < axes;
}

inline bool read_extents(std::string_view text, tiling& granularity) {
    for (const auto word : split(text, 'x'))
        granularity.extents.push_back(parse_integer<std::size_t>(word).value_or(0));
    return granularity.valid();
}

struct option_words {
    std::string_view usage;    // the key, and after '=' what its value looks like
    std::string_view setting;  // options with the same setting exclude each other
    std::string_view rule;     // what `apply` asks for
    bool (*apply)(descriptor&, std::string_view value);
    std::optional<std::string> (*spell)(const descriptor&);  // its value, if the descriptor has the option

    [[nodiscard]] constexpr std::string_view key() const { return usage.substr(0, usage.find('=')); }
    [[nodiscard]] constexpr bool takes_value() const { return key() != usage; }
};

inline std::optional<std::string> only_if(bool spelled, const std::string& value = {}) {
    return spelled ? std::optional{value} : std::nullopt;
}

template <mapping_kind Mapping>
constexpr option_words mapping_option(std::string_view name) {
    return {name, "mapping", "",
            [](descriptor& d, std::string_view) {
                d.mapping = Mapping;
                return true;
            },
            [](const descriptor& d) { return only_if(d.mapping == Mapping); }};
}

// Options are applied and spelled in this order, whatever the order of the text.
inline constexpr auto option_table = std::to_array<option_words>({
    {"narrow", "range", "it needs a signed format, int2 to int16",
     [](descriptor& d, std::string_view) { return d.q_min++ == -d.q_max - 1; },
     [](const descriptor& d) { return only_if(d.q_min == -d.q_max); }},
    {"non_saturating", "overflow", "it needs fp8_e4m3 or fp8_e5m2",
     [](descriptor& d, std::string_view) {
         d.floats.saturates = false;
         return d.floats.specials != float_specials::none;
     },
     [](const descriptor& d) { return only_if(!d.floats.saturates); }},
    mapping_option<mapping_kind::symmetric>("symmetric"),
    mapping_option<mapping_kind::asymmetric>("asymmetric"),
    mapping_option<mapping_kind::absmean>("absmean"),
    mapping_option<mapping_kind::shared_exponent>("shared_exponent"),
    {"mse", "search", "", [](descriptor& d, std::string_view) { return d.mse = true; },
     [](const descriptor& d) { return only_if(d.mse); }},
    {"tensor", "granularity", "",
     [](descriptor& d, std::string_view) {
         d.granularity = {tiling_kind::tensor};
         return true;
     },
     [](const descriptor& d) { return only_if(d.granularity.kind == tiling_kind::tensor); }},
    {"channel=AXIS", "granularity", "AXIS is -8 to 7",
     [](descriptor& d, std::string_view axis) {
         d.granularity = {tiling_kind::channel};
         return read_axis(axis, d.granularity.axis);
     },
     [](const descriptor& d) {
         return only_if(d.granularity.kind == tiling_kind::channel, std::to_string(d.granularity.axis));
     }},
    {"group=N", "granularity", "N is a whole number, 1 or more",
     [](descriptor& d, std::string_view size) {
         d.granularity = {tiling_kind::group, -1};
         return read_extents(size, d.granularity);
     },
     [](const descriptor& d) {
         return only_if(d.granularity.kind == tiling_kind::group, join_numbers(d.granularity.extents, "x"));
     }},
    {"block=AxB", "granularity", "it takes 1 to 8 extents, each 1 or more, such as block=128x128",
     [](descriptor& d, std::string_view extents) {
         d.granularity = {tiling_kind::block};
         return read_extents(extents, d.granularity);
     },
     [](const descriptor& d) {
         return only_if(d.granularity.kind == tiling_kind::block, join_numbers(d.granularity.extents, "x"));
     }},
    {"axis=AXIS", "axis", "it goes with group=N, and AXIS is -8 to 7",
     [](descriptor& d, std::string_view axis) {
         return d.granularity.kind == tiling_kind::group && read_axis(axis, d.granularity.axis);
     },
     [](const descriptor& d) {
         const tiling& tiles = d.granularity;
         return only_if(tiles.kind == tiling_kind::group && tiles.axis != -1, std::to_string(tiles.axis));
     }},
    {"scale=f32|f16|bf16|pow2", "scale", "",
     [](descriptor& d, std::string_view word) { return read_choice(word, scale_words, d.scale); },
     [](const descriptor& d) { return spell_choice(d.scale, scale_words); }},
    {"convention=onnx|pytorch|tflite|paddle|paddle_linear|openvino", "convention", "",
     [](descriptor& d, std::string_view word) { return read_choice(word, convention_words, d.convention); },
     [](const descriptor& d) { return spell_choice(d.convention, convention_words); }},
    {"stochastic=SEED", "rounding", "SEED is a whole number of up to 64 bits",
     [](descriptor& d, std::string_view word) {
         const auto seed = parse_integer<std::uint64_t>(word);
         d.rounding = rounding_kind::stochastic;
         d.seed = seed.value_or(0);
         return seed.has_value();
     },
     [](const descriptor& d) { return only_if(d.rounding == rounding_kind::stochastic, std::to_string(d.seed)); }},
    {"ties=even|away", "rounding", "",
     [](descriptor& d, std::string_view word) {
         d.rounding = word == "away" ? rounding_kind::ties_away : rounding_kind::ties_to_even;
         if (d.rounding == default_rounding(d.convention)) d.rounding = rounding_kind::by_convention;
         return word == "away" || word == "even";
     },
     [](const descriptor& d) {
         const bool away = d.rounding == rounding_kind::ties_away;
         return only_if(away || d.rounding == rounding_kind::ties_to_even, away ? "away" : "even");
     }},
});

}  // namespace xq::detail
