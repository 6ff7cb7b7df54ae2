// From a scheme to its leaf loops. A type names them at compile time; a descriptor searches the library's own.
#pragma once

#include <type_traits>

#include "xquant/codec/selection/builtin_microkernels.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/facts.hpp"
#include "xquant/core/type_list.hpp"
#include "xquant/simd/dispatch.hpp"

namespace xq::detail {

struct codec_layer;

template <>
any_loop dispatched_loop<codec_layer, dispatch_level::baseline>(int place) noexcept;
template <>
any_loop dispatched_loop<codec_layer, dispatch_level::avx2>(int place) noexcept;
template <>
any_loop dispatched_loop<codec_layer, dispatch_level::avx512>(int place) noexcept;

inline namespace XQUANT_ISA {

template <class Loop>
using pointer_to = decltype(&Loop::run);

template <class Loop>
pointer_to<Loop> select_at_run_time() noexcept {
    return best_loop<Loop, codec_layer>(codec_loops{});
}

template <class Loop>
constexpr pointer_to<Loop> pick() noexcept {
    if (__builtin_is_constant_evaluated()) return &Loop::run;  // The built-in folds even unoptimised.
    return select_at_run_time<Loop>();
}

// use<T>() for the first T of the list that `matches`, or a value-initialised result.
template <class Result, class... Types, class Matches, class Use>
constexpr Result with_first(type_list<Types...> /*list*/, [[maybe_unused]] Matches matches,
                            [[maybe_unused]] Use use) noexcept {
    Result found{};
    static_cast<void>(
        ((matches.template operator()<Types>() && (found = use.template operator()<Types>(), true)) || ...));
    return found;
}

template <class Use>
constexpr auto with_convention(convention_kind kind, Use use) noexcept {
    using all = type_list<conventions::onnx, conventions::pytorch, conventions::tflite, conventions::paddle,
                          conventions::paddle_linear, conventions::openvino>;
    using result_type = decltype(use.template operator()<conventions::onnx>());
    return with_first<result_type>(all{}, [kind]<class Convention>() { return Convention::kind == kind; }, use);
}

template <class Arithmetic>
constexpr bool has_arithmetic(const descriptor& scheme) noexcept {
    const bool same_step = with_convention(scheme.convention, []<class Convention>() {
        using its = arithmetic_for<Arithmetic::kind, typename Convention::step, typename Arithmetic::rounding>;
        return std::is_same_v<its, Arithmetic>;
    });
    const rounding_kind rounds =
        scheme.rounding == rounding_kind::by_convention ? default_rounding(scheme.convention) : scheme.rounding;
    return scheme.format == Arithmetic::kind && static_cast<int>(rounds) == rounding_place<Arithmetic> && same_step;
}

template <template <class> class Loop, class Scheme>
constexpr auto select_coding(const Scheme& scheme) noexcept {
    const auto use = []<class Arithmetic>() { return pick<Loop<Arithmetic>>(); };
    if constexpr (scaled_scheme<Scheme>) {
        return use.template operator()<arithmetic_of<Scheme>>();
    } else {
        using pointer = pointer_to<Loop<default_arithmetic>>;
        return with_first<pointer>(builtin_arithmetics{}, [&]<class A>() { return has_arithmetic<A>(scheme); }, use);
    }
}

template <class Scheme, class Use>
constexpr auto with_rule(const Scheme& scheme, Use use) noexcept {
    if constexpr (scaled_scheme<Scheme>) {
        return use.template operator()<rule_of<Scheme>>();
    } else {
        if (scheme.mapping == mapping_kind::shared_exponent) return use.template operator()<shared_exponent>();
        return with_convention(scheme.convention, [&]<class Convention>() {
            return scheme.mapping == mapping_kind::asymmetric
                       ? use.template operator()<typename Convention::template rule<asymmetric>>()
                       : use.template operator()<typename Convention::template rule<symmetric>>();
        });
    }
}

// The dispatch units have one loop for all of a rule's stored types; elsewhere a scheme's own is less code.
template <class Scheme>
constexpr pointer_to<choose_loop<symmetric>> select_choose(const Scheme& scheme) noexcept {
    if constexpr (scaled_scheme<Scheme> && !dispatches)
        return &choose_loop<rule_of<Scheme>, stored_as<typename Scheme::scale_type>>::run;
    else
        return with_rule(scheme, []<class Rule>() { return pick<choose_loop<Rule>>(); });
}

// Null for scales that are stored as they are.
template <template <class> class Loop, class Scheme>
constexpr pointer_to<Loop<f16>> select_for_scales(const Scheme& scheme) noexcept {
    if constexpr (!scaled_scheme<Scheme>) {
        return with_first<pointer_to<Loop<f16>>>(
            type_list<f16, bf16, power_of_two>{}, [&]<class T>() { return T::kind == scheme.scale; },
            []<class T>() { return pick<Loop<T>>(); });
    } else if constexpr (std::is_same_v<typename Scheme::scale_type, float>) {
        return nullptr;
    } else {
        return pick<Loop<typename Scheme::scale_type>>();
    }
}

// Null for codes that fill their bytes.
template <template <int> class Loop, class Scheme>
constexpr pointer_to<Loop<8>> select_for_packing(const Scheme& scheme) noexcept {
    if constexpr (!scaled_scheme<Scheme>)
        return scheme.bits <= 8 ? pick<Loop<8>>() : pick<Loop<16>>();
    else if constexpr (Scheme::bits % 8 == 0)
        return nullptr;
    else
        return pick<Loop<(Scheme::bits < 8 ? 8 : 16)>>();
}

template <template <class> class Loop, class Scheme>
constexpr auto select_for_blocks(const Scheme& scheme) noexcept {
    if constexpr (block_format<Scheme>) {
        return pick<Loop<Scheme>>();
    } else {
        return with_first<pointer_to<Loop<ggml::q8_0>>>(
            ggml_formats{}, [&]<class Format>() { return scheme.blocks == Format{}; },
            []<class Format>() { return pick<Loop<Format>>(); });
    }
}

}  // namespace XQUANT_ISA
}  // namespace xq::detail
