// A safetensors file: the header's length in 8 bytes, the header, and the tensors' bytes with no gap between them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/host/file_limits.hpp"
#include "xquant/platform/input_file.hpp"
#include "xquant/platform/output_file.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/checkpoint/foreign_file.hpp"
#include "xquant/serialization/safetensors/compressed_checkpoint.hpp"
#include "xquant/serialization/safetensors/safetensors_header.hpp"

namespace xq::detail {

inline constexpr std::uint64_t header_length_bytes = 8;

using byte_range = std::pair<std::uint64_t, std::uint64_t>;  // begin and end, counted from the end of the header

class safetensors_reader final : public checkpoint_reader {
public:
    static opened_reader open(input_file file) {
        auto reader = std::make_unique<safetensors_reader>(std::move(file));
        XQUANT_TRY(reader->read_contents());
        return {std::move(reader)};
    }
    explicit safetensors_reader(input_file file) : file_{std::move(file)} {}

    [[nodiscard]] const checkpoint& contents() const override { return contents_; }
    [[nodiscard]] std::uint64_t file_bytes() const override { return file_.size(); }
    error failure(const std::string& cause) const override { return file_.failure(cause); }

    result<byte_span, error> read(std::size_t tensor, std::uint64_t offset, std::size_t size,
                                  buffer<std::byte>& spare) const override {
        const auto bytes = spare.take(size);
        XQUANT_TRY(file_.read(data_start_ + ranges_[tensor].first + offset, bytes));
        return byte_span{bytes};
    }

private:
    error read_contents() {
        auto outer = read_header();
        if (!outer.ok()) return outer.status();
        XQUANT_TRY(check_ranges(outer.value()));
        auto contents = unwrap(std::move(outer).value());
        if (!contents.ok()) return file_.failure(contents.status().message());
        contents_ = std::move(contents).value();
        return {};
    }

    result<checkpoint, error> read_header() {
        const auto refusal = [&](const std::string& cause) { return not_a_file_of("safetensors", file_, cause); };
        std::uint64_t length = 0;
        if (file_.size() < header_length_bytes) return refusal("is cut short: it ends before its header");
        XQUANT_TRY(file_.read(0, std::as_writable_bytes(std::span{&length, 1})));
        const std::string claim = "its header claims " + std::to_string(length) + " bytes";
        if (length > file_limits::header_bytes) return refusal("is not safetensors: " + claim + ", over the limit");
        data_start_ = header_length_bytes + length;
        if (data_start_ > file_.size()) {
            return refusal("is cut short: " + claim + ", and the file has " + std::to_string(file_.size()));
        }
        // A damaged length shows without a large read.
        if (length > file_limits::megabyte) {
            const auto last = file_.text(data_start_ - 1, 1);
            if (last.ok() && last.value() != "}" && !trim(last.value()).empty())
                return refusal("is damaged: " + claim + ", and does not end there");
        }
        const auto text = file_.text(header_length_bytes, length);
        if (!text.ok()) return text.status();
        auto outer = parse_header(text.value(),
                                  [&](const auto& record, const auto& tensor) { return read_range(record, tensor); });
        if (!outer.ok()) return file_.failure(outer.status().message());
        return outer;
    }

    error read_range(const json_record& record, const tensor_info& tensor) {
        const auto* ends = record.find<whole_numbers>("data_offsets");
        if (ends == nullptr || ends->size() != 2 || ends->front() > ends->back()) {
            return error{"its data_offsets are not a begin and an end"};
        }
        ranges_.emplace_back(ends->front(), ends->back());
        const std::uint64_t given = ends->back() - ends->front();
        if (given == tensor.bytes()) return {};
        return error{"its dtype and shape take " + std::to_string(tensor.bytes()) +
                     " bytes, but its data_offsets span " + std::to_string(given)};
    }

    // The tensors must cover the data exactly. So no file can claim more than it holds, by overlap either.
    error check_ranges(const checkpoint& outer) const {
        std::vector<std::pair<byte_range, std::size_t>> by_place;
        by_place.reserve(ranges_.size());
        for (std::size_t i = 0; i < ranges_.size(); ++i) by_place.emplace_back(ranges_[i], i);
        std::ranges::sort(by_place);
        const std::uint64_t held = file_.size() - data_start_;
        std::uint64_t covered = 0;
        for (const auto& [range, i] : by_place) {
            const tensor_info& tensor = outer.tensors[i];
            if (range.first < covered) return file_.failure(label(tensor) + " overlaps another");
            if (range.first > covered) return file_.failure("there is a gap before " + label(tensor));
            covered = range.second;
            if (covered > held) {
                return file_.failure("is cut short: " + label(tensor) + " ends at byte " + std::to_string(covered) +
                                     " of the data, and there are " + std::to_string(held));
            }
        }
        if (covered == held) return {};
        return file_.failure("has " + std::to_string(held - covered) + " bytes after its last tensor");
    }

    input_file file_;
    checkpoint contents_;
    std::vector<byte_range> ranges_;
    std::uint64_t data_start_ = 0;
};

// The header comes first but is known last, so room is left for the longest that it can be; spaces fill the rest.
class safetensors_writer final : public checkpoint_writer {
public:
    static opened_writer create(output_file file, const output_plan& plan) {
        for (const tensor_info& tensor : plan.contents->tensors) {
            const std::string what = beyond_safetensors(tensor);
            if (!what.empty()) return file.failure(".safetensors cannot hold " + what + "; write a .gguf file");
        }
        auto writer = std::make_unique<safetensors_writer>(std::move(file), *plan.contents);
        XQUANT_TRY(plan.source != nullptr ? plan.source->add_metadata(writer->contents_) : error{});
        XQUANT_TRY(writer->check_keys());
        XQUANT_TRY(writer->leave_room());
        return {std::move(writer)};
    }
    safetensors_writer(output_file file, checkpoint plan) : file_{std::move(file)}, contents_{std::move(plan)} {}

    error write(std::uint64_t offset, byte_span bytes) const override {
        return file_.write(data_start_ + data_end_ + offset, bytes);
    }

    error keep(std::size_t tensor, const tensor_info& as) override {
        constexpr std::array<std::byte, 8> zeros{};
        const auto padding = static_cast<std::size_t>(stored_bytes(as) - as.bytes());
        XQUANT_TRY(write(as.bytes(), byte_span{zeros}.first(padding)));
        contents_.tensors[tensor] = as;
        ranges_[tensor] = {data_end_, data_end_ + stored_bytes(as)};
        data_end_ = ranges_[tensor].second;
        return {};
    }

    result<std::uint64_t, error> finish() override {
        auto text = header();
        if (!text.ok()) return text.status();
        const std::uint64_t length = data_start_ - header_length_bytes;
        if (text.value().size() > length) return file_.failure("the tensors written are not those planned");
        text.value().resize(static_cast<std::size_t>(length), ' ');
        XQUANT_TRY(file_.write(0, std::as_bytes(std::span{&length, 1})));
        XQUANT_TRY(file_.write(header_length_bytes, std::as_bytes(std::span{text.value()})));
        XQUANT_TRY(file_.commit(data_start_ + data_end_));
        return data_start_ + data_end_;
    }

private:
    // Empty if the tensor fits.
    static std::string beyond_safetensors(const tensor_info& tensor) {
        if (is_blocks(plain_type(tensor))) return label(tensor) + ", which is " + std::string{tensor.type.name};
        if (tensor.name == metadata_key) return label(tensor) + ", whose name is reserved";
        return is_utf8(tensor.name) ? "" : label(tensor) + ", whose name is not UTF-8";
    }

    static bool is_utf8(std::string_view text) {
        while (!text.empty() && first_character(text).bytes != 0) text.remove_prefix(first_character(text).bytes);
        return text.empty();
    }

    // Two such keys could become one, which the format forbids.
    error check_keys() const {
        if (!contents_.metadata) return {};
        for (const auto& [key, value] : *contents_.metadata) {
            if (!is_utf8(key))
                return file_.failure(".safetensors cannot hold the key " + in_quotes(key) + ", which is not UTF-8");
        }
        return {};
    }

    // A tensor that stays uncompressed only shortens the header, as its dtype and shape then stand once and not twice.
    error leave_room() {
        std::uint64_t most = 0;
        for (const auto& tensor : contents_.tensors)
            most += std::max(stored_bytes(tensor), tensor.uncompressed_bytes());
        ranges_.assign(contents_.tensors.size(), {most, most});
        const auto longest = header();
        if (!longest.ok()) return longest.status();
        const std::uint64_t length = (longest.value().size() + 7) / 8 * 8;
        if (length > file_limits::header_bytes)
            return file_.failure("its header would be " + over_limit(file_limits::header_bytes, "bytes"));
        data_start_ = header_length_bytes + length;
        return {};
    }

    result<std::string, error> header() const {
        const auto metadata = stored_metadata(contents_);
        if (!metadata.ok()) return file_.failure(metadata.status().message());
        json_object entries = start_header(metadata.value());
        for (std::size_t i = 0; i < ranges_.size(); ++i) {
            const tensor_info tensor = stored_form(contents_.tensors[i]);
            entries.add_object(tensor.name,
                               start_entry(tensor.type, tensor.shape)
                                   .add("data_offsets", whole_numbers{ranges_[i].first, ranges_[i].second}));
        }
        return std::move(entries).text();
    }

    output_file file_;
    checkpoint contents_;
    std::vector<byte_range> ranges_;
    std::uint64_t data_start_ = 0;
    std::uint64_t data_end_ = 0;
};

}  // namespace xq::detail
