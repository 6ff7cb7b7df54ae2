// The boards' measurements, against work of a known size.
#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "board.hpp"

TEST_CASE("a board counts the instructions of a loop") {
    for (const std::uint32_t turns : {10U, 1000U, 1007U, 1019U, 1'000'000U}) {
        const std::uint64_t counted = board::instructions([left = turns]() mutable {
            asm volatile(".syntax unified\n 1: subs %0, #1\n bne 1b" : "+l"(left) : : "cc");
        });
        CAPTURE(counted);
        CHECK((counted + 8 >= 2ULL * turns && counted <= (2ULL * turns) + 8));
    }
}

TEST_CASE("a board measures the stack") {
    const std::size_t bytes = board::stack_bytes([] {
        volatile char frame[800];
        for (volatile char& each : frame) each = 1;
    });
    CAPTURE(bytes);
    CHECK((bytes >= 800 && bytes <= 832));
}
