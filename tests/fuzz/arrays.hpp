// Fuzzes the readers of a model's inputs. An array that can be read whole gives the same bytes a row at a time.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>

#include "fuzz/npy_seeds.hpp"
#include "fuzz/target.hpp"
#include "io/files.hpp"
#include "onnx/zip.hpp"
#include "xquant/io/arrays.hpp"

namespace fuzz {

inline strings npz_seeds() {
    const strings arrays = npy_seeds();
    strings seeds{files::zip({}, false)};
    for (std::size_t i = 0; i < arrays.size(); ++i) {
        seeds.push_back(files::zip({{"x.npy", arrays[i]}, {"y", arrays.back()}}, i % 2 == 0, i % 3 == 0));
    }
    return seeds;
}

inline void read_array(xq::array_reader& array) {
    const auto whole = array.read();
    const bool readable = succeeded(whole.status());
    for (std::size_t row = std::min<std::size_t>(array.rows(), 3); row-- > 0;) {
        const auto part = array.read(row, 1);
        if (!readable) continue;
        expect_ok(part.status(), "reading a row");
        const auto bytes = part.value().bytes();
        const auto wanted = whole.value().bytes().subspan(row * bytes.size(), bytes.size());
        expect(std::equal(bytes.begin(), bytes.end(), wanted.begin()), "a row differs from that of the whole");
    }
}

inline bool feed_arrays(const std::string& name, const std::string& bytes) {
    static const files::folder folder;
    auto arrays = xq::open_arrays(folder.write(name, bytes));
    if (!succeeded(arrays.status())) return false;
    for (xq::array_reader& array : arrays.value()) read_array(array);
    return true;
}

inline bool feed_npz(const std::string& bytes) { return feed_arrays("i.npz", bytes); }

// Also as a member, since few changes to an archive get past its checksums.
inline bool feed_array(const std::string& bytes) {
    feed_npz(files::zip({{"x.npy", bytes}}, bytes.size() % 2 == 0));
    return feed_arrays("i.npy", bytes);
}

inline constexpr std::array arrays_targets{target{"npz", npz_seeds, feed_npz}, target{"array", npy_seeds, feed_array}};

}  // namespace fuzz
