// Seeded codes of any type, in buffers of the exact size, and what the tests of the integer kernels share. What
// is called often is kept out of line, which shortens the time to compile them.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>
#include <xquant/freestanding.hpp>

#include "support/values.hpp"

namespace integer_test {

using test::random_generator;
using xq::errc;
using xq::integer_type;
using bytes = std::vector<std::byte>;
using numbers = std::vector<std::int32_t>;

inline std::size_t size_of(integer_type type) {
    if (type == integer_type::int32) return 4;
    return type == integer_type::int8 || type == integer_type::uint8 ? 1 : 2;
}
inline int lowest(integer_type type) {
    if (type == integer_type::int8) return -128;
    return type == integer_type::int16 ? -32768 : 0;
}
inline int highest(integer_type type) { return lowest(type) + (size_of(type) == 1 ? 255 : 65535); }

template <class T = std::size_t>
T one_of(random_generator& rng, std::initializer_list<std::type_identity_t<T>> choices) {
    return choices.begin()[rng.below(choices.size())];
}

// A quarter are at an end.
[[gnu::noinline]] inline numbers any_codes(random_generator& rng, std::size_t count, int least, int most) {
    numbers codes(count);
    for (auto& code : codes) code = rng.below(4) == 0 ? one_of<int>(rng, {least, most}) : rng.between(least, most);
    return codes;
}
[[gnu::noinline]] inline numbers any_codes(random_generator& rng, std::size_t count, integer_type type) {
    return any_codes(rng, count, lowest(type), highest(type));
}

// It spans between 4 and 16.
[[gnu::noinline]] inline xq::activation any_activation(random_generator& rng) {
    const auto type = static_cast<integer_type>(rng.below(4));
    const float scale =
        static_cast<float>(rng.between(400, 1600)) / 100 / static_cast<float>(highest(type) - lowest(type));
    return {type, scale, any_codes(rng, 1, type)[0]};
}
[[gnu::noinline]] inline xq::activation any_output(random_generator& rng) {
    xq::activation output = any_activation(rng);
    const int eighth = (highest(output.type) - lowest(output.type)) / 8;
    output.zero_point = rng.between(lowest(output.type) + eighth, highest(output.type) - eighth);
    return rng.below(3) == 0 ? output.clamped(-1, 3) : output;
}

[[gnu::noinline]] inline bytes stored(const numbers& codes, integer_type type) {
    const std::size_t size = size_of(type);
    bytes memory(codes.size() * size);
    for (std::size_t i = 0; i < codes.size(); ++i) std::memcpy(&memory[i * size], &codes[i], size);
    return memory;
}
[[gnu::noinline]] inline numbers loaded(const bytes& memory, integer_type type) {
    const std::size_t size = size_of(type);
    numbers codes(memory.size() / size);
    for (std::size_t i = 0; i < codes.size(); ++i) {
        std::memcpy(&codes[i], &memory[i * size], size);
        if (size != 4 && codes[i] > highest(type)) codes[i] -= 1 << (8 * size);
    }
    return codes;
}

inline double real(std::int32_t code, const xq::activation& kind) {
    return (code - kind.zero_point) * double{kind.scale};
}

// From steps above the zero point to a code, or to the point between two codes.
inline double clamped(double steps, const xq::activation& output) {
    return std::clamp<double>(steps + output.zero_point, std::max<std::int32_t>(output.min, lowest(output.type)),
                              std::min<std::int32_t>(output.max, highest(output.type)));
}
inline std::int32_t code_of(std::int32_t steps, const xq::activation& output) {
    return static_cast<std::int32_t>(clamped(steps, output));
}

// Runs each part on two backgrounds, to show that every byte is written by exactly one.
using runner = std::function<xq::status(bytes&, xq::part)>;
[[gnu::noinline]] inline numbers in_parts(std::size_t count, integer_type type, std::size_t parts, const runner& run) {
    bytes whole(count * size_of(type));
    std::vector<int> writers(whole.size());
    for (std::size_t index = 0; index < parts; ++index) {
        bytes dark(whole.size(), std::byte{0});
        bytes light(whole.size(), std::byte{255});
        REQUIRE((run(dark, {index, parts}).ok() && run(light, {index, parts}).ok()));
        for (std::size_t i = 0; i < whole.size(); ++i) {
            if (dark[i] != light[i]) continue;
            whole[i] = dark[i];
            ++writers[i];
        }
    }
    REQUIRE(writers == std::vector<int>(whole.size(), 1));
    return loaded(whole, type);
}

// A user's own policy.
struct rounding_down {
    static std::int32_t apply(std::int32_t sum, xq::fixed_multiplier factor) noexcept {
        const std::int64_t product = (std::int64_t{sum} * factor.value) >> (31 - factor.shift);
        return static_cast<std::int32_t>(std::clamp<std::int64_t>(product, INT32_MIN, INT32_MAX));
    }
};

}  // namespace integer_test
