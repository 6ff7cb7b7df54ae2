// What fine-tuning is asked, and what it tells.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "xquant/passes/quantizing/quantize_options.hpp"

namespace xq {

struct finetune_options {
    quantize_options quantizing{};
    std::size_t epochs = 1;
    std::uint64_t seed = 0;
    std::size_t batch = 32;       // the samples of a step, whatever the model takes in a run
    float learning_rate = 0.01F;  // Adam's at its peak, as a share of each tensor's root mean square
    std::string scores{};         // the output that holds them; the first, if empty
    // After each step, with its epoch from 0 and the mean loss of the last few steps.
    std::function<void(std::size_t epoch, double loss)> on_step{};
};

struct finetune_report {
    std::size_t samples = 0;
    std::size_t classes = 0;
    std::size_t steps = 0;
    std::size_t quantized_layers = 0;
    std::vector<double> epoch_losses;  // the mean over each epoch's steps
    std::size_t measured_samples = 0;  // the two losses below are on these
    double calibrated_loss = 0;
    double trained_loss = 0;
    std::vector<quantize_report::in_float> left_in_float;
    std::vector<std::string> notes;
    double seconds = 0;            // of all steps
    double best_step_seconds = 0;  // among those with the most samples
    std::uint64_t input_bytes = 0;
    std::uint64_t output_bytes = 0;
};

}  // namespace xq
