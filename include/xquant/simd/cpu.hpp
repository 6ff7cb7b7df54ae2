// Run-time dispatch: which instruction set runs.
#pragma once

#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/simd/dot.hpp"
#include "xquant/simd/lanes.hpp"

namespace xq::detail {

// The instruction sets that have a dispatch unit; only the kernels have one for VNNI. Without dispatch, the baseline is
// what the caller was compiled for.
enum class dispatch_level : std::uint8_t { baseline, avx2, avx512, avx512_vnni };

inline namespace XQUANT_ISA {

XQUANT_INLINE dispatch_level level_to_run() noexcept {
#ifdef XQUANT_DISPATCHES
    // Every feature that a unit's flags enable or imply; unit_features.hpp refuses any other. The compiler's runtime
    // has read CPUID, and reports an AVX or AVX-512 feature only if the operating system saves its registers.
    const bool supports_avx2_unit =
        __builtin_cpu_supports("sse3") && __builtin_cpu_supports("ssse3") && __builtin_cpu_supports("sse4.1") &&
        __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt") && __builtin_cpu_supports("avx") &&
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("f16c");
    if (supports_avx2_unit) {
        const bool supports_avx512_unit = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                                          __builtin_cpu_supports("avx512cd");
        return supports_avx512_unit ? dispatch_level::avx512 : dispatch_level::avx2;
    }
#endif
    return dispatch_level::baseline;
}

XQUANT_INLINE dispatch_level kernel_level_to_run() noexcept {
#ifdef XQUANT_DISPATCHES_KERNELS
    const dispatch_level level = level_to_run();
    return level == dispatch_level::avx512 && __builtin_cpu_supports("avx512vnni") ? dispatch_level::avx512_vnni
                                                                                   : level;
#else
    return dispatch_level::baseline;
#endif
}

inline constexpr bool dispatches = XQUANT_FLAG(XQUANT_DISPATCHES) == 1;
inline constexpr bool dispatches_kernels = XQUANT_FLAG(XQUANT_DISPATCHES_KERNELS) == 1;

// A dispatched loop may have wider lanes than this unit.
inline constexpr std::size_t widest_step = dispatches ? 64 : width<long_floats>;

}  // namespace XQUANT_ISA
}  // namespace xq::detail

namespace xq::inline XQUANT_ISA {

// "scalar", "sse2", "avx2", "avx512" or "neon": the lanes that the routines run on.
inline const char* isa_name() noexcept {
    switch (detail::level_to_run()) {
        case detail::dispatch_level::avx512:
            return "avx512";
        case detail::dispatch_level::avx2:
            return "avx2";
        default:
            return detail::native::name;
    }
}

// As isa_name, for the kernels, which also tell "avx2_vnni", "avx512_vnni", "neon_dot", "cortex_dsp" and "helium"
// apart.
inline const char* kernel_isa_name() noexcept {
    switch (detail::kernel_level_to_run()) {
        case detail::dispatch_level::avx512_vnni:
            return "avx512_vnni";
        case detail::dispatch_level::baseline:
            return detail::dot_isa_name;
        default:
            return isa_name();
    }
}

}  // namespace xq::inline XQUANT_ISA
