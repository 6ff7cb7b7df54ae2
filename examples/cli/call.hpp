// What the command line asks for. Parsing, running and printing are separate units, and only running is optimised.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cli {

inline constexpr int succeeded = 0;
inline constexpr int failed = 1;
inline constexpr int usage_error = 2;

struct call {
    std::string first_file;
    std::string second_file;
    std::string scheme;
    std::vector<std::string> skip;
    std::vector<std::string> overrides;
    std::string dtype = "f32";
    std::size_t threads = 1;
    bool json = false;
    bool pure = false;

    // Of the commands on models.
    std::vector<std::string> inputs;
    std::vector<std::string> keep;
    std::vector<std::string> marked;
    std::size_t memory_limit = 0;  // in megabytes
    std::string labels;
    std::string scores;
    std::string weights;
    std::string activations;
    std::string observer;
    std::string target = "portable";
    std::optional<double> min_sqnr;
    std::string name = "net";
    std::size_t batch = 0;
    std::size_t repeat = 1;
    std::size_t epochs = 1;
    std::uint64_t seed = 0;
    std::optional<float> learning_rate;
    int opset = 0;
    bool as_is = false;
    bool no_lower = false;
    bool as_run = false;
    bool dot = false;
    bool freeze_defaults = false;
    bool external_data = false;
    bool no_bias_correction = false;
    bool self_test = false;
    std::optional<bool> float_outputs;
};

std::string scheme_help();

// Each prints its result or its failure, and gives the exit status.
int compress(const call& arguments);
int decompress(const call& arguments);
int compare(const call& arguments);
int inspect(const call& arguments);
int run(const call& arguments);
int eval(const call& arguments);
int optimize(const call& arguments);
int quantize(const call& arguments);
int finetune(const call& arguments);
int emit(const call& arguments);

}  // namespace cli
