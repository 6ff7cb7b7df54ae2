#include <doctest/doctest.h>

#include <array>
#include <cstdint>
#include <span>
#include <vector>
#include <xquant/freestanding.hpp>

TEST_CASE("a shape takes any mix of integers, and counts axes from either end") {
    constexpr xq::shape mixed{std::int8_t{2}, 3U, std::int64_t{4}, std::size_t{5}};
    static_assert(mixed.rank() == 4 && mixed.size() == 120 && mixed[-1] == 5 && mixed[-4] == 2 && mixed[1] == 3);
    static_assert(mixed.has_axis(3) && mixed.has_axis(-4) && !mixed.has_axis(4) && !mixed.has_axis(-5));
    CHECK(xq::shape{std::vector<int>{2, 3, 4, 5}} == mixed);
    CHECK(xq::shape{2, 3} != xq::shape{2, 3, 1});
    CHECK(xq::shape{}.size() == 1);
}

TEST_CASE("a negative, overflowing or ninth extent is an error where the shape is used") {
    using any = xq::scheme<xq::symmetric, xq::ints<8>, xq::per_tensor>;
    for (const xq::shape& wrong : {xq::shape{2, -1}, xq::shape{SIZE_MAX / 2, 3}, xq::shape{0, SIZE_MAX, SIZE_MAX},
                                   xq::shape{1, 1, 1, 1, 1, 1, 1, 1, 1}}) {
        CHECK(wrong.size() == 0);
        CHECK(xq::layout_of<any>(wrong).status().code() == xq::errc::invalid_shape);
        CHECK(xq::compressed_bytes<any>(wrong) == 0);
    }
    CHECK(xq::layout_of<any>({SIZE_MAX - 1}).status().code() == xq::errc::invalid_shape);  // no room for the scale
}

TEST_CASE("a view refuses a temporary that owns its data") {
    static_assert(std::is_constructible_v<xq::view<const float>, std::vector<float>&>);
    static_assert(std::is_constructible_v<xq::view<const float>, std::span<float>>);
    static_assert(std::is_constructible_v<xq::view<const float>, xq::view<float>>);
    static_assert(!std::is_constructible_v<xq::view<const float>, std::vector<float>>);
    static_assert(!std::is_constructible_v<xq::view<const float>, std::array<float, 4>, xq::shape>);
    static_assert(!std::is_constructible_v<xq::view<float>, const std::vector<float>&>);

    std::array<float, 6> six{};
    CHECK(xq::view{six}.shape() == xq::shape{6});
    CHECK(xq::view{six, {2, 3}}.status().ok());
    CHECK(xq::view{six, {2, 4}}.status().code() == xq::errc::shape_mismatch);
    CHECK(xq::view{six, {2, 4}}.size() == 0);
    CHECK(xq::view<float>{nullptr, {2}}.status().code() == xq::errc::buffer_too_small);
    CHECK(xq::view<float>{nullptr, {0}}.status().ok());
}
