// error: xquant: the target must be little-endian
// flags: -Wno-builtin-macro-redefined -U__BYTE_ORDER__ -D__BYTE_ORDER__=__ORDER_BIG_ENDIAN__
#include <xquant/freestanding.hpp>
