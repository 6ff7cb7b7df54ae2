// Seeded inputs, and comparison by bits.
#pragma once

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

namespace test {

inline constexpr float nan = std::numeric_limits<float>::quiet_NaN();
inline constexpr float infinity = std::numeric_limits<float>::infinity();

// The standard's distributions differ between libraries; this does not.
class random_generator {
public:
    explicit random_generator(std::uint64_t seed) : state_{seed} {}

    std::size_t below(std::size_t count) {
        state_ = state_ * 6364136223846793005 + 1442695040888963407;
        return static_cast<std::size_t>((state_ >> 33) % count);
    }
    int between(int least, int most) {
        return least + static_cast<int>(below(static_cast<std::size_t>(most - least) + 1));
    }

    // Bell-shaped, within ±4.
    float next_normal() {
        int sum = 0;
        for (int i = 0; i < 4; ++i) sum += between(-(1 << 20), 1 << 20);
        return static_cast<float>(sum) * 0x1p-20F;
    }

private:
    std::uint64_t state_;
};

inline std::vector<float> make_normal_values(std::size_t count, std::uint64_t seed = 1) {
    random_generator rng{seed};
    std::vector<float> values(count);
    for (float& value : values) value = rng.next_normal();
    return values;
}

// Halfway between two codes, or up to two floats from there.
inline float near_a_tie(random_generator& rng, float scale, int reach) {
    const float tie = (static_cast<float>(rng.between(-reach, reach)) + 0.5F) * scale;
    return std::bit_cast<float>(std::bit_cast<std::int32_t>(tie) + rng.between(-2, 2));
}

inline float extreme(random_generator& rng) {
    constexpr float extremes[]{nan,  -nan,  infinity, -infinity, FLT_MAX, -FLT_MAX,
                               0.0F, -0.0F, 1e-42F,   -1e-42F,   3e9F,    -3e9F};
    return extremes[rng.below(std::size(extremes))];
}

// The index of the first difference, or the size.
template <class A, class B>
std::size_t same_bits_up_to(const A& a, const B& b) {
    static_assert(sizeof a[0] == sizeof b[0]);
    const std::size_t count = std::min<std::size_t>(a.size(), b.size());
    std::size_t i = 0;
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bits are what is compared
    while (i < count && std::memcmp(&a[i], &b[i], sizeof a[i]) == 0) ++i;
    return i;
}

template <class A, class B>
bool same_bits(const A& a, const B& b) {
    return a.size() == b.size() && same_bits_up_to(a, b) == a.size();
}

}  // namespace test
