// The expected outputs of the formats that workload.cpp has no code for. They come from xquant without its vector code,
// which the tests compare with each format's own library.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace bench {

// Fills `restored` and the start of `compressed`, and returns the bytes that the latter took.
std::size_t scalar_round_trip(std::string_view format, std::span<const float> values, std::size_t columns,
                              std::span<std::byte> compressed, std::span<float> restored);

}  // namespace bench
