// From the byte and axis orders that NumPy may save to little-endian and row-major.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

namespace xq::detail {

// Calls `work` with the width, of 1, 2, 4 or 8 bytes, as a constant, so that an element moves in one instruction.
void with_width(std::size_t width, const auto& work) {
    if (width == 1) work(std::integral_constant<std::size_t, 1>{});
    if (width == 2) work(std::integral_constant<std::size_t, 2>{});
    if (width == 4) work(std::integral_constant<std::size_t, 4>{});
    if (width == 8) work(std::integral_constant<std::size_t, 8>{});
}

inline void swap_bytes(std::span<std::byte> numbers, std::size_t width) {
    with_width(width, [&](auto size) {
        for (std::size_t at = 0; at < numbers.size(); at += size) {
            std::uint64_t number = 0;
            std::memcpy(&number, &numbers[at], size);
            number = __builtin_bswap64(number) >> (64 - 8 * size);
            std::memcpy(&numbers[at], &number, size);
        }
    });
}

// Puts a column-major tensor, which arrives piece by piece, into row-major order. The tensor is not empty.
class fortran_transposer {
public:
    fortran_transposer(const std::vector<std::uint64_t>& extents, std::size_t width) : width_{width} {
        for (const std::uint64_t extent : extents) {
            if (extent != 1) extents_.push_back(static_cast<std::size_t>(extent));
        }
        if (extents_.empty()) extents_.push_back(1);
        for (std::size_t axis = 1; axis < extents_.size(); ++axis) row_length_ *= extents_[axis];
    }

    // A column, the run along the first axis, goes to one place in every row. A band of columns is done together, so
    // that each visit to a row fills whole cache lines.
    void place(std::span<const std::byte> piece, std::size_t first_element, std::span<std::byte> tensor) const {
        constexpr std::size_t band = 64;
        const std::size_t rows = extents_.front();
        std::vector<std::size_t> places;
        for (std::size_t done = 0, count = piece.size() / width_; done < count;) {
            const std::size_t column = (first_element + done) / rows;
            const std::size_t first_row = (first_element + done) % rows;
            const std::size_t height = std::min(rows - first_row, count - done);
            places.resize(height < rows ? 1 : std::min(band, (count - done) / rows));
            for (std::size_t i = 0; i < places.size(); ++i) places[i] = place_in_row(column + i);
            with_width(width_, [&](auto size) {
                for (std::size_t row = 0; row < height; ++row) {
                    std::byte* to = &tensor[(first_row + row) * row_length_ * size];
                    const std::byte* from = &piece[(done + row) * size];
                    for (std::size_t i = 0; i < places.size(); ++i) {
                        std::memcpy(to + places[i] * size, from + i * rows * size, size);
                    }
                }
            });
            done += height * places.size();
        }
    }

private:
    [[nodiscard]] std::size_t place_in_row(std::size_t column) const {
        std::size_t place = 0;
        for (std::size_t axis = 1; axis < extents_.size(); ++axis) {
            place = place * extents_[axis] + column % extents_[axis];
            column /= extents_[axis];
        }
        return place;
    }

    std::vector<std::size_t> extents_;  // without those of 1
    std::size_t width_;
    std::size_t row_length_ = 1;
};

}  // namespace xq::detail
