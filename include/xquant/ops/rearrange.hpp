// Operators that reorder or repeat a tensor's elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "xquant/graph/op_set.hpp"
#include "xquant/ops/common/convert.hpp"
#include "xquant/ops/common/copy.hpp"
#include "xquant/ops/common/shapes.hpp"

namespace xq::detail {

// Reads the input as if it had the shape `split`, and writes it with those axes in that order.
inline error permute_input(const evaluation& node, const shape& split, const shape& order) {
    const placement own = placement_of(split);
    placement source;
    shape extents;
    for (std::size_t axis = 0; axis < order.rank(); ++axis) {
        extents.push_back(split[order[axis]]);
        source.strides[axis] = own.strides[order[axis]];
    }
    copy_from(node, node.input(0), source, node.output().reshaped(extents));
    return {};
}

inline error require_image_blocks(const inference& node, std::int64_t block_size) {
    if (block_size < 1 || block_size > INT32_MAX) return refusal("the block size is {}", {block_size});
    return node.shape(0).rank() == 4 ? error{}
                                     : refusal("the input has {} axes, and must have 4", {node.shape(0).rank()});
}

}  // namespace xq::detail

namespace xq::ops {

struct transpose {
    static constexpr auto name = "Transpose";
    static constexpr op_facts facts{.only_moves_values = true};
    std::vector<std::int64_t> perm{};  // without it, the axes are reversed

    void attributes(attribute_visitor& visit) { visit("perm", perm); }
    error shapes(inference& node) const {
        const dims& x = node.shape(0);
        if (!perm.empty() && perm.size() != x.rank())
            return detail::refusal("perm has {} axes, and the input {}", {perm.size(), x.rank()});
        const dims axes = order(x.rank());
        XQUANT_TRY(detail::require_axes(node, x.rank(), axes));
        dims y;
        for (const dim axis : axes) {
            if (axis.value() < 0) return detail::refusal("perm has the negative axis {}", {axis});
            y.push_back(x[axis.value()]);
        }
        node.output().shape = y;
        return {};
    }
    [[nodiscard]] bool changes_nothing(const inference& node) const {
        const dims& x = node.shape(0);
        return x.ranked() && order(x.rank()) == detail::first_axes(x.rank());
    }
    error forward(evaluation& node) const {
        const shape& x = node.input(0).shape();
        return detail::permute_input(node, x, order(x.rank()).shape());
    }

private:
    [[nodiscard]] dims order(std::size_t rank) const {
        dims axes;
        for (std::size_t axis = 0; axis < rank; ++axis)
            axes.push_back(perm.empty() ? dim{rank - 1 - axis} : perm[axis]);
        return axes;
    }
};

// Inputs: x, and a shape that it is broadcast with.
struct expand {
    static constexpr auto name = "Expand";
    static constexpr op_facts facts{.inputs{2}, .alike = 1, .only_moves_values = true};

    static error types(inference& node) { return detail::require_integers(node, 1); }
    static error shapes(inference& node) {
        const std::optional<integer_list> wanted = node.integers(1);
        if (!wanted) return {};
        if (wanted->size() > shape::max_rank) return detail::give_shape(node, dims::unranked());
        const std::optional<dims> y = detail::broadcast_dims(node.shape(0), wanted->as_dims());
        return y ? detail::give_shape(node, *y) : detail::refusal("the input does not broadcast with the shape");
    }
    static bool changes_nothing(const inference& node) {
        const dims& x = node.shape(0);
        const std::optional<integer_list> wanted = node.integers(1);
        bool keeps = wanted && x.ranked() && wanted->size() <= x.rank();
        for (std::size_t i = 0; keeps && i < wanted->size(); ++i)
            keeps = (*wanted)[i] == 1 || same((*wanted)[i], x[x.rank() - wanted->size() + i]);
        return keeps;
    }
    static error forward(evaluation& node) {
        detail::copy_broadcast(node, node.input(0), node.output());
        return {};
    }
};

// Inputs: x, and how often it is repeated along each axis.
struct tile {
    static constexpr auto name = "Tile";
    static constexpr op_facts facts{.inputs{2}, .alike = 1, .only_moves_values = true};

    static error types(inference& node) { return detail::require_integers(node, 1); }
    static error shapes(inference& node) {
        dims y = node.shape(0);
        const std::optional<integer_list> repeats = node.integers(1);
        if (repeats && repeats->size() != y.rank())
            return detail::refusal("there are {} repeats for {} axes", {repeats->size(), y.rank()});
        for (std::size_t axis = 0; axis < y.rank(); ++axis) y[axis] = repeats ? y[axis] * (*repeats)[axis] : dim{};
        return detail::give_shape(node, y);
    }
    static bool changes_nothing(const inference& node) { return node.is_all(1, 1); }
    static error forward(evaluation& node) {
        const shape& x = node.input(0).shape();
        const shape& y = node.output().shape();
        const detail::placement from = detail::placement_of(x);
        const detail::placement to = detail::placement_of(y);
        detail::strided_walk walk;
        for (std::size_t axis = 0; axis < x.rank(); ++axis) {
            walk.add({y[axis] / x[axis], {to.strides[axis] * x[axis], 0}});
            walk.add({x[axis], {to.strides[axis], from.strides[axis]}});
        }
        detail::copy_along(node, walk, node.input(0), node.output());
        return {};
    }
};

struct depth_to_space {
    // Whether a channel's number counts the place in the block first (DCR), or last (CRD, PyTorch's pixel shuffle).
    enum class order : std::uint8_t { dcr, crd };

    static constexpr auto name = "DepthToSpace";
    static constexpr op_facts facts{.only_moves_values = true};
    std::int64_t block_size = 0;
    order mode = order::dcr;

    void attributes(attribute_visitor& visit) {
        visit.required()("blocksize", block_size);
        visit.since(11)("mode", mode, {"DCR", "CRD"});
    }
    error shapes(inference& node) const {
        XQUANT_TRY(detail::require_image_blocks(node, block_size));
        const dims& x = node.shape(0);
        const dim area = block_size * block_size;
        if (differ(x[1] / area * area, x[1]))
            return detail::refusal("{} channels are not whole blocks of {}", {x[1], area});
        return detail::give_shape(node, {x[0], x[1] / area, x[2] * block_size, x[3] * block_size});
    }
    error forward(evaluation& node) const {
        const shape& x = node.input(0).shape();
        const std::size_t channels = node.output().shape()[1];
        if (mode == order::dcr)
            return detail::permute_input(node, {x[0], block_size, block_size, channels, x[2], x[3]},
                                         {0, 3, 4, 1, 5, 2});
        return detail::permute_input(node, {x[0], channels, block_size, block_size, x[2], x[3]}, {0, 1, 4, 2, 5, 3});
    }
};

struct space_to_depth {
    static constexpr auto name = "SpaceToDepth";
    static constexpr op_facts facts{.only_moves_values = true};
    std::int64_t block_size = 0;

    void attributes(attribute_visitor& visit) { visit.required()("blocksize", block_size); }
    error shapes(inference& node) const {
        XQUANT_TRY(detail::require_image_blocks(node, block_size));
        const dims& x = node.shape(0);
        const dims y{x[0], x[1] * (block_size * block_size), x[2] / block_size, x[3] / block_size};
        if (differ(y[2] * block_size, x[2]) || differ(y[3] * block_size, x[3]))
            return detail::refusal("{} by {} pixels are not whole blocks of {}", {x[2], x[3], block_size});
        return detail::give_shape(node, y);
    }
    error forward(evaluation& node) const {
        const shape& y = node.output().shape();
        return detail::permute_input(node, {y[0], node.input(0).shape()[1], y[2], block_size, y[3], block_size},
                                     {0, 3, 5, 1, 2, 4});
    }
};

// Keeps a triangle of each matrix, and zeroes the rest. Inputs: x, and optionally how far above the main diagonal the
// triangle's edge lies.
struct trilu {
    static constexpr auto name = "Trilu";
    static constexpr op_facts facts{.since = 14, .inputs{1, 2}, .alike = 1, .runs_on = type_sets::whole_bytes};
    bool upper = true;

    void attributes(attribute_visitor& visit) { visit("upper", upper); }
    static error types(inference& node) { return detail::require_integers(node, 1); }
    static error shapes(inference& node) {
        node.output().shape = node.shape(0);
        return node.shape(0).rank() < 2 ? detail::refusal("the input is no matrix")
                                        : detail::require_single_values(node, 1);
    }
    error forward(evaluation& node) const {
        const tensor& y = node.output();
        const auto rows = static_cast<std::int64_t>(y.shape()[-2]);
        const auto columns = static_cast<std::int64_t>(y.shape()[-1]);
        const std::int64_t diagonal = detail::clamp(node.has(1) ? node.integers(1)[0].value() : 0, -rows, columns);
        const std::size_t size = bits_of(y.type()) / 8;
        const std::size_t row_bytes = y.shape()[-1] * size;
        detail::copy_broadcast(node, node.input(0), y);
        std::int64_t row = 0;
        for (std::size_t start = 0; start < y.bytes().size(); start += row_bytes, row = (row + 1) % rows) {
            const std::size_t edge =
                static_cast<std::size_t>(detail::clamp(row + diagonal + (upper ? 0 : 1), 0, columns)) * size;
            std::memset(y.writable_bytes().data() + start + (upper ? 0 : edge), 0, upper ? edge : row_bytes - edge);
        }
        return {};
    }
};

using rearrange_ops = op_set<transpose, expand, tile, depth_to_space, space_to_depth, trilu>;

}  // namespace xq::ops
