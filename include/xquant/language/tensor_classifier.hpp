// Infers the purpose and the layout of a checkpoint's tensors from their names and shapes. A name is a path of
// components, such as "encoder.layer.3.query.weight": the last is the parameter, and the others are its module.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "xquant/host/glob.hpp"
#include "xquant/host/sensitive_tensors.hpp"
#include "xquant/host/text.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"

namespace xq::detail {

inline bool matches_any(std::initializer_list<std::string_view> globs, std::string_view name) {
    return std::ranges::any_of(globs, [&](std::string_view glob) { return matches(glob, name); });
}

// A tensor's name in lower case, with "." as its separator.
struct tensor_path {
    explicit tensor_path(std::string_view name) : text{lower_case(name)} {
        std::ranges::replace(text, '/', '.');
        const std::size_t separator = text.rfind('.');
        if (separator != std::string::npos) module = text.substr(0, separator);
        parameter = text.substr(separator + 1);
    }

    [[nodiscard]] bool is_weight() const { return matches_any({"weight", "kernel", "embedding"}, parameter); }
    // Whether the module is in a numbered list of layers.
    [[nodiscard]] bool is_in_layer_stack() const { return matches_any({"*.[0-9]*", "*_[0-9]*"}, "." + module); }
    // The name of a weight's module, or of any other parameter.
    [[nodiscard]] std::string get_layer_name() const { return is_weight() ? tensor_path{module}.parameter : parameter; }

    std::string text;
    std::string module;
    std::string parameter;
};

class tensor_classifier {
public:
    // `architecture` is empty unless the checkpoint is a llama.cpp model.
    tensor_classifier(const checkpoint& contents, std::string_view architecture) : architecture_{architecture} {
        for (const tensor_info& tensor : contents.tensors) {
            const tensor_path path{tensor.name};
            tensors_.emplace(path.text, &tensor);
            if (tensor.shape.size() < 2) continue;
            if (is_quantized(tensor)) quantized_modules_.insert({path.module, path.text});
            if (is_embedding(path) && !is_small_parameter(path)) embedding_shapes_.insert(tensor.shape);
            const tensor_path module{path.module};
            if (const auto index = parse_integer<std::size_t>(module.parameter))
                last_indices_[module.module] = std::max(last_indices_[module.module], *index);
        }
    }

    [[nodiscard]] tensor_role get_role(const tensor_info& tensor) const {
        // GGUF's names tell whether the embedding is also the output layer. Other formats may store a tied table
        // under both names and load either, so there every embedding counts as sensitive.
        if (tensor.name == "output.weight") return tensor_role::output_layer;
        if (tensor.name == "token_embd.weight" || tensor.name == "per_layer_token_embd.weight")
            return tensors_.contains("output.weight") ? tensor_role::hidden_layer : tensor_role::output_layer;
        if (!architecture_.empty()) return tensor_role::hidden_layer;

        const tensor_path path{tensor.name};
        if (is_small_parameter(path)) return tensor_role::small_parameter;
        if (is_output_layer(path)) return tensor_role::output_layer;
        if (is_embedding(path)) return tensor_role::embedding;
        const bool projects_to_vocabulary = !path.is_in_layer_stack() && embedding_shapes_.contains(tensor.shape);
        return projects_to_vocabulary ? tensor_role::output_layer : tensor_role::hidden_layer;
    }

    [[nodiscard]] static bool has_mask_name(const tensor_info& tensor) {
        const tensor_path path{tensor.name};
        return matches_any({"*mask", "*masks", "masked_bias", "tril", "triu"}, path.parameter) ||
               (path.parameter == "bias" && tensor.shape.size() > 2);
    }

    // Whether the tensor holds the scales, zero points or code book of a weight that is quantized already.
    [[nodiscard]] bool is_quantization_parameter(const tensor_info& tensor) const {
        const tensor_path path{tensor.name};
        if (path.is_weight()) return false;
        if (matches_any({"*weight_scale*", "*weight_zero_point"}, path.parameter)) return true;
        if (!path.module.empty() && quantized_modules_.contains(path.module)) return true;
        return !quantized_modules_.empty() && matches_any({"*scale*", "*zero*", "*absmax*"}, path.parameter);
    }

    // Whether the weight is [inputs, outputs, ...], as those of GPT-2's Conv1D, Flax's Dense and a transposed
    // convolution are.
    [[nodiscard]] bool has_input_axis_first(const tensor_info& tensor) const {
        const tensor_path path{tensor.name};
        if (!architecture_.empty()) return false;
        if (path.parameter == "kernel") return tensor.shape.size() == 2;
        if (path.parameter != "weight") return false;
        const tensor_info* bias = find_tensor(path.module + ".bias");
        if (bias != nullptr && bias->shape.size() == 1 && tensor.shape[0] != tensor.shape[1])
            return bias->shape[0] == tensor.shape[1];
        // Models with nn.Linear use these names too. c_attn and c_fc have more outputs than inputs, so their shapes
        // tell the layout of the module that they are in.
        const std::string layer_name = path.get_layer_name();
        if (!matches_any({"c_attn", "q_attn", "c_fc", "c_proj"}, layer_name)) return false;
        const std::string prefix = path.module.substr(0, path.module.size() - layer_name.size());
        return std::ranges::any_of(std::initializer_list{"c_attn.weight", "c_fc.weight"}, [&](const char* name) {
            const tensor_info* sibling = find_tensor(prefix + name);
            return sibling != nullptr && sibling->shape.size() == 2 && sibling->shape[0] < sibling->shape[1];
        });
    }

private:
    // Index buffers and masks are I64 and BOOL.
    static bool is_quantized(const tensor_info& tensor) {
        return !is_float(tensor.type) && tensor.type != dtypes::i64 && tensor.type != dtypes::boolean;
    }

    static bool is_embedding(const tensor_path& path) {
        const std::string layer_name = path.get_layer_name();
        return matches_any({"*embed*", "emb", "*_emb", "*embd", "wte"}, layer_name) ||
               (layer_name == "shared" && !path.is_in_layer_stack());
    }

    static bool is_small_parameter(const tensor_path& path) {
        const std::string layer_name = path.get_layer_name();
        const bool is_position_table = matches_any({"wpe", "*pos*_emb*", "embed_pos*", "*rel_pos*", "*relative_*bias*",
                                                    "*_cached", "freqs*", "*type_emb*", "class_embedding"},
                                                   layer_name);
        const bool is_router = layer_name == "router" || matches_any({"*.router.*", "*moe.gate.weight"}, path.text) ||
                               path.text.ends_with(".mlp.gate.weight");
        // The norms of a weight-normalized layer, and the decay rates of a state-space layer.
        const bool is_factor = matches_any({"weight_g", "original0", "a_log"}, path.parameter);
        return is_position_table || is_router || is_factor || matches_any({"*_token", "*_tokens"}, path.parameter) ||
               matches("*patch_embed*", path.text);
    }

    [[nodiscard]] bool is_output_layer(const tensor_path& path) const {
        // Of a head that is a numbered list of layers, only the last one produces the output.
        tensor_path layer{path.module};
        if (const auto index = parse_integer<std::size_t>(layer.parameter)) {
            const auto last = last_indices_.find(layer.module);
            if (last == last_indices_.end() || last->second != *index) return false;
            layer = tensor_path{layer.module};
        }
        if (layer.is_in_layer_stack()) return false;
        const auto is_head = [](std::string_view component) {
            return matches_any({"lm_head*", "head", "heads", "head_dist", "classifier"}, component);
        };
        return is_head(layer.parameter) || is_head(tensor_path{layer.module}.parameter) ||
               matches_any({"fc", "out", "output", "output_layer", "output_projection", "*_out", "decoder", "score",
                            "logits", "qa_outputs", "vocab_projector", "last_linear", "*_head"},
                           layer.parameter);
    }

    [[nodiscard]] const tensor_info* find_tensor(const std::string& path) const {
        const auto entry = tensors_.find(path);
        return entry == tensors_.end() ? nullptr : entry->second;
    }

    std::string architecture_;
    std::map<std::string, const tensor_info*> tensors_;  // by path
    std::set<std::string> quantized_modules_;            // includes the tensors' own paths, for "weight.absmax"
    std::set<std::vector<std::uint64_t>> embedding_shapes_;
    std::map<std::string, std::size_t> last_indices_;  // of the weights in each numbered list of layers
};

}  // namespace xq::detail
