// Which scheme each weight of a file or a graph gets.
#pragma once

#include <string>
#include <vector>

#include "xquant/core/descriptor.hpp"

namespace xq {

struct scheme_override {
    std::string glob;
    descriptor scheme;
};

struct compress_options {
    descriptor scheme;
    std::vector<std::string> skip{};           // globs over whole names
    std::vector<scheme_override> overrides{};  // the first that matches a tensor gives its scheme
    bool pure = false;  // true: output layers and embeddings get `scheme` too, instead of more bits
};

}  // namespace xq
