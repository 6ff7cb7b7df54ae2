// Checks and times the contenders at one task, in turns.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "task.hpp"

namespace bench {

struct column {
    std::string_view name;
    entrant* enter = nullptr;  // null if it has no way to do this kind of task
    void* module = nullptr;    // a peer's, from dlopen
};

// A column's fastest contender. One with a wrong output is not timed.
struct score {
    double speed = 0;  // in 10^9 elements a second
    std::string variant;
    bool correct = true;
};

using scores = std::map<std::string_view, score>;

scores race(const task& t, std::span<const column> columns, int rounds);

// Each column keeps its better speed, or a wrong output from either.
void keep_best(scores& kept, const scores& found);

}  // namespace bench
