// Which directory entries a path depends on. A rename replaces one entry, never the target of a symbolic link, so it
// changes what a path refers to exactly if that entry is in the path's chain of links.
#pragma once

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <vector>

namespace xq::detail {

// The path with its directory made canonical and its last component unresolved. It need not exist.
inline std::filesystem::path get_directory_entry(const std::filesystem::path& path) {
    std::error_code failure;
    const std::filesystem::path directory = std::filesystem::canonical(path.parent_path() / ".", failure);
    return failure ? path : directory / path.filename();
}

// The entry of `path`, then that of each link target in turn. A cycle ends at its first repetition.
inline std::vector<std::filesystem::path> get_link_chain(const std::filesystem::path& path) {
    std::vector<std::filesystem::path> chain;
    for (std::filesystem::path entry = get_directory_entry(path); !std::ranges::contains(chain, entry);) {
        chain.push_back(entry);
        std::error_code not_a_link;
        const std::filesystem::path target = std::filesystem::read_symlink(entry, not_a_link);
        if (!not_a_link) entry = get_directory_entry(entry.parent_path() / target);
    }
    return chain;
}

// Whether renaming a file to `output` changes what `path` refers to.
inline bool resolves_through(const std::filesystem::path& path, const std::filesystem::path& output) {
    return std::ranges::contains(get_link_chain(path), get_directory_entry(output));
}

}  // namespace xq::detail
