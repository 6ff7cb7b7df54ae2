// if_supported ISA PROGRAM [ARGUMENT]...: runs the program, or tells CTest to skip it if the processor lacks the
// instruction set. The test could not ask for itself: its static constructors may use the set before main.
#include <unistd.h>

#include <cstdio>

#include "processor.hpp"

int main(int argc, char** argv) {
    constexpr int skipped = 77;
    if (argc < 3) {
        std::fputs("usage: if_supported ISA PROGRAM [ARGUMENT]...\n", stderr);
        return 2;
    }
    if (!xq_test::processor_has(argv[1])) {
        std::printf("skipped: this processor has no %s\n", argv[1]);
        return skipped;
    }
    execv(argv[2], argv + 2);
    std::perror(argv[2]);
    return 1;
}
