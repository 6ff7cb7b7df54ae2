// Which observer to use, as a value and as text.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "xquant/core/status.hpp"
#include "xquant/host/error.hpp"
#include "xquant/host/printable.hpp"
#include "xquant/host/text.hpp"

namespace xq {

enum class observer_kind : std::uint8_t { min_max, abs_max, windowed, moving_average, percentile, mse, kl };

// A kind reads only its own setting.
struct observer_settings {
    observer_kind kind = observer_kind::min_max;
    std::size_t window = 10000;
    float rate = 0.9F;
    float start = 1;  // of a moving average's sum and weight
    float percent = 99.999F;

    // Why an observer would refuse these settings, or null.
    [[nodiscard]] constexpr const char* flaw() const noexcept {
        if (kind > observer_kind::kl) return "the kind of observer is unknown";
        if (window < 1 || window > 1'000'000) return "a window holds 1 to 1000000 batches";
        if (!(0 <= rate && rate <= 1)) return "a rate lies between 0 and 1";
        if (!(0 <= start && start <= 1)) return "a start lies between 0 and 1";
        return 0 < percent && percent <= 100 ? nullptr : "a percentile lies above 0, and at most at 100";
    }

    friend constexpr bool operator==(const observer_settings&, const observer_settings&) = default;
};

namespace detail {

inline constexpr std::array<std::string_view, 7> observer_names{"minmax",     "absmax", "windowed", "moving-average",
                                                                "percentile", "mse",    "kl"};

template <class Number, class Parsed>
error read_setting(Number& setting, const Parsed& parsed, std::string_view text) {
    if (!parsed) return error{in_quotes(text) + " is not a number of the right kind"};
    setting = *parsed;
    return {};
}

inline error read_observer(observer_settings& settings, std::string_view text) {
    const auto words = split(text, ',');
    const auto head = split(words.front(), '=');
    std::size_t place = 0;
    while (place < observer_names.size() && observer_names[place] != head.front()) ++place;
    if (place == observer_names.size()) {
        return error{"expected one of " + join({observer_names.begin(), observer_names.end()}, ", ")};
    }
    settings.kind = static_cast<observer_kind>(place);

    const bool averages = settings.kind == observer_kind::moving_average;
    if (head.size() > 2 || words.size() > (averages ? 2 : 1)) return error{"it has too many parts"};
    if (words.size() == 2) {
        const auto option = split(words[1], '=');
        if (option.size() != 2 || option[0] != "start") return error{"the only option is start=NUMBER"};
        XQUANT_TRY(read_setting(settings.start, parse_float(option[1]), option[1]));
    }
    if (head.size() == 1) return {};
    if (averages) return read_setting(settings.rate, parse_float(head[1]), head[1]);
    if (settings.kind == observer_kind::percentile)
        return read_setting(settings.percent, parse_float(head[1]), head[1]);
    if (settings.kind == observer_kind::windowed)
        return read_setting(settings.window, parse_integer<std::size_t>(head[1]), head[1]);
    return error{std::string{head.front()} + " takes no value"};
}

}  // namespace detail

// Such as "kl", "percentile=99.9", "windowed=100" or "moving-average=0.99,start=0", in any letter case.
inline result<observer_settings, error> parse_observer(std::string_view text) {
    observer_settings settings;
    error failure = detail::read_observer(settings, detail::lower_case(text));
    if (failure.ok() && settings.flaw() != nullptr) failure = error{settings.flaw()};
    if (!failure.ok()) return failure.within("observer " + detail::in_quotes(text));
    return settings;
}

// The shortest text that parses back to the same observer.
inline result<std::string, error> observer_text(const observer_settings& settings) {
    if (settings.flaw() != nullptr) return error{settings.flaw()};
    constexpr observer_settings usual;
    std::string text{detail::observer_names[static_cast<std::size_t>(settings.kind)]};
    if (settings.kind == observer_kind::windowed && settings.window != usual.window)
        text.append("=").append(std::to_string(settings.window));
    if (settings.kind == observer_kind::percentile && settings.percent != usual.percent)
        text.append("=").append(detail::float_text(settings.percent));
    if (settings.kind == observer_kind::moving_average) {
        if (settings.rate != usual.rate) text.append("=").append(detail::float_text(settings.rate));
        if (settings.start != usual.start) text.append(",start=").append(detail::float_text(settings.start));
    }
    return text;
}

}  // namespace xq
