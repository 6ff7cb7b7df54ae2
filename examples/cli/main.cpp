// The xquant program: its commands and their options.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <new>
#include <string>
#include <thread>
#include <vector>

#include "call.hpp"
#include "terminal.hpp"
#include "words.hpp"
#include "xquant/graph/op_facts.hpp"
#include "xquant/host/printable.hpp"
#include "xquant/io/handle_signals.hpp"

namespace {

constexpr std::size_t max_threads = 1024;
constexpr std::size_t largest_count = 1'000'000;
constexpr const char* readable = "A .safetensors, .gguf or .npy file, or the .index.json of shards";

// `--input a.npy b.npy` is `--input a.npy --input b.npy`. CLI11 would also take a model's name for one more input.
std::vector<std::string> with_inputs_apart(const std::vector<std::string>& words) {
    std::vector<std::string> apart;
    for (const std::string& word : words) {
        const std::string lower = cli::lower_case(word);
        const bool is_data = !word.starts_with('-') && (lower.ends_with(".npy") || lower.ends_with(".npz"));
        if (is_data && apart.size() >= 2 && apart[apart.size() - 2] == "--input") apart.emplace_back("--input");
        apart.push_back(word);
    }
    return apart;
}

class program {
public:
    program() {
        arguments_.threads = std::max(std::thread::hardware_concurrency(), 1U);
        app_.set_version_flag("--version", "xquant " XQUANT_VERSION);
        app_.require_subcommand(0, 1);
        app_.get_formatter()->enable_footer_formatting(false);
        app_.footer(
            "Example:\n  xquant compress model.safetensors small.safetensors --scheme int4,group=32\n"
            "  xquant quantize model.onnx int8.onnx --input samples.npy\n\n"
            "`xquant COMMAND --help` describes a command.");
        add_compress();
        add_decompress();
        add_compare();
        add_inspect();
        add_run();
        add_eval();
        add_optimize();
        add_quantize();
        add_finetune();
        add_emit();
    }

    int run(const std::vector<std::string>& words) {
        try {
            app_.parse(std::vector(words.rbegin(), words.rend()));  // CLI11 takes them last to first.
        } catch (const CLI::Success& request) {
            return app_.exit(request);
        } catch (const CLI::ParseError& mistake) {
            return refuse(mistake.what());
        }
        return command_ == nullptr ? refuse("a command is required") : command_(arguments_);
    }

private:
    using command = int (*)(const cli::call&);

    [[nodiscard]] int refuse(const std::string& cause) const {
        const auto chosen = app_.get_subcommands();
        cli::print_error(cause + "; see `xquant " + (chosen.empty() ? "" : chosen.front()->get_name() + " ") +
                         "--help`");
        return cli::usage_error;
    }

    CLI::App& add(command action, const std::string& name, const std::string& summary, const std::string& example) {
        CLI::App& added = *app_.add_subcommand(name, summary);
        added.footer("Example:\n  xquant " + name + " " + example);
        added.add_flag("--json", arguments_.json, "Print the result as JSON");
        add_count(added, "--threads", arguments_.threads, max_threads,
                  "Threads to use; the result is the same for any number")
            ->capture_default_str();
        added.callback([this, action] { command_ = action; });
        return added;
    }

    static void add_file(CLI::App& to, const std::string& name, std::string& path, const std::string& summary) {
        to.add_option(name, path, summary)->type_name("")->required();
    }

    static CLI::Option* add_count(CLI::App& to, const std::string& name, std::size_t& count, std::size_t most,
                                  const std::string& summary) {
        return to.add_option(name, count, summary)->type_name("N")->transform([most](const std::string& text) {
            const std::uint64_t given = cli::whole_number(text).value_or(0);
            if (given >= 1 && given <= most) return std::to_string(given);
            throw CLI::ValidationError{xq::in_quotes(text) + " is not a whole number from 1 to " +
                                       std::to_string(most)};
        });
    }

    static CLI::Option* add_list(CLI::App& to, const std::string& name, std::vector<std::string>& list,
                                 const std::string& kind, const std::string& summary) {
        return to.add_option(name, list, summary + "; may be repeated")->type_name(kind)->allow_extra_args(false);
    }

    void add_data(CLI::App& to, const char* batch = "Samples in each run, if the model leaves that open") {
        add_list(to, "--input", arguments_.inputs, "DATA", "[NAME=]FILE.npy, or an .npz of named arrays");
        add_count(to, "--batch", arguments_.batch, largest_count, batch);
        add_count(to, "--memory-limit", arguments_.memory_limit, largest_count,
                  "What a run may hold at once; by default it follows the sizes of the model and its inputs")
            ->type_name("MB");
    }

    void add_preparation(CLI::App& to) {
        CLI::Option* as_is = to.add_flag("--as-is", arguments_.as_is, "Run the graph as it is, without any pass");
        to.add_flag("--no-lower", arguments_.no_lower, "Run a Q/DQ model in float, not on the integer kernels")
            ->excludes(as_is);
    }

    void add_compress() {
        CLI::App& added = add(cli::compress, "compress", "Compress every float tensor of two axes or more",
                              "model.safetensors small.safetensors --scheme int4,group=32 --skip '*embed*'");
        add_file(added, "IN", arguments_.first_file, readable + std::string{"; or an .onnx model"});
        add_file(added, "OUT", arguments_.second_file,
                 "The .safetensors file to write, .gguf for ggml's formats, or .onnx for a model");
        added.add_option("--scheme", arguments_.scheme, cli::scheme_help())->type_name("SCHEME")->required();
        add_list(added, "--skip", arguments_.skip, "GLOB", "Copy the tensors whose whole name matches");
        add_list(added, "--override", arguments_.overrides, "GLOB=SCHEME",
                 "Give the tensors that match another scheme");
        added.add_flag("--pure", arguments_.pure,
                       "Give output layers and embeddings exactly SCHEME too, not more bits");
    }

    void add_decompress() {
        CLI::App& added = add(cli::decompress, "decompress", "Turn compressed tensors back into floats",
                              "small.safetensors restored.safetensors");
        add_file(added, "IN", arguments_.first_file, "A file that compress wrote, or a quantized .gguf");
        add_file(added, "OUT", arguments_.second_file,
                 "The .safetensors or .gguf file to write, or .npy for a single tensor");
        added
            .add_option("--dtype", arguments_.dtype, "f32, f16, bf16, f64, or original: the type that each tensor had")
            ->type_name("TYPE")
            ->capture_default_str();
    }

    void add_compare() {
        CLI::App& added = add(cli::compare, "compare", "Measure the error of each tensor of B against that of A",
                              "model.safetensors small.safetensors");
        add_file(added, "A", arguments_.first_file, readable + std::string{": the reference"});
        add_file(added, "B", arguments_.second_file, "Another such file; either may be compressed");
    }

    void add_inspect() {
        CLI::App& added = add(cli::inspect, "inspect", "List a file's tensors, or summarise or draw a model",
                              "small.safetensors\n  xquant inspect model.onnx --dot | dot -Tsvg > model.svg");
        add_file(added, "FILE", arguments_.first_file, readable + std::string{"; or an .onnx model"});
        CLI::Option* dot = added.add_flag("--dot", arguments_.dot, "Print the model's graph as Graphviz text");
        add_list(added, "--mark", arguments_.marked, "GLOB", "Mark the nodes that match")->needs(dot);
        added.add_flag("--as-run", arguments_.as_run,
                       "Show the graph as `run` executes it: fused, and lowered to integers");
    }

    void add_labels(CLI::App& to) {
        to.add_option("--labels", arguments_.labels, "Each sample's class, from 0: a .npy, or an .npz's array `labels`")
            ->type_name("FILE")
            ->required();
        to.add_option("--scores", arguments_.scores, "The output that holds the scores; by default the first")
            ->type_name("NAME");
    }

    void add_run() {
        CLI::App& added = add(cli::run, "run", "Run a model, and write its outputs as .npy files",
                              "model.onnx --input images.npy --output results");
        add_file(added, "MODEL", arguments_.first_file, "An .onnx model");
        add_data(added);
        added.add_option("--output", arguments_.second_file, "The folder for output_0.npy, output_1.npy and so on")
            ->type_name("DIR")
            ->required();
        add_count(added, "--repeat", arguments_.repeat, largest_count, "Run so many times, and report the best time");
        add_preparation(added);
    }

    void add_eval() {
        CLI::App& added = add(cli::eval, "eval", "Measure a classifier's top-1 and top-5 accuracy",
                              "model.onnx --input images.npy --labels labels.npy");
        add_file(added, "MODEL", arguments_.first_file, "An .onnx model");
        add_data(added);
        add_labels(added);
        add_preparation(added);
    }

    void add_optimize() {
        CLI::App& added = add(cli::optimize, "optimize", "Fold and simplify a model; the result is standard ONNX",
                              "model.onnx simpler.onnx");
        add_file(added, "MODEL", arguments_.first_file, "An .onnx model");
        add_file(added, "OUT", arguments_.second_file, "The .onnx file to write");
        add_list(added, "--keep", arguments_.keep, "NAME", "Make this tensor an output, and drop the other outputs");
        added.add_option("--opset", arguments_.opset, "The opset to write, unless an operator needs a later one")
            ->type_name("N")
            ->check(CLI::Range(xq::oldest_opset, xq::newest_opset));
        added.add_flag("--freeze-defaults", arguments_.freeze_defaults,
                       "Turn inputs that have a default into constants");
        added.add_flag("--external-data", arguments_.external_data, "Write the weights to OUT.data, as past 2 GB");
    }

    void add_quantize() {
        CLI::App& added = add(cli::quantize, "quantize", "Calibrate a float model, and write it as standard Q/DQ",
                              "model.onnx int8.onnx --input samples.npy --skip '*/classifier/*'");
        add_file(added, "MODEL", arguments_.first_file, "A float .onnx model");
        add_file(added, "OUT", arguments_.second_file, "The .onnx file to write");
        add_data(added);
        added
            .add_option("--min-sqnr", arguments_.min_sqnr,
                        "Raise the precision of default schemes until every output has this SQNR; by default 20")
            ->type_name("DB");
        add_quantizing(added);
    }

    void add_finetune() {
        CLI::App& added =
            add(cli::finetune, "finetune", "Train a classifier with its rounding, and write it as standard Q/DQ",
                "model.onnx int4.onnx --input images.npy --labels labels.npy --weights int4");
        add_file(added, "MODEL", arguments_.first_file, "A float .onnx classifier");
        add_file(added, "OUT", arguments_.second_file, "The .onnx file to write");
        add_data(added, "Samples in each step; by default 32");
        add_labels(added);
        add_count(added, "--epochs", arguments_.epochs, largest_count, "Passes over the samples")
            ->capture_default_str();
        added.add_option("--seed", arguments_.seed, "Decides the samples' order; by default 0")
            ->type_name("N")
            ->transform([](const std::string& text) {
                if (const auto seed = cli::whole_number(text)) return std::to_string(*seed);
                throw CLI::ValidationError{xq::in_quotes(text) + " is not a whole number from 0"};
            });
        added
            .add_option("--learning-rate", arguments_.learning_rate,
                        "As a share of each tensor's size; by default 0.01")
            ->type_name("X");
        add_quantizing(added);
    }

    void add_emit() {
        CLI::App& added = add(cli::emit, "emit", "Write a quantized model as C++ source for a microcontroller",
                              "int8.onnx firmware --name net --self-test");
        add_file(added, "MODEL", arguments_.first_file, "A Q/DQ or QLinear .onnx model");
        add_file(added, "DIR", arguments_.second_file, "The folder for NAME.h and NAME.cpp");
        added.add_option("--name", arguments_.name, "A C identifier: the start of all that the header declares")
            ->type_name("NAME")
            ->capture_default_str();
        CLI::Option* self_test = added.add_flag("--self-test", arguments_.self_test,
                                                "Also write NAME_self_test.cpp, with one input and the host's output");
        add_list(added, "--input", arguments_.inputs, "DATA", "Take the self-test's input from this first sample")
            ->needs(self_test);
    }

    void add_quantizing(CLI::App& added) {
        added
            .add_option(
                "--target", arguments_.target,
                "portable is correct in ONNX Runtime and OpenVINO on any CPU; firmware is all integer, for emit")
            ->check(CLI::IsMember({"portable", "firmware"}, CLI::ignore_case))
            ->type_name("")
            ->capture_default_str();
        added
            .add_option("--weights", arguments_.weights,
                        "By default int7, or int8,narrow for firmware, with a scale for each output channel")
            ->type_name("SCHEME");
        add_list(added, "--override", arguments_.overrides, "GLOB=SCHEME", "Give the layers that match other weights");
        added
            .add_option("--activations", arguments_.activations,
                        "By default uint8, or int8,asymmetric for firmware, with a scale for each tensor")
            ->type_name("SCHEME");
        added
            .add_option("--observer", arguments_.observer,
                        "mse (the default), minmax, moving-average, percentile or kl")
            ->type_name("NAME");
        add_list(added, "--skip", arguments_.skip, "GLOB",
                 "Leave in float the layers whose node, result or weight matches");
        added.add_flag("--float-outputs,!--quantized-outputs", arguments_.float_outputs,
                       "Leave all after the last layer in float, or round even the scores of a last matrix product");
        added.add_flag("--no-bias-correction", arguments_.no_bias_correction, "Keep the biases as they are");
    }

    CLI::App app_{"Quantizes, compresses and runs neural networks", "xquant"};
    cli::call arguments_;
    command command_ = nullptr;
};

}  // namespace

int main(int count, char** words) {
    xq::handle_signals("xquant");
    try {
        const int status = program{}.run(with_inputs_apart({words + std::min(count, 1), words + count}));
        if (std::cout.flush()) return status;
        cli::print_error("cannot write to standard output");
    } catch (const std::bad_alloc&) {
        cli::print_error("out of memory");
    } catch (const std::exception& failure) {
        cli::print_error(failure.what());
    }
    return cli::failed;
}
