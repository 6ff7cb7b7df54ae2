// From a scheme to its shortcuts. Each is null where it does not apply, and a type compiles only those that do.
#pragma once

#include <type_traits>

#include "xquant/codec/loops/fast_paths.hpp"
#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/core/config.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Unoptimised, a shortcut would take long to compile and gain nothing, so only a dispatch unit's will do.
template <class Loop, class Scheme, class Applies>
constexpr pointer_to<Loop> select_fast_path([[maybe_unused]] const Scheme& scheme,
                                            [[maybe_unused]] Applies applies) noexcept {
    if constexpr (has_vectors && (optimises || dispatches) && (!scaled_scheme<Scheme> || Applies{}(Scheme{}))) {
        if (!std::is_constant_evaluated() && applies(scheme)) return select_at_run_time<Loop>();
    }
    return nullptr;
}

template <class Step, format_kind Kind, class Scheme>
constexpr bool rounds_to_even(const Scheme& scheme) noexcept {
    using wanted = arithmetic<Step, Kind, ties_to_even>;
    if constexpr (scaled_scheme<Scheme>)
        return std::is_same_v<arithmetic_of<Scheme>, wanted>;
    else
        return has_arithmetic<wanted>(scheme);
}

template <class Scheme>
constexpr bool multiplies(const Scheme& scheme) noexcept {
    return rounds_to_even<by_reciprocal, format_kind::integer>(scheme) ||
           rounds_to_even<by_reciprocal, format_kind::code_book>(scheme);
}

// Whether codes have an element each, or lie side by side. Lanes move only packed codes of 4 bits as nibbles.
enum class held : bool { apart, packed };

template <held Codes, class Scheme>
constexpr int field_bits(const Scheme& scheme) noexcept {
    if (Codes == held::packed && scheme.bits == 4) return 4;
    return scheme.bits <= 8 ? 8 : 16;
}

// Whether a divisor gives the scheme's codes, in fields of Bits.
template <format_kind Kind, held Codes, int Bits>
struct is_usual {
    template <class Scheme>
    constexpr bool operator()(const Scheme& scheme) const noexcept {
        return field_bits<Codes>(scheme) == Bits &&
               (rounds_to_even<by_division, Kind>(scheme) || rounds_to_even<by_reciprocal, Kind>(scheme));
    }
};

template <held Codes, class Scheme>
constexpr auto select_encode_fast_path(const Scheme& scheme) noexcept {
    pointer_to<encode_fast_path<format_kind::integer, 8>> found = nullptr;
    const auto try_for = [&]<format_kind Kind, int Bits>() {
        if (!found) found = select_fast_path<encode_fast_path<Kind, Bits>>(scheme, is_usual<Kind, Codes, Bits>{});
    };
    try_for.template operator()<format_kind::integer, 8>();
    try_for.template operator()<format_kind::integer, 4>();
    try_for.template operator()<format_kind::small_float, 8>();
    try_for.template operator()<format_kind::small_float, 4>();
    try_for.template operator()<format_kind::code_book, 4>();
    return found;
}

template <class Scheme>
constexpr auto select_fake_fast_path(const Scheme& scheme) noexcept {
    return select_fast_path<fake_fast_path<>>(scheme, is_usual<format_kind::integer, held::apart, 8>{});
}

template <held Codes, class Scheme>
constexpr auto select_decode_fast_path(const Scheme& scheme) noexcept {
    pointer_to<decode_fast_path<field<8, true>>> found = nullptr;
    const auto try_for = [&]<class Field, format_kind Kind = format_kind::integer>() {
        if (found) return;
        found = select_fast_path<decode_fast_path<Field, Kind>>(scheme, [](const Scheme& its) {
            return field_bits<Codes>(its) == Field::bits && (its.q_min < 0) == Field::is_signed &&
                   coding_of(its).kind == Kind && param_kind_of(its) == param_kind::scale;
        });
    };
    try_for.template operator()<field<8, true>>();
    try_for.template operator()<field<8, false>>();
    try_for.template operator()<field<4, true>>();
    try_for.template operator()<field<4, false>>();
    try_for.template operator()<field<16, true>>();
    try_for.template operator()<field<16, false>>();
    try_for.template operator()<field<4, false>, format_kind::code_book>();
    return found;
}

}  // namespace xq::detail::inline XQUANT_ISA
