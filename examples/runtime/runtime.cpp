// A small runtime of one's own: a stack of 4-bit linear layers, in its own memory and on its own threads. CMake builds
// it with xquant_enable_dispatch(... KERNELS), so it picks its instruction set when it runs.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <deque>
#include <exception>
#include <functional>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>
#include <xquant/freestanding.hpp>

#include "../thread_pool.hpp"

namespace runtime {
namespace {

using weights = xq::scheme<xq::symmetric, xq::ints<4>, xq::per_group<32>, xq::scale_as<xq::f16>>;
using activations = xq::scheme<xq::symmetric, xq::ints<8>, xq::per_group<32>>;  // a row's last group may be short

using floats = std::vector<float>;
using bytes = std::vector<std::byte>;

struct matrix {
    xq::shape shape;
    floats values;
};

void require(const xq::status& outcome) {
    if (!outcome.ok()) throw std::runtime_error{outcome.message()};
}

// xquant starts no threads: each of its calls covers the part that it is given.
class team {
public:
    explicit team(std::size_t threads) : outcomes_(threads) {}

    void share(const std::function<xq::status(xq::part)>& work) {
        const std::size_t parts = outcomes_.size();
        std::atomic<std::size_t> next{0};
        pool_.run(parts, [&] {
            for (std::size_t index = next++; index < parts; index = next++) outcomes_[index] = work({index, parts});
        });
        for (const xq::status outcome : outcomes_) require(outcome);
    }

private:
    std::vector<xq::status> outcomes_;
    examples::thread_pool pool_;
};

class linear_layer {
public:
    // `w` has a row for each output.
    linear_layer(const matrix& w, team& workers)
        : memory_(xq::repacked_bytes<weights>(w.shape)), weights_{load(w, memory_, workers)} {}
    linear_layer(const linear_layer&) = delete;
    linear_layer& operator=(const linear_layer&) = delete;
    ~linear_layer() = default;

    matrix operator()(const matrix& x, team& workers, std::vector<bytes>& scratch) const {
        bytes codes(xq::compressed_bytes<activations>(x.shape));
        require(xq::compress_into<activations>(xq::view{x.values, x.shape}, codes));
        const xq::quantized_view<activations> x8{codes, x.shape};

        const xq::shape shape{x.shape[0], weights_.shape()[0]};
        matrix y{shape, floats(shape.size())};
        for (bytes& each : scratch) each.resize(xq::matmul_scratch_bytes(x.shape));
        workers.share([&](xq::part mine) { return xq::matmul(weights_, x8, y.values, scratch[mine.index], mine); });
        return y;
    }

private:
    static xq::repacked_view<weights> load(const matrix& w, bytes& memory, team& workers) {
        bytes compressed(xq::compressed_bytes<weights>(w.shape));
        const xq::view values{w.values, w.shape};
        workers.share([&](xq::part mine) { return xq::compress_into<weights>(values, compressed, mine); });
        auto repacked = xq::repack(xq::quantized_view<weights>{compressed, w.shape}, memory);
        require(repacked.status());
        return repacked.value();
    }

    bytes memory_;
    xq::repacked_view<weights> weights_;  // points into memory_
};

void rectify(matrix& x) {
    for (float& value : x.values) value = std::max(value, 0.0F);
}

matrix run_in_4_bits(const std::vector<matrix>& model, matrix x, std::size_t threads) {
    team workers{threads};
    std::vector<bytes> scratch(threads);
    std::deque<linear_layer> layers;
    for (const matrix& w : model) layers.emplace_back(w, workers);
    for (const linear_layer& layer : layers) {
        rectify(x);
        x = layer(x, workers, scratch);
    }
    return x;
}

matrix run_in_floats(const std::vector<matrix>& model, matrix x) {
    for (const matrix& w : model) {
        rectify(x);
        matrix y{{x.shape[0], w.shape[0]}, {}};
        for (std::size_t i = 0; i < y.shape.size(); ++i) {
            const float* const row = &x.values[i / w.shape[0] * w.shape[1]];
            y.values.push_back(std::inner_product(row, row + w.shape[1], &w.values[i % w.shape[0] * w.shape[1]], 0.0F));
        }
        x = y;
    }
    return x;
}

matrix random_matrix(const xq::shape& shape, std::mt19937& random) {
    std::normal_distribution<float> normal{0, std::sqrt(2 / static_cast<float>(shape[1]))};
    matrix made{shape, floats(shape.size())};
    std::ranges::generate(made.values, [&] { return normal(random); });
    return made;
}

double cosine(const floats& a, const floats& b) {
    const auto dot = [](const floats& u, const floats& v) {
        return std::inner_product(u.begin(), u.end(), v.begin(), 0.0);
    };
    return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
}

bool run_and_check() {
    std::mt19937 random{1};
    const std::vector model{random_matrix({1024, 512}, random), random_matrix({172, 1024}, random),
                            random_matrix({64, 172}, random), random_matrix({33, 64}, random)};
    bool all_right = true;
    for (const int batch : {1, 9}) {
        const matrix x = random_matrix({batch, 512}, random);
        const matrix y = run_in_4_bits(model, x, 4);
        const bool is_same = y.values == run_in_4_bits(model, x, 1).values;
        const double likeness = cosine(y.values, run_in_floats(model, x).values);
        std::printf("batch of %d on %s: cosine to the float model %.3f; 4 threads and 1 %s\n", batch,
                    xq::kernel_isa_name(), likeness, is_same ? "agree" : "DIFFER");
        all_right = all_right && is_same && likeness > 0.95;
    }
    return all_right;
}

}  // namespace
}  // namespace runtime

int main() {
    try {
        return runtime::run_and_check() ? 0 : 1;
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "xquant_runtime: %s\n", failure.what());
        return 1;
    }
}
