#pragma once

#include <string_view>

namespace xq_test {

// Asks the processor without the library's help, so that the library's own choice can be checked against it.
inline bool processor_has(std::string_view isa) {
#ifdef __x86_64__
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("f16c");
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                        __builtin_cpu_supports("avx512cd");
    return isa == "sse2" || (isa == "avx2" && avx2) || (isa == "avx512" && avx512);
#else
    return isa == "neon";
#endif
}

inline std::string_view best_isa() {
    for (const std::string_view isa : {"avx512", "avx2", "sse2"}) {
        if (processor_has(isa)) return isa;
    }
    return "neon";
}

#ifdef __x86_64__
// As the runtimes of GCC and Clang number them.
enum class cpu_vendor : unsigned char { intel = 1, amd = 2 };

// While it lives, __builtin_cpu_is reports that vendor, so that each vendor's code path is tested on any processor.
class cpu_vendor_override {
public:
    explicit cpu_vendor_override(cpu_vendor vendor);
    cpu_vendor_override(const cpu_vendor_override&) = delete;
    cpu_vendor_override& operator=(const cpu_vendor_override&) = delete;
    ~cpu_vendor_override();

private:
    unsigned original_vendor_;
};
#endif

}  // namespace xq_test
