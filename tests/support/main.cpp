// The runner. With XQUANT_TEST_AS_SSE2 in the environment, the processor seems to have no later instruction set.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>
#include <utility>

#include "support/processor.hpp"

#ifdef __x86_64__
// What __builtin_cpu_supports reads, in the runtimes of both GCC and Clang.
struct processor_model {
    unsigned vendor, type, subtype, features;
};
extern "C" processor_model __cpu_model;  // NOLINT(readability-identifier-naming)

xq_test::cpu_vendor_override::cpu_vendor_override(cpu_vendor vendor)
    : original_vendor_{std::exchange(__cpu_model.vendor, static_cast<unsigned>(vendor))} {}
xq_test::cpu_vendor_override::~cpu_vendor_override() { __cpu_model.vendor = original_vendor_; }
#endif

int main(int argc, char** argv) {
#ifdef __x86_64__
    if (std::getenv("XQUANT_TEST_AS_SSE2") != nullptr) __cpu_model.features = 0;  // NOLINT(concurrency-mt-unsafe)
#endif
    return doctest::Context{argc, argv}.run();
}
