// A job with its buffers, and the interface of those who compete at it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "job.hpp"

namespace bench {

// Every contender reads and writes the same buffers, so none is favoured by where they lie.
struct task : job {
    std::size_t rows = 0;
    std::size_t columns = 0;
    std::span<const float> scales;
    std::span<const std::int32_t> zero_points;  // empty when symmetric
    std::size_t code_bytes = 0;                 // of the compressed bytes; the parameters follow
    std::span<const std::byte> input;
    std::span<std::byte> output;
    std::span<const std::byte> expected;
    std::size_t operations_each = 1;  // what an element counts for in the speed

    [[nodiscard]] std::size_t size() const { return rows * columns; }

    template <class T>
    [[nodiscard]] std::span<const T> input_as() const {
        return {reinterpret_cast<const T*>(input.data()), input.size() / sizeof(T)};
    }

    template <class T>
    [[nodiscard]] std::span<T> output_as() const {
        return {reinterpret_cast<T*>(output.data()), output.size() / sizeof(T)};
    }

    // The peers' interfaces take no pointers to const, though they only read.
    [[nodiscard]] void* mutable_input() const { return const_cast<std::byte*>(input.data()); }

    [[nodiscard]] bool is_float_to_int8() const {
        return values == value_type::f32 && format.bits == 8 && !format.asymmetric && format.named.empty();
    }

    [[nodiscard]] bool matches(const void* result) const {
        return std::memcmp(result, expected.data(), expected.size()) == 0;
    }

    // For peers that multiply by 1 / scale: a value that lies next to a tie may be one step off.
    [[nodiscard]] bool nearly_matches(const void* result) const {
        if (work == operation::quantize) return within<std::int8_t>(1, result);
        if (work == operation::fake_quantize) return within<float>(1.001F * std::ranges::max(scales), result);
        return matches(result);
    }

private:
    template <class T>
    [[nodiscard]] bool within(float step, const void* result) const {
        const auto* actual = static_cast<const T*>(result);
        const auto* wanted = reinterpret_cast<const T*>(expected.data());
        std::size_t differing = 0;
        for (std::size_t i = 0; i < size(); ++i) {
            const float error = std::abs(static_cast<float>(actual[i] - wanted[i]));
            if (std::isnan(error) || error > step) return false;
            if (error > 0) ++differing;
        }
        return differing <= size() / 10'000;
    }
};

// One way to do a task. The task outlives it.
struct implementation {
    std::function<void()> run;
    std::function<bool()> correct;  // asked after `run`
    const char* variant = "";       // shown beside the speed
};

// A column of the table: gives its ways to do a task, or none.
using entrant = void(const task&, std::vector<implementation>&);

entrant enter_xquant;
entrant enter_limit;
entrant enter_read_limit;

// The instruction set and the compiler.
std::string xquant_build();

}  // namespace bench

// What each module under peers/ defines.
extern "C" bench::entrant enter_peer;
extern "C" const char* peer_version();
