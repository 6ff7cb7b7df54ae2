// A NumPy .npy file: a signature, a version, the header's length, the header, and one array.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "xquant/host/error.hpp"
#include "xquant/platform/input_file.hpp"
#include "xquant/platform/output_file.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/numpy/element_order.hpp"
#include "xquant/serialization/numpy/npy_header.hpp"

namespace xq::detail {

class npy_reader final : public checkpoint_reader {
public:
    static opened_reader open(input_file file) {
        auto reader = std::make_unique<npy_reader>(std::move(file));
        XQUANT_TRY(reader->read_contents());
        return {std::move(reader)};
    }
    explicit npy_reader(input_file file) : file_{std::move(file)} {}

    [[nodiscard]] const checkpoint& contents() const override { return contents_; }
    [[nodiscard]] std::uint64_t file_bytes() const override { return file_.size(); }
    error failure(const std::string& cause) const override { return file_.failure(cause); }

    result<byte_span, error> read(std::size_t /*tensor*/, std::uint64_t offset, std::size_t size,
                                  buffer<std::byte>& spare) const override {
        if (!header_.fortran_order || size == 0) return read_as_stored(offset, size, spare);
        // Every row is spread over the whole file, so the first read loads the tensor.
        const std::scoped_lock lock{loading_};
        if (row_major_.empty()) {
            XQUANT_TRY(load_row_major());
        }
        return row_major_.subspan(static_cast<std::size_t>(offset), size);
    }

private:
    error read_contents() {
        auto header = read_npy_header(file_);
        if (!header.ok()) return header.status();
        header_ = std::move(header).value();
        contents_ = {.tensors = {header_.tensor}, .metadata = std::nullopt, .has_names = false};
        return {};
    }

    [[nodiscard]] std::size_t width() const { return header_.tensor.type.bits / 8; }

    result<byte_span, error> read_as_stored(std::uint64_t offset, std::size_t size, buffer<std::byte>& spare) const {
        const auto bytes = spare.take(size);
        XQUANT_TRY(file_.read(header_.data_start + offset, bytes));
        header_.make_little_endian(bytes);
        return byte_span{bytes};
    }

    error load_row_major() const {
        constexpr std::size_t piece_bytes = std::size_t{1} << 23U;
        const auto tensor = storage_.take(static_cast<std::size_t>(header_.tensor.bytes()));
        const fortran_transposer transposer{header_.tensor.shape, width()};
        buffer<std::byte> spare;
        for (std::size_t at = 0; at < tensor.size(); at += piece_bytes) {
            const auto piece = read_as_stored(at, std::min(piece_bytes, tensor.size() - at), spare);
            if (!piece.ok()) return piece.status();
            transposer.place(piece.value(), at / width(), tensor);
        }
        row_major_ = tensor;
        return {};
    }

    input_file file_;
    npy_header header_;
    checkpoint contents_;

    mutable std::mutex loading_;
    mutable buffer<std::byte> storage_;
    mutable byte_span row_major_;
};

class npy_writer final : public checkpoint_writer {
public:
    static opened_writer create(output_file file, const output_plan& planned) {
        const checkpoint& plan = *planned.contents;
        const auto refusal = [&](const std::string& what) {
            return file.failure(".npy cannot hold " + what + "; write a .safetensors file");
        };
        if (plan.is_compressed) return refusal("compressed tensors");
        if (plan.tensors.size() != 1) return refusal(std::to_string(plan.tensors.size()) + " tensors, only one");
        const tensor_info& tensor = plan.tensors.front();
        if (tensor.type.numpy.empty()) return refusal(std::string{tensor.type.name});

        const std::string start = npy_file_start(tensor);
        XQUANT_TRY(file.write(0, std::as_bytes(std::span{start})));
        return {std::make_unique<npy_writer>(std::move(file), start.size())};
    }
    npy_writer(output_file file, std::uint64_t data_start) : file_{std::move(file)}, end_{data_start} {}

    error write(std::uint64_t offset, byte_span bytes) const override { return file_.write(end_ + offset, bytes); }
    error keep(std::size_t /*tensor*/, const tensor_info& as) override {
        end_ += as.bytes();
        return {};
    }
    result<std::uint64_t, error> finish() override {
        XQUANT_TRY(file_.commit(end_));
        return end_;
    }

private:
    output_file file_;
    std::uint64_t end_;
};

}  // namespace xq::detail
