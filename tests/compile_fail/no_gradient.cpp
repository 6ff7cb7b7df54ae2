// error: xq::gradient_rules: declare `void gradient(const Op&, xq::backward_step&)` beside the operator
#include <xquant/train/backward_step.hpp>

struct plain {
    static constexpr auto name = "Plain";
    static constexpr xq::op_facts facts{.only_reshapes = true};
};

const auto rules = xq::gradient_rules::of<plain>();
