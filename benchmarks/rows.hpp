// The rows and columns of the table, and the targets.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "job.hpp"

namespace bench {

// What xquant is compared with: a column of the table, or the fastest peer.
namespace rival {
inline constexpr std::string_view limit = "limit";
inline constexpr std::string_view two_pass_limit = "two-pass";
inline constexpr std::string_view onnxruntime = "ORT";
inline constexpr std::string_view torch = "PyTorch";
inline constexpr std::string_view xnnpack = "XNNPACK";
inline constexpr std::string_view onednn = "oneDNN";
inline constexpr std::string_view ggml = "ggml";
inline constexpr std::string_view gemmlowp = "gemmlowp";
inline constexpr std::string_view best_peer = "best peer";
}  // namespace rival

struct peer_module {
    std::string_view column;
    const char* file;  // its name under peers/
};

inline constexpr std::array peer_modules{
    peer_module{rival::onnxruntime, "onnxruntime"},
    peer_module{rival::torch, "torch"},
    peer_module{rival::xnnpack, "xnnpack"},
    peer_module{rival::onednn, "onednn"},
    peer_module{rival::ggml, "ggml"},
    peer_module{rival::gemmlowp, "gemmlowp"},
};

// The least ratio of xquant's speed to the rival's. Zero shows the ratio and sets no target.
struct target {
    std::string_view against;
    double in_cache = 0;
    double from_memory = 0;
};

struct row {
    job what;
    std::vector<target> targets;

    [[nodiscard]] std::string name() const;
};

std::vector<row> all_rows();

}  // namespace bench
