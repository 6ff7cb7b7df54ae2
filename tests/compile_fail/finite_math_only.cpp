// error: xquant: -ffast-math and x87 arithmetic change the codes; build without them, or define XQUANT_ALLOW_FAST_MATH
// flags: -ffinite-math-only
#include <xquant/freestanding.hpp>
