// Makes unoptimized objects that were built with different CPU features fail to link.
//
// Without inlining, an object defines the standard library's inline functions as weak symbols, outside the namespace
// XQUANT_ISA. The linker keeps one copy of each, so a baseline object could call a copy that uses AVX2.
//
// Each such object therefore defines one strong symbol, inside an inline function that is named for its CPU features.
// Equal functions are merged. Different ones give a "multiple definition" error, in which the symbol states the fix.
#pragma once

#include "xquant/simd/target.hpp"

#if defined(__NO_INLINE__) && defined(__ELF__) && (defined(__x86_64__) || defined(__aarch64__))
namespace xq::detail {

[[gnu::used]] inline void XQUANT_JOIN(define_link_guard_, XQUANT_CPU_FEATURES, , , , , )() noexcept {
    asm(".globl xquant_objects_for_different_instruction_sets_must_be_optimized\n"
        ".hidden xquant_objects_for_different_instruction_sets_must_be_optimized\n"
        "xquant_objects_for_different_instruction_sets_must_be_optimized:");
}

}  // namespace xq::detail
#endif
