// Reads a whole checkpoint into memory.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/file_formats.hpp"

namespace xq {

struct loaded_tensor {
    tensor_info info;
    // Row-major and little-endian. Those of a compressed tensor are what `quantized_view` takes.
    std::vector<std::byte> bytes;

    // T is the type that `info.type` names.
    template <class T>
    [[nodiscard]] std::span<const T> as() const& {
        return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
    }
    template <class T>
    void as() const&& = delete;
};

// In the order of the file's header.
inline result<std::vector<loaded_tensor>, error> load_file(const std::filesystem::path& path) {
    const auto reader = detail::open_checkpoint(path);
    if (!reader.ok()) return reader.status();
    std::vector<loaded_tensor> tensors;
    detail::buffer<std::byte> spare;
    for (const tensor_info& info : reader.value()->contents().tensors) {
        const auto bytes = reader.value()->read(tensors.size(), 0, static_cast<std::size_t>(info.bytes()), spare);
        if (!bytes.ok()) return bytes.status();
        tensors.push_back({info, {bytes.value().begin(), bytes.value().end()}});
    }
    return tensors;
}

}  // namespace xq
