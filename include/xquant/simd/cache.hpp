// How loops deal with memory that is not in cache.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/lanes.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail {

// What a loop asks for as it reads floats: at its i-th, the byte `lead + i * pace` past its first. Two passes over the
// same floats can each go at part of the pace, so that memory is kept busy during both.
struct lookahead {
    std::size_t lead = 0;
    std::size_t pace = 0;

    // For a loop that starts so many floats later. The lead may wrap around.
    [[nodiscard]] XQUANT_INLINE constexpr lookahead after(std::size_t done) const noexcept {
        return {lead + done * pace - done * sizeof(float), pace};
    }
};

inline namespace XQUANT_ISA {

// Reads must be asked for far enough ahead to cover memory's latency at its full rate.
inline constexpr std::size_t prefetch_bytes = 8192;
inline constexpr std::size_t output_prefetch_bytes = 2048;

// Asks that at least so many bytes, which may lie outside any buffer, be brought into that level of cache.
template <int Level = 1>
XQUANT_INLINE void prefetch_range(std::uintptr_t address, std::size_t bytes = 1) noexcept {
#pragma GCC unroll 8
    for (std::size_t line = 0; has_vectors && line < bytes; line += 64) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not be moved past its array
        __builtin_prefetch(reinterpret_cast<const void*>(address + line), 0, 4 - Level);
    }
}

// Asks for the lines that start in a stretch, so that stretches laid end to end name each line once. A loop that waits
// for memory is about a tenth slower on AMD's cores if it names some twice.
template <int Level = 1>
XQUANT_INLINE void prefetch_range_once(std::uintptr_t address, std::size_t bytes) noexcept {
    const std::size_t before = -address % 64;
    const std::size_t whole = bytes / 64 * 64;
    prefetch_range<Level>(address + before, whole);
    if (before + whole < bytes) prefetch_range<Level>(address + before + whole);
}

// Makers differ in how memory likes to be asked, and the compiler's flags do not name one.
XQUANT_INLINE constexpr bool runs_on_intel() noexcept {
#if defined(XQUANT_SIMD) && defined(__x86_64__)
    return !std::is_constant_evaluated() && __builtin_cpu_is("intel");
#else
    return false;
#endif
}

// A few lines of a stretch, so that its pages' addresses are translated by the time that the others are asked for. A
// page's first lines also set Intel's prefetcher going. AMD's wants even distances, or is up to a third slower.
XQUANT_INLINE void prefetch_pages(std::uintptr_t address, std::size_t bytes) noexcept {
    constexpr std::size_t page = 4096;
    if (runs_on_intel()) {
        for (std::size_t at = -address % page; at < bytes; at += page) prefetch_range<2>(address + at, 256);
    } else {
#pragma GCC unroll 4
        for (std::size_t i = 0; i < 4; ++i) prefetch_range<2>(address + i * (bytes / 4));
    }
}

// Asks for the cache lines `ahead` bytes past one step's worth of memory. They may lie outside any buffer.
template <class V, int BitsPerLane>
XQUANT_INLINE constexpr void prefetch(const void* at, std::size_t ahead) noexcept {
    if constexpr (!number<V>) {
        prefetch_range(reinterpret_cast<std::uintptr_t>(at) + ahead, width<V> * BitsPerLane / 8);
    }
}

// The same for the step that reads values[i].
template <class V>
XQUANT_INLINE constexpr void prefetch(const float* values, std::size_t i, lookahead ahead) noexcept {
    if constexpr (!number<V>) {
        const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(values) + ahead.lead + i * ahead.pace;
#pragma GCC unroll 4
        for (std::size_t lane = 0; lane < width<V>; lane += 16) prefetch_range(first + lane * ahead.pace);
    }
}

// The same for `bytes` at once.
XQUANT_INLINE constexpr void prefetch_stretch(const std::byte* at, std::size_t bytes, std::size_t ahead) noexcept {
    if (!std::is_constant_evaluated()) prefetch_range(reinterpret_cast<std::uintptr_t>(at) + ahead, bytes);
}

// Whether the output for so many elements should pass the caches by. That spares reading it first, which is a third
// faster on AMD's processors and slower on Intel's.
XQUANT_INLINE constexpr bool should_stream([[maybe_unused]] std::size_t count) noexcept {
#if defined(XQUANT_SIMD) && defined(__x86_64__)
    constexpr std::size_t beyond_cache = std::size_t{8} << 20;
    return !std::is_constant_evaluated() && count >= beyond_cache && __builtin_cpu_is("amd");
#else
    return false;
#endif
}

// Writes a register, or a step of lanes, and says so, if asked to stream and `to` allows it.
template <class T>
XQUANT_INLINE bool streamed([[maybe_unused]] void* to, [[maybe_unused]] const T& value,
                            [[maybe_unused]] bool stream) noexcept {
#if defined(XQUANT_SIMD) && defined(__x86_64__)
    if constexpr (sizeof value % 16 == 0) {
        if ((reinterpret_cast<std::uintptr_t>(to) & (stream ? 15 : UINTPTR_MAX)) != 0) [[likely]]
            return false;
        __m128i parts[sizeof value / 16];
        __builtin_memcpy(parts, &value, sizeof value);
#pragma GCC unroll 16
        for (std::size_t k = 0; k < sizeof value / 16; ++k) _mm_stream_si128(static_cast<__m128i*>(to) + k, parts[k]);
        return true;
    }
#endif
    return false;
}

// finish_streaming must follow the last call of these two.
template <class V>
XQUANT_INLINE constexpr void store_output(float* to, const V& values, [[maybe_unused]] bool stream) noexcept {
    if constexpr (!number<V>) {
        if (streamed(to, values, stream)) return;
    }
    prefetch<V, 32>(to, output_prefetch_bytes);
    store(to, values);
}

template <class Register>
XQUANT_INLINE void store_output(std::byte* to, const Register& bytes, bool stream) noexcept {
    if (streamed(to, bytes, stream)) return;
    prefetch_range(reinterpret_cast<std::uintptr_t>(to) + output_prefetch_bytes);
    __builtin_memcpy(to, &bytes, sizeof bytes);
}

XQUANT_INLINE constexpr void finish_streaming([[maybe_unused]] bool stream) noexcept {
#if defined(XQUANT_SIMD) && defined(__x86_64__)
    if (stream) _mm_sfence();
#endif
}

}  // namespace XQUANT_ISA
}  // namespace xq::detail
