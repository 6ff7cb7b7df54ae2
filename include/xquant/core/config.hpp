// What xquant asks of the compiler.
#pragma once

#include <bit>
#include <cfloat>

#if !defined(XQUANT_ALLOW_FAST_MATH) &&                                                         \
    (defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
     (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__ != 0) || FLT_EVAL_METHOD == 1 || FLT_EVAL_METHOD == 2)
#error "xquant: -ffast-math and x87 arithmetic change the codes; build without them, or define XQUANT_ALLOW_FAST_MATH"
#endif

static_assert(std::endian::native == std::endian::little, "xquant: the target must be little-endian");

// Code outside the instruction set's own namespace must leave no symbol behind: the linker would keep one copy, and
// might pick the one built for a newer CPU.
#define XQUANT_INLINE [[gnu::always_inline]] inline
#define XQUANT_INLINE_LAMBDA __attribute__((always_inline))

namespace xq::detail {

// Stops the program, or the build when reached at compile time.
[[noreturn]] XQUANT_INLINE void trap() noexcept { __builtin_trap(); }

// A double literal. Under -fsingle-precision-constant, which firmware projects often set, one with no suffix is a
// float.
consteval double operator""_f64(long double value) noexcept { return static_cast<double>(value); }

}  // namespace xq::detail
