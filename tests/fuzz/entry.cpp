// libFuzzer's way into the targets of one header: PROGRAM --target=NAME CORPUS [libFuzzer's options].
// The target's seeds are added to the folder CORPUS first.
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>

#include "fuzz/mutate.hpp"
#include XQUANT_FUZZ_HEADER

namespace {

const fuzz::target* chosen = nullptr;
fuzz::strings seeds;

void add_seeds(const std::filesystem::path& corpus) {
    std::filesystem::create_directories(corpus);
    std::size_t count = 0;
    for (const std::string& seed : seeds)
        std::ofstream{corpus / ("seed-" + std::to_string(count++)), std::ios::binary} << seed;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's declarations
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
    const std::span arguments{*words, static_cast<std::size_t>(*count)};
    for (const fuzz::target& each : fuzz::XQUANT_FUZZ_TARGETS) {
        if (arguments.size() > 2 && arguments[1] == std::string{"--target="} + each.name) chosen = &each;
    }
    fuzz::expect(chosen != nullptr, "the arguments start with --target=NAME and a folder or a file");
    if (arguments[2][0] == '-' || std::filesystem::is_regular_file(arguments[2])) return 0;
    seeds = chosen->seeds();
    add_seeds(arguments[2]);
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
    const std::clock_t start = std::clock();  // libFuzzer's own timeout also counts other programs' time.
    chosen->feed({reinterpret_cast<const char*>(bytes), size});
    fuzz::expect(std::clock() - start < 10 * CLOCKS_PER_SEC, "it took too long");
    return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* bytes, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* bytes, std::size_t size, std::size_t room, unsigned seed) {
    test::random_generator rng{seed};
    if (!chosen->takes_messages || seeds.empty() || rng.below(5) == 0) return LLVMFuzzerMutate(bytes, size, room);
    char* text = reinterpret_cast<char*>(bytes);
    return fuzz::changed_message({text, size}, seeds[rng.below(seeds.size())], rng).copy(text, room);
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
