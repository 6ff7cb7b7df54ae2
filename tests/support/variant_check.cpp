// Part of each variant of the vector layers' tests. Without it, a lost flag would test scalar code five times over.
#include <doctest/doctest.h>

#include <cstdlib>
#include <string>
#include <xquant/freestanding.hpp>

#include "support/processor.hpp"

TEST_CASE("the variant runs on the instruction set that it is named for") {
    const std::string variant = XQUANT_TEST_VARIANT;
    if (variant == "neon_dot") {
        CHECK(xq::kernel_isa_name() == variant);
        return;
    }
    if (std::getenv("XQUANT_TEST_AS_SSE2") != nullptr) {  // NOLINT(concurrency-mt-unsafe)
        CHECK(xq::isa_name() == std::string{"sse2"});
        return;
    }
    CHECK(xq::isa_name() == (variant == "dispatch" ? std::string{xq_test::best_isa()} : variant));
}
