// How a job on files shares its work among the caller's threads and tells its progress.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>

#include "xquant/host/error.hpp"
#include "xquant/host/job_options.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"

namespace xq::detail {

// Tensors are handled in pieces of this many elements, which stay in a core's cache from reading to writing.
inline constexpr std::size_t piece_elements = std::size_t{1} << 16U;

struct element_run {
    std::uint64_t first = 0;
    std::size_t size = 0;
};

inline std::size_t piece_count(std::uint64_t elements) {
    return static_cast<std::size_t>((elements + piece_elements - 1) / piece_elements);
}

inline element_run piece_at(std::size_t index, std::uint64_t elements) {
    const std::uint64_t first = std::uint64_t{index} * piece_elements;
    return {first, static_cast<std::size_t>(std::min<std::uint64_t>(piece_elements, elements - first))};
}

// One thread's memory.
struct scratch {
    buffer<std::byte> bytes;
    buffer<std::byte> other_bytes;
    buffer<float> floats;
    buffer<double> doubles;
};

class worker_group {
public:
    using task = std::function<error(std::size_t index, scratch&)>;

    worker_group(const job_options& options, const checkpoint& work)
        : options_{&options}, total_{totals_of(work).all.elements} {}

    [[nodiscard]] std::size_t threads() const {
        return options_->run_on_threads && !spread_ ? std::max<std::size_t>(options_->threads, 1) : 1;
    }

    // Runs tasks 0 to count - 1, each taking `task_bytes` of scratch, and gives the failure of the lowest that fails.
    // A task may call this too, and gets the threads if they are idle.
    error for_each(std::size_t count, std::uint64_t task_bytes, const task& run) {
        constexpr std::uint64_t scratch_budget = std::uint64_t{32} << 20U;
        const std::uint64_t affordable = scratch_budget / std::max<std::uint64_t>(task_bytes, 1);
        const auto workers = static_cast<std::size_t>(std::min<std::uint64_t>({threads(), count / 2, affordable}));

        std::atomic<std::size_t> next{0};
        std::size_t failed_task = count;
        error failure;
        const auto work = [&] {
            scratch memory;
            for (std::size_t index = next++; index < count; index = next++) {
                error outcome = catch_bad_alloc([&] { return run(index, memory); });
                if (outcome.ok()) continue;
                next = count;
                const std::scoped_lock lock{mutex_};
                if (index > failed_task) return;
                failed_task = index;
                failure = std::move(outcome);
            }
        };
        if (workers > 1) {
            spread_ = true;
            options_->run_on_threads(workers, work);
            spread_ = false;
        } else {
            work();
        }
        return failure;
    }

    [[nodiscard]] std::uint64_t done() const { return done_; }
    // For work that has to be done again.
    void rewind(std::uint64_t done) { done_ = done; }
    void advance(std::uint64_t elements) {
        const std::scoped_lock lock{mutex_};
        done_ += elements;
        if (options_->progress) options_->progress(done_, total_);
    }

private:
    const job_options* options_;
    std::uint64_t total_;
    std::uint64_t done_ = 0;
    bool spread_ = false;
    std::mutex mutex_;
};

}  // namespace xq::detail
