// The commands on files of weights. Each is one job of the library.
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "jobs.hpp"
#include "xquant/host/scheme_text.hpp"
#include "xquant/io/compare_files.hpp"
#include "xquant/io/compress_file.hpp"
#include "xquant/io/decompress_file.hpp"
#include "xquant/io/inspect_file.hpp"

namespace cli {
namespace {

xq::result<xq::decompress_options, xq::error> parse_dtype(const std::string& text) {
    const std::string word = lower_case(text);
    if (word == "original") return xq::decompress_options{std::nullopt};
    for (const xq::dtype& type : {xq::dtypes::f32, xq::dtypes::f16, xq::dtypes::bf16, xq::dtypes::f64}) {
        if (word == lower_case(type.name)) return xq::decompress_options{type};
    }
    return xq::error{"--dtype " + xq::in_quotes(text) + " is not f32, f16, bf16, f64 or original"};
}

xq::result<xq::compress_options, xq::error> parse_schemes(const call& arguments) {
    const auto usual = xq::parse_scheme(arguments.scheme);
    if (!usual.ok()) return usual.status();
    xq::compress_options options{usual.value(), arguments.skip, {}, arguments.pure};
    if (xq::error wrong = read_overrides(arguments, options.overrides); !wrong.ok()) return wrong;
    return options;
}

}  // namespace

std::string scheme_help() { return "FORMAT[,OPTION]...: " + xq::scheme_words(); }

int compress(const call& arguments) {
    const auto options = parse_schemes(arguments);
    if (!options.ok()) return fail(options.status(), usage_error);
    if (is_model(arguments.first_file)) return compress_model(arguments, options.value());
    const auto report = watch(arguments, "compressing", [&](const xq::job_options& job) {
        return xq::compress_file(arguments.first_file, arguments.second_file, options.value(), job);
    });
    return print_report(arguments, report);
}

int decompress(const call& arguments) {
    const auto options = parse_dtype(arguments.dtype);
    if (!options.ok()) return fail(options.status(), usage_error);
    return print_report(arguments, watch(arguments, "decompressing", [&](const xq::job_options& job) {
                            return xq::decompress_file(arguments.first_file, arguments.second_file, options.value(),
                                                       job);
                        }));
}

int compare(const call& arguments) {
    return print_report(arguments, watch(arguments, "comparing", [&](const xq::job_options& job) {
                            return xq::compare_files(arguments.first_file, arguments.second_file, job);
                        }));
}

int inspect(const call& arguments) {
    if (is_model(arguments.first_file)) return inspect_model(arguments);
    if (arguments.dot || arguments.as_run)
        return fail(xq::error{"--dot and --as-run are for .onnx models"}.within(arguments.first_file), usage_error);
    return print_report(arguments, xq::inspect_file(arguments.first_file));
}

}  // namespace cli
