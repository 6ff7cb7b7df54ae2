// What a long job takes from its caller: threads, and somewhere to tell its progress.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace xq {

// Neither a job's output nor its report depends on these.
struct job_options {
    std::size_t threads = 1;
    // Calls `work` on up to that many threads at once, one at least, and returns when all have ended. Without it a job
    // runs on the calling thread: the library starts none.
    std::function<void(std::size_t threads, const std::function<void()>& work)> run_on_threads{};
    // Counts elements, or samples. It may be called on any of those threads, one call at a time.
    std::function<void(std::uint64_t done, std::uint64_t total)> progress{};
    // The bytes that a run of a model may hold for its results at once. 0: as its size allows (docs/limits.md).
    std::size_t memory_limit = 0;
};

}  // namespace xq
