// xquant_enable_dispatch(... KERNELS) compiles this once for each instruction set.
#include <xquant/kernels/dispatch_unit.hpp>
