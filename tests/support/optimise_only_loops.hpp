// Put before a test's unit with -include, this has Clang optimise the leaf loops and nothing after them. Under the
// sanitizers, the rest takes minutes to optimise.
#pragma once

#include <xquant/codec/selection/builtin_microkernels.hpp>
#include <xquant/kernels/gemm_compressed/loops.hpp>
#include <xquant/kernels/microkernels_f32.hpp>
#include <xquant/kernels/microkernels_int.hpp>

#pragma clang diagnostic ignored "-Wignored-attributes"  // A lambda's always_inline gives way to the next line.
#pragma clang optimize off
