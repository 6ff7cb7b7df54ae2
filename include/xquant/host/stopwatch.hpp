// Wall-clock time, for the jobs' reports.
#pragma once

#include <chrono>
#include <utility>

namespace xq::detail {

class stopwatch {
public:
    // Seconds since the last lap, or the start.
    double lap() {
        const clock::time_point start = std::exchange(last_, clock::now());
        return std::chrono::duration<double>{last_ - start}.count();
    }

private:
    using clock = std::chrono::steady_clock;

    clock::time_point last_ = clock::now();
};

}  // namespace xq::detail
