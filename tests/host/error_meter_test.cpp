#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <span>
#include <vector>
#include <xquant/xquant.hpp>

#include "support/values.hpp"

TEST_CASE("the largest error, RMSE and SQNR, whole or in pieces") {
    const std::array reference{3.0F, -4.0F, 0.0F, 5.0F, 5.0F, -5.0F};
    const std::array other{3.0, -4.5, 0.5, 5.5, 5.0, -4.5};
    xq::error_meter meter;
    xq::error_meter rest;
    REQUIRE(meter.add(std::span{reference}.first(1), std::span{other}.first(1)).ok());
    REQUIRE(rest.add(std::span{reference}.last(5), std::span{other}.last(5)).ok());
    meter.merge(rest);
    CHECK(meter.count() == 6);
    CHECK(meter.largest() == 0.5);
    CHECK(meter.rmse() == doctest::Approx(std::sqrt(1.0 / 6)));
    CHECK(meter.sqnr() == doctest::Approx(20));
}

TEST_CASE("no error, no values, and errors whose squares overflow") {
    xq::error_meter meter;
    CHECK(meter.rmse() == 0);
    const std::array halves{xq::f16{1.5F}, xq::f16{-2.0F}};
    REQUIRE(meter.add(halves, std::array{1.5F, -2.0F}).ok());
    CHECK(std::isinf(meter.sqnr()));

    REQUIRE(meter.add(std::array{1e300, -1e300}, std::array{0.9e300, -0.9e300}).ok());
    CHECK(meter.sqnr() == doctest::Approx(20));
    CHECK(meter.largest() == doctest::Approx(1e299));
}

TEST_CASE("a piece that is refused leaves the meter as it was") {
    xq::error_meter meter;
    const xq::status refused = meter.add(std::array{1.0F, 2.0F}, std::array{0.0F, test::nan});
    CHECK(refused.code() == xq::errc::non_finite);
    CHECK(refused.index() == 1);
    CHECK(meter.add(std::array{1.0F, 2.0F}, std::array{1.0F}).code() == xq::errc::shape_mismatch);
    CHECK(meter.count() == 0);
    CHECK(meter.largest() == 0);
}
