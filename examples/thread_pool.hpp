// Threads that stay between jobs, for the program and for the runtime example. The library starts none.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <system_error>
#include <thread>
#include <vector>

namespace examples {

class thread_pool {
public:
    thread_pool() = default;
    thread_pool(const thread_pool&) = delete;
    thread_pool& operator=(const thread_pool&) = delete;

    ~thread_pool() {
        offer(closed);
        for (std::thread& worker : workers_) worker.join();
    }

    // Calls `work` here and on up to `threads - 1` others, and returns when all calls have ended. A thread that comes
    // late is not waited for, so each call must go on until nothing is left to do. `work` must not throw.
    void run(std::size_t threads, const std::function<void()>& work) {
        spawn_workers(threads);
        work_ = &work;
        offer(static_cast<int>(std::clamp<std::size_t>(threads, 1, workers_.size() + 1)) - 1);
        work();
        openings_ = 0;
        for (int busy = busy_; busy != 0; busy = busy_) await_change(busy_, busy);
    }

private:
    static constexpr int closed = -1;

    // A model's next layer comes sooner than a sleeping thread wakes.
    static void await_change(const std::atomic<int>& value, int old) {
        const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds{200};
        while (value == old && std::chrono::steady_clock::now() < patience) std::this_thread::yield();
        value.wait(old);
    }

    void spawn_workers(std::size_t threads) {
        try {
            while (can_spawn_ && workers_.size() + 1 < threads) workers_.emplace_back([this] { serve(); });
        } catch (const std::system_error&) {
            can_spawn_ = false;  // The threads that did start do it all.
        }
    }

    void offer(int openings) {
        openings_ = openings;
        openings_.notify_all();
    }

    void serve() {
        for (int seen = openings_; seen != closed; seen = openings_) {
            if (seen == 0) {
                await_change(openings_, 0);
                continue;
            }
            ++busy_;  // Before taking an opening, so that `run` cannot return in between.
            if (openings_.compare_exchange_strong(seen, seen - 1)) (*work_)();
            if (--busy_ == 0) busy_.notify_one();
        }
    }

    const std::function<void()>* work_ = nullptr;
    std::atomic<int> openings_{0};
    std::atomic<int> busy_{0};
    std::vector<std::thread> workers_;
    bool can_spawn_ = true;
};

}  // namespace examples
