// A scheme as a plain value, for programs that pick one at run time.
#pragma once

#include <cstdint>
#include <type_traits>

#include "xquant/core/block_format.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/scheme.hpp"
#include "xquant/core/type_list.hpp"

namespace xq {

enum class mapping_kind : std::uint8_t { symmetric, asymmetric, absmean, shared_exponent };
enum class rounding_kind : std::uint8_t { ties_to_even, ties_away, stochastic, by_convention };

namespace detail {

XQUANT_INLINE constexpr rounding_kind default_rounding(convention_kind convention) noexcept {
    const bool away = convention == convention_kind::tflite || convention == convention_kind::paddle;
    return away ? rounding_kind::ties_away : rounding_kind::ties_to_even;
}

}  // namespace detail

struct descriptor {
    mapping_kind mapping = mapping_kind::symmetric;
    int bits = 8;
    std::int32_t q_min = -128;
    std::int32_t q_max = 127;
    tiling granularity{};
    scale_kind scale = scale_kind::f32;
    rounding_kind rounding = rounding_kind::by_convention;
    std::uint64_t seed = 0;  // of stochastic rounding
    convention_kind convention = convention_kind::onnx;
    bool mse = false;
    format_kind format = format_kind::integer;
    float_layout floats{};  // of a small float
    code_table book{};      // of a code book
    block_kind blocks{};    // any but none is the whole scheme

    // Why xq::scheme would refuse this combination, or null.
    [[nodiscard]] XQUANT_INLINE constexpr const char* flaw() const noexcept {
        if (blocks != block_kind::none) return nullptr;
        if (mapping > mapping_kind::shared_exponent || scale > scale_kind::power_of_two ||
            rounding > rounding_kind::by_convention || convention > convention_kind::openvino) {
            return "an option is unknown";
        }
        if (!granularity.valid()) return "a group or a block must hold at least one element on each axis";
        if (!detail::codes_fit(bits, q_min, q_max)) return "the codes must fit 1 to 16 bits";
        if (!format_agrees()) return "the bits and the codes are not those of a valid format";
        if (mse && mapping == mapping_kind::absmean) return "the MSE search takes the place of absmean";
        switch (clash()) {
            case detail::clash::too_few_codes:
                return "a symmetric mapping needs at least three codes";
            case detail::clash::zero_point_needs_integers:
                return "only an integer format can be asymmetric";
            case detail::clash::convention_needs_integers:
                return "only an integer format takes a convention";
            case detail::clash::format_has_own_rounding:
                return "only integers and small floats take a rounding rule";
            case detail::clash::exponent_needs_power_of_two:
                return "a shared exponent is stored as a power of two, and takes no search";
            case detail::clash::clipping_needs_saturation:
                return "absmean, mse and a shared exponent clip, so they need a format that saturates";
            case detail::clash::convention_is_whole:
                return "Paddle's and OpenVINO's conventions keep their own rounding, rules and f32 parameters";
            case detail::clash::paddle_is_symmetric:
                return "Paddle's conventions are symmetric";
            default:
                return nullptr;
        }
    }

    [[nodiscard]] XQUANT_INLINE constexpr bool valid() const noexcept { return flaw() == nullptr; }

    XQUANT_INLINE friend constexpr bool operator==(const descriptor&, const descriptor&) = default;

private:
    [[nodiscard]] XQUANT_INLINE constexpr bool format_agrees() const noexcept {
        switch (format) {
            case format_kind::integer:
                return true;
            case format_kind::mx_int8:
                return bits == 8 && q_min == -127 && q_max == 127;
            case format_kind::small_float:
                return detail::is_small_float(floats) && bits == 1 + floats.exponent_bits + floats.mantissa_bits &&
                       q_min == 0 && q_max == (1 << bits) - 1;
            case format_kind::code_book:
                return book.valid() && bits == book.bits() && q_min == 0 &&
                       q_max + 1 == static_cast<std::int32_t>(book.values().size());
        }
        return false;
    }

    [[nodiscard]] XQUANT_INLINE constexpr detail::clash clash() const noexcept {
        return detail::clash_of({.format = format,
                                 .codes = {q_min, q_max},
                                 .convention = convention,
                                 .scale = scale,
                                 .chooses_zero_point = mapping == mapping_kind::asymmetric,
                                 .shares_exponent = mapping == mapping_kind::shared_exponent,
                                 .refines = mse || mapping == mapping_kind::absmean,
                                 .saturates = format != format_kind::small_float || floats.saturates,
                                 .default_mapping = mapping != mapping_kind::shared_exponent,
                                 .default_rounding = rounding == rounding_kind::by_convention ||
                                                     rounding == detail::default_rounding(convention)});
    }
};

namespace detail {

template <class S>
concept any_scheme = static_scheme<S> || std::is_same_v<S, descriptor>;

template <class S>
inline constexpr int mapping_place = index_among<typename S::mapping_type, symmetric, asymmetric, absmean,
                                                 shared_exponent, mse<symmetric>, mse<asymmetric>>;
template <class Arithmetic>
inline constexpr int rounding_place =
    index_among<typename Arithmetic::rounding, ties_to_even, ties_away, stochastic_rule>;

template <class S>
concept describable =
    from_ggml<S> || (scaled_scheme<S> && mapping_place<S> < 6 && rounding_place<arithmetic_of<S>> < 3 &&
                     (format_kind_of<typename S::format_type> != format_kind::code_book || S::bits <= 4) &&
                     requires { S::granularity_type::as_value(); });

}  // namespace detail

template <detail::static_scheme Scheme>
XQUANT_INLINE constexpr descriptor describe() noexcept {
    static_assert(
        detail::describable<Scheme>,
        "xq::describe: a descriptor names only the library's own policies, and code books of up to 16 values");
    descriptor made;
    if constexpr (detail::describable<Scheme> && block_format<Scheme>) {
        made.blocks = Scheme{};
    } else if constexpr (detail::describable<Scheme>) {
        const detail::coding format = detail::coding_of(Scheme{});
        made = {.mapping = static_cast<mapping_kind>(detail::mapping_place<Scheme> % 4),
                .bits = Scheme::bits,
                .q_min = Scheme::q_min,
                .q_max = Scheme::q_max,
                .granularity = Scheme::granularity_type::as_value(),
                .scale = detail::scale_kind_of<typename Scheme::scale_type>,
                .rounding = static_cast<rounding_kind>(detail::rounding_place<detail::arithmetic_of<Scheme>>),
                .seed = format.seed,
                .convention = Scheme::convention_type::kind,
                .mse = detail::mapping_place<Scheme> >= 4,
                .format = format.kind,
                .floats = format.floats};
        if (made.rounding == detail::default_rounding(made.convention)) made.rounding = rounding_kind::by_convention;
        if (format.kind == format_kind::code_book)
            made.book = code_table{{format.book, std::size_t{Scheme::q_max + 1}}};
    }
    return made;
}

}  // namespace xq
