// Real threads for a job's run_on_threads.
#pragma once

#include <cstddef>
#include <functional>
#include <latch>
#include <thread>
#include <vector>

namespace test {

// They start together, or the first would often take all the work and no race could show.
inline void run_on_threads(std::size_t count, const std::function<void()>& work) {
    std::latch started{static_cast<std::ptrdiff_t>(count)};
    std::vector<std::thread> threads(count);
    for (std::thread& thread : threads) {
        thread = std::thread{[&] {
            started.arrive_and_wait();
            work();
        }};
    }
    for (std::thread& thread : threads) thread.join();
}

}  // namespace test
