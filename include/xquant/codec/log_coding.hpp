// PaddleSlim's log coding of an embedding table: a sign, and an index into a dictionary of powers of 2^(1/8).
#pragma once

#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <span>

#include "xquant/codec/min_max.hpp"
#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/codec/walk/arrays.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/view.hpp"

namespace xq {

// A code q stands for dictionary[q], or for -dictionary[q + 128] if it is negative.
struct log_coded {
    view<const std::int8_t> codes;
    std::span<const float, detail::log_entries> dictionary;
};

namespace detail::inline XQUANT_ISA {

constexpr float magnitude_of_log_key(std::int32_t key) noexcept {
    const std::int64_t biased = key / 8 - log_key_origin + 1023;
    return static_cast<float>(min(sixteenths[(key % 8) << 1] * __builtin_bit_cast(double, biased << 52), FLT_MAX));
}

// Calls use(index, value, key) for each element.
template <class Use>
void for_each_log_key(const value_reader& values, std::size_t size, Use use) noexcept {
    const auto loop = pick<log_key_loop<>>();
    alignas(64) float tile[tile_size];
    alignas(64) std::int32_t keys[tile_size];
    for (std::size_t first = 0; first < size; first += tile_size) {
        const std::size_t count = min(tile_size, size - first);
        const float* const from = values.read(first, count, tile);
        loop(from, count, keys);
#pragma GCC unroll 4
        for (std::size_t i = 0; i < count; ++i) use(first + i, from[i], keys[i]);
    }
}

}  // namespace detail::inline XQUANT_ISA

inline namespace XQUANT_ISA {

// The dictionary is 0, then the table's largest magnitudes in rising order, then zeros. Returns how many entries come
// before those zeros.
template <detail::dense Values>
result<std::size_t> compress_log(Values&& table, view<std::int8_t> codes,
                                 std::span<float, detail::log_entries> dictionary) noexcept {
    const auto input = detail::reading(table);
    if (!input.status().ok()) return input.status();
    if (const status fits = detail::check_output(codes, input.shape()); !fits.ok()) return fits;
    if (const status finite = min_max(input).status(); !finite.ok()) return finite;

    const detail::value_reader values{input.data()};
    std::uint8_t entry_of[detail::log_keys]{};  // at first, whether the key occurs
    detail::for_each_log_key(values, input.size(), [&](std::size_t, float, std::int32_t key) { entry_of[key] = 1; });

    std::int32_t dropped = detail::log_keys - 1;  // this key and those below it
    for (int kept = 1; dropped > 0 && kept < detail::log_entries; --dropped) kept += entry_of[dropped];
    for (float& entry : dictionary) entry = 0;
    std::uint8_t entries = 1;
    for (std::int32_t key = 0; key < detail::log_keys; ++key) {
        const bool is_kept = key > dropped && entry_of[key] != 0;
        if (is_kept) dictionary[entries] = detail::magnitude_of_log_key(key);
        entry_of[key] = is_kept ? entries++ : 1;
    }

    // A value below the smallest entry goes to the nearer of that and 0.
    const std::int32_t min_kept = detail::max(detail::bits_of(dictionary[1] / 2), 1);
    detail::for_each_log_key(values, input.size(), [&, to = codes.data()](std::size_t i, float x, std::int32_t key) {
        const std::int32_t bits = detail::bits_of(x);
        const std::int32_t unless_zero = (bits & detail::magnitude_bits) < min_kept ? 0 : -1;
        to[i] = static_cast<std::int8_t>((entry_of[key] | (bits >> 31 & -128)) & unless_zero);
    });
    return std::size_t{entries};
}

}  // namespace XQUANT_ISA
}  // namespace xq
