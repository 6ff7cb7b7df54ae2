// error: xquant/io needs large files: define _FILE_OFFSET_BITS=64
#include <unistd.h>

#include <cstdint>

namespace xq {
using off_t = std::int32_t;  // as on a 32-bit system
}

#include <xquant/platform/posix.hpp>
