// What the loops may assume of the library's own policies. These are not members, which a user's policy would inherit.
#pragma once

namespace xq::detail {

struct policy_traits {
    // Its functions are templates over lanes. Other policies run a value at a time.
    bool takes_lanes = false;
    // A rule that is given the range -max|x| to max|x|, which takes half the work to find.
    bool reads_magnitude_only = false;
    // A rule whose results are not rounded or raised: their type holds them.
    bool is_final = false;
};

template <class Policy>
inline constexpr policy_traits traits_of{};

template <class Policy>
concept takes_lanes = traits_of<Policy>.takes_lanes;
template <class Rule>
concept reads_magnitude_only = traits_of<Rule>.reads_magnitude_only;
template <class Rule>
concept is_final = traits_of<Rule>.is_final;

}  // namespace xq::detail
