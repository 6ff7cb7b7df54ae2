// What the program writes to standard error.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>

#include "xquant/host/printable.hpp"

namespace cli {

inline void print_error(std::string_view message) { std::cerr << "xquant: " + xq::printable(message) + "\n"; }

// A line that shows how far a job is, if a terminal is watching. It is wiped when the job ends.
class progress_line {
public:
    explicit progress_line(std::string_view activity) : activity_{activity} {}
    progress_line(const progress_line&) = delete;
    progress_line& operator=(const progress_line&) = delete;
    ~progress_line() {
        if (width_ != 0) std::cerr << '\r' + std::string(width_, ' ') + '\r';
    }

    void show(std::uint64_t done, std::uint64_t total, const std::string& more = {}) {
        if (!watched_ || total == 0 || clock::now() < next_) return;
        next_ = clock::now() + std::chrono::milliseconds{100};
        const std::string line = std::string{activity_} + " " + std::to_string(done * 100 / total) + "%" + more;
        width_ = std::max(width_, line.size());
        std::cerr << '\r' + line + std::string(width_ - line.size(), ' ');
    }

private:
    using clock = std::chrono::steady_clock;

    std::string_view activity_;
    bool watched_ = ::isatty(STDERR_FILENO) != 0;
    clock::time_point next_;
    std::size_t width_ = 0;
};

}  // namespace cli
