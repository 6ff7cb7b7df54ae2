// The commands on models. Each is one job of the library.
#include <string>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "model_options.hpp"
#include "xquant/io/compress_model.hpp"
#include "xquant/io/evaluate_model.hpp"
#include "xquant/io/inspect_model.hpp"
#include "xquant/io/optimize_model.hpp"
#include "xquant/io/quantize_model.hpp"
#include "xquant/io/run_model.hpp"

namespace cli {
namespace {

xq::data_options data_of(const call& arguments) { return {arguments.inputs, arguments.batch}; }

xq::preparation passes_of(const call& arguments) {
    if (arguments.as_is) return xq::preparation::none;
    return arguments.no_lower ? xq::preparation::floats : xq::preparation::all;
}

}  // namespace

int run(const call& arguments) {
    if (refuses(arguments.first_file)) return failed;
    return print_report(arguments, watch(arguments, "running", [&](const xq::job_options& job) {
                            return xq::run_model(arguments.first_file, arguments.second_file, data_of(arguments),
                                                 {passes_of(arguments), arguments.repeat}, job);
                        }));
}

int eval(const call& arguments) {
    if (refuses(arguments.first_file)) return failed;
    return print_report(arguments, watch(arguments, "evaluating", [&](const xq::job_options& job) {
                            return xq::evaluate_model(arguments.first_file, data_of(arguments), arguments.labels,
                                                      {passes_of(arguments), arguments.scores}, job);
                        }));
}

int optimize(const call& arguments) {
    if (refuses(arguments.first_file) || refuses(arguments.second_file)) return failed;
    const xq::optimize_options options{arguments.keep, arguments.freeze_defaults, arguments.opset,
                                       arguments.external_data};
    return print_report(arguments, watch(arguments, "optimizing", [&](const xq::job_options& job) {
                            return xq::optimize_model(arguments.first_file, arguments.second_file, options, job);
                        }));
}

int quantize(const call& arguments) {
    const auto options = parse_quantizing(arguments);
    if (!options.ok()) return fail(options.status(), usage_error);
    if (refuses(arguments.first_file) || refuses(arguments.second_file)) return failed;
#ifdef __GLIBC__
    // Left to itself, glibc raises this threshold, and then keeps each freed copy of a weight: half as much memory
    // again.
    mallopt(M_MMAP_THRESHOLD, 1 << 20);  // NOLINT(concurrency-mt-unsafe): no thread has started
#endif
    const auto report = watch(arguments, "calibrating", [&](const xq::job_options& job) {
        return xq::quantize_model(arguments.first_file, arguments.second_file, data_of(arguments), options.value(),
                                  job);
    });
    const int status = print_report(arguments, report);
    if (!report.ok()) return status;
    for (const std::string& warning : report.value().warnings) print_error("warning: " + warning);
    return status;
}

int compress_model(const call& arguments, const xq::compress_options& options) {
    if (refuses(arguments.second_file)) return failed;
    return print_report(arguments, xq::compress_model(arguments.first_file, arguments.second_file, options));
}

int inspect_model(const call& arguments) {
    const xq::preparation passes = arguments.as_run ? xq::preparation::all : xq::preparation::none;
    if (arguments.dot) return print_report(arguments, xq::draw_model(arguments.first_file, arguments.marked, passes));
    return print_report(arguments, xq::inspect_model(arguments.first_file, passes));
}

}  // namespace cli
