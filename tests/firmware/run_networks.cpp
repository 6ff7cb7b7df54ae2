// On a device: each network gives the host's outputs bit for bit, stays inside its arena, and takes little stack.
// It is linked by the C driver, so it too does without the C++ runtime.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#ifdef __arm__
#include "board.hpp"
#endif

extern "C" {
#include "network.h"
}

namespace {

constexpr std::size_t guard_bytes = 64, max_stack = 1024;
constexpr std::size_t samples_as_codes = 3;  // run_float runs the same layers, so more would add little
constexpr unsigned char guard = 0xC5;

// The host's floats in an .npy file, a row at a time.
class rows {
public:
    rows(const char* path, std::size_t size) : file_{std::fopen(path, "rb")}, size_{size} {
        unsigned char start[10]{};
        has_header_ = file_ != nullptr && std::fread(start, sizeof start, 1, file_) == 1 &&
                      std::fseek(file_, start[8] + (256L * start[9]), SEEK_CUR) == 0;
    }
    rows(const rows&) = delete;
    rows& operator=(const rows&) = delete;
    ~rows() {
        if (file_ != nullptr) std::fclose(file_);
    }

    bool read(float* row) { return has_header_ && std::fread(row, sizeof *row, size_, file_) == size_; }

private:
    std::FILE* file_;
    std::size_t size_;
    bool has_header_ = false;
};

std::size_t stack_of(const auto& work) {
#ifdef __arm__
    return board::stack_bytes(work);
#else
    work();
    return 0;
#endif
}

bool is_guard(const unsigned char* bytes) { return std::count(bytes, bytes + guard_bytes, guard) == guard_bytes; }

// Gives the first thing that is wrong, or null.
const char* fault_of(const network& net, unsigned char* arena, float* input, std::size_t& stack) {
    float* const output = input + net.input_size;
    float* const wanted = output + net.output_size;
    const std::size_t output_bytes = net.output_size * sizeof(float);
    rows inputs{net.inputs, net.input_size};
    rows outputs{net.outputs, net.output_size};
    std::size_t repeats = 0;

    for (std::size_t sample = 0; sample < net.samples; ++sample) {
        if (!inputs.read(input) || !outputs.read(wanted)) return "a file is missing or short";
        if (std::memcmp(output, wanted, output_bytes) == 0) ++repeats;

        // Nothing may depend on what the arena held.
        std::memset(arena, static_cast<int>(sample * 37), net.arena_bytes);
        const auto on_floats = [&] { net.run_float(input, output, arena); };
        stack = std::max(stack, stack_of(on_floats));
        if (std::memcmp(output, wanted, output_bytes) != 0) return "run_float's output is not the host's";
        if (sample >= samples_as_codes) continue;

        std::memset(output, 0xFF, output_bytes);
        const int status = net.run(input, output, arena);
        const auto is_close = [&](float actual, float expected) {
            const float rounding_error = net.max_code_error == 0 ? 0 : std::abs(expected) * 0x1p-22F;
            return std::abs(actual - expected) <= net.max_code_error + rounding_error;
        };
        if (status != 0 || !std::equal(output, wanted, wanted, is_close)) return "run's output is not the host's";
    }
    if (net.self_test(arena) != 0) return "the self-test fails";
    if (!is_guard(arena - guard_bytes) || !is_guard(arena + net.arena_bytes)) return "it wrote outside its arena";
    if (stack > max_stack) return "it takes too much stack";
    return repeats > net.samples / 10 ? "its output hardly depends on its input" : nullptr;
}

bool passes(const network& net) {
    const std::size_t room = net.arena_bytes + (2 * guard_bytes) + 32;
    auto* const memory = static_cast<unsigned char*>(std::malloc(room));
    auto* const floats = static_cast<float*>(std::calloc(net.input_size + (2 * net.output_size), sizeof(float)));
    const char* fault = "it does not fit";
    std::size_t stack = 0;
    if (memory != nullptr && floats != nullptr) {
        std::memset(memory, guard, room);
        // Aligned to 16 bytes and to no more.
        const std::size_t shift = (16 - reinterpret_cast<std::uintptr_t>(memory)) % 32;
        fault = fault_of(net, memory + guard_bytes + shift, floats, stack);
    }
    std::free(floats);
    std::free(memory);
    std::printf("%s: %s (%u inputs, %u bytes of arena, %u of stack)\n", net.name, fault != nullptr ? fault : "passes",
                static_cast<unsigned>(net.samples), static_cast<unsigned>(net.arena_bytes),
                static_cast<unsigned>(stack));
    return fault == nullptr;
}

}  // namespace

int main() {
    bool all_pass = networks[0] != nullptr;
    for (const network* const* each = networks; *each != nullptr; ++each) all_pass = passes(**each) && all_pass;
    return all_pass ? 0 : 1;
}
