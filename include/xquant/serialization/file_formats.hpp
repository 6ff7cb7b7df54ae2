// The formats of checkpoints, by extension. A new format is a reader, a writer and a row here.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/host/text.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/gguf/gguf_reader.hpp"
#include "xquant/serialization/gguf/gguf_writer.hpp"
#include "xquant/serialization/numpy/npy.hpp"
#include "xquant/serialization/safetensors/safetensors.hpp"
#include "xquant/serialization/safetensors/sharded_safetensors.hpp"

namespace xq::detail {

struct file_format {
    std::string_view extension;
    opened_reader (*open)(input_file);
    opened_writer (*create)(output_file, const output_plan&);  // null if the format is only read
};

inline constexpr auto file_formats = std::to_array<file_format>({
    {".safetensors", safetensors_reader::open, safetensors_writer::create},
    {".npy", npy_reader::open, npy_writer::create},
    {".gguf", gguf_reader::open, gguf_writer::create},
    {".json", sharded_reader::open, nullptr},
});

inline const file_format* format_of_file(const std::filesystem::path& path) {
    const std::string name = lower_case(path.filename().string());
    for (const file_format& format : file_formats) {
        if (name.ends_with(format.extension)) return &format;
    }
    return nullptr;
}

inline std::string unknown_extension() {
    std::vector<std::string> known;
    for (const file_format& format : file_formats) {
        if (format.create != nullptr) known.emplace_back(format.extension);
    }
    return "the extension says the format, and must be " + join(known, " or ");
}

inline opened_reader open_checkpoint(const std::filesystem::path& path) {
    auto file = input_file::open(path);
    if (!file.ok()) return file.status();
    const file_format* format = format_of_file(path);
    if (format != nullptr) return format->open(std::move(file).value());
    const std::string_view what = kind_of_file(file.value()).what;
    return file.value().failure(what.empty() ? unknown_extension() : "is " + std::string{what});
}

// What a user must know about `output` beyond its tensors.
inline std::vector<std::string> get_output_notes(const checkpoint_reader& source, const std::filesystem::path& output) {
    const file_format* format = format_of_file(output);
    if (source.gguf() != nullptr || format == nullptr || format->extension != ".gguf") return {};
    return {
        "llama.cpp cannot run this GGUF: it has tensors, but no architecture, hyperparameters or tokenizer. Convert "
        "the model with llama.cpp's convert_hf_to_gguf.py, and compress that file"};
}

inline opened_writer create_checkpoint(const std::filesystem::path& path, const output_plan& plan) {
    const file_format* format = format_of_file(path);
    if (format == nullptr) return error{unknown_extension()}.within(path.string());
    if (format->create == nullptr)
        return error{"shards are only read; write one .safetensors file"}.within(path.string());
    XQUANT_TRY(plan.source != nullptr ? plan.source->check_replaceable(path) : error{});
    auto file = output_file::create(path);
    if (!file.ok()) return file.status();
    return format->create(std::move(file).value(), plan);
}

}  // namespace xq::detail
