// A failed check must fail the program.
#include <doctest/doctest.h>

TEST_CASE("fails") {
    const int answer = -41;
    CAPTURE(answer);
    CHECK(answer == 42);
    CHECK(answer < 0);
}
