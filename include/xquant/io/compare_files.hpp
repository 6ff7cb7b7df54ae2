// Measures each tensor of one checkpoint against the tensor of that name in another. Either may be compressed.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/io/checkpoints/compare_tensor.hpp"
#include "xquant/io/checkpoints/tensor_values.hpp"
#include "xquant/io/checkpoints/worker_group.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/file_formats.hpp"

namespace xq {

struct compare_report {
    struct row {
        tensor_info tensor;  // as the first file has it, if it does
        std::optional<difference> found;
        std::string why_not_compared;
    };

    std::vector<row> rows;
    difference total;  // its loss is that of the float tensors; it is equal only if every tensor was compared and is
};

namespace detail {

inline constexpr std::size_t no_partner = static_cast<std::size_t>(-1);

// For each tensor of `a`, its index in `b`. A bare array goes with a file's only tensor, whatever that is called.
inline std::vector<std::size_t> partners(const checkpoint& a, const checkpoint& b) {
    if (a.tensors.size() == 1 && b.tensors.size() == 1 && !(a.has_names && b.has_names)) return {0};
    std::unordered_map<std::string_view, std::size_t> by_name;
    for (std::size_t i = 0; i < b.tensors.size(); ++i) by_name.emplace(b.tensors[i].name, i);
    std::vector<std::size_t> indices;
    for (const tensor_info& tensor : a.tensors) {
        const auto found = by_name.find(tensor.name);
        indices.push_back(found == by_name.end() ? no_partner : found->second);
    }
    return indices;
}

// Empty if there is none.
inline std::string obstacle_to_comparing(const tensor_info& a, const tensor_info& b, bool has_gguf) {
    const bool is_padded =
        has_gguf && std::ranges::equal(drop_leading_unit_axes(a.shape), drop_leading_unit_axes(b.shape));
    if (a.shape != b.shape && !is_padded)
        return "the shapes differ: " + shape_text(a.shape) + " and " + shape_text(b.shape);
    const dtype x = plain_type(a);
    const dtype y = plain_type(b);
    if (x == y || (widener_of(x) != nullptr && widener_of(y) != nullptr)) return {};
    if (is_blocks(x) || is_blocks(y)) return not_decoded(is_blocks(x) ? x : y);
    return "the types differ: " + std::string{a.type.name} + " and " + std::string{b.type.name};
}

// The rows of `a` come first, in its order.
inline std::vector<compare_report::row> plan_comparison(const checkpoint& a, const checkpoint& b,
                                                        const std::vector<std::size_t>& partner, bool has_gguf) {
    std::vector<compare_report::row> rows;
    std::vector<bool> taken(b.tensors.size());
    for (std::size_t i = 0; i < partner.size(); ++i) {
        const bool alone = partner[i] == no_partner;
        if (!alone) taken[partner[i]] = true;
        rows.push_back(
            {a.tensors[i],
             {},
             alone ? "only in the first file" : obstacle_to_comparing(a.tensors[i], b.tensors[partner[i]], has_gguf)});
    }
    for (std::size_t i = 0; i < taken.size(); ++i) {
        if (!taken[i]) rows.push_back({b.tensors[i], {}, "only in the second file"});
    }
    return rows;
}

inline error compare_planned(const checkpoint_reader& a, const checkpoint_reader& b,
                             const std::vector<std::size_t>& partner, compare_report& report, const job_options& job) {
    worker_group workers{job, a.contents()};
    tensor_values x{a};
    tensor_values y{b};
    for (std::size_t i = 0; i < report.rows.size(); ++i) {
        compare_report::row& row = report.rows[i];
        if (!row.why_not_compared.empty()) {
            report.total.equal = false;
            if (i < partner.size()) workers.advance(row.tensor.elements());
            continue;
        }
        XQUANT_TRY(x.select(i));
        XQUANT_TRY(y.select(partner[i]));
        const auto found = compare_tensor(x, y, workers);
        if (!found.ok()) return found.status();
        row.found = found.value();
        difference counted = found.value();
        if (!is_float(plain_type(row.tensor))) counted.loss = {};  // indices and counters would drown the weights
        report.total.merge(counted);
    }
    return {};
}

}  // namespace detail

// `reference` is the signal of each SQNR. Files that hold tensors, but none that can be compared, are a failure.
inline result<compare_report, error> compare_files(const std::filesystem::path& reference,
                                                   const std::filesystem::path& other, const job_options& job = {}) {
    const auto a = detail::open_checkpoint(reference);
    if (!a.ok()) return a.status();
    const auto b = detail::open_checkpoint(other);
    if (!b.ok()) return b.status();
    const auto partner = detail::partners(a.value()->contents(), b.value()->contents());
    const bool has_gguf = a.value()->gguf() != nullptr || b.value()->gguf() != nullptr;
    compare_report report{detail::plan_comparison(a.value()->contents(), b.value()->contents(), partner, has_gguf), {}};

    const auto is_comparable = [](const compare_report::row& row) { return row.why_not_compared.empty(); };
    if (!report.rows.empty() && std::ranges::none_of(report.rows, is_comparable)) {
        const compare_report::row& first = report.rows.front();
        return error{first.why_not_compared}
            .within(detail::label(first.tensor))
            .within("nothing to compare")
            .within(reference.string() + " and " + other.string());
    }
    XQUANT_TRY(detail::compare_planned(*a.value(), *b.value(), partner, report, job));
    return report;
}

}  // namespace xq
