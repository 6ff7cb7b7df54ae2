// xquant's routines as C functions, for bridge.py. A scheme comes as text, so whatever the command line can name can be
// compared with a framework. Each function returns null, or why it failed.
#include <xquant/freestanding.hpp>
#include <xquant/host/scheme_text.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "tensor.hpp"

namespace {

using bridge::failure, bridge::failure_of;

failure with_values(const tensor* values, auto use) {
    if (values->is("float32")) return use(values->as<float>());
    if (values->is("float16")) return use(values->as<xq::f16>());
    if (values->is("bfloat16")) return use(values->as<xq::bf16>());
    return "values are float32, float16 or bfloat16";
}

failure with_codes(const tensor* codes, auto use) {
    if (codes->is("int8")) return use(codes->as<std::int8_t>());
    if (codes->is("uint8")) return use(codes->as<std::uint8_t>());
    if (codes->is("int16")) return use(codes->as<std::int16_t>());
    if (codes->is("uint16")) return use(codes->as<std::uint16_t>());
    return "codes are integers of 8 or 16 bits";
}

failure with_scheme(const char* text, const tensor* values, auto use) {
    const auto scheme = xq::parse_scheme(text);
    if (scheme.ok()) return with_values(values, [&](auto view) { return use(scheme.value(), view); });
    thread_local std::string message;
    message = scheme.status().message();
    return message.c_str();
}

// Each block has two words, and the convention says what they are.
failure with_params(const xq::descriptor& scheme, const tensor* firsts, const tensor* seconds, auto use) {
    const bool takes_limits = scheme.convention == xq::convention_kind::openvino;
    if (!firsts->is("float32") || !seconds->is(takes_limits ? "float32" : "int32")) {
        return "scales, thresholds and limits are float32, and zero points are int32";
    }
    const auto floats = firsts->flat<const float>();
    if (takes_limits) return failure_of(use(xq::limits_view{floats, seconds->flat<const float>()}));
    const auto zero_points = seconds->flat<const std::int32_t>();
    if (scheme.convention >= xq::convention_kind::paddle)
        return failure_of(use(xq::thresholds_view{floats, zero_points}));
    return failure_of(use(xq::params_view{floats, zero_points}));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* bridge_isa_name() { return xq::isa_name(); }

failure bridge_quantize(const char* text, const tensor* x, const tensor* firsts, const tensor* seconds,
                        const tensor* codes) {
    return with_scheme(text, x, [&](const xq::descriptor& scheme, auto in) {
        return with_codes(codes, [&](auto out) {
            return with_params(scheme, firsts, seconds,
                               [&](auto given) { return xq::quantize(scheme, in, given, out); });
        });
    });
}

failure bridge_dequantize(const char* text, const tensor* codes, const tensor* firsts, const tensor* seconds,
                          const tensor* y) {
    return with_scheme(text, y, [&](const xq::descriptor& scheme, auto out) {
        return with_codes(codes, [&](auto in) {
            return with_params(scheme, firsts, seconds,
                               [&](auto given) { return xq::dequantize(scheme, in, given, out); });
        });
    });
}

failure bridge_fake_quantize(const char* text, const tensor* x, const tensor* firsts, const tensor* seconds,
                             const tensor* y) {
    if (!y->is(x->type)) return "the output has the input's type";
    return with_scheme(text, x, [&]<class T>(const xq::descriptor& scheme, xq::view<T> in) {
        return with_params(scheme, firsts, seconds,
                           [&](auto given) { return xq::fake_quantize(scheme, in, given, y->as<T>()); });
    });
}

failure bridge_choose_params(const char* text, const tensor* x, const tensor* firsts, const tensor* seconds) {
    return with_scheme(text, x, [&](const xq::descriptor& scheme, auto in) {
        const auto floats = firsts->flat<float>();
        return failure_of(seconds->is("float32")
                              ? xq::choose_limits(scheme, in, floats, seconds->flat<float>())
                              : xq::choose_params(scheme, in, floats, seconds->flat<std::int32_t>()));
    });
}

failure bridge_compressed_bytes(const char* text, const tensor* x, const tensor* count) {
    return with_scheme(text, x, [&](const xq::descriptor& scheme, auto in) {
        const auto layout = xq::layout_of(scheme, in.shape());
        if (layout.ok()) count->flat<std::uint64_t>().front() = layout.value().bytes();
        return failure_of(layout.status());
    });
}

failure bridge_compress(const char* text, const tensor* x, const tensor* bytes) {
    return with_scheme(text, x, [&](const xq::descriptor& scheme, auto in) {
        return failure_of(xq::compress_into(scheme, in, bytes->flat<std::byte>()));
    });
}

failure bridge_decompress(const char* text, const tensor* bytes, const tensor* y) {
    return with_scheme(text, y, [&](const xq::descriptor& scheme, auto out) {
        const xq::quantized_view<xq::descriptor> compressed{scheme, bytes->flat<const std::byte>(), out.shape()};
        return failure_of(xq::decompress(compressed, out));
    });
}

failure bridge_convert(const tensor* x, const tensor* y) {
    return with_values(x, [&](auto in) {
        return with_values(y, [&]<class T>(xq::view<T> out) -> failure {
            std::ranges::transform(in, out.begin(), [](auto value) { return T{static_cast<float>(value)}; });
            return nullptr;
        });
    });
}

}  // extern "C"
#pragma GCC visibility pop
