// error: xquant: dispatch does not check all of this unit's CPU features; use -march=x86-64 and its level's -m flags
// flags: -march=x86-64-v3 -UXQUANT_NO_SIMD -Wfatal-errors
#include <xquant/codec/dispatch_unit.hpp>
