#include "xquant/host/glob.hpp"

#include <doctest/doctest.h>
#include <fnmatch.h>

#include <random>
#include <string>
#include <vector>

TEST_CASE("globs match as the C library's do") {
    const std::vector<std::string> items{"a", "b", "/", "*", "*", "?", "[a-b]", "[!a]", "[]/]", "\\*"};
    const std::string letters = "ab/*]";
    std::mt19937 random{3};
    int matched = 0;
    for (int round = 0; round < 5000; ++round) {
        std::string glob;
        std::string name;
        for (auto count = random() % 5; count > 0; --count) glob += items[random() % items.size()];
        for (auto count = random() % 5; count > 0; --count) name += letters[random() % letters.size()];
        const bool expected = glob == name || ::fnmatch(glob.c_str(), name.c_str(), 0) == 0;
        matched += expected ? 1 : 0;
        REQUIRE_MESSAGE(xq::detail::matches(glob, name) == expected, glob, " on ", name);
    }
    CHECK(matched > 500);
    CHECK(xq::detail::matches("h[0", "h[0"));
    CHECK(xq::detail::matches("*[0", "h[0"));
}
