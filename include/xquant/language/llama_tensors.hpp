// The tensors of a GGUF file that llama.cpp keeps in floating point.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "xquant/host/glob.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"

namespace xq::detail {

// These are operands of elementwise operators and convolutions, which ggml cannot compute on blocks, or are small and
// affect the whole model. `architecture` is empty if the file is not a llama.cpp model.
inline bool is_llama_float_tensor(const tensor_info& tensor, std::string_view architecture) {
    struct rule {
        std::string_view name;
        std::string_view architecture = "*";
    };
    static constexpr auto rules = std::to_array<rule>({
        {"*.bias"},
        {"*_norm.weight"},
        // Position tables and code books.
        {"*position_embd*"},
        {"token_types.weight"},
        {"*.attn_rel_b.weight"},
        {"*.rel_pos*"},
        {"*.pos_embd*"},
        {"*a.rvq.codebook*"},
        {"*mm.a.code_embd*"},
        {"a.gen.wav.quant.*"},
        // Routers, gates and indexers.
        {"*ffn_gate_inp.weight"},
        {"*ffn_gate_tid2eid.weight"},
        {"*engram_gate.weight"},
        {"*indexer.[kq]_proj.weight"},
        {"*altup*"},
        {"*laurel*"},
        {"*per_layer_model_proj*"},
        // Convolutions.
        {"*conv1d*"},
        {"*.conv.weight"},
        {"*conv[._]dw*"},
        {"*conv.pw[12].weight"},
        {"*conv2d_spatial.weight"},
        {"*sam.ne[ct][k_]*"},
        {"*.patch_embd*"},
        {"*.patch_merger*"},
        // State-space and RWKV layers.
        {"*.ssm_[ad]"},
        {"*time_mix_first.weight"},
        {"*time_mix_[wvag][012].weight"},
        {"*time_mix_decay_w[12].weight"},
        {"*time_mix_lerp_fused.weight"},
        // Names that other architectures may use for ordinary layers.
        {"*hc_*", "glm5-next"},
        {"*indexer.attn_[kq]*", "glm5-next"},
        {"*indexer.proj*", "glm5-next"},
        {"*indexer_compressor_*", "glm5-next"},
        {"*ssm_[fg]_[ab].weight", "glm5-next"},
        {"*ssm_beta.weight", "glm5-next"},
        {"*attn_kv_a_mqa.weight", "glm5-next"},
        {"*attn_[kv]_b.weight", "glm5-next"},
        {"*engram_kv_b.weight", "hy_v4_flash"},
        {"*engram_hc_scale.weight", "hy_v4_flash"},
        {"*indexer_compressor_ape.weight", "hy_v4_flash"},
        {"*_conv.weight", "inkling2*"},
        {"*_clip.weight", "inkling2*"},
        {"*_res_query.weight", "inkling2*"},
        {"*attn_rel_bias.weight", "inkling2*"},
        {"*.loop_*", "inkling2*"},
        {"*indexer.attn_[kq]*", "kimi-k31"},
        {"*indexer.proj*", "kimi-k31"},
        {"*attn_gate.weight", "limite"},
        {"*attn_ve_gate.weight", "limite"},
        {"*mudd_*", "limite"},
        {"depth_mem_*", "metis16"},
        {"cont_*", "metis16"},
        {"*stream_embd*", "metis16"},
        {"*attn_pass_lora*", "metis16"},
        {"*ffn_exp_embd*", "metis16"},
        {"*hc_*", "metis16"},
        {"*hc_*", "raon1"},
        {"*ssm_f_[ab].weight", "raon1"},
        {"*ssm_beta.weight", "raon1"},
        {"*ssm_rda.weight", "raon1"},
        {"decision.*", "vllm-decision2"},
        {"*hc_*", "xing4_0"},
        {"*ffn_router_*", "zaya1"},
        {"*cca_conv_grp*", "zaya1"},
    });
    if (tensor.elements() == tensor.shape.back()) return true;  // ggml considers a single row a vector
    if (!architecture.empty() && !tensor.name.ends_with("weight")) return true;
    return std::ranges::any_of(rules, [&](const rule& candidate) {
        return matches(candidate.architecture, architecture) && matches(candidate.name, tensor.name);
    });
}

}  // namespace xq::detail
