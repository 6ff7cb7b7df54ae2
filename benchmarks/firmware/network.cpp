// Runs an emitted network, whose net.h is on the include path, and prints its instructions and stack.
#include <cstddef>
#include <cstdio>
#include <span>

#include "board.hpp"
#include "net.h"
#include "seeded.hpp"

int main() {
    static net_input_t input[NET_INPUT_SIZE];
    static net_output_t output[NET_OUTPUT_SIZE];
    alignas(16) static std::byte arena[NET_ARENA_BYTES];
    bench::fill(std::as_writable_bytes(std::span{input}));
    int failure = 0;
    const auto instructions = board::instructions([&] { failure = net_run(input, output, arena); });
    const auto stack = board::stack_bytes([&] { net_run(input, output, arena); });
    std::printf("%u %u\n", static_cast<unsigned>(instructions), static_cast<unsigned>(stack));
    return failure;
}
