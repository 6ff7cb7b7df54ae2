// A file may hold any byte where a bool is due, and C++ may read only 0 and 1 as one.
#pragma once

#include <cstddef>

#include "xquant/graph/tensor.hpp"

namespace xq::detail {

inline tensor with_proper_booleans(tensor values) {
    if (values.type() != element_type::boolean) return values;
    tensor proper = tensor::allocate(values.type(), values.shape());
    for (std::size_t i = 0; i < values.bytes().size(); ++i) {
        proper.writable_bytes()[i] = values.bytes()[i] == std::byte{0} ? std::byte{0} : std::byte{1};
    }
    return proper;
}

}  // namespace xq::detail
