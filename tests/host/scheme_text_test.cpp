#include "xquant/host/scheme_text.hpp"

#include <doctest/doctest.h>

#include <initializer_list>
#include <random>
#include <string>
#include <utility>

#include "xquant/codec/ggml/formats.hpp"
#include "xquant/formats/bf16.hpp"
#include "xquant/formats/f16.hpp"
#include "xquant/formats/integers.hpp"
#include "xquant/formats/mx.hpp"

namespace scheme_text_test {
namespace {

template <class... Policies>
bool means(const char* text) {
    const auto parsed = xq::parse_scheme(text);
    return parsed.ok() && parsed.value() == xq::describe<xq::scheme<Policies...>>();
}

std::string canonical(const std::string& text) {
    const auto parsed = xq::parse_scheme(text);
    return parsed.ok() ? xq::scheme_text(parsed.value()).value() : parsed.status().message();
}

using text_pairs = std::initializer_list<std::pair<std::string, std::string>>;

TEST_CASE("a scheme's text means what the policies of those names do") {
    using xq::asymmetric, xq::ints, xq::per_channel, xq::per_group, xq::per_tensor, xq::symmetric, xq::uints;
    CHECK(means<symmetric, ints<8>, per_channel<0>>("int8"));
    CHECK(means<asymmetric, uints<8>, per_channel<0>>("uint8"));
    CHECK(means<symmetric, ints<4>, per_group<32>>("int4,group=32"));
    CHECK(means<asymmetric, ints<16>, per_tensor>("int16,asymmetric,tensor"));
    CHECK(means<symmetric, uints<4>, per_channel<-1>>("uint4,symmetric,channel=-1"));
    CHECK(means<symmetric, xq::narrow_ints<3>, per_group<16, 0>>("int3,narrow,group=16,axis=0"));
    CHECK(means<asymmetric, xq::levels<5>, xq::per_block<4, 8>>("levels5,block=4x8"));
    CHECK(means<symmetric, ints<8>, per_tensor, xq::scale_as<xq::f16>>("int8,tensor,scale=f16"));
    CHECK(means<symmetric, ints<8>, per_tensor, xq::scale_as<xq::bf16>>("int8,tensor,scale=bf16"));
    CHECK(means<symmetric, ints<8>, per_tensor, xq::scale_as<xq::power_of_two>>("int8,tensor,scale=pow2"));
    CHECK(means<symmetric, ints<8>, per_tensor, xq::ties_away>("int8,tensor,ties=away"));
    CHECK(means<symmetric, ints<8>, per_tensor, xq::ties_to_even>("int8,tensor,ties=even"));
    CHECK(xq::parse_scheme("int8", xq::per_tensor::as_value()).value() == xq::parse_scheme("int8,tensor").value());
}

template <class Scheme>
bool names(const char* text) {
    const auto spelled = xq::scheme_text(xq::describe<Scheme>());
    return spelled.ok() && spelled.value() == text;
}

TEST_CASE("the other formats and options go by their policies' names") {
    using xq::per_tensor, xq::scheme, xq::symmetric;
    using byte = xq::ints<8>;
    CHECK(names<scheme<symmetric, xq::fp8_e4m3, per_tensor>>("fp8_e4m3,tensor"));
    CHECK(names<scheme<symmetric, xq::fp8_e5m2, per_tensor>>("fp8_e5m2,tensor"));
    CHECK(names<scheme<symmetric, xq::fp6_e2m3, per_tensor>>("fp6_e2m3,tensor"));
    CHECK(names<scheme<symmetric, xq::fp6_e3m2, per_tensor>>("fp6_e3m2,tensor"));
    CHECK(names<scheme<symmetric, xq::fp4_e2m1, per_tensor>>("fp4_e2m1,tensor"));
    CHECK(names<scheme<symmetric, xq::nf4, per_tensor>>("nf4,tensor"));
    CHECK(names<scheme<xq::absmean, xq::binary, per_tensor>>("binary,tensor"));
    CHECK(names<scheme<xq::absmean, xq::ternary, per_tensor>>("ternary,tensor"));
    CHECK(names<xq::mx::fp8_e4m3>("mxfp8_e4m3"));
    CHECK(names<xq::mx::fp8_e5m2>("mxfp8_e5m2"));
    CHECK(names<xq::mx::fp6_e2m3>("mxfp6_e2m3"));
    CHECK(names<xq::mx::fp6_e3m2>("mxfp6_e3m2"));
    CHECK(names<xq::mx::fp4_e2m1>("mxfp4_e2m1"));
    CHECK(names<xq::mx::int8>("mxint8"));
    CHECK(names<xq::ggml::q8_0>("q8_0"));
    CHECK(names<xq::ggml::q4_0>("q4_0"));
    CHECK(names<xq::ggml::q4_1>("q4_1"));
    CHECK(names<xq::ggml::q5_0>("q5_0"));
    CHECK(names<xq::ggml::q5_1>("q5_1"));
    CHECK(names<xq::ggml::iq4_nl>("iq4_nl"));
    CHECK(names<xq::ggml::mxfp4>("mxfp4"));
    CHECK(names<xq::ggml::q4_k>("q4_k"));
    CHECK(names<xq::ggml::q5_k>("q5_k"));
    CHECK(names<xq::ggml::q6_k>("q6_k"));
    CHECK(names<scheme<symmetric, byte, per_tensor, xq::conventions::pytorch>>("int8,tensor,convention=pytorch"));
    CHECK(names<scheme<symmetric, byte, per_tensor, xq::conventions::tflite>>("int8,tensor,convention=tflite"));
    CHECK(names<scheme<symmetric, byte, per_tensor, xq::conventions::paddle>>("int8,tensor,convention=paddle"));
    CHECK(names<scheme<symmetric, byte, per_tensor, xq::conventions::paddle_linear>>(
        "int8,tensor,convention=paddle_linear"));
    CHECK(names<scheme<symmetric, byte, per_tensor, xq::conventions::openvino>>("int8,tensor,convention=openvino"));
    CHECK(names<scheme<symmetric, xq::non_saturating<xq::fp8_e5m2>, per_tensor>>("fp8_e5m2,non_saturating,tensor"));
    CHECK(names<scheme<xq::mse<xq::asymmetric>, byte, per_tensor>>("int8,asymmetric,mse,tensor"));
    CHECK(names<scheme<symmetric, byte, per_tensor, xq::stochastic<7>>>("int8,tensor,stochastic=7"));
}

TEST_CASE("any words that make a scheme come back from its text") {
    std::mt19937 random{4};
    const auto pick = [&](std::initializer_list<std::string> words) { return words.begin()[random() % words.size()]; };
    int schemes = 0;
    for (int round = 0; round < 2000; ++round) {
        const std::string text = pick({"int2", "uint8", "levels3", "fp8_e4m3", "fp6_e3m2", "nf4", "binary", "ternary",
                                       "book=-1:1", "book=-3e-5:0.1:7", "mxint8", "mxfp8_e5m2"}) +
                                 pick({"", "", ",narrow", ",non_saturating", ",mse"}) +
                                 pick({"", ",symmetric", ",asymmetric", ",absmean", ",shared_exponent"}) +
                                 pick({"", ",tensor", ",group=32", ",axis=0"}) +
                                 pick({"", ",scale=f32", ",scale=pow2"}) +
                                 pick({"", "", ",convention=tflite", ",convention=openvino"}) +
                                 pick({"", "", ",ties=even", ",stochastic=18446744073709551615"});
        const auto scheme = xq::parse_scheme(text);
        if (!scheme.ok()) continue;
        ++schemes;
        CAPTURE(text);
        const auto spelled = xq::scheme_text(scheme.value());
        REQUIRE(spelled.ok());
        REQUIRE(xq::parse_scheme(spelled.value(), xq::per_group<3>::as_value()).value() == scheme.value());
    }
    CHECK(schemes > 200);
}

TEST_CASE("a scheme has one canonical text, however it was typed") {
    for (const auto& [typed, text] : text_pairs{
             {"int8", "int8,channel=0"},
             {" Group = 32 , INT4\r\n", "int4,group=32"},
             {"axis=-1,scale=f32,symmetric,group=032,int4", "int4,group=32"},
             {"Q4_K", "q4_k"},
             {"fp4,shared_exponent,group=32,scale=pow2", "mxfp4_e2m1"},
             {"int2,narrow,absmean,tensor", "ternary,tensor"},
             {"int2,narrow,tensor", "int2,narrow,tensor"},
             {"book = -1.0 : .1 : 25E-1,tensor", "book=-1:0.1:2.5,tensor"},
             {"int8,ties=away,convention=tflite", "int8,channel=0,convention=tflite"},
             {"levels16,asymmetric,block=2X3", "uint4,block=2x3"},
             {"scale=pow2,tensor,asymmetric,narrow,int5", "int5,narrow,asymmetric,tensor,scale=pow2"},
         }) {
        CHECK(canonical(typed) == text);
    }
}

TEST_CASE("every scheme comes back from its text") {
    std::mt19937 random{2};
    const auto pick = [&](std::initializer_list<std::string> words) { return words.begin()[random() % words.size()]; };
    const auto number = [&](int least, int most) {
        return std::to_string(std::uniform_int_distribution{least, most}(random));
    };
    for (int round = 0; round < 500; ++round) {
        const std::string text = pick({"int" + number(2, 16), "narrow,int" + number(2, 16), "uint" + number(2, 16),
                                       "levels" + number(3, 65536)}) +
                                 pick({"", ",symmetric", ",asymmetric"}) +
                                 pick({"", ",tensor", ",channel=" + number(-8, 7), ",group=" + number(1, 999),
                                       ",axis=" + number(-8, 7) + ",group=" + number(1, 999),
                                       ",block=" + number(1, 9) + "x" + number(1, 9)}) +
                                 pick({"", ",scale=f32", ",scale=f16", ",scale=bf16", ",scale=pow2"}) +
                                 pick({"", ",ties=even", ",ties=away"});
        CAPTURE(text);
        const auto scheme = xq::parse_scheme(text);
        REQUIRE(scheme.ok());
        REQUIRE(xq::parse_scheme(xq::scheme_text(scheme.value()).value()).value() == scheme.value());
    }
}

TEST_CASE("a wrong scheme is told what to write") {
    for (const auto& [typed, advice] : text_pairs{
             {"", "a word is missing; the formats are int2 to int16"},
             {"int8,", "a word is missing"},
             {"int8,grup=4", R"("grup=4" is unknown; the formats)"},
             {"group=32", "it names no format"},
             {"int1", R"("int1": write int2 to int16)"},
             {"uint17", "write uint2 to uint16"},
             {"int", "write int2"},
             {"int4 group=32", "a comma before each option"},
             {"int99999999999", "write int2"},
             {"int8,int4", R"("int8" and "int4" both set the format)"},
             {"int8,tensor,group=4", "both set the granularity"},
             {"int8,symmetric,asymmetric", "both set the mapping"},
             {"uint8,narrow", "it needs a signed format"},
             {"levels2,symmetric", "at least three codes"},
             {"int8,group", "write group=N"},
             {"int8,tensor=1", "write tensor"},
             {"int8,group=0", "1 or more"},
             {"int8,group=-4", "1 or more"},
             {"int8,group=2x2", "1 or more"},
             {"int8,group=99999999999999999999", "1 or more"},
             {"int8,channel=8", "AXIS is -8 to 7"},
             {"int8,axis=0", "it goes with group=N"},
             {"int8,block=4x", "such as block=128x128"},
             {"int8,block=1x1x1x1x1x1x1x1x1", "1 to 8 extents"},
             {"q4_0,group=32", "takes no options"},
             {"book=1:0", "2 to 16 ascending numbers"},
             {"book=0:x", "write book="},
             {"book=0:1e99", "write book="},
             {"book=0:1:2:3:4:5:6:7:8:9:10:11:12:13:14:15:16", "2 to 16"},
             {"nf4,asymmetric", "only an integer format"},
             {"ternary,narrow", "it needs a signed format"},
             {"fp4,non_saturating", "it needs fp8_e4m3"},
             {"fp8_e4m3,non_saturating,mse", "they need a format that saturates"},
             {"fp8_e4m3,non_saturating,absmean", "they need a format that saturates"},
             {"mxfp8_e5m2,non_saturating", "they need a format that saturates"},
             {"int8,stochastic=1,ties=away", "both set the rounding"},
             {"int8,convention=keras", "write convention=onnx|"},
             {"int8,scale=f64", "write scale=f32|f16|bf16|pow2"},
         }) {
        CHECK(canonical(typed).c_str() == doctest::Contains{advice.c_str()});
        CHECK(canonical(typed).starts_with("scheme \"" + typed + "\": "));
    }
}

TEST_CASE("a descriptor that no words name has no text") {
    CHECK_FALSE(xq::scheme_text({.q_min = -100}).ok());
    CHECK_FALSE(xq::scheme_text({.bits = 0}).ok());
}

}  // namespace
}  // namespace scheme_text_test
