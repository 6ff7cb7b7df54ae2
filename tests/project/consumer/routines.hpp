#pragma once

#include <cstddef>

// Each sends rows x columns values through xquant and back, and says whether every call succeeded.
bool through_int4_groups(const float* values, std::size_t rows, std::size_t columns, float* back);
bool through_uint8_codes(const float* values, std::size_t rows, std::size_t columns, float* back);
bool through_fake_int8(const float* values, std::size_t rows, std::size_t columns, float* back);

inline constexpr std::size_t max_values = 256;
