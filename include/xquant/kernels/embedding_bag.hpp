// Sums or means of rows of a compressed table, as PyTorch's embedding_bag gives them.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "xquant/codec/look_up.hpp"
#include "xquant/codec/quantized_view.hpp"
#include "xquant/core/view.hpp"
#include "xquant/kernels/gemm_compressed/loops.hpp"
#include "xquant/kernels/gemm_compressed/operands.hpp"

namespace xq {

enum class bag_mode : std::uint8_t { sum, mean };

struct bag_options {
    bag_mode mode = bag_mode::sum;
    std::optional<std::int64_t> padding{};  // an id that is left out, and need not be a row
    std::span<const float> weights{};       // none, or for sums a factor for each id
};

namespace detail::inline XQUANT_ISA {

// The value, or the largest size_t if it is none.
template <std::integral T>
constexpr std::size_t as_place(T value) noexcept {
    const extent given{value};
    return given.fits ? given.value : SIZE_MAX;
}

template <class Id, class Offset>
struct bag_list {
    view<const Id> ids;
    view<const Offset> offsets;
    bag_options options;

    [[nodiscard]] constexpr bool is_padding(std::size_t place) const noexcept {
        return options.padding && std::cmp_equal(ids[place], *options.padding);
    }

    [[nodiscard]] constexpr interval places_of(std::size_t bag) const noexcept {
        return {as_place(offsets[bag]), bag + 1 < offsets.size() ? as_place(offsets[bag + 1]) : ids.size()};
    }

    // Names the offset or the id at fault.
    constexpr status check(interval bags, std::size_t rows) const noexcept {
        if (offsets.size() != 0 && offsets[0] != 0) return errc::out_of_range;
        for (std::size_t bag = bags.first; bag < bags.last; ++bag) {
            const interval places = places_of(bag);
            if (places.first > ids.size()) return {errc::out_of_range, bag};
            if (places.last < places.first || places.last > ids.size()) return {errc::out_of_range, bag + 1};
            for (std::size_t place = places.first; place < places.last; ++place) {
                if (as_place(ids[place]) >= rows && !is_padding(place)) return {errc::out_of_range, place};
            }
        }
        return {};
    }

    template <class Table>
    status reduce(const Table& table, std::size_t bag, float* sums) const noexcept {
        const auto add = select_weight_microkernel<add_scaled_loop<row_lanes<Table>>>();
        const std::size_t width = table.shape()[1];
        const auto [first, last] = places_of(bag);
        alignas(64) float tile[tile_size];
        for (std::size_t column = 0; column < width; column += tile_size) {
            const std::size_t count = min(tile_size, width - column);
            const std::size_t at_once = count == width ? tile_size / width : 1;
            for (std::size_t i = 0; i < count; ++i) sums[column + i] = 0;
            for (std::size_t place = first; place < last; place += at_once) {
                const std::size_t rows = min(at_once, last - place);
                if (const status done = decode(table, {place, place + rows}, column, count, tile); !done.ok())
                    return done;
                for (std::size_t i = 0; i < rows; ++i) {
                    const float factor = options.weights.empty() ? 1 : options.weights[place + i];
                    if (!is_padding(place + i)) add(tile + i * count, count, factor, sums + column);
                }
            }
        }
        if (options.mode == bag_mode::mean) average({first, last}, width, sums);
        return {};
    }

private:
    // Whole rows, or some columns of one.
    template <class Table>
    status decode(const Table& table, interval places, std::size_t column, std::size_t count,
                  float* to) const noexcept {
        const std::size_t width = table.shape()[1];
        const std::size_t rows = places.last - places.first;
        if (count == width)
            return look_up_rows(table, std::span{ids.data() + places.first, rows}, std::span{to, rows * width},
                                options.padding);
        if (is_padding(places.first)) return {};
        return float_source{table}(as_place(ids[places.first]) * width + column, count, to);
    }

    void average(interval places, std::size_t width, float* sums) const noexcept {
        std::size_t added = 0;
        for (std::size_t place = places.first; place < places.last; ++place) added += is_padding(place) ? 0U : 1U;
        for (std::size_t i = 0; added > 1 && i < width; ++i) sums[i] /= static_cast<float>(added);
    }
};

template <class Table, class List>
status reduce_bags(const Table& rows, const List& list, const view<float>& output, part share) noexcept {
    for (const status sound : {checked_layout(rows).status(), list.ids.status(), list.offsets.status()}) {
        if (!sound.ok()) return sound;
    }
    if (rows.shape().rank() != 2) return errc::shape_mismatch;
    const std::size_t count = rows.shape()[0];
    const std::size_t width = rows.shape()[1];
    const shape wanted{list.offsets.size(), width};
    if (!wanted.valid()) return errc::invalid_shape;
    if (const status fits = check_shape(output, wanted); !fits.ok()) return fits;
    if (list.options.mode != bag_mode::sum && (list.options.mode != bag_mode::mean || !list.options.weights.empty()))
        return errc::invalid_setting;
    if (!list.options.weights.empty() && list.options.weights.size() != list.ids.size()) return errc::shape_mismatch;
    if (share.index >= share.count) return errc::out_of_range;

    const interval bags = share_of(list.offsets.size(), 1, share);
    status done = list.check(bags, count);
    for (std::size_t bag = bags.first; bag < bags.last && done.ok(); ++bag)
        done = list.reduce(rows, bag, output.data() + bag * width);
    return done;
}

}  // namespace detail::inline XQUANT_ISA

inline namespace XQUANT_ISA {

// Bag b holds the ids from offsets[b] up to the next offset, or to the end. Row b of y gets the sum or the mean of
// their rows, or zeros if there are none. A part covers some bags.
template <detail::holder Holder, detail::row_ids Ids, detail::row_ids Offsets, detail::dense Y>
status embedding_bag(const Holder& table, Ids&& ids, Offsets&& offsets, Y&& y, const bag_options& options = {},
                     part share = {}) noexcept {
    using list = detail::bag_list<detail::value_of<Ids>, detail::value_of<Offsets>>;
    return detail::reduce_bags(detail::view_of(table), list{detail::reading(ids), detail::reading(offsets), options},
                               detail::as_result(view{y}), share);
}

}  // namespace XQUANT_ISA
}  // namespace xq
