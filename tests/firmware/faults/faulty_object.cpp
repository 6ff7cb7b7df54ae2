// Has every fault that footprint.cmake and platform_register.cmake must detect.
#include <cstdlib>

int weights[]{1, 2, 3};
const void* const made_at_start = std::malloc(1);  // NOLINT(cert-err58-cpp)

extern "C" int faulty_run(int i) {
    asm volatile("push {r4, r9}\n pop {r4, r9}");
    return static_cast<int>(static_cast<float>(weights[i]) * 0.3F) + static_cast<int>(i * 0.7) +
           (made_at_start == nullptr ? 1 : 0);
}
