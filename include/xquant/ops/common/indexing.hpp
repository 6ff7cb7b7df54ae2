// Checks indices, and copies the slices that they name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "xquant/ops/common/convert.hpp"
#include "xquant/ops/common/copy.hpp"
#include "xquant/ops/common/shapes.hpp"

namespace xq::detail {

// In the node's scratch.
inline std::span<std::int64_t> indices_of(evaluation& node, const tensor& given) {
    const std::span<std::int64_t> wide = node.scratch<std::int64_t>(given.size());
    convert_elements(given, tensor_at(wide.data(), element_type::int64, given.shape()));
    return wide;
}

// Makes the index count from the start.
inline error normalize_index(std::int64_t& index, std::size_t extent) {
    const std::size_t place = normalize_axis(index, extent);
    if (place >= extent) return refusal("the index {} is outside an axis of {}", {index, extent});
    index = static_cast<std::int64_t>(place);
    return {};
}

// Takes x as [outer, extent, inner] and y as [outer, places, inner]. A negative place gives zeros.
inline void take_along(const evaluation& node, const tensor& x, std::size_t axis, std::span<const std::int64_t> places,
                       const tensor& y) {
    const std::size_t extent = x.shape()[axis];
    const std::size_t inner = size_between(x.shape(), axis + 1);
    const std::size_t rows = y.size() / inner;
    const element_copier copy{x, y};
    const element_copier clear{zero_of(y.type()), y};
    node.in_parts(copy.parts(node, y.size()), [&](part share) {
        const bool is_word = inner == 1 && bits_of(y.type()) == 32;
        const std::byte* const source = x.bytes().data();
        std::byte* const target = y.writable_bytes().data();
        const interval own = share_of(rows, 1, share);
        for (std::size_t row = own.first; row < own.last;) {
            const std::size_t start = row / places.size() * extent;
            const std::size_t first = row % places.size();
            for (const std::int64_t place : places.subspan(first, min(places.size() - first, own.last - row))) {
                const std::size_t from = start + static_cast<std::size_t>(place);
                if (place < 0) {
                    clear({0, 0}, {row * inner}, inner);
                } else if (is_word) {
                    std::memcpy(target + 4 * row, source + 4 * from, 4);
                } else {
                    copy({from * inner}, {row * inner}, inner);
                }
                ++row;
            }
        }
    });
    clear_padding_bits(y);
}

inline dims gathered_dims(const dims& x, std::size_t axis, const dims& indices) {
    dims y;
    append_dims(y, x, 0, axis);
    append_dims(y, indices);
    append_dims(y, x, axis + 1);
    return y;
}

// What GatherND gives, and ScatterND takes. `found` stays as it is while the length of a tuple is unknown.
inline error tuple_dims(const dims& x, const dims& indices, std::int64_t batch_dims, dims& found) {
    const auto batch = static_cast<std::size_t>(batch_dims);
    if (batch >= min(x.rank(), indices.rank()))
        return refusal("the input and the indices need more axes than the {} of the batch", {batch_dims});
    for (std::size_t axis = 0; axis < batch; ++axis) {
        if (differ(x[axis], indices[axis])) return refusal("the input and the indices differ on axis {}", {axis});
    }
    if (!indices[-1].known()) return {};
    if (indices[-1].size() > x.rank() - batch || indices[-1] == 0)
        return refusal("a tuple has {} indices for {} axes", {indices[-1], x.rank() - batch});
    found = {};
    append_dims(found, indices, 0, indices.rank() - 1);
    append_dims(found, x, batch + indices[-1].size());
    return {};
}

// The tuples of input 1 as numbers of slices of input 0, in the node's scratch.
inline error normalize_tuples(evaluation& node, std::size_t batch, std::span<std::int64_t>& slices) {
    const shape& x = node.input(0).shape();
    const shape& given = node.input(1).shape();
    const std::size_t length = given[-1];
    const std::size_t in_a_batch = size_between(given, batch, given.rank() - 1);
    const std::span<std::int64_t> indices = indices_of(node, node.input(1));
    slices = indices.first(indices.size() / length);
    for (std::size_t tuple = 0; tuple < slices.size(); ++tuple) {
        std::size_t slice = tuple / in_a_batch;
        for (std::size_t i = 0; i < length; ++i) {
            std::int64_t index = indices[tuple * length + i];
            XQUANT_TRY(normalize_index(index, x[batch + i]));
            slice = slice * x[batch + i] + static_cast<std::size_t>(index);
        }
        slices[tuple] = static_cast<std::int64_t>(slice);
    }
    return {};
}

}  // namespace xq::detail
