// The kinds of field in Protocol Buffers' wire format. A field is a varint of number * 8 + kind, then its value.
#pragma once

#include <cstddef>
#include <cstdint>

namespace xq::detail {

enum class wire_type : std::uint8_t {
    varint = 0,  // seven bits a byte, lowest first; the high bit says that more follow
    fixed64 = 1,
    delimited = 2,    // a varint of the length, then text, bytes, a message or packed numbers
    group_start = 3,  // ONNX has no groups, but a field that is unknown may be one
    group_end = 4,
    fixed32 = 5,
};

inline constexpr std::size_t longest_varint = 10;

}  // namespace xq::detail
