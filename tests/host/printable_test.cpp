#include "xquant/host/printable.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <string>

#include "xquant/host/error.hpp"

TEST_CASE("printable leaves ordinary text in any script alone") {
    const std::string text = "layer.0/caf\xC3\xA9 \xE6\x9D\x83\xE9\x87\x8D \xF0\x9F\x98\x80";
    CHECK(xq::detail::printable(text) == text);
}

TEST_CASE("printable spells out what would steer a terminal") {
    using xq::detail::printable;
    CHECK(printable(std::string{"a\0\n\x1B[2J\x7F", 8}) == R"(a\u0000\u000a\u001b[2J\u007f)");
    CHECK(printable("\xC2\x9B") == "\\u009b");
    CHECK(printable(std::string{'\xE2', '\x80', '\xAE'}) == "\\u202e");  // reverses the text after it
}

TEST_CASE("printable spells out bytes that are not UTF-8") {
    using xq::detail::printable;
    CHECK(printable("\x9B") == R"(\x9b)");
    CHECK(printable("\xE2\x80") == R"(\xe2\x80)");                  // cut short
    CHECK(printable("\xE0\x80\x9B") == R"(\xe0\x80\x9b)");          // an overlong escape
    CHECK(printable("\xED\xA0\x80") == R"(\xed\xa0\x80)");          // a surrogate
    CHECK(printable("\xF4\x90\x80\x80") == R"(\xf4\x90\x80\x80)");  // beyond Unicode
}

TEST_CASE("printable makes one line of any bytes, and changes nothing a second time") {
    std::mt19937 random{1};
    for (int round = 0; round < 2000; ++round) {
        std::string bytes(random() % 12, ' ');
        for (char& c : bytes) c = static_cast<char>(random());
        const std::string shown = xq::detail::printable(bytes);
        REQUIRE(std::ranges::none_of(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }));
        REQUIRE(xq::detail::printable(shown) == shown);
    }
}

TEST_CASE("in_quotes shows where a name ends") {
    CHECK(xq::detail::in_quotes("") == R"("")");
    CHECK(xq::detail::in_quotes(R"(a"b\)") == R"("a\"b\\")");
    CHECK(xq::detail::in_quotes("abcdef", 3) == R"("abc"...)");
}

TEST_CASE("an error is one line that says where it happened") {
    CHECK(xq::error{"is empty"}.within("a\nb").message() == R"(a\u000ab: is empty)");
    CHECK(xq::error{xq::status{xq::errc::non_finite, 7}}.message() == "a value is NaN or infinite (element 7)");
    CHECK(xq::error{xq::status{}}.within("a").ok());
    CHECK_FALSE(xq::error{""}.ok());
}
