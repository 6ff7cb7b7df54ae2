#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <vector>
#include <xquant/xtensor.hpp>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/misc/xmanipulation.hpp>
#include <xtensor/views/xview.hpp>

#include "support/values.hpp"

namespace {

using by_rows = xq::scheme<xq::symmetric, xq::ints<8>, xq::per_channel<0>>;

// `values` are the expression's elements in row-major order.
void check_as_dense(const auto& expression, const std::vector<float>& values, const xq::shape& shape) {
    const auto expected = xq::compress<by_rows>(xq::view{values, shape}).value();
    const auto made = xq::compress<by_rows>(expression).value();
    CHECK(made.shape() == shape);
    CHECK(std::ranges::equal(made.bytes(), expected.bytes()));
}

}  // namespace

TEST_CASE("xtensor: containers, strided views and expressions give what their dense values do") {
    const xt::xarray<float> x{{1, -2, 3}, {40, 50, -60}};
    check_as_dense(x, {1, -2, 3, 40, 50, -60}, {2, 3});
    check_as_dense(xt::xtensor<float, 2, xt::layout_type::column_major>{x}, {1, -2, 3, 40, 50, -60}, {2, 3});
    check_as_dense(xt::xarray<double>{x}, {1, -2, 3, 40, 50, -60}, {2, 3});
    check_as_dense(xt::transpose(x), {1, 40, -2, 50, 3, -60}, {3, 2});
    check_as_dense(xt::view(x, xt::range(1, 2)), {40, 50, -60}, {1, 3});
    check_as_dense(xt::view(x, xt::all(), xt::range(0, 3, 2)), {1, 3, 40, -60}, {2, 2});
    check_as_dense(x * 2.0F + 1.0F, {3, -3, 7, 81, 101, -119}, {2, 3});
}

TEST_CASE("xtensor: arrays come out with the input's shape") {
    const xt::xarray<float> x{{0.5F, -127}, {254, 3}};
    const std::vector<float> scales{1, 2};
    const xt::xarray<float> rounded{{0, -127}, {254, 4}};

    const auto codes = xq::quantize<by_rows>(x, xq::params_view{scales}).value();
    CHECK((codes == xt::xarray<std::int8_t>{{0, -127}, {127, 2}}));
    CHECK((xq::dequantize<by_rows>(codes, xq::params_view{scales}).value() == rounded));
    CHECK((xq::fake_quantize<by_rows>(x, xq::params_view{scales}).value() == rounded));
    CHECK((xq::fake_quantize<by_rows>(x).value() == rounded));
    CHECK((xq::decompress(xq::compress<by_rows>(x).value()).value() == rounded));
    CHECK(xq::min_max(x).value() == xq::range{-127, 254});
}

TEST_CASE("xtensor: a failure names the row-major index") {
    const xt::xarray<float> x{{1, test::nan, 3}, {4, 5, 6}};
    CHECK(xq::compress<by_rows>(xt::transpose(x)).status().index() == 2);
    CHECK(xq::quantize<by_rows>(x, xq::params{}).status().code() == xq::errc::parameter_count);
    CHECK(xq::fake_quantize<by_rows>(xt::xarray<float>::from_shape({0, 4})).value().shape(1) == 4);
}
