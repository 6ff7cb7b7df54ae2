// The float passes, ready composed. Neither pipeline changes what a model takes or gives, nor how it quantizes.
#pragma once

#include "xquant/passes/floats/depthwise_to_conv.hpp"
#include "xquant/passes/floats/expand_operators.hpp"
#include "xquant/passes/floats/fold_affine.hpp"
#include "xquant/passes/floats/fold_batch_norm.hpp"
#include "xquant/passes/floats/fold_bias.hpp"
#include "xquant/passes/floats/fold_constants.hpp"
#include "xquant/passes/floats/fold_input_scale.hpp"
#include "xquant/passes/floats/fold_pad.hpp"
#include "xquant/passes/floats/fold_scale.hpp"
#include "xquant/passes/floats/fuse_conv.hpp"
#include "xquant/passes/floats/fuse_gelu.hpp"
#include "xquant/passes/floats/fuse_layer_norm.hpp"
#include "xquant/passes/floats/fuse_matmul.hpp"
#include "xquant/passes/floats/matmul_to_gemm.hpp"
#include "xquant/passes/floats/merge_duplicates.hpp"
#include "xquant/passes/floats/remove_dead_code.hpp"
#include "xquant/passes/floats/remove_dropout.hpp"
#include "xquant/passes/floats/remove_identities.hpp"

namespace xq {

// Adds only standard operators, and spells other float operators with standard ones where they say how.
struct optimize {
    template <class = void>
    static error run_parts(any_graph& g, pass_trace* trace) {
        const auto tidy = remove_identities{} | remove_dropout{} |
                          fold_constants{.copies_shared_weights = false, .widens_weights = false} | remove_dead_code{};
        // fold_affine ends any chain of mixed kinds at once, which the passes before it would need many rounds for.
        const auto fold = fold_pad{} | fold_bias{} | matmul_to_gemm{} | fold_batch_norm{} | fold_scale{} |
                          fold_affine{} | fold_input_scale{};
        const auto all = depthwise_to_conv{} | expand_operators{.only_if = is_foreign_float} |
                         until_stable{tidy | fold | merge_duplicates{}};
        return all.run_parts(g, trace);
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    static bool is_foreign_float(const any_graph& g, node_id node) {
        const auto is_float = [&](value_id value) { return type_sets::floats.has(g.element(value)); };
        return !g.op(node).domain().empty() && g.facts(node).folds && is_float(g.input(node)) &&
               is_float(g.result(node)) && g.scheme(g.result(node)).empty();
    }
};

// Joins nodes into this library's own operators, which its executor runs faster. It follows `optimize`.
struct fuse {
    template <class = void>
    static error run_parts(any_graph& g, pass_trace* trace) {
        // A GELU that lacks its half leaves a factor of 2, which the next weights take.
        const auto all = fuse_layer_norm{} | fuse_gelu{} | fold_input_scale{} | fuse_conv{} | fuse_matmul{};
        // `optimize` leaves the transpose of a tied weight, which each run would compute again.
        return (fold_constants{} | until_stable{all}).run_parts(g, trace);
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
