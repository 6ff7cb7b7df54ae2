// Files for tests, put together byte by byte rather than by the writers under test.
#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <random>
#include <sstream>
#include <string>
#include <vector>

namespace files {

using path = std::filesystem::path;

class folder {
public:
    folder() {
        std::string name = (std::filesystem::temp_directory_path() / "xquant-XXXXXX").string();
        REQUIRE(::mkdtemp(name.data()) != nullptr);
        root_ = name;
    }
    folder(const folder&) = delete;
    folder& operator=(const folder&) = delete;
    ~folder() {
        std::error_code ignored;
        std::filesystem::remove_all(root_, ignored);
    }

    path operator/(const std::string& name) const { return root_ / name; }
    [[nodiscard]] std::ptrdiff_t entries() const {
        return std::distance(std::filesystem::directory_iterator{root_}, {});
    }
    // NOLINTNEXTLINE(modernize-use-nodiscard)
    path write(const std::string& name, const std::string& bytes) const {
        std::ofstream{root_ / name, std::ios::binary} << bytes;
        return root_ / name;
    }

private:
    path root_;
};

inline std::string read(const path& file) {
    std::ostringstream bytes;
    bytes << std::ifstream{file, std::ios::binary}.rdbuf();
    return bytes.str();
}

template <class T>
std::string bytes_of(const std::vector<T>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::vector<float> noise(std::size_t count, unsigned seed = 1) {
    std::minstd_rand random{seed};
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random() % 20001) / 5000 - 1.5F;
    return values;
}

inline std::string with_header(const std::string& header, const std::string& data = {}) {
    return bytes_of(std::vector<std::uint64_t>{header.size()}) + header + data;
}

struct tensor {
    std::string name;  // as JSON spells it
    std::string dtype;
    std::string shape;
    std::string bytes;
};

inline std::string safetensors(const std::vector<tensor>& tensors, const std::string& metadata = {}) {
    std::string header = metadata.empty() ? "" : R"("__metadata__":)" + metadata;
    std::string data;
    for (const auto& [name, dtype, shape, bytes] : tensors) {
        std::ostringstream entry;
        entry << (header.empty() ? "\"" : ",\"") << name << R"(":{"dtype":")" << dtype << R"(","shape":[)" << shape
              << R"(],"data_offsets":[)" << data.size() << ',' << data.size() + bytes.size() << "]}";
        header += entry.str();
        data += bytes;
    }
    return with_header("{" + header + "}", data);
}

inline std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                       bool fortran = false) {
    const std::string header =
        "{'descr': " + descr + ", 'fortran_order': " + (fortran ? "True" : "False") + ", 'shape': (" + shape + "), }\n";
    return std::string{"\x93NUMPY\1\0", 8} + bytes_of(std::vector{static_cast<std::uint16_t>(header.size())}) + header +
           data;
}

template <class T>
std::string bytes_of_one(T value) {
    return bytes_of(std::vector{value});
}

inline std::string gguf_text(const std::string& text) { return bytes_of_one<std::uint64_t>(text.size()) + text; }

inline std::string gguf_key(const std::string& name, std::uint32_t type, const std::string& value) {
    return gguf_text(name) + bytes_of_one(type) + value;
}
inline std::string gguf_key(const std::string& name, std::uint32_t value) {
    return gguf_key(name, 4, bytes_of_one(value));
}
inline std::string gguf_list(std::uint32_t type, std::uint64_t count, const std::string& values) {
    return bytes_of_one(type) + bytes_of_one(count) + values;
}

struct gguf_tensor {
    std::string name;
    std::uint32_t type;
    std::vector<std::uint64_t> extents;  // the fastest first
    std::string bytes;
    std::optional<std::uint64_t> claimed_offset = std::nullopt;
};

inline std::string gguf(const std::vector<std::string>& keys, const std::vector<gguf_tensor>& tensors,
                        std::size_t alignment = 32) {
    const auto padded = [&](std::string bytes) {
        return bytes.append((alignment - bytes.size() % alignment) % alignment, '\0');
    };
    std::string header = "GGUF" + bytes_of_one(3U) + bytes_of(std::vector<std::uint64_t>{tensors.size(), keys.size()});
    for (const std::string& key : keys) header += key;
    std::string data;
    for (const auto& [name, type, extents, bytes, offset] : tensors) {
        header += gguf_text(name) + bytes_of_one(static_cast<std::uint32_t>(extents.size())) + bytes_of(extents) +
                  bytes_of_one(type) + bytes_of_one(offset.value_or(data.size()));
        data += padded(bytes);
    }
    return padded(header) + data;
}

}  // namespace files
