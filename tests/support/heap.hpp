// Replaces the global allocation functions, to count what some work allocates. For one translation unit of a program.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <new>

namespace heap {

inline std::atomic<std::size_t> allocations;
inline std::atomic<std::size_t> refused;  // the allocation of this number fails
inline std::atomic<std::size_t> held;
inline std::atomic<std::size_t> peak;

// A stronger order would make every allocation look like a lock to ThreadSanitizer, and hide races.
inline constexpr std::memory_order relaxed = std::memory_order_relaxed;

inline constexpr std::align_val_t usual{alignof(std::max_align_t)};

// A label before each block holds its size.
inline std::size_t label_bytes(std::align_val_t alignment) {
    return static_cast<std::size_t>(std::max(alignment, usual));
}

[[gnu::noinline]] inline void* take(std::size_t size, std::align_val_t alignment = usual) noexcept {
    const std::size_t label = label_bytes(alignment);
    void* block = nullptr;
    if (allocations.fetch_add(1, relaxed) + 1 == refused.load(relaxed)) return nullptr;
    if (size > std::size_t{1} << 36U || ::posix_memalign(&block, label, label + size) != 0) return nullptr;
    std::memcpy(block, &size, sizeof size);
    const std::size_t now = held.fetch_add(size, relaxed) + size;
    for (std::size_t seen = peak.load(relaxed); seen < now;) peak.compare_exchange_weak(seen, now, relaxed);
    return static_cast<char*>(block) + label;
}

[[gnu::noinline]] inline void give_back(void* memory, std::align_val_t alignment = usual) noexcept {
    if (memory == nullptr) return;
    char* block = static_cast<char*>(memory) - label_bytes(alignment);
    std::size_t size = 0;
    std::memcpy(&size, block, sizeof size);
    held.fetch_sub(size, relaxed);
    std::free(block);
}

std::size_t max_held_by(const auto& work) {
    const std::size_t before = peak = held.load();
    work();
    return peak - before;
}

std::size_t allocations_of(const auto& work) {
    const std::size_t before = allocations;
    work();
    return allocations - before;
}

}  // namespace heap

// NOLINTBEGIN(misc-definitions-in-headers): replacements may not be inline
void* operator new(std::size_t size, std::align_val_t alignment) {
    if (void* memory = heap::take(size, alignment)) return memory;
    throw std::bad_alloc{};
}
void* operator new(std::size_t size) { return operator new(size, heap::usual); }
void* operator new[](std::size_t size) { return operator new(size, heap::usual); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return heap::take(size); }
void operator delete(void* memory) noexcept { heap::give_back(memory); }
void operator delete[](void* memory) noexcept { heap::give_back(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { heap::give_back(memory); }
void operator delete[](void* memory, std::size_t /*size*/) noexcept { heap::give_back(memory); }
void operator delete(void* memory, std::align_val_t alignment) noexcept { heap::give_back(memory, alignment); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t alignment) noexcept {
    heap::give_back(memory, alignment);
}
// NOLINTEND(misc-definitions-in-headers)
