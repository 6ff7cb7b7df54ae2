// The two operators that keep statistics. In training each takes its form with more results, and those become the
// state.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "xquant/ops/normalization.hpp"
#include "xquant/ops/quantized/fake_quant.hpp"
#include "xquant/train/eager/tape.hpp"

namespace xq::detail {

// A failure stays on the tape, and the state as it was.
inline nn::variable keep_state(const std::vector<nn::variable>& results, std::span<nn::parameter* const> state) {
    for (std::size_t i = 0; i < state.size(); ++i) {
        if (const auto next = results[0].tape->values(results[i + 1]); next.ok()) state[i]->values = next.value();
    }
    return results[0];
}

// `inputs` end in the variables of `running`: the mean and the variance.
inline nn::variable normalize(ops::batch_normalization op, const std::vector<nn::variable>& inputs,
                              const std::array<nn::parameter*, 2>& running, bool training) {
    op.training_mode = training;
    const std::vector<nn::variable> results = inputs[0].tape->add(op, inputs, training ? 3 : 1);
    return training ? keep_state(results, running) : results[0];
}

struct eager_quantizer {
    ops::fake_quant op;
    std::string name;
    std::array<nn::parameter*, 3> state{};  // the operator's inputs after x

    nn::variable operator()(nn::variable x, bool training) const {
        std::vector inputs{x};
        for (std::size_t i = 0; i < state.size(); ++i)
            inputs.push_back(x.tape->use(*state[i], fake_quant_input_name(name, i + 1)));
        ops::fake_quant labelled = op;
        labelled.label = x.tape->graph().name(x.id);
        const bool observes = training && op.observer && observed_state::holds(op.observer->kind);
        const std::vector<nn::variable> results = x.tape->add(labelled, inputs, observes ? 4 : 1);
        return observes ? keep_state(results, state) : results[0];
    }
};

}  // namespace xq::detail
