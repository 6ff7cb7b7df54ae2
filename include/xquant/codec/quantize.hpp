// The routines over whole tensors with one code to an element. Each takes its scheme as a template argument, or first
// as a value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "xquant/codec/walk/actions.hpp"
#include "xquant/codec/walk/apply_kernel.hpp"
#include "xquant/codec/walk/block_routines.hpp"
#include "xquant/codec/walk/chooser.hpp"
#include "xquant/codec/walk/given_params.hpp"
#include "xquant/codec/walk/layout_for.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/layout.hpp"
#include "xquant/core/view.hpp"

namespace xq {
namespace detail::inline XQUANT_ISA {

template <class Code, class Scheme>
constexpr status check_code_type(const Scheme& scheme) noexcept {
    if constexpr (scaled_scheme<Scheme>) {
        static_assert(std::is_same_v<Code, typename Scheme::code_type>,
                      "xquant: codes must have the scheme's code_type, e.g. std::int8_t for xq::ints<4>");
        return {};
    } else if constexpr (block_format<Scheme>) {
        return errc::invalid_scheme;
    } else {
        const bool fits = std::is_integral_v<Code> && sizeof(Code) == (scheme.bits <= 8 ? 1 : 2) &&
                          std::is_signed_v<Code> == (scheme.q_min < 0);
        return fits ? errc::ok : errc::invalid_scheme;
    }
}

// Checks all that was given, then runs the action that make(scheme) returns.
template <class Scheme, class In, class Given, class Out, class Make>
status with_given(const Scheme& scheme, const view<In>& input, const Given& given, const view<Out>& output,
                  Make make) noexcept {
    require_params_for<Scheme, Given>();
    const result<layout> cut = layout_for(scheme, input);
    if (!cut.ok()) return cut.status();
    const std::size_t blocks = cut.value().param_shape.size();
    if (const status fits = check_output(output, input.shape()); !fits.ok()) return fits;
    if (const status fits = check_counts(scheme, words_of(given), blocks); !fits.ok()) return fits;
    const walk over{cut.value()};
    if constexpr (block_format<Scheme>)
        return errc::invalid_scheme;  // so that the sentence above is the only error
    else
        return apply_kernel_with(scheme, given_param_reader(scheme, words_of(given)), over, over.everything(),
                                 {0, blocks}, make(scheme));
}

template <class Scheme, class T>
status choose_into(const Scheme& scheme, view<const T> values, param_kind kind, std::span<std::byte> firsts,
                   std::span<std::byte> seconds) noexcept {
    const result<layout> cut = layout_for(scheme, values);
    if (!cut.ok()) return cut.status();
    const std::size_t blocks = cut.value().param_shape.size();
    const given_words counts{kind, nullptr, firsts.size() / 4, nullptr, seconds.size() / 4};
    if (const status fits = check_counts(scheme, counts, blocks); !fits.ok()) return fits;
    const bool chooses_seconds = zero_point_bits(scheme) != 0;
    if (chooses_seconds && counts.second_count != blocks) return errc::parameter_count;

    const param_writer to{
        firsts.data(), scale_kind::f32, nullptr, {{chooses_seconds ? 32 : 0, true}, seconds.data(), nullptr}, nullptr};
    for (std::size_t i = 0; !chooses_seconds && i < counts.second_count; ++i) {
        store_bytes(seconds.data() + 4 * i, default_zero_point(scheme));
    }
    const chooser choices{scheme, value_reader{values.data()}};
    if (values.size() == 0) return choices.write_for_nothing(blocks, to);
    const walk over{cut.value()};
    return choices.for_each_patch(over, over.everything(), [&](const patch& at, const patch_params& params, lookahead) {
        to.write(at.first_block, at.blocks, params);
    });
}

}  // namespace detail::inline XQUANT_ISA

inline namespace XQUANT_ISA {

template <detail::any_scheme Scheme, detail::dense Values, detail::given_params Given, detail::dense Codes>
status quantize(const Scheme& scheme, Values&& x, const Given& given, Codes&& codes) noexcept {
    using code = detail::value_of<Codes>;
    if (const status fits = detail::check_code_type<code>(scheme); !fits.ok()) return fits;
    const auto input = detail::reading(x);
    const view output{codes};
    return detail::with_given(scheme, input, given, output, [&](const auto& scaled) {
        const detail::code_writer to{
            {8 * sizeof(code), std::is_signed_v<code>}, reinterpret_cast<std::byte*>(output.data()), nullptr};
        return detail::encoding{scaled, detail::select_encode_fast_path<detail::held::apart>(scaled),
                                detail::value_reader{input.data()}, to, input.size()};
    });
}

template <detail::any_scheme Scheme, detail::dense Codes, detail::given_params Given, detail::dense Values>
status dequantize(const Scheme& scheme, Codes&& codes, const Given& given, Values&& y) noexcept {
    using code = detail::value_of<Codes>;
    if (const status fits = detail::check_code_type<code>(scheme); !fits.ok()) return fits;
    const auto input = detail::reading(codes);
    const view output{y};
    return detail::with_given(scheme, input, given, output, [&](const auto& scaled) {
        const detail::code_reader from{
            {8 * sizeof(code), std::is_signed_v<code>}, reinterpret_cast<const std::byte*>(input.data()), nullptr};
        return detail::decoding{scaled,
                                detail::select_decode_fast_path<detail::held::apart>(scaled),
                                from,
                                output.data(),
                                {0, output.size()}};
    });
}

// y may be x itself, but may not overlap it otherwise.
template <detail::any_scheme Scheme, detail::dense Values, detail::given_params Given, detail::dense Faked>
status fake_quantize(const Scheme& scheme, Values&& x, const Given& given, Faked&& y) noexcept {
    const auto input = detail::reading(x);
    const view output{y};
    return detail::with_given(scheme, input, given, output, [&](const auto& scaled) {
        return detail::faking{detail::fake_quant_kernel{scaled}, input, output};
    });
}

// With the parameters that compress would choose.
template <detail::any_scheme Scheme, detail::dense Values, detail::dense Faked>
status fake_quantize(const Scheme& scheme, Values&& x, Faked&& y) noexcept {
    const auto input = detail::reading(x);
    const view output{y};
    const result<layout> cut = detail::layout_for(scheme, input);
    if (!cut.ok()) return cut.status();
    if (const status fits = detail::check_output(output, input.shape()); !fits.ok()) return fits;

    const detail::value_reader values{input.data()};
    const auto for_blocks = [&](const auto& format) {
        return detail::fake_blocks(format, values, input.size(), detail::writer_beside(input, output));
    };
    return detail::by_kind(scheme, for_blocks, [&](const auto& scaled) {
        const detail::walk over{cut.value()};
        const detail::faking action{detail::fake_quant_kernel{scaled}, input, output};
        return detail::chooser{scaled, values}.for_each_patch(
            over, over.everything(),
            [&](const detail::patch& at, detail::patch_params& chosen, detail::lookahead ahead) {
                detail::apply_kernel(at, chosen, ahead, action);
            });
    });
}

// The parameters that compress would choose: scales or thresholds, and zero points if the mapping chooses them.
template <detail::any_scheme Scheme, detail::dense Values>
status choose_params(const Scheme& scheme, Values&& x, std::span<float> scales,
                     std::span<std::int32_t> zero_points = {}) noexcept {
    const bool takes_thresholds = detail::param_kind_of(scheme) == detail::param_kind::threshold;
    return detail::choose_into(scheme, detail::reading(x),
                               takes_thresholds ? detail::param_kind::threshold : detail::param_kind::scale,
                               std::as_writable_bytes(scales), std::as_writable_bytes(zero_points));
}

// The same, for OpenVINO's limits.
template <detail::any_scheme Scheme, detail::dense Values>
status choose_limits(const Scheme& scheme, Values&& x, std::span<float> lows, std::span<float> highs) noexcept {
    return detail::choose_into(scheme, detail::reading(x), detail::param_kind::limits, std::as_writable_bytes(lows),
                               std::as_writable_bytes(highs));
}

// The parameters of one block whose values span `values`.
template <detail::block_params Params = params>
result<Params> choose_params(const descriptor& scheme, range values) noexcept {
    if (!scheme.valid() || scheme.blocks != block_kind::none ||
        detail::param_kind_of(scheme) != detail::kind_of<Params>) {
        return errc::invalid_scheme;
    }
    const result<params> words = detail::choose_for_range(scheme, values);
    if (!words.ok()) return words.status();
    return detail::from_words<Params>(words.value());
}

template <detail::static_scheme Scheme, detail::dense Values, detail::given_params Given = params, detail::dense Codes>
status quantize(Values&& x, const Given& given, Codes&& codes) noexcept {
    return quantize(Scheme{}, x, given, codes);
}

template <detail::static_scheme Scheme, detail::dense Codes, detail::given_params Given = params, detail::dense Values>
status dequantize(Codes&& codes, const Given& given, Values&& y) noexcept {
    return dequantize(Scheme{}, codes, given, y);
}

template <detail::static_scheme Scheme, detail::dense Values, detail::given_params Given = params, detail::dense Faked>
status fake_quantize(Values&& x, const Given& given, Faked&& y) noexcept {
    return fake_quantize(Scheme{}, x, given, y);
}

template <detail::static_scheme Scheme, detail::dense Values, detail::dense Faked>
status fake_quantize(Values&& x, Faked&& y) noexcept {
    return fake_quantize(Scheme{}, x, y);
}

template <detail::scaled_scheme Scheme, detail::dense Values>
status choose_params(Values&& x, std::span<float> scales, std::span<std::int32_t> zero_points = {}) noexcept {
    return choose_params(Scheme{}, x, scales, zero_points);
}

template <detail::scaled_scheme Scheme, detail::dense Values>
status choose_limits(Values&& x, std::span<float> lows, std::span<float> highs) noexcept {
    return choose_limits(Scheme{}, x, lows, highs);
}

}  // namespace XQUANT_ISA
}  // namespace xq
