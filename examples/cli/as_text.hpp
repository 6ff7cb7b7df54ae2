// The jobs' reports, for people.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iostream>
#include <string>
#include <vector>

#include "table.hpp"
#include "xquant/host/scheme_text.hpp"
#include "xquant/io/compare_files.hpp"
#include "xquant/io/compress_file.hpp"
#include "xquant/io/decompress_file.hpp"
#include "xquant/io/inspect_file.hpp"

namespace cli {

inline row tensor_cells(const xq::tensor_info& tensor, const row& more) {
    row cells{name_text(tensor.name), std::string{tensor.type.name}, shape_text(tensor.shape)};
    cells.insert(cells.end(), more.begin(), more.end());
    return cells;
}

inline std::string sqnr_text(const xq::error_meter& loss) {
    return loss.largest() == 0 ? "exact" : fixed(loss.sqnr(), 2);
}

inline std::string loss_text(const xq::error_meter& loss) {
    if (loss.largest() == 0) return "no error";
    return "SQNR " + sqnr_text(loss) + " dB, RMSE " + three_digits(loss.rmse()) + ", largest error " +
           three_digits(loss.largest());
}

inline std::string sizes_text(const auto& report) {
    return size_text(report.input_bytes) + " -> " + size_text(report.output_bytes);
}

inline std::string shrinking_text(const auto& report) {
    const double ratio = static_cast<double>(report.input_bytes) / static_cast<double>(report.output_bytes);
    return sizes_text(report) + " (" + fixed(ratio, 2) + "x)";
}

// What is unusual about a compressed tensor. Its scheme is named if the file has several.
inline std::string note_on(const xq::tensor_info& tensor, const xq::compress_report::outcome& outcome, bool is_mixed) {
    const std::string scheme = xq::scheme_text(tensor.encoding->scheme).value();
    if (!outcome.why_raised.empty()) return "raised to " + scheme + ": " + outcome.why_raised;
    if (!outcome.why_fallback.empty()) return "fell back to " + scheme + ": " + outcome.why_fallback;
    if (tensor.encoding->is_transposed) return is_mixed ? scheme + ", transposed" : "transposed";
    const xq::shape& seen_as = tensor.encoding->layout.shape;
    if (seen_as.rank() == tensor.shape.size()) return is_mixed ? scheme : "";
    return (is_mixed ? scheme + " as " : "as ") + shape_text(seen_as);
}

inline bool has_several_schemes(const xq::checkpoint& contents) {
    const xq::descriptor* last = nullptr;
    for (const xq::tensor_info& tensor : contents.tensors) {
        if (!tensor.encoding) continue;
        if (last != nullptr && *last != tensor.encoding->scheme) return true;
        last = &tensor.encoding->scheme;
    }
    return false;
}

// Such as " (1 raised, 3 fell back)". Empty if every tensor has the scheme that was asked for.
inline std::string describe_scheme_changes(const xq::compress_report& report) {
    std::size_t raised_count = 0;
    std::size_t fallback_count = 0;
    for (const auto& outcome : report.outcomes) {
        if (!outcome.why_raised.empty()) {
            ++raised_count;
        } else if (!outcome.why_fallback.empty()) {
            ++fallback_count;
        }
    }
    std::string text = raised_count == 0 ? "" : std::to_string(raised_count) + " raised";
    if (fallback_count != 0) text += (text.empty() ? "" : ", ") + std::to_string(fallback_count) + " fell back";
    return text.empty() ? "" : " (" + text + ")";
}

inline void print_output_notes(const std::vector<std::string>& notes) {
    for (const std::string& note : notes) std::cout << "note: " << note << '\n';
}

inline void print_text(const xq::compress_report& report) {
    const auto& tensors = report.written.tensors;
    const bool is_mixed = has_several_schemes(report.written);
    print_table({"tensor", "type", "shape", ">bits/weight", ">SQNR dB", "note"}, tensors.size(), [&](std::size_t i) {
        const xq::compress_report::outcome& outcome = report.outcomes[i];
        const std::string bits = fixed(tensors[i].bits_per_weight(), 2);
        if (!outcome.why_copied.empty()) return tensor_cells(tensors[i], {bits, "-", "copied: " + outcome.why_copied});
        return tensor_cells(tensors[i], {bits, sqnr_text(outcome.loss), note_on(tensors[i], outcome, is_mixed)});
    });
    const xq::tensor_sums compressed = report.compressed();
    std::cout << "\ncompressed " << compressed.tensors << " of " << counted(tensors.size(), "tensor")
              << describe_scheme_changes(report);
    if (compressed.tensors != 0) {
        std::cout << ": " << fixed(compressed.bits_per_weight(), 2) << " bits/weight, " << loss_text(report.loss);
    }
    const xq::checkpoint_totals sums = xq::totals_of(report.written);
    std::cout << "\ntotal: " << counted(sums.all.elements, "weight") << ", " << fixed(sums.all.bits_per_weight(), 2)
              << " bits/weight, " << shrinking_text(report) << '\n';
    print_output_notes(report.notes);
}

inline void print_text(const xq::decompress_report& report) {
    std::cout << "decompressed " << report.decompressed_tensors << " of "
              << counted(report.written.tensors.size(), "tensor") << ": " << sizes_text(report) << '\n';
    print_output_notes(report.notes);
}

inline std::string verdict(const xq::difference& found) {
    if (found.equal) return "equal";
    if (found.non_finite_mismatches != 0)
        return "NaN or infinity differs at " + counted(found.non_finite_mismatches, "place");
    return found.loss.largest() == 0 ? "differs" : "";
}

inline void print_text(const xq::compare_report& report) {
    print_table({"tensor", "type", "shape", ">largest error", ">RMSE", ">SQNR dB", "note"}, report.rows.size(),
                [&](std::size_t i) {
                    const auto& [tensor, found, why_not] = report.rows[i];
                    if (!found || found->loss.count() == 0)
                        return tensor_cells(tensor, {"-", "-", "-", found ? verdict(*found) : why_not});
                    const xq::error_meter& loss = found->loss;
                    return tensor_cells(tensor, {three_digits(loss.largest()), three_digits(loss.rmse()),
                                                 sqnr_text(loss), verdict(*found)});
                });
    std::size_t compared = 0;
    std::size_t differing = 0;
    for (const auto& entry : report.rows) {
        if (entry.found) ++compared;
        if (entry.found && !entry.found->equal) ++differing;
    }
    std::cout << "\ncompared " << compared << " of " << counted(report.rows.size(), "tensor") << ", " << differing
              << " with differences\ntotal over finite floats: " << loss_text(report.total.loss) << '\n';
}

// Long values are cut short; the JSON has them whole.
inline void print_metadata(const xq::metadata_entries& entries, const std::vector<std::string>& types) {
    constexpr std::size_t longest_list = 80;
    std::cout << "\nmetadata\n";
    for (std::size_t i = 0; i < entries.size(); ++i) {
        const auto& [key, value] = entries[i];
        std::cout << "  " << name_text(key) << (types.empty() ? "" : " (" + types[i] + ")") << ": ";
        if (types.empty() || types[i] == "string") {
            std::cout << xq::in_quotes(value) << '\n';
        } else {
            const std::size_t end =
                value.size() > longest_list ? std::min(value.rfind(',', longest_list), longest_list) : value.size();
            std::cout << xq::printable(value.substr(0, end)) << (end < value.size() ? ",...\n" : "\n");
        }
    }
}

inline void print_text(const xq::inspect_report& report) {
    const auto& tensors = report.contents.tensors;
    print_table({"tensor", "type", "shape", ">size", ">bits/weight", "scheme"}, tensors.size(), [&](std::size_t i) {
        const xq::tensor_info& tensor = tensors[i];
        return tensor_cells(tensor, {size_text(tensor.bytes()), fixed(tensor.bits_per_weight(), 2),
                                     tensor.encoding ? xq::scheme_text(tensor.encoding->scheme).value() : "-"});
    });
    if (const auto& metadata = report.contents.metadata; metadata && !metadata->empty()) {
        print_metadata(*metadata, report.contents.metadata_types);
    }
    const xq::checkpoint_totals sums = xq::totals_of(report.contents);
    std::cout << "\ntotal: " << counted(tensors.size(), "tensor") << " (" << sums.compressed.tensors << " compressed), "
              << counted(sums.all.elements, "weight") << ", " << fixed(sums.all.bits_per_weight(), 2)
              << " bits/weight, " << size_text(report.file_bytes) << '\n';
}

}  // namespace cli
