// The observers' rules, their merges and their failures.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>
#include <xquant/xquant.hpp>

#include "support/values.hpp"

namespace observer_test {

using floats = std::vector<float>;
using any_observer = xq::observer<xq::descriptor>;
using paddle = xq::scheme<xq::symmetric, xq::ints<8>, xq::per_tensor, xq::conventions::paddle>;
using bytes = xq::scheme<xq::asymmetric, xq::uints<8>, xq::per_tensor>;

constexpr std::array all_names{"minmax", "absmax", "windowed=3", "moving-average", "percentile=99", "mse", "kl"};

any_observer named(std::string_view name, std::string_view scheme = "uint8,tensor") {
    return any_observer{xq::parse_scheme(scheme).value(), xq::parse_observer(name).value()};
}

// The threshold after each batch.
floats thresholds_of(auto observer, const floats& peaks) {
    floats found;
    for (const float peak : peaks) {
        REQUIRE(xq::observe(floats{peak / 2, -peak}, observer).ok());
        found.push_back(xq::choose_params<paddle>(observer.range().value()).value().value);
    }
    return found;
}

TEST_CASE("abs-max gives Paddle's thresholds, codes and values") {
    const floats x{0.5F, -1, 2};
    xq::abs_max_observer seen;
    REQUIRE(xq::observe(x, seen).ok());
    const xq::threshold found = xq::choose_params<paddle>(seen.range().value()).value();
    std::array<std::int8_t, 3> codes{};
    floats decoded(3);
    floats fused(3);
    REQUIRE(xq::quantize<paddle>(x, found, codes).ok());
    REQUIRE(xq::dequantize<paddle>(codes, found, decoded).ok());
    REQUIRE(xq::fake_quantize<paddle>(x, found, fused).ok());
    CHECK(found.value == 2);
    CHECK(codes == std::array<std::int8_t, 3>{32, -64, 127});
    CHECK(decoded == floats{64.0F / 127, -128.0F / 127, 2});
    CHECK(fused == decoded);
}

TEST_CASE("channel-wise abs-max follows its axis") {
    const floats w{1, -2, 0.25F, 0.5F};
    const auto check = [&](const std::string& axis, const floats& thresholds, const std::vector<std::int8_t>& wanted) {
        any_observer seen = named("absmax", "int8,convention=paddle,channel=" + axis);
        REQUIRE(seen.observe(xq::view{w, {2, 2}}).ok());
        floats found;
        for (const xq::range channel : seen.ranges().value()) found.push_back(channel.max);
        std::vector<std::int8_t> codes(4);
        floats decoded(4);
        REQUIRE(xq::quantize(seen.scheme(), xq::view{w, {2, 2}}, xq::thresholds_view{found}, codes).ok());
        REQUIRE(xq::dequantize(seen.scheme(), xq::view{codes, {2, 2}}, xq::thresholds_view{found}, decoded).ok());
        CHECK(found == thresholds);
        CHECK(codes == wanted);
        CHECK(decoded[2] == static_cast<float>(codes[2]) * thresholds[axis == "0" ? 1 : 0] / 127);
    };
    check("0", {2, 0.5F}, {64, -127, 64, 127});
    check("1", {1, 2}, {127, -127, 32, 32});
}

TEST_CASE("a window keeps the largest of its last batches, and starts at 0.001") {
    CHECK(thresholds_of(xq::windowed_observer<std::array<float, 2>>{}, {3, 1, 2, 0.5F}) == floats{3, 3, 2, 2});
    CHECK(thresholds_of(xq::windowed_observer{floats(1)}, {1e-4F, 2, 1e-4F}) == floats{0.001F, 2, 1e-4F});
    CHECK(xq::windowed_observer{floats{}}.range().status().code() == xq::errc::invalid_setting);
    CHECK(xq::observer_settings{}.window == 10000);
}

TEST_CASE("a moving average starts from a sum and a weight of 1, however it is made") {
    const floats found = thresholds_of(xq::moving_average_observer{}, {2, 4});
    CHECK(found[0] == doctest::Approx(1.526316).epsilon(1e-6));
    CHECK(found[1] == doctest::Approx(2.439114).epsilon(1e-6));
    any_observer by_name = named("moving-average");
    REQUIRE(by_name.observe(floats{2}).ok());
    CHECK(by_name.range().value().max == found[0]);

    CHECK(thresholds_of(xq::moving_average_observer{0.5F, 0, 0}, {2, 5}) == floats{2, 4});
    for (const float rate : {-0.1F, 1.5F, test::nan})
        CHECK(xq::moving_average_observer{rate}.range().status().code() == xq::errc::invalid_setting);
}

TEST_CASE("thresholds and percentiles are those recorded from Paddle 3.3.1 and NumPy") {
    const floats peaks{0.0004F, 2.7F, 0.31F, 2.7000003F, 1.9F, 0.02F, 0.0005F, 0.0007F, 0.0003F, 88.5F};
    CHECK(thresholds_of(xq::windowed_observer{floats(3)}, peaks) ==
          floats{0.001F, 2.7F, 2.7F, 2.7000003F, 2.7000003F, 2.7000003F, 1.9F, 0.02F, 0.0007F, 88.5F});
    CHECK(thresholds_of(xq::moving_average_observer{}, peaks) == floats{0.47389475F, 1.2953358F, 1.0088177F, 1.4217948F,
                                                                        1.5238535F, 1.235595F, 1.018734F, 0.85254586F,
                                                                        0.7216972F, 13.513838F});
    xq::histogram<> seen;
    REQUIRE(xq::observe(peaks, seen).ok());
    for (const auto& [percent, value] : {std::pair{10, 0.00039F}, {55, 0.2955F}, {90, 11.28F}, {99, 80.778F}})
        CHECK(std::fabs(xq::percentile(seen, percent).value() - value) <= seen.bin_width());
}

TEST_CASE("a batch is quantized with the threshold that it has just updated, as in Paddle") {
    xq::windowed_observer seen{floats(2)};
    for (const auto& [peak, first, second] : {std::tuple{3.0F, 127, 13}, {1, 42, 13}, {2, 127, 19}, {0.5F, 32, 19}}) {
        REQUIRE(xq::observe(floats{peak, 0.3F}, seen).ok());
        const xq::threshold now{seen.range().value().max};
        CHECK((xq::quantize<paddle>(peak, now) == first && xq::quantize<paddle>(0.3F, now) == second));
    }
}

TEST_CASE("a windowed observer goes on from its saved state") {
    xq::windowed_observer seen{floats(3)};
    for (const float peak : {1.0F, 5.0F, 2.0F, 3.0F}) seen.add({0, peak});
    const xq::windowed_observer restored{seen.window(), seen.steps(), seen.threshold()};
    CHECK(thresholds_of(restored, {1, 1, 1}) == floats{3, 3, 1});
}

TEST_CASE("a stream is quantized as PyTorch would") {
    using activations = xq::scheme<xq::asymmetric, xq::uints<8>, xq::per_tensor, xq::conventions::pytorch>;
    xq::observer<activations> seen;
    for (const floats& batch : {floats{0.5F, -1}, floats{4.1F, 2}}) REQUIRE(seen.observe(batch).ok());
    CHECK(xq::choose_params<activations>(seen.range().value()).value() == xq::params{5.1F / 255, 50});
}

TEST_CASE("threads' observers merge into what one would have seen") {
    test::random_generator rng{8};
    std::vector<floats> batches;
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
        const float gain = std::ldexp(1.0F, rng.between(-3, 3));
        for (float& value : batches.emplace_back(test::make_normal_values(300, seed))) value *= gain;
    }
    for (const std::string_view name : all_names) {
        for (const std::size_t cut : {0U, 2U, 6U, 8U}) {
            INFO(name, " cut at ", cut);
            const auto show = [&](any_observer& to, std::size_t first, std::size_t last) {
                for (std::size_t i = first; i < last; ++i) CHECK(to.observe(xq::view{batches[i], {150, 2}}).ok());
            };
            any_observer whole = named(name, "uint4,channel=1");
            any_observer early = whole;
            any_observer late = whole;
            std::thread other{[&] { show(late, cut, 8); }};
            show(early, 0, cut);
            other.join();
            show(whole, 0, 8);
            REQUIRE(early.merge(late).ok());
            const std::vector<xq::range> merged = early.ranges().value();
            if (name == "moving-average")
                CHECK(merged[1].max == doctest::Approx(whole.ranges().value()[1].max).epsilon(1e-6));
            else
                CHECK(merged == whole.ranges().value());
        }
    }
}

TEST_CASE("an empty batch is as if it never came, and an observer of nothing has no range") {
    for (const std::string_view name : all_names) {
        INFO(name);
        any_observer seen = named(name);
        any_observer plain = seen;
        REQUIRE(seen.observe(floats{}).ok());
        CHECK(seen.range().status().code() == xq::errc::no_data);
        REQUIRE((seen.observe(floats{-1, 4.1F}).ok() && plain.observe(floats{-1, 4.1F}).ok()));
        REQUIRE(seen.observe(xq::view<const float>{nullptr, {0, 4}}).ok());
        CHECK(seen.range().value() == plain.range().value());
        if (name == "minmax")
            CHECK(xq::choose_params<bytes>(seen.range().value()).value() == xq::params{5.1F / 255, 50});
    }
    CHECK(xq::min_max_observer{}.range().status().code() == xq::errc::no_data);
    CHECK(xq::moving_average_observer{}.range().status().code() == xq::errc::no_data);
    CHECK(xq::windowed_observer{floats(2)}.range().status().code() == xq::errc::no_data);
    CHECK(xq::percentile(xq::histogram<16>{}, 50).status().code() == xq::errc::no_data);
}

TEST_CASE("NaN or infinity is refused by its index, and the observer goes on as it was") {
    for (const std::string_view name : all_names) {
        INFO(name);
        any_observer seen = named(name);
        any_observer plain = seen;
        CHECK(seen.observe(floats{test::nan}).code() == xq::errc::non_finite);
        CHECK(seen.range().status().code() == xq::errc::no_data);
        floats spoilt{test::nan, -1, 4.1F, test::infinity, 2, -test::infinity};
        for (std::size_t turn = 0; turn < spoilt.size(); ++turn) {
            REQUIRE((seen.observe(floats{1, -0.5F}).ok() && plain.observe(floats{1, -0.5F}).ok()));
            const xq::status refused = seen.observe(spoilt);
            CHECK((refused.code() == xq::errc::non_finite && !std::isfinite(spoilt[refused.index()])));
            std::ranges::rotate(spoilt, spoilt.begin() + 1);
        }
        CHECK(seen.range().value() == plain.range().value());
    }
}

TEST_CASE("ends that are further apart than any float give finite parameters") {
    const floats x{-1.5e38F, 0, 1e38F, 3e38F};
    for (const char* name : {"minmax", "percentile=100", "kl"}) {
        any_observer seen = named(name);
        REQUIRE(seen.observe(x).ok());
        const xq::params found = xq::choose_params<bytes>(seen.range().value()).value();
        std::array<std::uint8_t, 4> codes{};
        REQUIRE(xq::quantize<bytes>(x, found, codes).ok());
        CHECK(found == xq::params{1.7647059e36F, 85});
        CHECK(codes == std::array<std::uint8_t, 4>{0, 85, 142, 255});
    }
    for (const std::string_view name : all_names) {
        for (const floats& batch : {x, floats{-FLT_MAX, FLT_MAX}, floats{0, -0.0F}, floats{1e-42F}, floats{-7, -7}}) {
            INFO(name, " from ", batch[0]);
            any_observer seen = named(name);
            for (int i = 0; i < 60; ++i) REQUIRE(seen.observe(batch).ok());
            const xq::params found = xq::choose_params<bytes>(seen.range().value()).value();
            CHECK(std::fabs(xq::fake_quantize<bytes>(batch[0], found) - batch[0]) <= found.scale);
        }
    }
}

TEST_CASE("what does not fit an observer is refused") {
    const floats x(6, 1);
    any_observer seen = named("minmax", "int8,channel=1");
    CHECK(seen.observe(x).code() == xq::errc::invalid_axis);
    CHECK(seen.observe(xq::view{x, {2, 2}}).code() == xq::errc::shape_mismatch);
    any_observer other = seen;
    REQUIRE((seen.observe(xq::view{x, {2, 3}}).ok() && other.observe(xq::view{x, {3, 2}}).ok()));
    CHECK(seen.observe(xq::view{x, {3, 2}}).code() == xq::errc::parameter_count);
    CHECK(seen.merge(other).code() == xq::errc::parameter_count);
    CHECK(seen.merge(named("kl", "int8,channel=1")).code() == xq::errc::invalid_setting);
    CHECK(seen.merge(named("minmax")).code() == xq::errc::invalid_scheme);
    CHECK(seen.range().status().code() == xq::errc::parameter_count);
    CHECK(seen.ranges().value().size() == 3);
    CHECK(named("mse", "q4_0").observe(x).code() == xq::errc::invalid_scheme);
    CHECK(any_observer{{}, {.window = 0}}.observe(x).code() == xq::errc::invalid_setting);
    CHECK(xq::windowed_observer{floats(2)}.merge(xq::windowed_observer{floats(3)}).code() == xq::errc::invalid_setting);
    CHECK(xq::moving_average_observer{}.merge(xq::moving_average_observer{0.5F}).code() == xq::errc::invalid_setting);
}

TEST_CASE("an observer's text parses back to it, and a wrong one says why") {
    for (const std::string_view text : all_names)
        CHECK(xq::observer_text(xq::parse_observer(text).value()).value() == text);
    CHECK(xq::observer_text(xq::parse_observer(" Moving-Average = .5, start=0").value()).value() ==
          "moving-average=0.5,start=0");
    const auto why = [](std::string_view text) { return xq::parse_observer(text).status().message(); };
    CHECK(why("entropy").ends_with("expected one of minmax, absmax, windowed, moving-average, percentile, mse, kl"));
    CHECK(why("kl=3").ends_with("kl takes no value"));
    CHECK(why("percentile=101").ends_with("at most at 100"));
    for (const char* text : {"", "windowed=0", "windowed=1.5", "percentile=", "percentile=0", "percentile=nan",
                             "moving-average=2", "moving-average,", "moving-average,start=-1", "mse,start=0", "kl=1=2"})
        CHECK(why(text).starts_with("observer "));
}

}  // namespace observer_test
