// Names what a file is when it is not what its extension says.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "xquant/host/error.hpp"
#include "xquant/host/text.hpp"
#include "xquant/platform/input_file.hpp"

namespace xq::detail {

struct file_kind {
    std::string_view what;  // empty if it is unknown
    bool is_sure = false;   // Its start is too long for bare numbers to have by chance.
};

struct file_signature {
    std::string_view start;
    file_kind kind;
};

inline constexpr std::string_view a_pickle =
    "a Python pickle, such as an old PyTorch checkpoint; load it in Python and save it as safetensors";

inline constexpr std::string_view a_safetensors_file = "a safetensors file; give it the extension .safetensors";
inline constexpr std::string_view an_old_ggml_file = "a GGML file, which is too old; convert the model to GGUF";
inline constexpr std::string_view plain_text = "plain text";
inline constexpr std::string_view an_index = "an index of safetensors shards";

inline constexpr auto file_signatures = std::to_array<file_signature>({
    {"version https://git-lfs", {"a Git LFS pointer; `git lfs pull` fetches the file that it stands for", true}},
    {"/annex/objects/", {"a git-annex pointer; `git annex get` fetches the file that it stands for", true}},
    {"PK\x03\x04",
     {"a zip archive, such as an .npz or a PyTorch pickle checkpoint; save its tensors as safetensors", true}},
    {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", {a_pickle, true}},  // with PyTorch's magic number
    {"\x80\x02", {a_pickle}},
    {"\x80\x03", {a_pickle}},
    {"\x80\x04", {a_pickle}},
    {"\x80\x05", {a_pickle}},
    {"\x1f\x8b", {"compressed with gzip; unpack it first"}},
    {"\x89HDF", {"an HDF5 file"}},
    {"\x93NUMPY", {"a NumPy array; give it the extension .npy"}},
    {"\xFF\xFE", {"UTF-16 text, which PowerShell's > makes of any file; fetch or copy it again as bytes"}},
    {"GGUF", {"a GGUF file; give it the extension .gguf"}},
    {"lmgg", {an_old_ggml_file}},
    {"fmgg", {an_old_ggml_file}},
    {"tjgg", {an_old_ggml_file}},
});

// A model may start like any of these by chance, so ask only about a file that has been refused, or heed `is_sure`.
inline file_kind kind_of_file(const input_file& file) {
    const auto read = file.text(0, 256);
    if (!read.ok()) return {};
    std::string_view start = read.value();
    if (start.size() > 9 && start.substr(5, 5) == std::string_view{"\0\0\0{\"", 5}) return {a_safetensors_file};
    if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
    for (const auto& [signature, kind] : file_signatures) {
        if (start.starts_with(signature)) return kind;
    }
    const auto is_binary = [](unsigned char c) { return c > 0xF4 || (c < ' ' && c != '\n' && c != '\r' && c != '\t'); };
    if (start.size() < 8 || std::ranges::any_of(start, is_binary)) return {};
    if (!trim(start).starts_with('<')) return {plain_text};
    const std::string lower = lower_case(start);
    return {"a web page (HTML or XML); download the file itself rather than the page about it",
            lower.contains("<!doctype html") || lower.contains("<html")};
}

// The refusal of a file whose first bytes are not those of `format`.
inline error not_a_file_of(std::string_view format, const input_file& file, const std::string& otherwise) {
    if (file.size() == 0) return file.failure("is empty");
    const std::string_view what = kind_of_file(file).what;
    // These two have no signature, so one that is cut short still looks like one.
    const bool looks_right =
        (what == a_safetensors_file && format == "safetensors") || (what == plain_text && format == an_index);
    if (what.empty() || looks_right) return file.failure(otherwise);
    return file.failure("is not " + std::string{format} + " but " + std::string{what});
}

}  // namespace xq::detail
