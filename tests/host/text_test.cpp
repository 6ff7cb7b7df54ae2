#include "xquant/host/text.hpp"

#include <doctest/doctest.h>

#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

TEST_CASE("split trims each piece and keeps the empty ones") {
    using pieces = std::vector<std::string_view>;
    CHECK(xq::detail::split(" a ,\tb c\r\n,,", ',') == pieces{"a", "b c", "", ""});
    CHECK(xq::detail::split("", ',') == pieces{""});
}

TEST_CASE("join puts the separator between pieces only") {
    CHECK(xq::detail::join({"", "a", ""}, "+") == "+a+");
    CHECK(xq::detail::join({}, "+").empty());
    CHECK(xq::detail::join_numbers(std::vector{0, -1, 20}, "x") == "0x-1x20");
}

TEST_CASE("lower_case changes ASCII letters alone") {
    CHECK(xq::detail::lower_case("@AZ[az\xC3\x89") == "@az[az\xC3\x89");
}

TEST_CASE("parse_integer takes a whole text that its type holds") {
    CHECK(xq::detail::parse_integer<std::int8_t>("-128") == -128);
    CHECK(xq::detail::parse_integer<unsigned>("010") == 10U);
    for (const char* text : {"", "256", "-1", "1 ", " 1", "1.0", "1e1", "0x1"}) {
        CAPTURE(text);
        CHECK_FALSE(xq::detail::parse_integer<std::uint8_t>(text).has_value());
    }
}

TEST_CASE("a float comes back from its text, and nothing else passes for one") {
    for (std::uint32_t bits = 0; bits < 0x7F800000; bits += 999'983) {
        const auto value = -std::bit_cast<float>(bits);
        REQUIRE(xq::detail::parse_float(xq::detail::float_text(value)) == value);
    }
    for (const char* text : {"", "-", ".", ".-1", "1.2.3", "1,5", "1e", "e1", "nan", "inf", "0x1", " 1", "1e39"}) {
        CAPTURE(text);
        CHECK_FALSE(xq::detail::parse_float(text).has_value());
    }
}
