// Turns a compressed checkpoint back into one that any framework loads.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/io/checkpoints/worker_group.hpp"
#include "xquant/io/checkpoints/write_tensors.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/checkpoint/dtype.hpp"
#include "xquant/serialization/file_formats.hpp"

namespace xq {

struct decompress_options {
    std::optional<xq::dtype> dtype = dtypes::f32;  // nothing: the type that each tensor had, if the file records it
};

struct decompress_report {
    checkpoint written;
    std::size_t decompressed_tensors = 0;  // the others were copied
    std::uint64_t input_bytes = 0;
    std::uint64_t output_bytes = 0;
    std::vector<std::string> notes{};  // what a user must know about the output
};

// After a failure `output` is as it was, even if it is `input`.
inline result<decompress_report, error> decompress_file(const std::filesystem::path& input,
                                                        const std::filesystem::path& output,
                                                        const decompress_options& options = {},
                                                        const job_options& job = {}) {
    if (options.dtype && !detail::is_float(*options.dtype))
        return error{"tensors decompress only to F16, BF16, F32 or F64"};
    const auto reader = detail::open_checkpoint(input);
    if (!reader.ok()) return reader.status();
    const detail::checkpoint_reader& in = *reader.value();
    if (!in.contents().is_compressed) return in.failure("is not compressed");

    decompress_report report{.written = in.contents(), .input_bytes = in.file_bytes()};
    report.written.is_compressed = false;
    for (tensor_info& tensor : report.written.tensors) {
        if (const dtype plain = detail::plain_type(tensor); detail::is_blocks(plain)) {
            return in.failure(detail::label(tensor) + ": " + detail::not_decoded(plain));
        }
        if (!tensor.encoding) continue;
        tensor.type = options.dtype.value_or(detail::plain_type(tensor));
        tensor.encoding = nullptr;
        ++report.decompressed_tensors;
    }

    const auto writer = detail::create_checkpoint(output, {&report.written, &in, options.dtype.value_or(dtypes::f32)});
    if (!writer.ok()) return writer.status();
    detail::worker_group workers{job, in.contents()};
    const auto size = detail::write_tensors(in, report.written, *writer.value(), workers);
    if (!size.ok()) return size.status();
    report.output_bytes = size.value();
    report.notes = detail::get_output_notes(in, output);
    return report;
}

}  // namespace xq
