#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>
#include <xquant/xquant.hpp>

#include "codec/reference.hpp"
#include "codec/samples.hpp"
#include "support/values.hpp"

namespace compress_test {

void check_against_reference(const xq::descriptor& scheme, const xq::shape& shape, test::random_generator& rng) {
    INFO(xq::scheme_text(scheme), ", ", samples::text_of(shape));
    const std::vector<float> x = test::make_normal_values(shape.size(), rng.below(1000));
    const reference::compressed expected = reference::compress(x, shape, scheme);
    const std::vector<std::byte> bytes = samples::compressed(scheme, x, shape);
    REQUIRE(bytes.size() == expected.bytes.size());
    REQUIRE(test::same_bits_up_to(bytes, expected.bytes) == bytes.size());

    // In parts, last first, and at an odd address.
    std::vector<std::byte> shared(bytes.size() + 1, std::byte{0xFF});
    const std::size_t parts = 1 + rng.below(5);
    for (std::size_t i = parts; i-- > 0;) {
        REQUIRE(xq::compress_into(scheme, xq::view{x, shape}, std::span{shared}.subspan(1), {i, parts}).ok());
    }
    const xq::quantized_view q{scheme, std::span{shared}.subspan(1), shape};
    REQUIRE(test::same_bits(q.bytes(), bytes));

    std::vector<float> y(x.size());
    REQUIRE(xq::decompress(q, y).ok());
    REQUIRE(test::same_bits(y, expected.values));
    REQUIRE(xq::fake_quantize(scheme, xq::view{x, shape}, y).ok());
    REQUIRE(test::same_bits(y, expected.values));

    const std::size_t first = rng.below(x.size());
    std::vector<float> some(rng.below(x.size() - first + 1));
    REQUIRE(xq::decompress_range(q, first, some).ok());
    REQUIRE(test::same_bits(some, std::span{expected.values}.subspan(first, some.size())));
    REQUIRE(reference::value(q.code(first), q.params_at(first)) == expected.values[first]);
}

TEST_CASE("compress: any width, shape and granularity gives the reference's bytes") {
    test::random_generator rng{3};
    for (int round = 0; round < 500; ++round) {
        xq::descriptor scheme = samples::any_integers(rng);
        const xq::shape shape = samples::any_shape(rng);
        scheme.granularity = samples::any_tiling(rng, shape);
        check_against_reference(scheme, shape, rng);
    }
}

TEST_CASE("compress: every length, and the ranks 0 and 8") {
    test::random_generator rng{4};
    for (const char* text : {"int4,tensor", "uint4,group=32", "int3,tensor", "uint11,group=8", "levels5,tensor"}) {
        for (std::size_t length = 1; length <= 130; ++length)
            check_against_reference(samples::scheme(text), {length}, rng);
    }
    check_against_reference(samples::scheme("int8,tensor"), {}, rng);
    check_against_reference(samples::scheme("uint5,block=2x2x2x2x2x2x2x2"), {3, 3, 3, 3, 3, 3, 3, 3}, rng);
}

TEST_CASE("compress: rows that end in a partial group, over several patches") {
    test::random_generator rng{5};
    for (const char* text : {"uint4,group=32", "int8,group=16", "uint3,group=128", "uint12,group=48"}) {
        for (const xq::shape& shape : {xq::shape{50, 172}, {9, 33}, {2, 5, 141}, {5, 2047}})
            check_against_reference(samples::scheme(text), shape, rng);
    }
}

TEST_CASE("compress: tall blocks, whose rows are read four at a time") {
    test::random_generator rng{6};
    for (const char* text : {"uint4,channel=-1", "int8,group=19,axis=0", "uint8,block=65x48"})
        check_against_reference(samples::scheme(text), {70, 300}, rng);
    check_against_reference(samples::scheme("int4,group=17,axis=0"), {17, 1100}, rng);
}

template <class Short>
void check_short_floats(const char* text, const xq::shape& shape) {
    const xq::descriptor scheme = samples::scheme(text);
    std::vector<float> x = test::make_normal_values(shape.size());
    std::vector<Short> shorts(x.begin(), x.end());
    std::ranges::transform(shorts, x.begin(), [](Short value) { return static_cast<float>(value); });

    const auto q = xq::compress(scheme, xq::view{shorts, shape}).value();
    CHECK(test::same_bits(q.bytes(), samples::compressed(scheme, x, shape)));
    const std::vector<float> back = samples::round_trip(scheme, x, shape);
    const std::vector<Short> expected(back.begin(), back.end());
    REQUIRE(xq::fake_quantize(scheme, xq::view{shorts, shape}, shorts).ok());
    CHECK(test::same_bits(shorts, expected));
    std::vector<Short> decoded(x.size());
    REQUIRE(xq::decompress(q, decoded).ok());
    CHECK(test::same_bits(decoded, expected));
}

TEST_CASE("f16 and bf16 go in and come out as their floats would") {
    for (const char* text : {"int8,tensor", "uint4,group=32", "int5,channel=-1", "int4,group=3", "nf4,group=64"}) {
        check_short_floats<xq::f16>(text, {3, 2101});
        check_short_floats<xq::bf16>(text, {301, 17});
    }
}

TEST_CASE("the largest f16 does not come back as infinity") {
    std::vector x(40, xq::f16{65504.0F});
    REQUIRE(xq::fake_quantize(samples::scheme("int4,tensor,scale=pow2"), x, x).ok());
    CHECK(static_cast<float>(x[0]) == 65504.0F);
}

TEST_CASE("codes come from the scale as it is stored") {
    const xq::shape shape{50, 96};
    const std::vector<float> x = test::make_normal_values(shape.size());
    for (const char* text :
         {"int4,group=32,scale=f16", "uint8,group=32,scale=bf16", "uint16,scale=bf16", "int6,scale=pow2"}) {
        const xq::descriptor scheme = samples::scheme(text);
        const auto q = xq::compress(scheme, xq::view{x, shape}).value();
        const std::vector<float> back = samples::round_trip(scheme, x, shape);
        for (std::size_t i = 0; i < x.size(); i += 7) {
            REQUIRE(q.code(i) == reference::code(x[i], q.params_at(i), scheme));
            REQUIRE(back[i] == reference::value(q.code(i), q.params_at(i)));
            REQUIRE(std::abs(back[i] - x[i]) <= q.params_at(i).scale);
        }
    }
}

TEST_CASE("a range of rows") {
    const xq::shape shape{9, 5, 7};
    const xq::descriptor scheme = samples::scheme("uint3,channel=1");
    const std::vector<float> x = test::make_normal_values(shape.size());
    const std::vector<float> whole = samples::round_trip(scheme, x, shape);
    const auto q = xq::compress(scheme, xq::view{x, shape}).value();

    std::vector<float> rows(70);
    REQUIRE(xq::decompress_rows(q, 7, 2, xq::view{rows, {2, 5, 7}}).ok());
    CHECK(test::same_bits(rows, std::span{whole}.last(70)));
    CHECK(xq::decompress_rows(q, 9, 0, std::span<float>{}).ok());
    CHECK(xq::decompress_rows(q, 8, 2, rows).code() == xq::errc::out_of_range);
    CHECK(xq::decompress_rows(q, SIZE_MAX, 2, rows).code() == xq::errc::out_of_range);
    CHECK(xq::decompress_rows(q, 0, 1, rows).code() == xq::errc::shape_mismatch);
    CHECK(xq::decompress_range(q, 246, rows).code() == xq::errc::out_of_range);
}

TEST_CASE("short or damaged bytes are refused, and write nothing") {
    const xq::descriptor scheme = samples::scheme("levels5,group=32");
    const std::vector<float> x = test::make_normal_values(128);
    std::vector<std::byte> bytes = samples::compressed(scheme, x, {128});
    const std::vector<std::byte> sound = bytes;
    const auto cut = std::span{bytes}.first(bytes.size() - 1);
    CHECK(xq::compress_into(scheme, x, cut).code() == xq::errc::buffer_too_small);
    CHECK(xq::compress_into(scheme, x, bytes, {2, 2}).code() == xq::errc::out_of_range);
    CHECK(bytes == sound);

    std::vector<float> y(128, 9.0F);
    CHECK(xq::decompress(xq::quantized_view{scheme, cut, {128}}, y).code() == xq::errc::buffer_too_small);
    bytes.back() = std::byte{0xFF};
    CHECK(xq::decompress(xq::quantized_view{scheme, bytes, {128}}, y).code() == xq::errc::invalid_zero_point);
    bytes[48 + 7] = std::byte{0xFF};
    const xq::status refused = xq::decompress(xq::quantized_view{scheme, bytes, {128}}, y);
    CHECK(refused.code() == xq::errc::invalid_scale);
    CHECK(refused.index() == 1);
    CHECK(std::ranges::count(y, 9.0F) == 128);
}

constexpr auto wave = [] {
    std::array<float, 210> values{};
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * 37 % 101) / 7 - 5;
    return values;
}();

template <class Scheme>
void check_at_compile_time() {
    static constexpr auto rom = xq::compress_static<Scheme, 3, 70>(wave);
    constexpr auto back = [] {
        std::array<float, 210> values{};
        return xq::decompress(rom, values).ok() ? values : decltype(values){};
    }();
    const std::vector x(wave.begin(), wave.end());
    CHECK(sizeof rom == xq::compressed_bytes<Scheme>({3, 70}));
    CHECK(test::same_bits(rom.bytes(), samples::compressed(xq::describe<Scheme>(), x, {3, 70})));
    CHECK(test::same_bits(back, samples::round_trip(xq::describe<Scheme>(), x, {3, 70})));
}

TEST_CASE("the compiler makes the same bytes") {
    check_at_compile_time<xq::scheme<xq::symmetric, xq::ints<4>, xq::per_group<32>>>();
    check_at_compile_time<xq::scheme<xq::asymmetric, xq::uints<11>, xq::per_channel<1>, xq::scale_as<xq::f16>>>();
    check_at_compile_time<xq::scheme<xq::asymmetric, xq::ints<3>, xq::per_channel<0>, xq::conventions::openvino>>();
    check_at_compile_time<xq::scheme<xq::symmetric, xq::ints<8>, xq::per_tensor, xq::stochastic<5>>>();
    check_at_compile_time<xq::scheme<xq::absmean, xq::binary, xq::per_channel<0>>>();
    check_at_compile_time<xq::mx::fp6_e2m3>();
}

#ifndef XQUANT_DEVICE_RAM_KB  // It takes 100 MB.
TEST_CASE("an output too large for the cache is written like any other") {
    const xq::descriptor scheme = samples::scheme("int4,group=32");
    const xq::shape shape{8200, 1030};
    const std::vector<float> row = test::make_normal_values(shape[1]);
    const std::vector<float> expected = samples::round_trip(scheme, row, {shape[1]});
    std::vector<float> x;
    for (std::size_t i = 0; i < shape[0]; ++i) x.insert(x.end(), row.begin(), row.end());

    const std::vector<float> back = samples::round_trip(scheme, x, shape);
    std::size_t wrong = 0;
    for (auto at = back.begin(); at != back.end(); at += 1030)
        wrong += std::equal(at, at + 1030, expected.begin()) ? 0U : 1U;
    CHECK(wrong == 0);
}

TEST_CASE("tall blocks of a tensor too large for the cache are measured like those of a small one") {
    constexpr std::size_t rows = 64;
    constexpr std::size_t copies = 16;
    constexpr std::size_t columns = 1030;
    const std::vector<float> band = test::make_normal_values(rows * columns);
    std::vector<float> x;
    for (std::size_t i = 0; i < copies; ++i) x.insert(x.end(), band.begin(), band.end());

    for (const char* const text : {"int8,group=32,axis=0", "uint4,block=64x64"}) {
        const xq::descriptor scheme = samples::scheme(text);
        const std::vector<float> expected = samples::round_trip(scheme, band, {rows, columns});
        const std::vector<float> back = samples::round_trip(scheme, x, {copies * rows, columns});
        INFO(text);
        for (std::size_t i = 0; i < copies; ++i)
            CHECK(std::equal(expected.begin(), expected.end(), &back[i * band.size()]));
    }
}
#endif

}  // namespace compress_test
