// What a fuzz target is, and what all of them ask of a refusal.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

#include "xquant/host/error.hpp"

namespace fuzz {

using strings = std::vector<std::string>;

struct target {
    const char* name;
    strings (*seeds)();
    bool (*feed)(const std::string& bytes);  // Whether they were accepted. A broken promise is thrown.
    bool takes_messages = false;             // of Protocol Buffers
};

inline void expect(bool holds, const std::string& otherwise) {
    if (!holds) throw std::logic_error{otherwise};
}

inline void expect_ok(const xq::error& outcome, const std::string& of) {
    expect(outcome.ok(), of + ": " + outcome.message());
}

// A refusal is one line that a person can read.
inline bool succeeded(const xq::error& outcome) {
    constexpr std::size_t longest = 1U << 16U;
    const std::string& line = outcome.message();
    expect(line.size() <= longest && !line.contains('\n'), "not one short line: " + line);
    return outcome.ok();
}

}  // namespace fuzz
