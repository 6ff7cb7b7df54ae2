// Codes through a table.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/kernels/integer/code_runs.hpp"
#include "xquant/simd/element_lanes.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::integer {

// Both sides count from their lowest code.
struct table_args {
    static constexpr std::size_t unit = share_unit;

    std::size_t count = 0;
    codes input;
    codes output;
    const void* entries = nullptr;
    int gap_bits = 0;  // entries are 2^gap_bits codes apart
};

inline namespace XQUANT_ISA {

template <class I>
struct table_loop {
    XQUANT_INLINE static auto form_for(const table_args& job) noexcept {
        const bool has_bytes = bytes_of(job.input.type) == 1 && bytes_of(job.output.type) == 1;
        return has_bytes && job.gap_bits == 0 ? &of_bytes : &of_any;
    }

    XQUANT_LOOP static void run(const table_args& job, const std::byte* x, std::byte* y, std::size_t first,
                                std::size_t last) noexcept {
        form_for(job)(job, x, y, first, last);
    }

private:
    XQUANT_LOOP static void of_bytes(const table_args& job, const std::byte* x, std::byte* y, std::size_t i,
                                     std::size_t last) noexcept {
        const auto* const entries = static_cast<const std::byte*>(job.entries);
        const std::int32_t sign = -lowest_of(job.input.type);
        if constexpr (looks_up_bytes || is_helium<I>) {
            for (const I signs = wrapping_multiply(sign, 0x01010101); i + sizeof(I) <= last; i += sizeof(I)) {
                store_bytes(y + i, look_up_bytes(entries, load_bytes<I>(x + i) ^ signs));
            }
        }
        for (; i < last; ++i) y[i] = entries[static_cast<std::int32_t>(x[i]) ^ sign];
    }

    XQUANT_LOOP static void of_any(const table_args& job, const std::byte* x, std::byte* y, std::size_t i,
                                   std::size_t last) noexcept {
        const auto* const entries = static_cast<const std::byte*>(job.entries);
        const int gap_bits = job.gap_bits;
        const auto& read = code_reader<std::int32_t>{job.input};
        const auto& read_entry = code_reader<std::int32_t>{job.output};
        const auto& write = code_writer<std::int32_t>{job.output};
        for (; i < last; ++i) {
            const std::int32_t place = read(x, i, 1);
            const auto index = static_cast<std::size_t>(place >> gap_bits);
            std::int32_t value = read_entry(entries, index, 1);
            if (gap_bits != 0) {
                const std::int32_t rise = read_entry(entries, index + 1, 1) - value;
                value += (rise * (place & ((1 << gap_bits) - 1)) + (1 << (gap_bits - 1))) >> gap_bits;
            }
            write(y, i, value, 1);
        }
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::integer
