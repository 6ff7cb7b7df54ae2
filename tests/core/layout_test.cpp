#include <doctest/doctest.h>

#include <cstddef>
#include <xquant/freestanding.hpp>

namespace {

template <class Granularity>
xq::shape blocks_along(const xq::shape& tensor) {
    return xq::layout_of<xq::scheme<xq::symmetric, xq::ints<8>, Granularity>>(tensor).value().param_shape;
}

}  // namespace

TEST_CASE("each granularity is a block shape") {
    const xq::shape tensor{6, 5, 70};
    CHECK(blocks_along<xq::per_tensor>(tensor) == xq::shape{1, 1, 1});
    CHECK(blocks_along<xq::per_channel<0>>(tensor) == xq::shape{6, 1, 1});
    CHECK(blocks_along<xq::per_channel<-2>>(tensor) == xq::shape{1, 5, 1});
    CHECK(blocks_along<xq::per_group<32>>(tensor) == xq::shape{6, 5, 3});
    CHECK(blocks_along<xq::per_group<4, 0>>(tensor) == xq::shape{2, 5, 70});
    CHECK(blocks_along<xq::per_block<2, 128>>(tensor) == xq::shape{6, 3, 1});

    using tiles = xq::scheme<xq::symmetric, xq::ints<8>, xq::per_block<2, 32>>;
    CHECK(xq::layout_of<tiles>(tensor).value().block_at((1 * 5 + 4) * 70 + 64) == (1 * 3 + 2) * 3 + 2);
    CHECK(xq::layout_of<tiles>({70}).status().code() == xq::errc::invalid_axis);
}

TEST_CASE("the three sections have no padding but their last byte's") {
    using odd = xq::scheme<xq::asymmetric, xq::uints<3>, xq::per_group<32>, xq::scale_as<xq::f16>>;
    constexpr xq::layout cut = xq::layout_of<odd>({3, 70}).value();
    CHECK(cut.code_bytes == 79);
    CHECK(cut.scale_bytes == 18);
    CHECK(cut.zero_point_bytes == 4);
    CHECK(xq::compressed_bytes<odd>({3, 70}) == 101);
    CHECK(xq::layout_of(xq::describe<odd>(), {3, 70}).value().bytes() == 101);
    CHECK(xq::compressed_bytes(xq::describe<odd>(), {3, 70}) == 101);
    CHECK(xq::param_count(xq::describe<odd>(), {3, 70}) == 9);
    CHECK(xq::compressed_bytes(xq::descriptor{.bits = 0}, {3, 70}) == 0);
}

TEST_CASE("sizes past 2^31 elements") {
    using groups = xq::scheme<xq::symmetric, xq::ints<4>, xq::per_group<32>>;
    CHECK(xq::layout_of<groups>({65537, 32768}).value().code_bytes == 1073758208);
    CHECK(xq::param_count<groups>({65537, 32768}) == 67109888);
}
