// Transposes a matrix that is read a few rows at a time, so that only the result is held whole.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "xquant/host/error.hpp"
#include "xquant/io/checkpoints/numbers.hpp"
#include "xquant/io/checkpoints/worker_group.hpp"

namespace xq::detail {

template <std::size_t ElementBytes>
void copy_rows_to_columns(byte_span rows, std::size_t column_count, std::byte* output, std::size_t output_stride) {
    const std::size_t row_count = rows.size() / ElementBytes / column_count;
    for (std::size_t column = 0; column < column_count; ++column) {
        for (std::size_t row = 0; row < row_count; ++row) {
            std::memcpy(output + (column * output_stride + row) * ElementBytes,
                        rows.data() + (row * column_count + column) * ElementBytes, ElementBytes);
        }
    }
}

// `read_elements(element_run)` returns a result<numbers, error> of 16, 32 or 64 bits. `output` receives the matrix
// [column_count, row_count] of the same type.
error transpose_matrix(const auto& read_elements, std::size_t row_count, std::size_t column_count,
                       std::span<std::byte> output) {
    constexpr std::size_t rows_per_tile = 32;
    for (std::size_t row = 0; row < row_count && column_count != 0; row += rows_per_tile) {
        const auto tile = read_elements(
            element_run{std::uint64_t{row} * column_count, std::min(rows_per_tile, row_count - row) * column_count});
        if (!tile.ok()) return tile.status();
        const std::size_t element_bytes = tile.value().type.bits / 8;
        auto* copy = copy_rows_to_columns<4>;
        if (element_bytes == 2) copy = copy_rows_to_columns<2>;
        if (element_bytes == 8) copy = copy_rows_to_columns<8>;
        copy(tile.value().bytes, column_count, output.data() + row * element_bytes, row_count);
    }
    return {};
}

}  // namespace xq::detail
