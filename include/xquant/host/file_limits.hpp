// How much a file may ask of the library. docs/limits.md has the same list. A graph's tensor has shape::max_rank axes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

namespace xq::detail {

inline std::string over_limit(std::uint64_t limit, const char* unit) {
    return "over the limit of " + std::to_string(limit) + " " + unit;
}

namespace file_limits {

inline constexpr std::size_t megabyte = std::size_t{1} << 20U;

inline constexpr std::size_t rank = 64;                     // in a checkpoint; NumPy's limit
inline constexpr std::uint64_t header_bytes = 100'000'000;  // safetensors' limit, which the other formats share
inline constexpr std::uint64_t npy_header_bytes = 65'535;   // what version 1 can hold
inline constexpr std::uint64_t name_bytes = 65'535;         // GGUF's limit for a key
inline constexpr std::size_t scheme_bytes = 4096;
inline constexpr std::uint64_t entries = 1'000'000;  // a GGUF's tensors, or its keys; an archive's members
inline constexpr std::uint64_t gguf_alignment = 4 * megabyte;
inline constexpr int header_depth = 64;  // of JSON, and of GGUF's arrays

inline constexpr std::uint64_t model_fields = 10'000'000;  // of the model, its graphs and their nodes
inline constexpr std::size_t graph_depth = 32;  // Protobuf's own parsers stop at 100 messages, three to a graph.
inline constexpr std::size_t bodies = 256;      // of one node

// Memory that a few bytes of a file can ask for: some in any case, and more for each byte that is really there.
struct growth {
    std::size_t at_least;
    std::size_t for_each_byte;

    [[nodiscard]] constexpr std::size_t bytes_for(std::uint64_t given) const {
        constexpr std::size_t most = std::numeric_limits<std::size_t>::max() / 4;
        return given > most / for_each_byte ? most : at_least + for_each_byte * static_cast<std::size_t>(given);
    }
};

inline constexpr growth sparse{32 * megabyte, 256};     // the dense forms of sparse tensors, by the file
inline constexpr growth constants{64 * megabyte, 256};  // a graph's after passes, by those that it was given
inline constexpr growth results{64 * megabyte, 4096};   // a run's at once, by those constants and its inputs

}  // namespace file_limits
}  // namespace xq::detail
