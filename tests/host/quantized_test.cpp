#include <doctest/doctest.h>

#include <algorithm>
#include <utility>
#include <vector>
#include <xquant/xquant.hpp>

#include "support/values.hpp"

TEST_CASE("an owned tensor moves, and copies on request") {
    const xq::descriptor scheme = xq::parse_scheme("uint4,group=32").value();
    const std::vector<float> x = test::make_normal_values(210);
    xq::quantized<xq::descriptor> first = xq::compress(scheme, xq::view{x, {3, 70}}).value();
    const auto copy = xq::quantized<xq::descriptor>::copy_of(first).value();
    CHECK(copy.bytes().data() != first.bytes().data());

    const xq::quantized<xq::descriptor> second = std::move(first);
    CHECK(std::ranges::equal(second.bytes(), copy.bytes()));
    CHECK(second.scheme() == scheme);
    std::vector<float> back(x.size());
    // NOLINTNEXTLINE(bugprone-use-after-move, clang-analyzer-cplusplus.Move): that is what is tested
    CHECK(xq::decompress(first, back).code() == xq::errc::buffer_too_small);
}

TEST_CASE("storage is refused for a wrong shape, and for values of another") {
    using owned = xq::quantized<xq::descriptor>;
    CHECK(owned::with_shape({-1}).status().code() == xq::errc::invalid_shape);
    owned q = owned::with_shape({2, 3}).value();
    const std::vector<float> x(6, 1);
    CHECK(xq::compress(xq::view{x, {3, 2}}, q).code() == xq::errc::shape_mismatch);
    CHECK(xq::compress(x, q).ok());
    CHECK(q.code(5) == 127);
}
