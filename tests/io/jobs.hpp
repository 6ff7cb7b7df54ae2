// Short ways to call the jobs.
#pragma once

#include <doctest/doctest.h>

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "io/files.hpp"
#include "support/threads.hpp"
#include "xquant/host/scheme_text.hpp"
#include "xquant/io/compare_files.hpp"
#include "xquant/io/compress_file.hpp"
#include "xquant/io/decompress_file.hpp"
#include "xquant/io/inspect_file.hpp"
#include "xquant/io/load_file.hpp"

namespace files {

template <class T>
T require_ok(xq::result<T, xq::error> outcome) {
    REQUIRE_MESSAGE(outcome.ok(), outcome.status().message());
    return std::move(outcome).value();
}

inline xq::compress_options as(const std::string& scheme) { return {require_ok(xq::parse_scheme(scheme))}; }

inline xq::job_options on_threads(std::size_t count) { return {count, test::run_on_threads}; }

inline std::map<std::string, std::string> bytes_by_name(const path& file) {
    std::map<std::string, std::string> tensors;
    for (const auto& loaded : require_ok(xq::load_file(file))) tensors[loaded.info.name] = bytes_of(loaded.bytes);
    return tensors;
}

inline void check_refused(const path& file, const std::string& cause) {
    const std::string message = xq::inspect_file(file).status().message();
    CAPTURE(message);
    CAPTURE(cause);
    CHECK(message.starts_with(file.string() + ": "));
    CHECK(message.find(cause, file.string().size()) != std::string::npos);
}

using refusals = std::vector<std::pair<std::string, std::string>>;  // a file's bytes, and the cause

}  // namespace files
