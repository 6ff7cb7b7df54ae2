// The files that a graph was loaded from.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/platform/mapped_file.hpp"

namespace xq::detail::onnx {

enum class data_access : std::uint8_t {
    copied,
    mapped,  // where that is safe and pays; for a short job that does not give the graph away
};

struct source_files {
    std::filesystem::path model;  // as the caller spelled it
    std::vector<std::shared_ptr<const mapped_file>> mapped;
    std::uint64_t bytes = 0;  // of them all

    error check_unchanged() const {
        for (const auto& file : mapped) {
            XQUANT_TRY(file->check_unchanged());
        }
        return {};
    }
};

}  // namespace xq::detail::onnx
