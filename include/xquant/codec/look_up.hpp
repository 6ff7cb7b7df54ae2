// Decodes only the rows of a compressed table that are asked for.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "xquant/codec/compress.hpp"
#include "xquant/codec/log_coding.hpp"
#include "xquant/codec/quantized_view.hpp"
#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/codec/walk/arrays.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/view.hpp"

namespace xq {
namespace detail {

template <class Ids>
concept row_ids = dense<Ids> && requires(value_of<Ids> id) { requires std::integral<decltype(id)>; };

inline namespace XQUANT_ISA {

// Checks the shapes and all the ids, then calls decode(elements, to) for each stretch of ids that count upwards.
template <class Id, class T, class Decode>
status gather_rows(const shape& table, view<const Id> ids, view<T> output, std::optional<std::int64_t> padding,
                   Decode decode) noexcept {
    if (!ids.status().ok()) return ids.status();
    if (table.rank() == 0) return errc::invalid_axis;
    shape wanted = ids.shape();
    std::size_t row_size = 1;
    for (std::size_t axis = 1; axis < table.rank(); ++axis) {
        wanted.push_back(table[axis]);
        row_size *= table[axis];
    }
    if (!wanted.valid()) return errc::invalid_shape;
    if (const status fits = check_output(output, wanted); !fits.ok()) return fits;

    const auto is_padding = [&](std::size_t i) { return padding && std::cmp_equal(ids[i], *padding); };
    const std::size_t count = ids.size();
    for (std::size_t i = 0; i < count; ++i) {
        const bool is_row = std::cmp_greater_equal(ids[i], 0) && std::cmp_less(ids[i], table[0]);
        if (!is_row && !is_padding(i)) return {errc::out_of_range, i};
    }

    const auto row_at = [&](std::size_t i) { return extent{ids[i]}.value; };
    for (std::size_t i = 0, rows = 1; i < count && row_size != 0; i += rows) {
        T* const to = output.data() + i * row_size;
        rows = 1;
        if (is_padding(i)) {
            for (std::size_t j = 0; j < row_size; ++j) to[j] = T{};
            continue;
        }
        while (i + rows < count && !is_padding(i + rows) && row_at(i + rows) == row_at(i) + rows) ++rows;
        if (const status done = decode({row_at(i) * row_size, (row_at(i) + rows) * row_size}, to); !done.ok())
            return done;
    }
    return {};
}

}  // namespace XQUANT_ISA
}  // namespace detail

inline namespace XQUANT_ISA {

// Rows are slices along the first axis. y has the shape of the ids followed by that of a row, or is flat. An id that is
// the padding gives zeros. Any other outside the table is out_of_range, with its place as the index.
template <detail::holder Holder, detail::row_ids Ids, detail::dense Values>
status look_up_rows(const Holder& table, Ids&& ids, Values&& y, std::optional<std::int64_t> padding = {}) noexcept {
    if (const status sound = table.status(); !sound.ok()) return sound;
    return detail::with_decoder(table, [&](auto decode) {
        return detail::gather_rows(table.shape(), detail::reading(ids), view{y}, padding, decode);
    });
}

template <detail::row_ids Ids, detail::dense Values>
status look_up_rows(const log_coded& table, Ids&& ids, Values&& y, std::optional<std::int64_t> padding = {}) noexcept {
    if (!table.codes.status().ok()) return table.codes.status();
    for (std::size_t i = 0; i < table.dictionary.size(); ++i) {
        if (detail::is_non_finite(table.dictionary[i])) return {errc::invalid_scale, i};
    }
    const auto loop = detail::pick<detail::log_decode_loop<>>();
    const auto* const codes = reinterpret_cast<const std::byte*>(table.codes.data());
    return detail::gather_rows(
        table.codes.shape(), detail::reading(ids), view{y}, padding, [&](detail::interval elements, auto* to) {
            const detail::value_writer values{to, elements.first, 0};
            for (std::size_t first = elements.first; first < elements.last; first += detail::tile_size) {
                const std::size_t count = detail::min(detail::tile_size, elements.last - first);
                values.write(first, count,
                             [&](float* floats, bool) { loop(codes + first, count, table.dictionary.data(), floats); });
            }
            return status{};
        });
}

}  // namespace XQUANT_ISA
}  // namespace xq
