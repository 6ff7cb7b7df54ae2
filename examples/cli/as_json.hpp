// The jobs' reports, for programs: {"tensors": [...], "total": {...}}, in ASCII alone.
#pragma once

#include <nlohmann/json.hpp>

#include <cstddef>
#include <functional>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "xquant/host/scheme_text.hpp"
#include "xquant/io/compare_files.hpp"
#include "xquant/io/compress_file.hpp"
#include "xquant/io/decompress_file.hpp"
#include "xquant/io/inspect_file.hpp"

namespace cli {

using nlohmann::json;

inline std::string ascii_text(const json& value) { return value.dump(-1, ' ', true, json::error_handler_t::replace); }

// A tensor at a time, as there may be many. `between` prints other members, each with a comma after it.
inline void print_document(std::size_t count, const std::function<json(std::size_t)>& tensor_at, const json& total,
                           const std::function<void()>& between = {}) {
    std::cout << "{\"tensors\":[";
    for (std::size_t i = 0; i < count; ++i) std::cout << (i == 0 ? "\n" : ",\n") << ascii_text(tensor_at(i));
    std::cout << "\n],";
    if (between) between();
    std::cout << "\"total\":" << ascii_text(total) << "}\n";
}

inline json name_and_shape(const xq::tensor_info& tensor) {
    return {{"name", tensor.name}, {"dtype", tensor.type.name}, {"shape", tensor.shape}};
}

inline json to_json(const xq::tensor_info& tensor) {
    json entry = name_and_shape(tensor);
    entry["bytes"] = tensor.bytes();
    entry["bits_per_weight"] = tensor.bits_per_weight();
    entry["scheme"] = nullptr;
    if (tensor.encoding) {
        const xq::shape& seen_as = tensor.encoding->layout.shape;
        entry["scheme"] = xq::scheme_text(tensor.encoding->scheme).value();
        entry["view"] = std::vector(seen_as.begin(), seen_as.end());
        if (tensor.encoding->is_transposed) entry["transposed"] = true;
    }
    return entry;
}

inline json to_json(const xq::checkpoint& contents) {
    const xq::checkpoint_totals sums = xq::totals_of(contents);
    return {{"tensors", sums.all.tensors},
            {"compressed_tensors", sums.compressed.tensors},
            {"elements", sums.all.elements},
            {"bits_per_weight", sums.all.bits_per_weight()},
            {"compressed_bits_per_weight", sums.compressed.bits_per_weight()}};
}

// JSON has no infinity, so the SQNR of an exact tensor comes out as null.
inline json with_loss(json entry, const xq::error_meter& loss) {
    entry["largest_error"] = loss.largest();
    entry["rmse"] = loss.rmse();
    entry["sqnr_db"] = loss.sqnr();
    return entry;
}

inline json with_difference(json entry, const xq::difference& found) {
    entry["equal"] = found.equal;
    entry["non_finite_mismatches"] = found.non_finite_mismatches;
    return found.loss.count() == 0 ? entry : with_loss(entry, found.loss);
}

inline json totals_and_sizes(const auto& report) {
    json total = to_json(report.written);
    total["input_bytes"] = report.input_bytes;
    total["output_bytes"] = report.output_bytes;
    total["notes"] = report.notes;
    return total;
}

inline void print_json(const xq::compress_report& report) {
    const auto tensor_at = [&](std::size_t i) {
        json entry = to_json(report.written.tensors[i]);
        const auto& [loss, why_copied, why_fallback, why_raised] = report.outcomes[i];
        if (!why_fallback.empty()) entry["why_fallback"] = why_fallback;
        if (!why_raised.empty()) entry["why_raised"] = why_raised;
        if (why_copied.empty()) return with_loss(entry, loss);
        entry["why_copied"] = why_copied;
        return entry;
    };
    print_document(report.outcomes.size(), tensor_at, with_loss(totals_and_sizes(report), report.loss));
}

inline void print_json(const xq::decompress_report& report) {
    json total = totals_and_sizes(report);
    total["decompressed_tensors"] = report.decompressed_tensors;
    const auto& tensors = report.written.tensors;
    print_document(tensors.size(), [&](std::size_t i) { return to_json(tensors[i]); }, total);
}

inline void print_json(const xq::compare_report& report) {
    const auto tensor_at = [&](std::size_t i) {
        const auto& [tensor, found, why_not] = report.rows[i];
        json entry = name_and_shape(tensor);
        if (found) return with_difference(entry, *found);
        entry["why_not_compared"] = why_not;
        return entry;
    };
    print_document(report.rows.size(), tensor_at, with_difference({{"tensors", report.rows.size()}}, report.total));
}

// What is not ASCII in a JSON text lies inside its strings, so each such run can be escaped on its own.
inline void print_in_ascii(std::string_view text) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
    while (!text.empty()) {
        const bool plain = is_plain(text.front());
        std::size_t length = 1;
        while (length < text.size() && is_plain(text[length]) == plain) ++length;
        const std::string run = plain ? "" : ascii_text(text.substr(0, length));
        std::cout << (plain ? text.substr(0, length) : std::string_view{run}.substr(1, run.size() - 2));
        text.remove_prefix(length);
    }
}

// In the file's order.
inline void print_metadata(const xq::checkpoint& contents) {
    if (!contents.metadata) {
        std::cout << "\"metadata\":null,";
        return;
    }
    const auto& types = contents.metadata_types;
    std::string typed;
    std::cout << "\"metadata\":{";
    for (std::size_t i = 0; i < contents.metadata->size(); ++i) {
        const auto& [key, value] = (*contents.metadata)[i];
        const std::string start = (i == 0 ? "" : ",") + ascii_text(key) + ":";
        std::cout << start;
        print_in_ascii(types.empty() || types[i] == "string" ? ascii_text(value) : value);
        if (!types.empty()) typed += start + ascii_text(types[i]);
    }
    std::cout << "}," << (types.empty() ? "" : "\"metadata_types\":{" + typed + "},");
}

inline void print_json(const xq::inspect_report& report) {
    json total = to_json(report.contents);
    total["file_bytes"] = report.file_bytes;
    const auto& tensors = report.contents.tensors;
    print_document(
        tensors.size(), [&](std::size_t i) { return to_json(tensors[i]); }, total,
        [&] { print_metadata(report.contents); });
}

}  // namespace cli
