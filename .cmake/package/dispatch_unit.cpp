// xquant_enable_dispatch compiles this once for each instruction set.
#include <xquant/codec/dispatch_unit.hpp>
