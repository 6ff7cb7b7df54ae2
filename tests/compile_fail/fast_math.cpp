// error: xquant: -ffast-math and x87 arithmetic change the codes; build without them, or define XQUANT_ALLOW_FAST_MATH
// flags: -ffast-math
#include <xquant/freestanding.hpp>
