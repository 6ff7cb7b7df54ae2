// Timed as it compiles: the cost of xsimd's own header.
#include <xsimd/xsimd.hpp>
