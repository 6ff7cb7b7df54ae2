// Which lanes this translation unit gets, and the namespace that keeps its code apart from other units'.
#pragma once

// The instruction sets, the best first: each is a struct in a file of its own.
#if defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__) && defined(__AVX512CD__)
#define XQUANT_AVX512 1
#define XQUANT_VECTORS avx512
#define XQUANT_LANES_HEADER "xquant/simd/x86/avx512.hpp"
#elif defined(__AVX2__)
#define XQUANT_VECTORS avx2
#define XQUANT_LANES_HEADER "xquant/simd/x86/avx2.hpp"
#elif defined(__SSE2__)
#define XQUANT_VECTORS sse2
#define XQUANT_LANES_HEADER "xquant/simd/x86/sse2.hpp"
#elif defined(__aarch64__) && defined(__ARM_NEON)
#define XQUANT_VECTORS neon
#define XQUANT_LANES_HEADER "xquant/simd/neon/neon.hpp"
#endif

#if defined(XQUANT_VECTORS) && !defined(XQUANT_NO_SIMD) && __STDC_HOSTED__ && __has_include(<xsimd/xsimd.hpp>)
#include <xsimd/config/xsimd_config.hpp>
#if XSIMD_VERSION_MAJOR >= 13
#define XQUANT_SIMD 1
#endif
#endif

#ifdef XQUANT_SIMD
#define XQUANT_LANES XQUANT_VECTORS
#else
#define XQUANT_LANES scalar
#endif

// Cortex-M has no lanes of floats here, only loops for the integer kernels. They load words at any address. Helium
// comes with the DSP extension.
#if !defined(XQUANT_NO_SIMD) && defined(__ARM_ARCH_PROFILE) && defined(__ARM_FEATURE_DSP) && \
    defined(__ARM_FEATURE_UNALIGNED)
#if __ARM_ARCH_PROFILE == 'M'
#define XQUANT_CORTEX_DSP 1
#ifdef __ARM_FEATURE_MVE
#define XQUANT_HELIUM 1
#endif
#endif
#endif

#ifdef __ARM_FEATURE_MVE      // which is 1 or 3
#define XQUANT_MAY_USE_MVE 1  // NOLINT(modernize-macro-to-enum)
#endif

#if defined(XQUANT_DISPATCH) && defined(XQUANT_SIMD) && defined(__x86_64__)
#define XQUANT_DISPATCHES 1
#ifdef XQUANT_DISPATCH_KERNELS
#define XQUANT_DISPATCHES_KERNELS 1
#endif
#endif

// 1 for a macro that is defined as 1, and 0 otherwise.
#define XQUANT_FLAG(macro) XQUANT_FLAG_PASTED(macro)
#define XQUANT_FLAG_PASTED(value) XQUANT_FLAG_SPLIT(XQUANT_COMMA_IF_##value)
#define XQUANT_FLAG_SPLIT(comma) XQUANT_SECOND(comma 1, 0, 0)  // NOLINT(bugprone-macro-parentheses)
#define XQUANT_COMMA_IF_1 ,
#define XQUANT_SECOND(first, second, ...) second

#define XQUANT_JOIN(...) XQUANT_JOIN_EXPANDED(__VA_ARGS__)
#define XQUANT_JOIN_EXPANDED(a, b, c, d, e, f, g) a##b##c##d##e##f##g
#define XQUANT_FLAGS(a, b, c, d, e, f, g)                                                                       \
    XQUANT_JOIN(XQUANT_FLAG(a), XQUANT_FLAG(b), XQUANT_FLAG(c), XQUANT_FLAG(d), XQUANT_FLAG(e), XQUANT_FLAG(f), \
                XQUANT_FLAG(g))

// A digit for each CPU feature that the compiler may use in any function, not only in the lanes.
#if defined(__x86_64__) || defined(__i386__)
#define XQUANT_CPU_FEATURES                                                                                          \
    XQUANT_JOIN(                                                                                                     \
        XQUANT_FLAGS(__SSE3__, __SSSE3__, __SSE4_1__, __SSE4_2__, __POPCNT__, __LZCNT__, __MOVBE__),                 \
        XQUANT_FLAGS(__AVX__, __AVX2__, __FMA__, __F16C__, __BMI__, __BMI2__, __AVXVNNI__),                          \
        XQUANT_FLAGS(__AVX512F__, __AVX512BW__, __AVX512DQ__, __AVX512VL__, __AVX512CD__, __AVX512VNNI__, __GFNI__), \
        XQUANT_FLAGS(__AVX512VBMI__, __AVX512VBMI2__, __AVX512FP16__, __AVX512BF16__, __AVX512BITALG__,              \
                     __AVX512VPOPCNTDQ__, __AVX512IFMA__),                                                           \
        XQUANT_FLAGS(__AVXVNNIINT8__, __AVXVNNIINT16__, __AVX10_2__, __APX_F__, __SSE4A__, __FMA4__, __TBM__), , )
#else
#define XQUANT_CPU_FEATURES                                                                              \
    XQUANT_FLAGS(__ARM_FEATURE_DOTPROD, __ARM_FEATURE_MATMUL_INT8, __ARM_FEATURE_FP16_VECTOR_ARITHMETIC, \
                 __ARM_FEATURE_SVE, __ARM_FEATURE_SVE2, __ARM_FEATURE_DSP, XQUANT_MAY_USE_MVE)
#endif

// The name also has whether the compiler optimises, which decides what loops there are.
#define XQUANT_ISA                                                                    \
    XQUANT_JOIN(XQUANT_LANES, _, XQUANT_CPU_FEATURES, XQUANT_FLAG(XQUANT_DISPATCHES), \
                XQUANT_FLAG(XQUANT_DISPATCHES_KERNELS), XQUANT_FLAG(__OPTIMIZE__), XQUANT_FLAG(XQUANT_CORTEX_DSP))

// A leaf loop stays a function of its own. A GCC 12 cross compiler at -O3 can also take one that prefetches for a pure
// function and delete calls to it, which noipa prevents.
#if defined(__clang__)
#define XQUANT_LOOP [[gnu::noinline]]
#else
#define XQUANT_LOOP [[gnu::noipa]]
#endif
