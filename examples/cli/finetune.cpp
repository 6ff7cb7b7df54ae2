// The command that trains. It is one job of the library.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>

#include "model_options.hpp"
#include "xquant/finetuning.hpp"

namespace cli {

int finetune(const call& arguments) {
    const auto quantizing = parse_quantizing(arguments);
    if (!quantizing.ok()) return fail(quantizing.status(), usage_error);
    xq::finetune_options options{.quantizing = quantizing.value(), .epochs = arguments.epochs, .seed = arguments.seed};
    options.scores = arguments.scores;
    options.learning_rate = arguments.learning_rate.value_or(options.learning_rate);
    if (arguments.batch != 0) options.batch = arguments.batch;
    if (!(options.learning_rate > 0) || !std::isfinite(options.learning_rate))
        return fail(xq::error{"--learning-rate must be a number above 0"}, usage_error);
    if (refuses(arguments.first_file) || refuses(arguments.second_file)) return failed;

    const auto report = watch(arguments, "training", [&](xq::job_options job) {
        progress_line line{"training"};
        std::string state;
        options.on_step = [&](std::size_t epoch, double loss) {
            state = ", epoch " + std::to_string(epoch + 1) + ", loss " + std::to_string(loss);
        };
        job.progress = [&](std::uint64_t done, std::uint64_t total) { line.show(done, total, state); };
        return xq::finetune_model(arguments.first_file, arguments.second_file, {arguments.inputs}, arguments.labels,
                                  options, job);
    });
    return print_report(arguments, report);
}

}  // namespace cli
