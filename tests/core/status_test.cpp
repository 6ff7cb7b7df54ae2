#include <doctest/doctest.h>

#include <set>
#include <string>
#include <type_traits>
#include <xquant/core/status.hpp>

TEST_CASE("a status is a plain value, with a message of its own for each cause") {
    static_assert(std::is_trivially_copyable_v<xq::status>);
    static_assert(xq::status{}.ok() && xq::status{xq::errc::non_finite, 7}.index() == 7);

    const std::string unknown = xq::status{static_cast<xq::errc>(255)}.message();  // NOLINT(*EnumCastOutOfRange)
    std::set<std::string> seen;
    for (int code = 0; code <= static_cast<int>(xq::errc::invalid_setting); ++code) {
        const std::string message = xq::status{static_cast<xq::errc>(code)}.message();
        CHECK(message != unknown);
        CHECK(seen.insert(message).second);
    }
}

TEST_CASE("a temporary result gives its value, not a reference into itself") {
    static_assert(std::is_same_v<decltype(xq::result<int>{1}.value()), int>);
    CHECK(xq::result<int>{3}.status().ok());
    CHECK_FALSE(xq::result<int>{xq::errc::out_of_range}.ok());
}
