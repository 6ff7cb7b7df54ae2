// A histogram's growth, and the ranges that are read from it.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <vector>
#include <xquant/xquant.hpp>

#include "support/values.hpp"

namespace histogram_test {

using floats = std::vector<float>;

xq::histogram<> histogram_of(const floats& x) {
    xq::histogram<> seen;
    REQUIRE(xq::observe(x, seen).ok());
    return seen;
}

// Lopsided, with a long upper tail.
floats long_tailed(std::size_t count) {
    floats x = test::make_normal_values(count);
    for (float& value : x) value = value < 0 ? value : value * value * value;
    return x;
}

xq::descriptor scheme_of(std::string_view text) { return xq::parse_scheme(text).value(); }

double error_of(const xq::descriptor& scheme, xq::range kept, const floats& x) {
    floats y(x.size());
    REQUIRE(xq::fake_quantize(scheme, x, xq::choose_params(scheme, kept).value(), y).ok());
    xq::error_meter meter;
    REQUIRE(meter.add(x, y).ok());
    return meter.rmse();
}

TEST_CASE("a histogram is the same in any order of batches and merges") {
    test::random_generator rng{9};
    for (int trial = 0; trial < 200; ++trial) {
        std::vector<floats> batches(5);
        floats all;
        const int middle = rng.between(-140, 120);
        for (floats& batch : batches) {
            const float gain = std::ldexp(1.0F, trial % 4 == 0 ? rng.between(-149, 124) : middle + rng.between(0, 4));
            const auto shift = static_cast<float>(rng.between(-4, 4));
            for (int i = rng.between(1, 40); i > 0; --i) batch.push_back((rng.next_normal() + shift) * gain);
            all.insert(all.end(), batch.begin(), batch.end());
        }
        xq::histogram<32> at_once;
        xq::histogram<32> in_parts[3];
        REQUIRE(xq::observe(all, at_once).ok());
        for (const floats& batch : batches) REQUIRE(xq::observe(batch, in_parts[rng.below(3)]).ok());
        REQUIRE((in_parts[1].merge(in_parts[2]).ok() && in_parts[0].merge(in_parts[1]).ok()));

        REQUIRE(in_parts[0].bin_width() == at_once.bin_width());
        REQUIRE((in_parts[0].total() == all.size() && in_parts[0].zeros() == at_once.zeros()));
        for (int bin = -32; bin < 32; ++bin) REQUIRE(in_parts[0].count(bin) == at_once.count(bin));
        REQUIRE((at_once.last_bin() - at_once.first_bin() >= 15 || at_once.bin_width() == 0x1p-126F));
    }
}

TEST_CASE("counts go beyond 2^32") {
    xq::histogram<> seen = histogram_of({-1, 0, 3, 3});
    for (int i = 0; i < 40; ++i) REQUIRE(seen.merge(seen).ok());
    CHECK(seen.total() == std::uint64_t{4} << 40);
    CHECK(xq::percentile(seen, 30).value() == 0);
    CHECK(xq::percentile(seen, 60).value() == 3);
}

TEST_CASE("a percentile is within a bin of that of the sorted values") {
    floats x = long_tailed(5001);
    const xq::histogram<> seen = histogram_of(x);
    std::ranges::sort(x);
    for (const std::size_t place : {1U, 50U, 2500U, 4950U, 4999U})
        CHECK(std::fabs(xq::percentile(seen, static_cast<double>(place) / 50).value() - x[place]) <= seen.bin_width());
    CHECK((xq::percentile(seen, 0).value() == x.front() && xq::percentile(seen, 100).value() == x.back()));
    CHECK(xq::percentile(histogram_of({1, 2}), 25).value() == 1.25F);

    const xq::range both_ends = xq::percentile_range(scheme_of("uint8"), seen, 98).value();
    CHECK(both_ends == xq::range{xq::percentile(seen, 1).value(), xq::percentile(seen, 99).value()});
    const float least = x.front();
    for (float& value : x) value = std::fabs(value);
    std::ranges::sort(x);
    const xq::range by_magnitude = xq::percentile_range(scheme_of("int8"), seen, 98).value();
    CHECK((std::fabs(by_magnitude.max - x[4900]) <= seen.bin_width() && by_magnitude.min == least));

    for (const double percent : {-1.0, 100.5, double{test::nan}}) {
        CHECK(xq::percentile(seen, percent).status().code() == xq::errc::invalid_setting);
        CHECK(xq::percentile_range(scheme_of("int8"), seen, percent).status().code() == xq::errc::invalid_setting);
    }
}

TEST_CASE("the MSE range is as good as the best of a search over the values themselves") {
    const floats x = long_tailed(10000);
    const xq::histogram<> seen = histogram_of(x);
    const xq::range all = seen.range().value();
    for (const std::string_view text : {"int4", "uint4", "uint3,convention=pytorch", "int8", "fp4_e2m1", "nf4"}) {
        INFO(text);
        xq::descriptor scheme = scheme_of(text);
        scheme.granularity = {};
        double least = error_of(scheme, all, x);
        for (int up = 4; up <= 20; ++up) {
            for (const float down : {0.25F, 0.5F, 0.75F, 1.0F})
                least = std::min(least, error_of(scheme, {all.min * down, all.max * static_cast<float>(up) / 20}, x));
        }
        CHECK(error_of(scheme, xq::mse_range(scheme, seen).value(), x) <= 1.005 * least);
    }
}

// Between -1 and 1, n codes are best at the centres of n equal cells, so the outermost is at (n - 1) / n.
TEST_CASE("the MSE range of evenly spread values is the one that theory gives") {
    floats x;
    for (int i = -9999; i < 10000; i += 2) x.push_back(static_cast<float>(i) / 10000);
    using seven_codes = xq::scheme<xq::symmetric, xq::narrow_ints<3>, xq::per_tensor>;
    CHECK(xq::mse_range<seven_codes>(histogram_of(x)).value().max == doctest::Approx(6.0 / 7).epsilon(1e-3));
}

TEST_CASE("KL drops a lone outlier, keeps a flat spread whole, and is not moved by zeros") {
    const xq::descriptor int8 = scheme_of("int8,tensor");
    floats x = test::make_normal_values(100000);
    x[0] = 60;
    const xq::range kept = xq::kl_range(int8, histogram_of(x)).value();
    CHECK((3 < kept.max && kept.max < 8));
    x.resize(300000, 0);
    CHECK(xq::kl_range(int8, histogram_of(x)).value() == kept);

    // Far from zero, a range that held only the first bin would match its own codes perfectly.
    floats flat;
    for (int i = 0; i < 20000; ++i) flat.push_back(5 + static_cast<float>(i) / 20000);
    CHECK(xq::kl_range(int8, histogram_of(flat)).value().max > 5.99F);
}

TEST_CASE("a range suits thresholds and limits too, but no block format") {
    const xq::histogram<> seen = histogram_of(long_tailed(10000));
    const float by_scale = xq::mse_range(scheme_of("int4,narrow"), seen).value().max;
    CHECK(xq::mse_range(scheme_of("int4,convention=paddle"), seen).value().max == doctest::Approx(by_scale));
    CHECK(xq::mse_range(scheme_of("uint4,convention=openvino"), seen).value().max < 0.9F * seen.range().value().max);
    CHECK(xq::kl_range(scheme_of("q4_0"), seen).status().code() == xq::errc::invalid_scheme);
}

TEST_CASE("the logarithm agrees with the standard library's") {
    for (int power = -66; power < 147; ++power) {
        const double x = std::pow(1.37, power);
        CHECK(std::fabs(xq::detail::natural_log(x) - std::log(x)) < 1e-12);
    }
}

}  // namespace histogram_test
