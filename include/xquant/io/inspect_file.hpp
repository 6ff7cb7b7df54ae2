// What a checkpoint holds, from its header alone.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <cstdint>
#include <filesystem>

#include "xquant/host/error.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/file_formats.hpp"

namespace xq {

struct inspect_report {
    checkpoint contents;
    std::uint64_t file_bytes = 0;
};

inline result<inspect_report, error> inspect_file(const std::filesystem::path& path) {
    const auto reader = detail::open_checkpoint(path);
    if (!reader.ok()) return reader.status();
    inspect_report report{reader.value()->contents(), reader.value()->file_bytes()};
    XQUANT_TRY(reader.value()->add_metadata(report.contents));
    return report;
}

}  // namespace xq
