// The values of a tensor in a file, a piece at a time, whether or not it is compressed.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "xquant/host/error.hpp"
#include "xquant/io/checkpoints/numbers.hpp"
#include "xquant/io/checkpoints/transpose_matrix.hpp"
#include "xquant/io/checkpoints/worker_group.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/xquant.hpp"

namespace xq::detail {

// As they are stored, so of a tensor that has no encoding, or is of a block type.
inline result<numbers, error> read_numbers(const checkpoint_reader& file, std::size_t tensor, element_run elements,
                                           buffer<std::byte>& spare) {
    const dtype& type = file.contents().tensors[tensor].type;
    const auto bytes = file.read(tensor, type.bytes_of(elements.first), type.bytes_of(elements.size), spare);
    if (!bytes.ok()) return bytes.status();
    return numbers{type, bytes.value()};
}

class tensor_values {
public:
    explicit tensor_values(const checkpoint_reader& file) : file_{&file} {}

    // Turns to a tensor. A compressed one is read whole, as its codes and its scales lie apart. A transposed one is
    // also decoded whole.
    error select(std::size_t tensor) {
        tensor_ = tensor;
        if (!info().encoding) return {};
        const auto bytes = file_->read(tensor, 0, static_cast<std::size_t>(info().bytes()), storage_);
        if (!bytes.ok()) return bytes.status();
        compressed_ = bytes.value();
        if (!info().encoding->is_transposed) return {};
        const shape& view = info().encoding->layout.shape;
        const auto output = decoded_storage_.take(view.size() * sizeof(float));
        decoded_ = {dtypes::f32, output};
        buffer<std::byte> tile;
        return transpose_matrix([&](element_run elements) { return decode(elements, tile); }, view[0], view[1], output);
    }

    [[nodiscard]] const tensor_info& info() const { return file_->contents().tensors[tensor_]; }

    // Threads may read at once.
    result<numbers, error> read(element_run elements, buffer<std::byte>& spare) const {
        if (!info().encoding) return read_numbers(*file_, tensor_, elements, spare);
        if (info().encoding->is_transposed)
            return decoded_.part(static_cast<std::size_t>(elements.first), elements.size);
        return decode(elements, spare);
    }

private:
    // `elements` are in the stored order.
    result<numbers, error> decode(element_run elements, buffer<std::byte>& spare) const {
        const tensor_encoding& encoding = *info().encoding;
        const std::span values{reinterpret_cast<float*>(spare.take(elements.size * sizeof(float)).data()),
                               elements.size};
        const quantized_view<descriptor> codes{encoding.scheme, compressed_, encoding.layout.shape};
        const status decoded = decompress_range(codes, static_cast<std::size_t>(elements.first), values);
        if (!decoded.ok()) return damaged(decoded.message());
        if (!min_max(values).ok()) return damaged("it decodes to NaN or infinity");
        return numbers_of(values);
    }

    error damaged(const std::string& cause) const { return file_->failure(label(info()) + " is damaged: " + cause); }

    const checkpoint_reader* file_;
    std::size_t tensor_ = 0;
    buffer<std::byte> storage_;
    byte_span compressed_;
    buffer<std::byte> decoded_storage_;
    numbers decoded_;
};

}  // namespace xq::detail
