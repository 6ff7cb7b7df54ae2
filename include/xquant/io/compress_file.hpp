// Compresses the weights of a checkpoint.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/core/descriptor.hpp"
#include "xquant/host/error.hpp"
#include "xquant/host/error_meter.hpp"
#include "xquant/io/checkpoints/compress_plan.hpp"
#include "xquant/io/checkpoints/compress_tensor.hpp"
#include "xquant/io/checkpoints/worker_group.hpp"
#include "xquant/io/checkpoints/write_tensors.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/file_formats.hpp"
#include "xquant/serialization/gguf/ggml_types.hpp"

namespace xq {

struct compress_report {
    struct outcome {
        error_meter loss;          // of a tensor that was compressed
        std::string why_copied;    // of one that was not
        std::string why_fallback;  // of one that has another block format or granularity than was asked for
        std::string why_raised{};  // of one that got more bits than was asked for
    };

    checkpoint written;
    std::vector<outcome> outcomes;  // one for each tensor
    error_meter loss;               // over the tensors that were compressed
    std::uint64_t input_bytes = 0;
    std::uint64_t output_bytes = 0;
    std::vector<std::string> notes{};  // what a user must know about the output

    // Leaves out the tensors that came compressed, and were copied.
    [[nodiscard]] tensor_sums compressed() const {
        tensor_sums sums;
        for (std::size_t i = 0; i < outcomes.size(); ++i) {
            if (outcomes[i].why_copied.empty()) sums.add(written.tensors[i]);
        }
        return sums;
    }
};

namespace detail {

inline error check_schemes(const compress_options& options) {
    for (const auto& [glob, scheme] : options.overrides) {
        if (!scheme.valid()) return error{scheme.flaw()}.within(in_quotes(glob));
    }
    return options.scheme.valid() ? error{} : error{options.scheme.flaw()};
}

// A glob that matches nothing is most likely a typing error, and would leave its tensor unprotected.
error check_globs(const compress_options& options, const auto& has_match) {
    const auto make_error = [](std::string_view option, const std::string& glob) {
        return error{std::string{option} + " glob " + in_quotes(glob) + " matches no tensor's whole name"};
    };
    for (const std::string& glob : options.skip) {
        if (!has_match(glob)) return make_error("skip", glob);
    }
    for (const auto& [glob, scheme] : options.overrides) {
        if (!has_match(glob)) return make_error("override", glob);
    }
    return {};
}

inline compress_report plan_compression(const checkpoint_reader& in, const compress_options& options) {
    compress_report report;
    report.input_bytes = in.file_bytes();
    report.written = in.contents();
    report.written.is_compressed = true;
    auto& tensors = report.written.tensors;
    compress_planner planner{in, options};
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        auto [why_copied, why_fallback, why_raised] = planner.plan_tensor(i, tensors[i]);
        report.outcomes.push_back({{}, std::move(why_copied), std::move(why_fallback), std::move(why_raised)});
    }
    return report;
}

// A GGUF may mix blocks and floats, and its floats can still be compressed.
inline bool is_done_already(const checkpoint_reader& in, const compress_report& plan) {
    if (in.gguf() == nullptr) return in.contents().is_compressed;
    const auto is_coded = [](const tensor_info& tensor) { return tensor.encoding != nullptr; };
    return plan.compressed().tensors == 0 && std::ranges::any_of(in.contents().tensors, is_coded);
}

// The block format that the most weights get, preferring tensors that were not raised, as llama.cpp's file types
// describe the hidden layers. Empty if there is none, or if more of the weights came compressed.
inline dtype get_main_type(const checkpoint_reader& in, const compress_report& plan) {
    if (plan.compressed().elements < totals_of(in.contents()).compressed.elements) return {};
    std::map<const ggml_type*, std::pair<std::uint64_t, std::uint64_t>> element_counts;  // not raised, raised
    for (std::size_t i = 0; i < plan.outcomes.size(); ++i) {
        const tensor_info& tensor = plan.written.tensors[i];
        if (!plan.outcomes[i].why_copied.empty() || ggml_type_of(tensor) == nullptr) continue;
        auto& [unraised_count, raised_count] = element_counts[ggml_type_of(tensor)];
        (plan.outcomes[i].why_raised.empty() ? unraised_count : raised_count) += tensor.elements();
    }
    const auto largest = std::ranges::max_element(element_counts, {}, [](const auto& entry) { return entry.second; });
    return largest == element_counts.end() ? dtype{} : largest->first->type;
}

// Takes the encoding back if the tensor's values refuse it.
inline error compress_planned(const checkpoint_reader& in, std::size_t i, compress_report& report,
                              checkpoint_writer& out, worker_group& workers) {
    tensor_info& tensor = report.written.tensors[i];
    const std::uint64_t done = workers.done();
    const auto outcome = tensor_compressor{in, i, *tensor.encoding, out, workers}.run();
    if (!outcome.ok()) return outcome.status();
    const auto& [loss, refusal] = outcome.value();
    if (refusal.ok()) {
        report.outcomes[i].loss = loss;
        report.loss.merge(loss);
        return out.keep(i, tensor);
    }
    report.outcomes[i] = {{}, refusal.message(), {}};
    tensor.encoding = nullptr;
    workers.rewind(done);
    return {};
}

}  // namespace detail

// Compresses every float weight of two axes or more that can be, and copies the other tensors. After a failure `output`
// is as it was, even if it is `input`.
inline result<compress_report, error> compress_file(const std::filesystem::path& input,
                                                    const std::filesystem::path& output,
                                                    const compress_options& options, const job_options& job = {}) {
    XQUANT_TRY(detail::check_schemes(options));
    const auto reader = detail::open_checkpoint(input);
    if (!reader.ok()) return reader.status();
    const detail::checkpoint_reader& in = *reader.value();
    const error unmatched = detail::check_globs(options, [&](const std::string& glob) {
        return std::ranges::any_of(in.contents().tensors,
                                   [&](const tensor_info& tensor) { return detail::matches(glob, tensor.name); });
    });
    if (!unmatched.ok()) return unmatched.within(input.string());
    compress_report report = detail::plan_compression(in, options);
    if (detail::is_done_already(in, report))
        return in.failure("is compressed already; start from the original, or decompress it first");

    const auto writer = detail::create_checkpoint(output, {&report.written, &in, detail::get_main_type(in, report)});
    if (!writer.ok()) return writer.status();
    detail::checkpoint_writer& out = *writer.value();
    detail::worker_group workers{job, in.contents()};
    const auto size = detail::write_tensors(in, report.written, out, workers, [&](std::size_t i) {
        return detail::compress_planned(in, i, report, out, workers);
    });
    if (!size.ok()) return size.status();
    report.output_bytes = size.value();
    report.notes = detail::get_output_notes(in, output);
    return report;
}

}  // namespace xq
