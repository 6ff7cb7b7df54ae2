// Zip archives for tests.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <string>
#include <vector>

#include "io/files.hpp"

namespace files {

inline std::string deflated(std::string bytes) {
    z_stream state{};
    REQUIRE(deflateInit2(&state, 1, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK);
    std::string packed(deflateBound(&state, bytes.size()), '\0');
    state.next_in = reinterpret_cast<Bytef*>(bytes.data());
    state.avail_in = static_cast<uInt>(bytes.size());
    state.next_out = reinterpret_cast<Bytef*>(packed.data());
    state.avail_out = static_cast<uInt>(packed.size());
    REQUIRE(deflate(&state, Z_FINISH) == Z_STREAM_END);
    packed.resize(state.total_out);
    deflateEnd(&state);
    return packed;
}

struct member {
    std::string name;
    std::string bytes;
};

inline std::string zip(const std::vector<member>& members, bool deflates, bool zip64 = false) {
    const auto wide = [](std::uint64_t value, std::size_t width) { return bytes_of_one(value).substr(0, width); };
    const auto narrow = [&](std::uint64_t value) { return wide(zip64 ? 0xFFFFFFFF : value, 4); };
    std::string archive;
    std::string list;
    for (const auto& [name, bytes] : members) {
        const std::string stored = deflates ? deflated(bytes) : bytes;
        const std::string extra = !zip64 ? ""
                                         : wide(9, 2) + wide(1, 2) + "?" + wide(1, 2) + wide(24, 2) +
                                               wide(bytes.size(), 8) + wide(stored.size(), 8) + wide(archive.size(), 8);
        const std::string shared = wide(45, 2) + wide(0, 2) + wide(deflates ? 8 : 0, 2) + wide(0, 4) +
                                   wide(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()), 4) +
                                   narrow(stored.size()) + narrow(bytes.size()) + wide(name.size(), 2);
        list +=
            "PK\1\2" + wide(45, 2) + shared + wide(extra.size(), 2) + std::string(10, '\0') + narrow(archive.size());
        list += name + extra;
        archive += "PK\3\4" + shared + wide(4, 2);
        archive += name + wide(9, 4);
        archive += stored;
    }
    const std::string end64 = "PK\6\6" + wide(44, 8) + std::string(12, '\0') + wide(members.size(), 8) +
                              wide(members.size(), 8) + wide(list.size(), 8) + wide(archive.size(), 8) + "PK\6\7" +
                              wide(0, 4) + wide(archive.size() + list.size(), 8) + wide(1, 4);
    return archive + list + (zip64 ? end64 : "") + "PK\5\6" + wide(0, 4) + wide(members.size(), 2) +
           wide(members.size(), 2) + narrow(list.size()) + narrow(archive.size()) + wide(7, 2) + "comment";
}

}  // namespace files
