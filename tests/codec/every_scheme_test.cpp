// Every kind of arithmetic, under every mapping, granularity and type of scale, against the one-value routines.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>
#include <xquant/xquant.hpp>

#include "codec/reference.hpp"
#include "codec/samples.hpp"
#include "support/values.hpp"

namespace every_scheme_test {

namespace conventions = xq::conventions;

constexpr xq::shape extents{5, 70};

// A format, a convention and a rounding rule. Parameters of any kind travel as the two words of xq::params.
struct subject {
    xq::descriptor scheme;
    std::int32_t (*quantize)(float, xq::params, std::size_t);
    float (*dequantize)(std::int32_t, xq::params);
    std::uint32_t refined;  // absmean and mse have no one-value form, so this pins a hash of scalar code's bytes
};

template <class Format, class... Options>
subject subject_of(std::uint32_t refined) {
    using scheme = xq::scheme<xq::symmetric, Format, xq::per_tensor, Options...>;
    using given = typename scheme::params_type;
    return {
        xq::describe<scheme>(),
        [](float x, xq::params words, std::size_t index) {
            return std::int32_t{xq::quantize<scheme>(x, std::bit_cast<given>(words), index)};
        },
        [](std::int32_t code, xq::params words) { return xq::dequantize<scheme>(code, std::bit_cast<given>(words)); },
        refined};
}

constexpr float five_values[]{-0.25F, -0.05F, 0.01F, 0.1F, 0.125F};

std::vector<subject> subjects() {
    return {subject_of<xq::ints<8>>(0xABDB12CD),
            subject_of<xq::ternary>(0x858125AB),
            subject_of<xq::uints<5>, xq::stochastic<7>>(0x9FB68D1C),
            subject_of<xq::ints<4>, conventions::pytorch>(0x1FFC59F9),
            subject_of<xq::uints<12>, conventions::pytorch, xq::ties_away>(0xCF0E9D0F),
            subject_of<xq::ints<3>, conventions::pytorch, xq::stochastic<8>>(0x1509B4BD),
            subject_of<xq::uints<8>, conventions::tflite>(0x240862CD),
            subject_of<xq::ints<8>, conventions::paddle>(0x0236F22B),
            subject_of<xq::ints<4>, conventions::paddle_linear>(0x55A6894D),
            subject_of<xq::levels<23>, conventions::openvino>(0xF05832F8),
            subject_of<xq::fp8_e4m3>(0x4402D799),
            subject_of<xq::non_saturating<xq::fp8_e5m2>>(0),
            subject_of<xq::non_saturating<xq::fp8_e4m3>, xq::stochastic<9>>(0),
            subject_of<xq::fp6_e3m2, xq::ties_away>(0xF60A66F8),
            subject_of<xq::fp4_e2m1>(0xA38BEBFA),
            subject_of<xq::mx::int8::format_type>(0x1AF92512),
            subject_of<xq::nf4>(0xD5AE0375),
            subject_of<xq::binary>(0x92A50660),
            subject_of<xq::code_book<five_values>>(0x3599190E)};
}

// The valid schemes among all mappings and types of scale. Granularities take turns.
std::vector<xq::descriptor> variations(xq::descriptor scheme) {
    const xq::tiling tilings[]{{xq::tiling_kind::group, -1, {32}}, {xq::tiling_kind::tensor},
                               {xq::tiling_kind::channel, 0},      {xq::tiling_kind::channel, 1},
                               {xq::tiling_kind::group, 0, {2}},   {xq::tiling_kind::block, 0, {3, 24}}};
    std::vector<xq::descriptor> valid;
    for (unsigned i = 0; i < 48; ++i) {
        scheme.mapping = static_cast<xq::mapping_kind>(i / 12);
        scheme.mse = i % 12 >= 10;
        scheme.scale = static_cast<xq::scale_kind>(std::array{0, 0, 0, 0, 0, 0, 1, 2, 3, 3, 0, 1}.at(i % 12));
        scheme.granularity = tilings[valid.size() % std::size(tilings)];
        if (scheme.valid()) valid.push_back(scheme);
    }
    return valid;
}

bool takes_limits(const xq::descriptor& scheme) { return scheme.convention == xq::convention_kind::openvino; }
bool takes_scales(const xq::descriptor& scheme) { return scheme.convention < xq::convention_kind::paddle; }

template <class Params>
xq::params words_for(const xq::descriptor& scheme, xq::range values) {
    return std::bit_cast<xq::params>(xq::choose_params<Params>(scheme, values).value());
}

xq::params chosen_for(const xq::descriptor& scheme, xq::range values) {
    if (takes_limits(scheme)) return words_for<xq::limits>(scheme, values);
    return takes_scales(scheme) ? words_for<xq::params>(scheme, values) : words_for<xq::threshold>(scheme, values);
}

xq::params stored_for(const xq::quantized_view<xq::descriptor>& q, std::size_t element) {
    if (takes_limits(q.scheme())) return std::bit_cast<xq::params>(q.params_at<xq::limits>(element));
    return takes_scales(q.scheme()) ? q.params_at(element)
                                    : std::bit_cast<xq::params>(q.params_at<xq::threshold>(element));
}

// Each block's parameters as they are stored. A plain mapping's are those of the block's range.
std::vector<xq::params> checked_params(const xq::quantized_view<xq::descriptor>& q, const std::vector<float>& x,
                                       const std::vector<std::size_t>& block, bool refined) {
    std::vector<xq::params> stored;
    std::vector<xq::range> ranges(block.back() + 1);
    for (std::size_t i = 0; i < x.size(); ++i) {
        if (block[i] == stored.size()) stored.push_back(stored_for(q, i));
        ranges[block[i]] = {std::min(ranges[block[i]].min, x[i]), std::max(ranges[block[i]].max, x[i])};
    }
    for (std::size_t b = 0; !refined && b < stored.size(); ++b) REQUIRE(stored[b] == chosen_for(q.scheme(), ranges[b]));
    return stored;
}

void check_compressed(const subject& its, const xq::descriptor& scheme, const std::vector<float>& x,
                      std::uint32_t& hash) {
    const bool refined = scheme.mse || scheme.mapping == xq::mapping_kind::absmean;
    std::vector<std::byte> bytes(xq::layout_of(scheme, extents).value().bytes(), std::byte{0xFF});
    for (const std::size_t part : {2U, 0U, 1U})
        REQUIRE(xq::compress_into(scheme, xq::view{x, extents}, bytes, {part, 3}).ok());
    for (const std::byte each : bytes) hash = refined ? hash * 31 + std::to_integer<std::uint32_t>(each) : hash;

    const xq::quantized_view q{scheme, bytes, extents};
    const std::vector<std::size_t> block = reference::blocks_of(extents, scheme.granularity.block(extents));
    const std::vector<xq::params> params = checked_params(q, x, block, refined);
    std::vector<std::int32_t> codes;
    std::vector<float> values;
    for (std::size_t i = 0; i < x.size(); ++i) {
        codes.push_back(its.quantize(x[i], params[block[i]], i));
        values.push_back(its.dequantize(codes.back(), params[block[i]]));
    }
    std::vector<std::byte> packed;
    reference::append_packed(packed, codes, scheme.bits);
    CHECK(test::same_bits(q.packed_codes(), packed));

    std::vector<float> y(x.size());
    REQUIRE(xq::decompress(q, y).ok());
    CHECK(test::same_bits(y, values));
    y = x;
    REQUIRE(xq::fake_quantize(scheme, xq::view{y, extents}, y).ok());
    CHECK(test::same_bits(y, values));
}

TEST_CASE("every scheme: compress in parts, decompress and fake_quantize agree with the one-value routines") {
    std::vector<float> x = test::make_normal_values(extents.size());
    for (std::size_t i = 0; i < x.size(); i += 2) x[i] = std::round(x[i] * 8) / 8;  // ties under a power of two
    std::fill_n(x.begin() + 70, 70, 0.0F);
    for (const subject& its : subjects()) {
        std::uint32_t hash = 0;
        for (const xq::descriptor& scheme : variations(its.scheme)) {
            INFO(xq::scheme_text(scheme).value());
            check_compressed(its, scheme, x, hash);
        }
        CHECK(hash == its.refined);
    }
}

double squared_error(const xq::descriptor& scheme, const std::vector<float>& x) {
    const std::vector<float> y = samples::round_trip(scheme, x, extents);
    double sum = 0;
    for (std::size_t i = 0; i < x.size(); ++i) sum += std::pow(static_cast<double>(x[i]) - y[i], 2);
    return sum;
}

TEST_CASE("every scheme: the MSE search loses no more than the whole range does") {
    const std::vector<float> x = test::make_normal_values(extents.size());
    for (const subject& its : subjects()) {
        xq::descriptor whole = its.scheme;
        whole.granularity = {xq::tiling_kind::channel, 0};
        xq::descriptor searched = whole;
        searched.mse = true;
        INFO(xq::scheme_text(whole).value());
        if (searched.valid()) CHECK(squared_error(searched, x) <= squared_error(whole, x));
    }
}

TEST_CASE("every scheme: given parameters agree with the one-value routines on ties and extremes") {
    test::random_generator rng{3};
    for (const subject& its : subjects()) {
        INFO(xq::scheme_text(its.scheme).value());
        const xq::params given = chosen_for(its.scheme, {-0.7F, 0.7F});
        const auto any_value = [&] { return its.dequantize(rng.between(its.scheme.q_min, its.scheme.q_max), given); };
        std::vector<float> x;
        std::vector<float> expected;
        for (std::size_t i = 0; i < 999; ++i) {
            const float first = any_value();
            const float between = (first + any_value()) / 2;
            x.push_back(i % 8 == 0 || !std::isfinite(between) ? test::extreme(rng) : between);
            expected.push_back(std::isnan(x[i]) ? x[i] : its.dequantize(its.quantize(x[i], given, i), given));
        }
        const auto fake = [&](const auto& with) { return xq::fake_quantize(its.scheme, x, with, x).ok(); };
        if (takes_limits(its.scheme))
            REQUIRE(fake(std::bit_cast<xq::limits>(given)));
        else
            REQUIRE((takes_scales(its.scheme) ? fake(given) : fake(std::bit_cast<xq::threshold>(given))));
        CHECK(test::same_bits_up_to(x, expected) == x.size());
    }
}

TEST_CASE("every scheme: finite values come back finite, unless the scale is too large for its type") {
    for (const subject& its : subjects()) {
        for (xq::descriptor scheme : variations(its.scheme)) {
            if (scheme.granularity.kind != xq::tiling_kind::group && scheme.scale == xq::scale_kind::f32) continue;
            scheme.granularity = {xq::tiling_kind::group, -1, {2}};
            const bool has_small_book = scheme.format == xq::format_kind::code_book && scheme.book.reach() < 1;
            for (const float peak : {1e-45F, FLT_MIN, 4.3e-5F, 1.99F, 1e30F, FLT_MAX}) {
                INFO(xq::scheme_text(scheme).value(), " on ", peak);
                std::vector<float> x;
                for (int i = 0; i < 5; ++i) x.insert(x.end(), {peak, -peak, peak / 9, -peak, 0, peak, 0, 0});
                const xq::status done = xq::fake_quantize(scheme, x, x);
                const bool must_fail = scheme.scale == xq::scale_kind::f16 && peak >= 1e30F;
                const bool may_fail = peak == FLT_MAX && (scheme.scale != xq::scale_kind::f32 || has_small_book);
                const bool failed = done.code() == xq::errc::scale_overflow;
                const bool finite = done.ok() && std::ranges::all_of(x, [](float y) { return std::isfinite(y); });
                CHECK((must_fail ? failed : finite || (may_fail && failed)));
            }
        }
    }
}

TEST_CASE("every format: NaN, infinity and a scale too large for f16 are errors") {
    std::vector<xq::descriptor> schemes;
    for (const auto& named : xq::detail::named_formats()) schemes.push_back(samples::scheme(named.name));
    for (const subject& its : subjects()) schemes.push_back(its.scheme);
    for (xq::descriptor scheme : schemes) {
        INFO(xq::scheme_text(scheme).value());
        std::vector<float> x = test::make_normal_values(512);
        for (const float bad : {test::nan, test::infinity, -test::infinity}) {
            x[301] = bad;
            const xq::status refused = xq::compress(scheme, xq::view{x, {2, 256}}).status();
            CHECK((refused.code() == xq::errc::non_finite && refused.index() == 301));
        }
        x[301] = 1e15F;
        scheme.scale = xq::scale_kind::f16;
        if (!scheme.valid() || scheme.blocks == xq::ggml::mxfp4{}) continue;  // these have no f16
        CHECK(xq::compress(scheme, xq::view{x, {2, 256}}).status().code() == xq::errc::scale_overflow);
    }
}

}  // namespace every_scheme_test
