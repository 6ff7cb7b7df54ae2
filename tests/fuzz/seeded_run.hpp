// A short run of a fuzz target that is the same every time, for the test programs.
#pragma once

#include <doctest/doctest.h>

#include <cstddef>
#include <string>

#include "fuzz/mutate.hpp"
#include "fuzz/target.hpp"

namespace fuzz {

// The changed files must fall on both sides of the reader's checks.
inline void check_changed_seeds(const target& tried, std::size_t rounds) {
    const std::string name = tried.name;
    const strings seeds = tried.seeds();
    test::random_generator rng{1};
    std::size_t accepted = 0;
    for (std::size_t round = 0; round < rounds; ++round) {
        INFO(name, ", round ", round);
        std::string bytes = seeds[round % seeds.size()];
        for (std::size_t changes = 1 + rng.below(4) / 3; changes > 0; --changes) {
            const std::string& donor = seeds[rng.below(seeds.size())];
            bytes = tried.takes_messages ? changed_message(bytes, donor, rng) : changed_bytes(bytes, rng);
        }
        CHECK_NOTHROW(accepted += tried.feed(bytes) ? 1U : 0U);
    }
    INFO(name);
    CHECK(accepted > rounds / 50);
    CHECK(accepted < rounds - rounds / 10);
}

}  // namespace fuzz
