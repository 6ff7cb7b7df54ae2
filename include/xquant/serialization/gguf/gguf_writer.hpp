// Writes a GGUF file. Its keys are those of the source, if that is GGUF too, copied byte for byte.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/platform/output_file.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/gguf/ggml_types.hpp"
#include "xquant/serialization/gguf/gguf_metadata.hpp"

namespace xq::detail {

class gguf_writer final : public checkpoint_writer {
public:
    static opened_writer create(output_file file, const output_plan& plan) {
        const gguf_metadata* source = plan.source->gguf();
        for (const tensor_info& tensor : plan.contents->tensors) {
            if (has_transposed_name(tensor))
                return file.failure(label(tensor) + " ends in " + in_quotes(gguf_transposed_suffix) +
                                    ", which is reserved");
            const std::string what = beyond_gguf(get_stored_form(tensor), source != nullptr);
            if (!what.empty()) return file.failure(".gguf cannot hold " + what + "; write a .safetensors file");
        }
        auto writer = std::make_unique<gguf_writer>(std::move(file), source != nullptr ? *source : gguf_metadata{});
        XQUANT_TRY(writer->write_keys(plan));
        writer->leave_room(*plan.contents);
        return {std::move(writer)};
    }
    gguf_writer(output_file file, gguf_metadata metadata) : file_{std::move(file)}, metadata_{std::move(metadata)} {}

    // ggml wants the data in the order of the entries.
    [[nodiscard]] bool keeps_order() const override { return true; }

    error write(std::uint64_t offset, byte_span bytes) const override {
        return file_.write(data_start_ + data_end_ + offset, bytes);
    }

    // The padding is never written, so it reads as zeros: a tensor's blocks are shorter than the copy that may
    // take their place.
    error keep(std::size_t tensor, const tensor_info& as) override {
        // Its entry would lose the suffix, and the data already written would then start at the wrong offset.
        if (is_planned_transposed_[tensor] && !as.encoding)
            return file_.failure(label(as) + " has a value that is not a finite float32; skip it to copy it");
        append_entry(get_stored_form(as));
        data_end_ += metadata_.aligned(as.bytes());
        return {};
    }

    result<std::uint64_t, error> finish() override {
        XQUANT_TRY(flush());
        XQUANT_TRY(file_.commit(data_start_ + data_end_));
        return data_start_ + data_end_;
    }

private:
    using new_keys = std::vector<std::pair<std::string_view, std::uint32_t>>;

    static bool is_transposed(const tensor_info& tensor) { return tensor.encoding && tensor.encoding->is_transposed; }

    static tensor_info get_stored_form(tensor_info tensor) {
        if (!is_transposed(tensor)) return tensor;
        tensor.name += gguf_transposed_suffix;
        std::ranges::reverse(tensor.shape);
        return tensor;
    }

    // Empty if the tensor fits. A GGUF that is past ggml's limits already was made for a build with wider ones.
    static std::string beyond_gguf(const tensor_info& tensor, bool from_gguf) {
        constexpr std::size_t max_axes = 4;
        constexpr std::size_t longest_name = 63;
        if (ggml_type_of(tensor) == nullptr) {
            if (tensor.encoding) return "a scheme other than ggml's block formats, such as q8_0, q4_0 or q4_k";
            return label(tensor) + ", which is " + std::string{tensor.type.name};
        }
        if (from_gguf) return {};
        if (tensor.shape.size() > max_axes) return label(tensor) + ", which has more than 4 axes";
        if (tensor.name.size() > longest_name) return label(tensor) + ", whose name is longer than 63 bytes";
        return !tensor.name.contains('\0') ? "" : label(tensor) + ", whose name holds a NUL";
    }

    [[nodiscard]] new_keys keys_to_set(const output_plan& plan) const {
        constexpr std::uint32_t quantization_version = 2;
        constexpr std::string_view file_type = "general.file_type";
        const bool compressed = plan.contents->is_compressed;
        new_keys keys;
        if (compressed) keys.emplace_back("general.quantization_version", quantization_version);
        const ggml_type* mostly = find_ggml_type(&ggml_type::type, plan.mostly);
        if (mostly != nullptr && (compressed || metadata_.find(file_type) != nullptr)) {
            keys.emplace_back(file_type, mostly->file_type);
        }
        return keys;
    }

    // A key that is set keeps its place, or comes last if it is new.
    error write_keys(const output_plan& plan) {
        const new_keys set = keys_to_set(plan);
        for (const auto& [name, value] : set) {
            if (metadata_.find(name) == nullptr) metadata_.keys.push_back({std::string{name}});
        }
        pending_ = gguf_signature;
        append(gguf_version);
        append<std::uint64_t>(plan.contents->tensors.size());
        const bool is_new = plan.source->gguf() == nullptr;
        append<std::uint64_t>(metadata_.keys.size() + (is_new ? 1 : 0));
        if (is_new) {  // The format requires this key, and bare tensors do not tell its value.
            append_name("general.architecture");
            append(gguf_string);
            append_name(gguf_unknown_architecture);
        }
        for (const gguf_key& key : metadata_.keys) {
            append_name(key.name);
            const auto ours = std::ranges::find(set, key.name, &new_keys::value_type::first);
            append(ours == set.end() ? key.type : gguf_u32);
            if (ours != set.end()) {
                append(ours->second);
            } else {
                XQUANT_TRY(copy_value(key));
            }
        }
        return flush();
    }

    error copy_value(const gguf_key& key) {
        constexpr std::uint64_t piece_bytes = 1U << 18U;
        for (std::uint64_t at = key.value_start; at < key.value_end; at += piece_bytes) {
            const auto piece = metadata_.file->text(at, std::min(piece_bytes, key.value_end - at));
            if (!piece.ok()) return piece.status();
            pending_ += piece.value();
            XQUANT_TRY(flush());
        }
        return {};
    }

    // An entry's length does not depend on how its tensor turns out.
    void leave_room(const checkpoint& plan) {
        for (const tensor_info& tensor : plan.tensors) {
            append_entry(get_stored_form(tensor));
            is_planned_transposed_.push_back(is_transposed(tensor));
        }
        data_start_ = metadata_.aligned(header_end_ + pending_.size());
        pending_.clear();
    }

    template <class T>
    void append(T number) {
        pending_.append(reinterpret_cast<const char*>(&number), sizeof number);
    }
    void append_name(std::string_view name) {
        append<std::uint64_t>(name.size());
        pending_ += name;
    }
    void append_entry(const tensor_info& tensor) {
        append_name(tensor.name);
        append(static_cast<std::uint32_t>(tensor.shape.size()));
        for (std::size_t axis = tensor.shape.size(); axis-- > 0;) append(tensor.shape[axis]);
        append(ggml_type_of(tensor)->number);
        append(data_end_);
    }

    error flush() {
        error outcome = file_.write(header_end_, std::as_bytes(std::span{pending_}));
        header_end_ += pending_.size();
        pending_.clear();
        return outcome;
    }

    output_file file_;
    gguf_metadata metadata_;
    std::vector<bool> is_planned_transposed_;
    std::string pending_;  // of the header
    std::uint64_t header_end_ = 0;
    std::uint64_t data_start_ = 0;
    std::uint64_t data_end_ = 0;
};

}  // namespace xq::detail
