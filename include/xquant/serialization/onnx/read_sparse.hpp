// Reads a SparseTensorProto as the dense tensor that it stands for.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <utility>

#include "xquant/serialization/onnx/read_tensor.hpp"

namespace xq::detail::onnx {

// An index is a place in row-major order, or one coordinate for each axis.
inline std::optional<std::size_t> place_of(std::span<const std::int64_t> index, const shape& extents) {
    std::size_t place = 0;
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
        const std::size_t extent = index.size() == 1 ? extents.size() : extents[axis];
        if (index[axis] < 0 || std::cmp_greater_equal(index[axis], extent)) return std::nullopt;
        place = place * extent + static_cast<std::size_t>(index[axis]);
    }
    return place;
}

inline result<tensor, error> scatter(const tensor& values, const tensor& indices, const shape& extents,
                                     std::size_t& allowance) {
    const std::size_t width = bits_of(values.type()) / 8;
    if (width == 0) return error{"a sparse tensor of " + std::string{name_of(values.type())} + " is not supported"};
    const std::size_t size = bytes_of(values.type(), extents);
    if (size > allowance) return error{"it is sparse, and too large to hold as a dense tensor"};
    allowance -= size;
    const std::size_t count = values.size();
    const std::size_t each = indices.shape().rank() == 2 ? extents.rank() : 1;
    const bool agree = indices.shape() == shape{count} || indices.shape() == shape{count, each};
    if (values.shape().rank() != 1 || (count != 0 && (indices.type() != element_type::int64 || !agree))) {
        return error{"its indices do not go with its values"};
    }

    tensor dense = tensor::allocate(values.type(), extents);
    std::fill_n(dense.writable_bytes().data(), size, std::byte{0});
    for (std::size_t i = 0, next = 0; i < count; ++i) {
        const auto place = place_of({indices.values<std::int64_t>().data() + i * each, each}, extents);
        if (!place) return error{"an index is outside its shape"};
        if (*place < std::exchange(next, *place + 1)) return error{"its indices do not ascend"};
        std::memcpy(&dense.writable_bytes()[*place * width], &values.bytes()[i * width], width);
    }
    return dense;
}

// `allowance` is the memory that the model's sparse tensors may still take, as their shapes are only claims.
inline tensor_proto read_sparse(const wire_reader& sparse, external_reader& external, std::size_t& allowance) {
    tensor_proto values = read_tensor_in(sparse, sparse_field::values, external);
    const tensor indices = read_tensor_in(sparse, sparse_field::indices, external).values;
    shape extents;
    for (wire_reader field = sparse.message(); field.next();) {
        if (field.number() == sparse_field::dims) read_extents(field, extents);
    }
    auto dense = scatter(values.values, indices, extents, allowance);
    sparse.source().fail(dense.status().within("tensor " + in_quotes(values.name)));
    if (dense.ok()) values.values = std::move(dense).value();
    return values;
}

}  // namespace xq::detail::onnx
