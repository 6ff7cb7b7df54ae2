#include "xquant/host/error.hpp"

#include <doctest/doctest.h>

namespace error_test {

xq::result<int, xq::error> count_steps(const xq::error& first, const xq::error& second, int& step_count) {
    XQUANT_TRY(first);
    ++step_count;
    XQUANT_TRY(second.within("second"));
    return ++step_count;
}

TEST_CASE("an error keeps the code of its status through every context") {
    const xq::error located = xq::error{xq::status{xq::errc::non_finite, 7}}.within("tensor").within("file");
    CHECK(located.code() == xq::errc::non_finite);
    CHECK(located.message() == "file: tensor: a value is NaN or infinite (element 7)");
    CHECK(!xq::error{"only text"}.code());
    CHECK(!xq::error{}.within("file").code());
}

TEST_CASE("XQUANT_TRY returns the first failure, and otherwise continues") {
    int step_count = 0;
    CHECK(count_steps(xq::error{"a"}, xq::error{"b"}, step_count).status().message() == "a");
    CHECK(step_count == 0);
    CHECK(count_steps({}, xq::error{"b"}, step_count).status().message() == "second: b");
    CHECK(count_steps({}, {}, step_count).value() == 3);
}

}  // namespace error_test
