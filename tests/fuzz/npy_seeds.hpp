// Small .npy files of each kind, for both of their readers.
#pragma once

#include <string>

#include "fuzz/target.hpp"
#include "io/files.hpp"

namespace fuzz {

inline strings npy_seeds() {
    const std::string values = files::bytes_of(files::noise(24));
    std::string version_2 = files::npy("'<f2'", "2, 2", values.substr(0, 8));
    version_2.insert(10, 2, '\0')[6] = 2;
    return {files::npy("'<f4'", "2, 3, 4", values),
            files::npy("'>f8'", "3, 1, 4", values, true),
            files::npy("'<f4'", "4, 3, 2", values, true),
            files::npy("\"|b1\"", "5L,", values.substr(0, 5)),
            files::npy("'>c8'", "", values.substr(0, 8)),
            files::npy("'<i2'", "3, 0", ""),
            version_2};
}

}  // namespace fuzz
