// ggml's package has no headers, and one library for each kind of processor.
#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <stdexcept>
#include <string>

namespace bench {

struct ggml_library {
    void* handle = nullptr;
    std::string name;

    template <class Function>
    [[nodiscard]] Function* find(const std::string& symbol) const {
        void* const address = dlsym(handle, symbol.c_str());
        if (address == nullptr) throw std::runtime_error{name + " has no " + symbol};
        return reinterpret_cast<Function*>(address);
    }
};

// The one that ggml itself would pick. The functions of libggml-base are found through it too.
inline ggml_library best_for_this_processor() {
    dlopen(BENCH_GGML_DIR "/libggml-base.so",
           RTLD_LAZY | RTLD_LOCAL);  // the others need it, and do not say where it is
    ggml_library best;
    int best_score = 0;
    for (const auto& file : std::filesystem::directory_iterator{BENCH_GGML_DIR}) {
        const std::string name = file.path().stem().string();
        if (!name.starts_with("libggml-cpu-")) continue;
        const ggml_library next{dlopen(file.path().c_str(), RTLD_LAZY | RTLD_LOCAL), name};
        const int score = next.handle == nullptr ? 0 : next.find<int()>("ggml_backend_score")();
        if (score <= best_score) continue;
        best = next;
        best_score = score;
    }
    if (best_score == 0) throw std::runtime_error{"no build of ggml in " BENCH_GGML_DIR " runs on this processor"};
    best.find<void()>("ggml_cpu_init")();
    return best;
}

inline const ggml_library& loaded_ggml() {
    static const ggml_library best = best_for_this_processor();
    return best;
}

}  // namespace bench
