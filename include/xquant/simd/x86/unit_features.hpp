// Stops a dispatch unit for AVX2 or AVX-512 that is built with a CPU feature which cpu.hpp does not check at run time.
#pragma once

#include "xquant/simd/target.hpp"

// Any feature of AVX-512 implies AVX512F, and only the kernels have a unit for VNNI.
#if defined(__AVX2__) &&                                                                                             \
    (defined(__LZCNT__) || defined(__MOVBE__) || defined(__BMI__) || defined(__BMI2__) || defined(__TBM__) ||        \
     defined(__GFNI__) || defined(__SSE4A__) || defined(__APX_F__) || defined(__AVXVNNI__) ||                        \
     defined(__AVXVNNIINT8__) || defined(__AVXVNNIINT16__) || defined(__AVX512VBMI__) || defined(__AVX512VBMI2__) || \
     defined(__AVX512FP16__) || defined(__AVX512BF16__) || defined(__AVX512BITALG__) ||                              \
     defined(__AVX512VPOPCNTDQ__) || defined(__AVX512IFMA__) || (defined(__AVX512F__) && !defined(XQUANT_AVX512)) || \
     (defined(__AVX512VNNI__) && !defined(XQUANT_KERNELS_UNIT)))
#error "xquant: dispatch does not check all of this unit's CPU features; use -march=x86-64 and its level's -m flags"
#endif
