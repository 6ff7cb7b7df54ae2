#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>
#include <xquant/xquant.hpp>

#include "support/values.hpp"

namespace code_books_test {

template <class Format, class Mapping = xq::symmetric>
using in_fours = xq::scheme<Mapping, Format, xq::per_group<4>>;

constexpr std::array three{-2.0F, 0.5F, 1.0F};
constexpr auto squares = [] {
    std::array<float, 200> values{};
    for (std::size_t i = 0; i < values.size(); ++i) values.at(i) = static_cast<float>(i * i) - 1000;
    return values;
}();

template <class Book>
void check_every_code(std::span<const float> values) {
    using scheme = in_fours<Book>;
    REQUIRE(Book::q_max + 1 == values.size());
    for (int code = 0; code <= Book::q_max; ++code) {
        const float value = values[static_cast<std::size_t>(code)];
        CHECK(xq::dequantize<scheme>(code, {3}) == 3 * value);
        CHECK(xq::quantize<scheme>(value, {}) == code);
        if (code == 0) continue;
        const float midpoint = (values[static_cast<std::size_t>(code) - 1] + value) / 2;
        CHECK(xq::quantize<scheme>(midpoint, {}) == code - 1);
        CHECK(xq::quantize<scheme>(std::nextafter(midpoint, test::infinity), {}) == code);
    }
    CHECK(xq::quantize<scheme>(-test::infinity, {}) == 0);
    CHECK(xq::quantize<scheme>(test::infinity, {}) == Book::q_max);
    CHECK(xq::quantize<scheme>(test::nan, {}) == xq::quantize<scheme>(0, {}));
}

TEST_CASE("code books: a value takes the nearest entry, and a midpoint the lower one") {
    check_every_code<xq::nf4>(xq::nf4::table.values());
    check_every_code<xq::binary>(std::array{-1.0F, 1.0F});
    check_every_code<xq::code_book<three>>(three);
    check_every_code<xq::code_book<squares>>(squares);
    static_assert(xq::nf4::bits == 4 && xq::binary::bits == 1 && xq::code_book<three>::bits == 2 &&
                  xq::code_book<squares>::bits == 8);
}

TEST_CASE("code books: the scale puts the largest magnitude on the largest entry") {
    CHECK(xq::choose_params<in_fours<xq::nf4>>({-3, 2}).value() == xq::params{3, 0});
    CHECK(xq::choose_params<in_fours<xq::code_book<three>>>({0, 3}).value() == xq::params{1.5F, 0});
}

TEST_CASE("code books: a descriptor's table has 2 to 16 ascending, finite values of a usable size") {
    const auto valid = [](const std::vector<float>& values) { return xq::code_table{values}.valid(); };
    CHECK(valid({squares.begin(), squares.begin() + 16}));
    CHECK(!valid({squares.begin(), squares.begin() + 17}));
    for (const auto& values : std::vector<std::vector<float>>{
             {}, {1}, {1, 1}, {1, 0}, {0, test::nan, 1}, {0, test::infinity}, {0, 1e-5F}, {-1e5F, 0}}) {
        CHECK(!valid(values));
    }
}

template <class Scheme>
std::vector<float> round_trip(std::vector<float> x, const std::vector<int>& code_bytes) {
    const auto q = xq::compress<Scheme>(x).value();
    std::vector<int> packed;
    for (const std::byte each : q.packed_codes()) packed.push_back(std::to_integer<int>(each));
    CHECK(packed == code_bytes);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = xq::dequantize<Scheme>(q.code(i), q.params_at(i));
    return x;
}

TEST_CASE("code books: NF4 is packed low nibble first") {
    CHECK(round_trip<in_fours<xq::nf4>>({-2, 2, 0, 1.1F}, {0xF0, 0xD7}) == std::vector<float>{-2, 2, 0, 1.125234F});
}

TEST_CASE("code books: binary and ternary weights take the mean magnitude, and a block of zeros stays zero") {
    const std::vector<float> x{0, -1, 4, 3, 0, 0, 0, 0};
    CHECK(round_trip<in_fours<xq::binary, xq::absmean>>(x, {0b0000'1100}) ==
          std::vector<float>{-2, -2, 2, 2, 0, 0, 0, 0});
    CHECK(round_trip<in_fours<xq::ternary, xq::absmean>>({-3, 1, 4, 0}, {0b00'01'00'11}) ==
          std::vector<float>{-2, 0, 2, 0});
}

}  // namespace code_books_test
