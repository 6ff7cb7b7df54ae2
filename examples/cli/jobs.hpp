// What every command does around its job: threads, a progress line, and the report or the failure.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "../thread_pool.hpp"
#include "call.hpp"
#include "printing.hpp"
#include "terminal.hpp"
#include "words.hpp"
#include "xquant/host/compress_options.hpp"
#include "xquant/host/error.hpp"
#include "xquant/host/job_options.hpp"
#include "xquant/host/scheme_text.hpp"

namespace cli {

inline bool is_model(const std::string& file) { return lower_case(file).ends_with(".onnx"); }

// What `compress` and `inspect` do with a model.
int compress_model(const call& arguments, const xq::compress_options& options);
int inspect_model(const call& arguments);

// The progress line is gone by the time that anything else is printed.
auto watch(const call& arguments, std::string_view activity, const auto& job) {
    constexpr std::size_t megabyte = std::size_t{1} << 20U;
    examples::thread_pool pool;
    progress_line line{activity};
    return job(xq::job_options{
        arguments.threads, [&](std::size_t threads, const std::function<void()>& work) { pool.run(threads, work); },
        [&](std::uint64_t done, std::uint64_t total) { line.show(done, total); }, arguments.memory_limit * megabyte});
}

inline xq::error read_overrides(const call& arguments, std::vector<xq::scheme_override>& overrides) {
    for (const std::string& text : arguments.overrides) {
        const std::string place = "--override " + xq::in_quotes(text);
        const std::size_t equals = text.find('=');
        if (equals == std::string::npos) return xq::error{"write GLOB=SCHEME"}.within(place);
        const auto scheme = xq::parse_scheme(text.substr(equals + 1));
        if (!scheme.ok()) return scheme.status().within(place);
        overrides.push_back({text.substr(0, equals), scheme.value()});
    }
    return {};
}

inline int fail(const xq::error& cause, int status) {
    print_error(cause.message());
    return status;
}

int print_report(const call& arguments, const auto& report) {
    if (!report.ok()) return fail(report.status(), failed);
    print(arguments, report.value());
    return succeeded;
}

}  // namespace cli
