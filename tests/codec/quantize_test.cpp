#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>
#include <xquant/xquant.hpp>

#include "codec/reference.hpp"
#include "codec/samples.hpp"
#include "support/values.hpp"

namespace quantize_test {

// Buffers end with their data, so that a sanitizer sees any access past it; `offset` moves their start.
template <class Code>
void check_given(const xq::descriptor& scheme, const xq::shape& shape, std::size_t offset,
                 test::random_generator& rng) {
    const std::vector<std::size_t> block = reference::blocks_of(shape, scheme.granularity.block(shape));
    std::vector<float> scales(xq::layout_of(scheme, shape).value().param_shape.size());
    std::vector<std::int32_t> zero_points(scales.size());
    for (std::size_t b = 0; b < scales.size(); ++b) {
        const int exponent = rng.below(16) == 0 ? rng.between(-140, 100) : rng.between(-12, 4);
        scales[b] = std::ldexp(static_cast<float>(rng.between(1 << 23, (1 << 24) - 1)), exponent - 24);
        zero_points[b] = rng.between(scheme.q_min, scheme.q_max);
    }

    std::vector<float> x(offset);
    std::vector<Code> expected_codes(offset);
    std::vector<float> expected_values(offset);
    std::vector<float> expected_fakes(offset);
    for (const std::size_t b : block) {
        const xq::params given{scales[b], zero_points[b]};
        x.push_back(rng.below(200) == 0 ? test::extreme(rng) : test::near_a_tie(rng, given.scale, scheme.q_max));
        expected_codes.push_back(static_cast<Code>(reference::code(x.back(), given, scheme)));
        expected_values.push_back(reference::value(expected_codes.back(), given));
        expected_fakes.push_back(std::isnan(x.back()) ? x.back() : expected_values.back());
    }

    const xq::params_view given{scales, zero_points};
    const auto tensor = [&](auto& all) { return xq::view{all.data() + offset, shape}; };
    std::vector<Code> codes(x.size());
    std::vector<float> y(x.size());
    REQUIRE(xq::quantize(scheme, tensor(x), given, tensor(codes)).ok());
    REQUIRE(test::same_bits_up_to(codes, expected_codes) == x.size());
    REQUIRE(xq::dequantize(scheme, tensor(codes), given, tensor(y)).ok());
    REQUIRE(test::same_bits_up_to(y, expected_values) == x.size());
    REQUIRE(xq::fake_quantize(scheme, tensor(x), given, tensor(y)).ok());
    REQUIRE(test::same_bits_up_to(y, expected_fakes) == x.size());
    REQUIRE(xq::fake_quantize(scheme, tensor(x), given, tensor(x)).ok());
    REQUIRE(test::same_bits_up_to(x, expected_fakes) == x.size());
}

void check_given(const xq::descriptor& scheme, const xq::shape& shape, std::size_t offset,
                 test::random_generator& rng) {
    INFO(xq::scheme_text(scheme), ", ", samples::text_of(shape));
    if (scheme.bits <= 8) {
        (scheme.q_min < 0 ? check_given<std::int8_t> : check_given<std::uint8_t>)(scheme, shape, offset, rng);
    } else {
        (scheme.q_min < 0 ? check_given<std::int16_t> : check_given<std::uint16_t>)(scheme, shape, offset, rng);
    }
}

TEST_CASE("given parameters: every length and offset agrees with the reference on ties and extremes") {
    test::random_generator rng{1};
    for (const char* text : {"int8,tensor", "uint8,tensor", "int16,tensor", "uint16,channel=0", "int4,group=40"}) {
        for (std::size_t length = 0; length <= 130; ++length)
            check_given(samples::scheme(text), {length}, length % 17, rng);
    }
}

TEST_CASE("given parameters: any width, shape and granularity agrees with the reference") {
    test::random_generator rng{2};
    for (int round = 0; round < 300; ++round) {
        xq::descriptor scheme = samples::any_integers(rng);
        const xq::shape shape = samples::any_shape(rng);
        scheme.granularity = samples::any_tiling(rng, shape);
        check_given(scheme, shape, rng.below(16), rng);
    }
}

TEST_CASE("wrong parameters are named, and write nothing") {
    using scheme = xq::scheme<xq::asymmetric, xq::uints<8>, xq::per_channel<0>>;
    const std::vector<float> x(3000, 1.0F);
    const xq::view matrix{x, {1500, 2}};
    std::vector<std::uint8_t> codes(x.size(), 99);
    std::vector<float> scales(1500, 1.0F);
    std::vector<std::int32_t> zero_points(1500, 0);
    const auto attempt = [&] { return xq::quantize<scheme>(matrix, xq::params_view{scales, zero_points}, codes); };

    for (const float scale : {0.0F, -0.0F, -1.0F, test::nan, test::infinity}) {
        scales[1499] = scale;
        CHECK(attempt().code() == xq::errc::invalid_scale);
        CHECK(attempt().index() == 1499);
    }
    scales[1499] = 1;
    for (const std::int32_t zero_point : {-1, 256, INT_MIN}) {
        zero_points[1100] = zero_point;
        CHECK(attempt().code() == xq::errc::invalid_zero_point);
        CHECK(attempt().index() == 1100);
    }
    zero_points.resize(3);
    CHECK(attempt().code() == xq::errc::parameter_count);
    CHECK(xq::quantize<scheme>(matrix, xq::params{1, 0}, codes).code() == xq::errc::parameter_count);
    CHECK(xq::quantize<scheme>(matrix, xq::params_view{scales}, xq::view{codes, {2, 1500}}).code() ==
          xq::errc::shape_mismatch);
    CHECK(xq::quantize<scheme>(xq::view{x.data(), {-1, 2}}, xq::params_view{scales}, codes).code() ==
          xq::errc::invalid_shape);
    CHECK(xq::quantize(samples::scheme("int8,tensor"), x, xq::params{}, codes).code() == xq::errc::invalid_scheme);
    CHECK(xq::quantize(samples::scheme("uint8,tensor"), x, xq::threshold{}, codes).code() == xq::errc::invalid_scheme);
    CHECK(xq::quantize(xq::descriptor{.bits = 3, .q_min = 0}, x, xq::params{}, codes).code() ==
          xq::errc::invalid_scheme);
    CHECK(std::ranges::count(codes, 99) == 3000);
}

TEST_CASE("choose_params gives what compress stores, and min_max each block's range") {
    const xq::shape shape{40, 70};
    const std::vector<float> x = test::make_normal_values(shape.size());
    const xq::descriptor scheme = samples::scheme("uint4,group=32,scale=f16");
    std::vector<float> scales(120);
    std::vector<std::int32_t> zero_points(120);
    std::vector<xq::range> ranges(120);
    REQUIRE(xq::choose_params(scheme, xq::view{x, shape}, scales, zero_points).ok());
    REQUIRE(xq::min_max<xq::per_group<32>>(xq::view{x, shape}, ranges).ok());
    CHECK(xq::choose_params(scheme, xq::view{x, shape}, scales).code() == xq::errc::parameter_count);

    const auto q = xq::compress(scheme, xq::view{x, shape}).value();
    for (std::size_t b = 0; b < 120; ++b) {
        const std::size_t first = b / 3 * 70 + b % 3 * 32;
        const auto [low, high] = std::ranges::minmax(std::span{x}.subspan(first, b % 3 == 2 ? 6 : 32));
        CHECK(ranges[b] == xq::range{low, high});
        CHECK(q.params_at(first) == xq::params{scales[b], zero_points[b]});
        CHECK(q.params_at(first) == xq::choose_params(scheme, ranges[b]).value());
    }
}

TEST_CASE("min_max does not widen to zero, at any length") {
    for (std::size_t length = 1; length <= 130; ++length) {
        std::vector<float> x = test::make_normal_values(length, length);
        for (float& value : x) value += length % 2 == 0 ? 5.0F : -5.0F;
        const auto [low, high] = std::ranges::minmax(x);
        CHECK(xq::min_max(x).value() == xq::range{low, high});
    }
    CHECK(xq::min_max(std::vector<float>{}).value() == xq::range{});
}

#ifndef XQUANT_DEVICE_RAM_KB  // It takes 1 MB.
TEST_CASE("min_max of a long tensor, which is read in quarters, misses no value at their ends") {
    constexpr std::size_t quarter = std::size_t{1} << 16;
    std::vector x(4 * quarter + 3, 2.0F);
    for (const std::size_t at : {std::size_t{0}, quarter, 2 * quarter + 8, 3 * quarter - 1, x.size() - 2}) {
        x[at] = 1;
        x[at + 1] = 3;
        CHECK(xq::min_max(x).value() == xq::range{1, 3});
        x[at] = x[at + 1] = 2;
    }
}
#endif

// A format, a rounding rule, a mapping and a granularity that the library knows nothing of.
struct seven_levels {
    static constexpr int bits = 3, q_min = -3, q_max = 3;
};
struct downwards {
    static float round(float quotient) { return std::floor(quotient); }
};
struct whole_scales {
    static float scale(xq::range values, xq::code_range codes) {
        return std::ceil(std::max(values.max, -values.min) / codes.reach);
    }
};
struct halves {
    static constexpr xq::shape block(xq::shape tensor) {
        tensor[-1] /= 2;
        return tensor;
    }
};

TEST_CASE("a user's own policies go through every routine") {
    using scheme = xq::scheme<whole_scales, seven_levels, halves, downwards>;
    std::vector<float> x(80, -0.5F);
    x[0] = 2.5F;
    x[79] = -5.9F;
    const auto q = xq::compress<scheme>(x).value();
    CHECK(q.bytes().size() == 30 + 8);
    CHECK(std::vector(q.scales().begin(), q.scales().end()) == std::vector{1.0F, 2.0F});

    std::vector<float> expected(80, -1.0F);
    std::fill(expected.begin() + 40, expected.end(), -2.0F);
    expected[0] = 2;
    expected[79] = -6;
    std::vector<float> y(80);
    REQUIRE(xq::decompress(q, y).ok());
    CHECK(y == expected);
    REQUIRE(xq::fake_quantize<scheme>(x, x).ok());
    CHECK(x == expected);
}

}  // namespace quantize_test
