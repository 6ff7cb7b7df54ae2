// Counts what a run's results hold at once, so that a small model cannot ask for all of a machine's memory.
#pragma once

#include <cstddef>
#include <new>
#include <string>
#include <vector>

#include "xquant/graph/tensor.hpp"
#include "xquant/host/error.hpp"
#include "xquant/host/file_limits.hpp"

namespace xq::detail {

class memory_budget {
public:
    void start(std::size_t buffers, std::size_t limit) {
        held_.assign(buffers, 0);
        left_ = limit_ = limit;
        refused_ = 0;
    }

    // Past the limit it fails as an allocation does. Without exceptions there is no limit.
    void check([[maybe_unused]] std::size_t bytes) {
#ifdef __cpp_exceptions
        if (bytes <= left_) return;
        refused_ = bytes;
        throw std::bad_alloc{};
#endif
    }

    // In place of what the buffer held before.
    void hold(std::size_t buffer, std::size_t bytes) {
        left_ += held_[buffer];
        held_[buffer] = 0;
        check(bytes);
        left_ -= held_[buffer] = bytes;
    }

    error explain(const error& failure) const {
        if (refused_ == 0 || refused_ >= too_many_bytes) return failure;
        return error{"out of memory: it asks for " + std::to_string(refused_) + " bytes, which takes the run " +
                     over_limit(limit_, "bytes")};
    }

private:
    std::vector<std::size_t> held_;
    std::size_t limit_ = 0;
    std::size_t left_ = 0;
    std::size_t refused_ = 0;
};

}  // namespace xq::detail
