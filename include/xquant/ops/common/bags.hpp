// Pools runs of rows, called bags: by a loop, and spelled in standard operators.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/cast.hpp"
#include "xquant/ops/common/constants.hpp"
#include "xquant/ops/gather.hpp"
#include "xquant/ops/logic.hpp"
#include "xquant/ops/maths.hpp"
#include "xquant/ops/reduce.hpp"
#include "xquant/ops/reshape.hpp"
#include "xquant/ops/slice.hpp"

namespace xq::ops {

// `sqrt` is the sum over the root of the count. A bag without rows gives zeros.
enum class pool_mode : std::uint8_t { sum, mean, sqrt, max, first, last };

// Where each bag starts, as in PyTorch; the same and then the number of rows, as in Paddle; or each bag's length.
enum class bags_by : std::uint8_t { offsets, offsets_and_end, lengths };

}  // namespace xq::ops

namespace xq::detail {

inline void visit_pooling(attribute_visitor& visit, ops::pool_mode& mode, ops::bags_by& bags) {
    visit("mode", mode, {"sum", "mean", "sqrt", "max", "first", "last"});
    visit("bags", bags, {"offsets", "offsets_and_end", "lengths"});
}

// Input 0 is a matrix, and all others are lists.
inline error infer_pooling(inference& node, std::size_t bounds_input, ops::bags_by bags) {
    for (std::size_t input = 0; input < node.input_count(); ++input) {
        const std::size_t rank = input == 0 ? 2 : 1;
        if (node.has(input) && node.shape(input).rank() != rank)
            return refusal("input {} has {} axes, and must have {}", {input, node.shape(input).rank(), rank});
    }
    node.output().shape = {node.shape(bounds_input)[0] - (bags == ops::bags_by::offsets_and_end ? 1 : 0),
                           node.shape(0)[1]};
    return {};
}

// Pools rows of input 0. Uses the node's scratch.
class bag_pooler {
public:
    bag_pooler(evaluation& node, std::size_t count) : node_{&node}, bags_{node.output().shape()[0]} {
        const std::span<std::int64_t> room = node.scratch<std::int64_t>(count + bags_ + 1);
        rows_ = room.first(count);
        bounds_ = room.data() + count;
    }

    // For the caller to fill. A negative one is left out.
    [[nodiscard]] std::span<std::int64_t> rows() const { return rows_; }

    error run(const tensor& given, ops::bags_by by, ops::pool_mode mode) const {
        const auto count = static_cast<std::int64_t>(rows_.size());
        const bool by_length = by == ops::bags_by::lengths;
        bounds_[0] = 0;
        bounds_[bags_] = count;
        convert_elements(given, tensor_at(bounds_ + (by_length ? 1 : 0), element_type::int64, given.shape()));
        if (bounds_[0] != 0) return refusal("the first offset is {}, and must be 0", {bounds_[0]});
        for (std::size_t bag = 0; bag < bags_; ++bag) {
            const std::int64_t before = by_length ? bounds_[bag] : 0;
            if (bounds_[bag + 1] < bounds_[bag] - before || bounds_[bag + 1] > count - before)
                return refusal("bag {} ends before it starts, or past the {} rows", {bag, count});
            bounds_[bag + 1] += before;
        }
        if (bounds_[bags_] != count) return refusal("the bags hold {} of the {} rows", {bounds_[bags_], count});

        const std::size_t width = node_->output().shape()[1];
        node_->in_parts(node_->parts_for(rows_.size() * width), [&](part share) {
            const interval own = share_of(bags_, 1, share);
            for (std::size_t bag = own.first; bag < own.last; ++bag) {
                for (std::size_t column = 0; column < width; column += wide_block::size)
                    pool(mode, bag, column, min(width - column, wide_block::size));
            }
        });
        return {};
    }

private:
    void pool(ops::pool_mode mode, std::size_t bag, std::size_t column, std::size_t count) const {
        using enum ops::pool_mode;
        const tensor& x = node_->input(0);
        const element_type wide = wide_type_of(x.type());
        const std::size_t bytes = count * bits_of(wide) / 8;
        wide_block total;
        wide_block room;
        std::memset(total.bytes, 0, bytes);
        double taken = 0;
        for (std::int64_t place = bounds_[bag]; place < bounds_[bag + 1] && (mode != first || taken == 0); ++place) {
            const std::int64_t row = rows_[static_cast<std::size_t>(place)];
            if (row < 0) continue;
            const void* values =
                as_wide(x, {static_cast<std::size_t>(row) * x.shape()[1] + column}, count, {wide, room.bytes});
            if (taken++ == 0 || mode == last) {
                std::memcpy(total.bytes, values, bytes);
            } else {
                calculate({mode == max ? formula::larger : formula::add}, wide,
                          {total.bytes, total.bytes, values, 1, 1, 1, count});
            }
        }
        if ((mode == mean || mode == sqrt) && taken > 1) {
            const double divisor = mode == mean ? taken : std::sqrt(taken);
            convert_elements(tensor_at(&divisor, element_type::float64), tensor_at(room.bytes, wide));
            calculate({formula::divide}, wide, {total.bytes, total.bytes, room.bytes, 1, 1, 0, count});
        }
        const tensor& y = node_->output();
        convert_elements({wide, total.bytes}, {y.type(), y.writable_bytes().data(), bag * x.shape()[1] + column},
                         count);
    }

    const evaluation* node_;
    std::size_t bags_;
    std::span<std::int64_t> rows_;
    std::int64_t* bounds_;
};

// Gathers the rows into [bags, longest bag, width] and reduces that. What is left out reads an added row of zeros.
template <class = void>
class bag_speller {
public:
    explicit bag_speller(any_graph& g) : g_{&g} {}

    [[nodiscard]] value_id pool(value_id x, value_id bounds, value_id kept, ops::bags_by by,
                                ops::pool_mode mode) const {
        using enum ops::pool_mode;
        const value_id extents = apply(ops::shape_of{}, x);
        const value_id count = part_of(extents, 0, 1);
        const value_id one_row = apply(ops::concat{}, list(1), part_of(extents, 1, 2));
        const value_id zeros =
            apply(ops::constant_of_shape{converted(tensor::scalar(0).reshaped({1}), known_type(x))}, one_row);
        const value_id rows = apply(ops::concat{}, x, zeros);

        const value_id edges = edges_of(apply(ops::cast{element_type::int64}, bounds), by, count);
        const value_id starts = part_of(edges, 0, -1);
        const value_id ends = part_of(edges, 1, INT64_MAX);
        const value_id longest =
            apply(ops::reduce_max{false}, apply(ops::concat{}, apply(ops::sub{}, ends, starts), list(1)));
        const value_id places = apply(ops::add{}, widened(starts), apply(ops::arange{}, whole(0), longest, whole(1)));
        value_id counts = apply(ops::less{}, places, widened(ends));
        if (kept) {
            const value_id all = apply(ops::concat{}, kept, g_->constant("", tensor::scalar(false).reshaped({1})));
            counts = apply(ops::gather{}, all, apply(ops::where{}, counts, places, count));
        }
        const value_id chosen = apply(ops::where{}, counts, places, mode == last ? list(-1) : count);
        const value_id one =
            apply(mode == last ? operation{ops::reduce_max{false}} : ops::reduce_min{false}, chosen, list(1));
        if (mode == first || mode == last) return apply(ops::gather{}, rows, one);
        if (mode == max) {
            const value_id repeating = apply(ops::where{}, counts, places, widened(one));
            return apply(ops::reduce_max{false}, apply(ops::gather{}, rows, repeating), list(1));
        }
        const value_id total = apply(ops::reduce_sum{false}, apply(ops::gather{}, rows, chosen), list(1));
        if (mode == sum) return total;
        const value_id taken = apply(ops::reduce_sum{}, apply(ops::cast{g_->element(x)}, counts), list(1));
        const value_id divisor = apply(ops::max{}, taken, scalar_constant(*g_, g_->element(x), 1));
        return apply(ops::div{}, total, mode == mean ? divisor : apply(ops::sqrt{}, divisor));
    }

private:
    [[nodiscard]] value_id edges_of(value_id bounds, ops::bags_by by, value_id count) const {
        if (by == ops::bags_by::offsets) return apply(ops::concat{}, bounds, count);
        if (by == ops::bags_by::offsets_and_end) return bounds;
        return apply(ops::cum_sum{}, apply(ops::concat{}, list(0), bounds), whole(0));
    }

    [[nodiscard]] element_type known_type(value_id x) const {
        return convertible_types.has(g_->element(x)) ? g_->element(x) : element_type::float32;
    }
    [[nodiscard]] value_id apply(const operation& op, value_id a, value_id b = {}, value_id c = {}) const {
        return g_->apply(op, a, b, c);
    }
    [[nodiscard]] value_id whole(std::int64_t value) const { return g_->constant("", tensor::scalar(value)); }
    [[nodiscard]] value_id list(std::int64_t value) const { return list_constant(*g_, {value}); }
    [[nodiscard]] value_id widened(value_id values) const { return apply(ops::unsqueeze{}, values, list(1)); }
    [[nodiscard]] value_id part_of(value_id values, std::int64_t start, std::int64_t end) const {
        return apply(ops::slice{}, values, list(start), list(end));
    }

    any_graph* g_;
};

}  // namespace xq::detail
