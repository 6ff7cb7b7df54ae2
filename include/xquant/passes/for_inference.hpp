// Everything that makes a model fast in a session, whether it is float, has compressed weights or is quantized.
#pragma once

#include "xquant/passes/lower.hpp"
#include "xquant/passes/pipelines.hpp"
#include "xquant/passes/weights/restore_weights.hpp"

namespace xq {

struct for_inference {
    lower lowering{};

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
    error run_parts(auto& g, pass_trace* trace) const {
        if (detail::lowering::has_codes(g)) {
            XQUANT_TRY((optimize{} | lowering).run_parts(g, trace));
        }
        return (restore_weights{} | optimize{} | fuse{}).run_parts(g, trace);
    }
};

}  // namespace xq
