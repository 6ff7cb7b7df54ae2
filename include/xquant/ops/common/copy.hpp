// Moves elements by their size alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "xquant/core/packed_code.hpp"
#include "xquant/graph/evaluation.hpp"
#include "xquant/kernels/microkernels_f32.hpp"
#include "xquant/ops/common/strided_walk.hpp"

namespace xq::detail {

// The elements first, first + step, ...
struct stride_run {
    std::size_t first = 0;
    std::size_t step = 1;
};

// Packed elements leave the rest of their last byte as they find it.
inline void clear_padding_bits(const tensor& packed) {
    if (bits_of(packed.type()) >= 8) return;
    const std::size_t used = packed.size() % 8 * bits_of(packed.type()) % 8;
    if (used != 0) packed.writable_bytes().back() &= static_cast<std::byte>((1U << used) - 1);
}

// Between two tensors of one type, or two parts of one tensor.
class element_copier {
public:
    element_copier(const tensor& from, const tensor& to)
        : from_{from.bytes().data()}, to_{to.writable_bytes().data()}, bits_{bits_of(to.type())} {}

    // Threads would share the bytes of packed elements.
    [[nodiscard]] std::size_t parts(const evaluation& node, std::size_t elements) const {
        return bits_ < 8 ? 1 : node.parts_for(elements / 2);
    }

    // `count` is not 0.
    void operator()(stride_run from, stride_run to, std::size_t count) const {
        const std::size_t size = bits_ / 8;
        if (size != 0 && count > 2 && from.step == 1 && to.step == 1) {
            std::memcpy(to_ + to.first * size, from_ + from.first * size, count * size);
            return;
        }
        switch (size) {
            case 0:
                return one_by_one_packed(from, to, count);
            case 1:
                return one_by_one<1>(from, to, count);
            case 2:
                return one_by_one<2>(from, to, count);
            case 4:
                return one_by_one<4>(from, to, count);
            case 8:
                return one_by_one<8>(from, to, count);
            default:
                return one_by_one<16>(from, to, count);
        }
    }

private:
    template <std::size_t Size>
    void one_by_one(stride_run from, stride_run to, std::size_t count) const {
        const std::byte* const source = from_;  // A store of bytes might change a member.
        std::byte* const target = to_;
        for (; count != 0; --count, from.first += from.step, to.first += to.step)
            std::memcpy(target + to.first * Size, source + from.first * Size, Size);
    }

    void one_by_one_packed(stride_run from, stride_run to, std::size_t count) const {
        const auto bits = static_cast<int>(bits_);
        for (; count != 0; --count, from.first += from.step, to.first += to.step)
            set_packed_code(to_, to.first, bits, packed_code(from_, from.first, bits, false));
    }

    const std::byte* from_;
    std::byte* to_;
    unsigned bits_;
};

// The walk's tensors are `to` and `from`, in that order.
inline void copy_along(const evaluation& node, strided_walk walk, const tensor& from, const tensor& to) {
    const element_copier copy{from, to};
    const std::size_t parts = copy.parts(node, walk.size());
    const std::size_t step = walk.step(1);
    const bool may_transpose = bits_of(to.type()) >= 8 && walk.step(0) == 1 && step > 1 && step < from.size();
    const strided_walk::axis across = may_transpose ? walk.take_contiguous(1) : strided_walk::axis{};
    node.in_parts(parts, [&](part share) {
        for (strided_walk::cursor run{walk, share}; run.next();) {
            if (across.extent == 1) {
                copy({run.at[1], step}, {run.at[0], walk.step(0)}, run.count);
            } else if (bits_of(to.type()) == 32) {
                floating::transpose(&from.bytes()[4 * run.at[1]], step, &to.writable_bytes()[4 * run.at[0]],
                                    across.strides[0], run.count, across.extent);
            } else if (run.count < 16) {  // as from an image's three planes to its pixels
                for (std::size_t i = 0; i < run.count; ++i)
                    copy({run.at[1] + i * step}, {run.at[0] + i, across.strides[0]}, across.extent);
            } else {
                for (std::size_t i = 0; i < across.extent; ++i)
                    copy({run.at[1] + i, step}, {run.at[0] + i * across.strides[0]}, run.count);
            }
        }
    });
    clear_padding_bits(to);
}

// Fills all of `to`.
inline void copy_from(const evaluation& node, const tensor& from, const placement& source, const tensor& to) {
    copy_along(node, {to.shape(), {placement_of(to.shape()), source}}, from, to);
}

inline void copy_broadcast(const evaluation& node, const tensor& from, const tensor& to) {
    copy_from(node, from, placement_of(from.shape(), to.shape().rank()), to);
}

// A scalar of that type, all of whose bits are 0.
inline tensor zero_of(element_type type) {
    alignas(16) static constexpr std::byte zeros[16]{};
    return {type, {}, {zeros, bytes_of(type, {})}};
}

// Over bytes that the caller keeps.
inline tensor tensor_at(const void* bytes, element_type type, const shape& extents = {}) {
    return {type, extents, {static_cast<const std::byte*>(bytes), bytes_of(type, extents)}};
}

inline tensor scratch_tensor(evaluation& node, element_type type, const shape& extents) {
    return tensor_at(node.scratch(bytes_of(type, extents)).data(), type, extents);
}

// The product of the extents from `first` up to `last`.
inline std::size_t size_between(const shape& extents, std::size_t first, std::size_t last = shape::max_rank) {
    std::size_t product = 1;
    for (std::size_t axis = first; axis < last && axis < extents.rank(); ++axis) product *= extents[axis];
    return product;
}

}  // namespace xq::detail
