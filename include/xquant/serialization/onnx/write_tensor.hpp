// Writes a TensorProto, with its elements inside it or set aside for another file.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "xquant/graph/tensor.hpp"
#include "xquant/serialization/onnx/schema.hpp"
#include "xquant/serialization/onnx/wire_writer.hpp"

namespace xq::detail::onnx {

// What is to go into a model's second file.
struct external_plan {
    std::string location;
    std::vector<std::span<const std::byte>> pieces{};  // The file is these, one after another.
    std::uint64_t size = 0;

    // Shape inference reads small tensors, and only inside the model.
    static bool takes(const tensor& values) {
        return values.type() != element_type::string && values.bytes().size() >= 1024;
    }

    // Each starts on a page, so that a runtime can map it.
    std::uint64_t add(std::span<const std::byte> bytes) {
        static constexpr std::array<std::byte, 4096> page{};
        const std::uint64_t offset = (size + page.size() - 1) / page.size() * page.size();
        if (offset != size) pieces.emplace_back(page.data(), static_cast<std::size_t>(offset - size));
        pieces.push_back(bytes);
        size = offset + bytes.size();
        return offset;
    }
};

inline wire_writer entry_message(std::string_view key, std::string_view value) {
    wire_writer out;
    out.text(entry_field::key, key);
    out.text(entry_field::value, value);
    return out;
}

// It borrows the tensor's bytes.
inline wire_writer tensor_message(const tensor& values, std::string_view name, external_plan* external = nullptr) {
    wire_writer out;
    for (const std::size_t extent : values.shape()) out.integer(tensor_field::dims, static_cast<std::int64_t>(extent));
    out.integer(tensor_field::type, static_cast<std::int64_t>(values.type()));
    if (!name.empty()) out.text(tensor_field::name, name);
    const std::span<const std::byte> bytes = values.bytes();
    if (values.type() == element_type::string) {
        out.verbatim({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    } else if (external != nullptr && external_plan::takes(values)) {
        out.message(tensor_field::external, entry_message("location", external->location));
        out.message(tensor_field::external, entry_message("offset", std::to_string(external->add(bytes))));
        out.message(tensor_field::external, entry_message("length", std::to_string(bytes.size())));
        out.integer(tensor_field::location, stored_externally);
    } else {
        out.borrow(tensor_field::raw, bytes);
    }
    return out;
}

}  // namespace xq::detail::onnx
