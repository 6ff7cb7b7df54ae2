// What the products with compressed weights take and refuse, which does not depend on the lanes.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>
#include <xquant/xquant.hpp>

#include "kernels/weight_cases.hpp"

namespace weight_cases {
namespace {

using int4_groups = xq::scheme<xq::symmetric, xq::ints<4>, xq::per_group<32>>;

// Four values in five bytes: a whole scale, then a signed byte each.
struct quads {
    static constexpr std::size_t block_size = 4;
    static constexpr std::size_t block_bytes = 5;

    static constexpr xq::errc decode(const std::byte* block, float* values) noexcept {
        for (std::size_t i = 0; i < block_size; ++i)
            values[i] = static_cast<float>(static_cast<int>(block[0]) * static_cast<std::int8_t>(block[1 + i]));
        return xq::errc::ok;
    }
};

}  // namespace

TEST_CASE("a row of zeros spoils no output, and a sum of nothing is zero") {
    std::vector<float> values(64, 7);
    std::fill_n(values.begin(), 32, 0.0F);
    const auto w = xq::compress<int4_groups>(xq::view{values, {2, 32}}).value();
    const std::vector<float> ones(32, 1);
    CHECK(product(matrix{xq::describe<int4_groups>(), w.bytes(), w.shape()}, xq::view{ones, {1, 32}}) ==
          std::vector<float>{0, 224});

    const tensor no_columns{blocks(q4_0), {3, 0}};
    CHECK(product(no_columns.view(), xq::view<const float>{nullptr, {2, 0}}) == std::vector<float>(6, 0));
}

TEST_CASE("activations of any type and rank") {
    const tensor w{blocks(q4_0), {3, 96}};
    const tensor flat{signed_codes(8, groups_of(32)), {6, 96}};
    const tensor deep{flat.scheme, {2, 3, 96}};
    std::vector<float> y(18);
    std::vector<std::byte> scratch(xq::matmul_scratch_bytes(deep.shape));
    REQUIRE(xq::matmul(w.view(), deep.view(), xq::view{y, {2, 3, 3}}, scratch).ok());
    CHECK(test::same_bits(y, product(w.view(), flat.view())));

    std::vector<xq::bf16> halves;
    std::vector<float> widened;
    for (const float value : test::make_normal_values(96))
        widened.push_back(static_cast<float>(halves.emplace_back(value)));
    std::vector<float> by_halves(3);
    REQUIRE(xq::matvec(w.view(), halves, by_halves).ok());
    CHECK(test::same_bits(by_halves, product(w.view(), xq::view<const float>{widened, {1, 96}})));
}

TEST_CASE("schemes as types, in any holder") {
    const tensor x{blocks(q8_0), {1, 64}};
    const xq::quantized_view<xq::ggml::q8_0> x8{x.bytes, {64}};
    const std::vector<float> values = test::make_normal_values(3 * 64);
    const auto owned = xq::compress<int4_groups>(xq::view{values, {3, 64}}).value();
    xq::static_quantized<int4_groups, 3, 64> inside;
    std::ranges::copy(owned.bytes(), inside.writable_bytes().begin());
    std::array<std::byte, xq::repacked_bytes<int4_groups>({3, 64})> bytes{};
    const std::vector<float> wanted = product(matrix{xq::describe<int4_groups>(), owned.bytes(), {3, 64}}, x.view());
    const auto gives_wanted = [&](const auto& w) {
        std::vector<float> y(3);
        return xq::matvec(w, x8, y).ok() && test::same_bits(y, wanted);
    };
    CHECK(gives_wanted(owned));
    CHECK(gives_wanted(inside));
    CHECK(gives_wanted(xq::repack(owned, bytes).value()));

    const std::array<std::uint8_t, 10> own{2, 1, 2, 3, 4, 3, 0xFF, 0, 0, 1};
    const xq::quantized_view<quads> of_own{std::as_bytes(std::span{own}), {2, 4}};
    const std::vector<float> powers{1, 10, 100, 1000};
    CHECK(product(of_own, xq::view{powers, {1, 4}}) == std::vector<float>{8642, 2997});
}

TEST_CASE("dot products") {
    tensor bad{signed_codes(8, each_row), {3, 2}};
    bad.set_scale(2, -1);
    CHECK(xq::dot(bad.view(), std::vector<float>(6)).status().index() == 2);
    for (const std::size_t size : {0U, 1U, 33U, 4100U}) {
        const tensor a{signed_codes(5, groups_of(32)), {size}};
        const tensor b{unsigned_codes(8, {}), {size}, 2};
        CHECK(within_bound(xq::dot(a.view(), b.decoded()).value(), a.decoded(), b.decoded()));
        CHECK(xq::dot(a.view(), b.view()).value() == xq::dot(a.view(), b.decoded()).value());
        CHECK(xq::dot(a.view(), std::vector<float>(size + 1)).status().code() == xq::errc::shape_mismatch);
    }
}

TEST_CASE("a wrong product writes nothing") {
    using xq::errc;
    const tensor w{blocks(q4_0), {4, 32}};
    std::vector<float> values(64, 1);
    std::vector<float> results(8, 7);
    std::vector<std::byte> room(xq::matmul_scratch_bytes({2, 32}));
    const xq::view<const float> x{values, {2, 32}};
    const xq::view<float> y{results, {2, 4}};
    const auto refusal = [&](const matrix& a, xq::view<const float> b, xq::view<float> c, std::span<std::byte> scratch,
                             xq::part share = {}) { return xq::matmul(a, b, c, scratch, share).code(); };

    CHECK(refusal(w.view(), x, y, std::span{room}.first(room.size() - 1)) == errc::buffer_too_small);
    CHECK(refusal({w.scheme, std::span{w.bytes}.first(71), w.shape}, x, y, room) == errc::buffer_too_small);
    CHECK(refusal({w.scheme, w.bytes, {2, 2, 32}}, x, y, room) == errc::shape_mismatch);
    CHECK(refusal({w.scheme, w.bytes, {4, 31}}, x, y, room) == errc::partial_block);
    CHECK(refusal({xq::descriptor{.bits = 0}, w.bytes, w.shape}, x, y, room) == errc::invalid_scheme);
    CHECK(refusal(w.view(), {values, {4, 16}}, y, room) == errc::shape_mismatch);
    CHECK(refusal(w.view(), {values.data(), {}}, y, room) == errc::shape_mismatch);
    CHECK(refusal(w.view(), {values.data(), {-2, 32}}, y, room) == errc::invalid_shape);
    CHECK(refusal(w.view(), x, {results, {4, 2}}, room) == errc::shape_mismatch);
    CHECK(refusal(w.view(), x, {results.data(), {7}}, room) == errc::shape_mismatch);
    CHECK(refusal(w.view(), x, y, room, {2, 2}) == errc::out_of_range);
    CHECK(refusal(w.view(), x, y, room, {0, 0}) == errc::out_of_range);
    CHECK(refusal(w.view(), x, {values.data() + 56, {8}}, room) == errc::overlapping_buffers);
    CHECK(refusal({w.scheme, room, w.shape}, x, y, room) == errc::overlapping_buffers);
    CHECK(xq::matvec(w.view(), x, y).code() == errc::shape_mismatch);
    CHECK(results == std::vector<float>(8, 7));
    CHECK(values == std::vector<float>(64, 1));
    CHECK(refusal(w.view(), x, y, room) == errc::ok);
}

TEST_CASE("a wrong repack writes nothing") {
    tensor w{blocks(q4_0), {16, 64}};
    const std::vector<std::byte> untouched(xq::repacked_bytes(w.scheme, w.shape), std::byte{7});
    std::vector<std::byte> bytes = untouched;
    CHECK(bytes.size() == w.bytes.size());
    CHECK(xq::repack(w.view(), std::span{bytes}.subspan(1)).status().code() == xq::errc::buffer_too_small);
    CHECK(xq::repack(w.view(), bytes, {1, 1}).status().code() == xq::errc::out_of_range);
    CHECK(xq::repack(matrix{w.scheme, w.bytes, {1024}}, bytes).status().code() == xq::errc::shape_mismatch);
    CHECK(xq::repack(w.view(), w.bytes).status().code() == xq::errc::overlapping_buffers);
    CHECK(bytes == untouched);
    CHECK(xq::repacked_bytes(w.scheme, {16, 63}) == 0);
    CHECK(xq::repacked_bytes(w.scheme, {1, SIZE_MAX / 64 * 32}) == 0);
}

}  // namespace weight_cases
