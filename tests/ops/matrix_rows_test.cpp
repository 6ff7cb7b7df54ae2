// Matrix products, normalizations and softmax, against their definitions.
#include <doctest/doctest.h>

#include <cmath>
#include <vector>

#include "ops/float_layers.hpp"
#include "xquant/ops/matmul.hpp"
#include "xquant/ops/normalization.hpp"
#include "xquant/ops/softmax.hpp"

namespace matrix_rows_test {

namespace ops = xq::ops;
using float_layers::at, float_layers::next_normal, float_layers::check_close, float_layers::doubles,
    float_layers::is_refused, float_layers::result_of, float_layers::results_of;
using std::size_t;

TEST_CASE("MatMul broadcasts its batches, and takes vectors and empty matrices") {
    const xq::tensor a = next_normal({2, 1, 3, 5});
    const xq::tensor b = next_normal({3, 5, 4}, 2);
    doubles wanted(2 * 3 * 3 * 4);
    for (size_t i = 0; i < wanted.size() * 5; ++i) {
        const size_t y = i / 5;
        wanted[y] += at(a, (y / 36 * 3 + y / 4 % 3) * 5 + i % 5) * at(b, (y / 12 % 3 * 5 + i % 5) * 4 + y % 4);
    }
    check_close(result_of(ops::matmul{}, {a, b}), wanted);
    CHECK(result_of(ops::matmul{}, {next_normal({5}), b}).shape() == xq::shape{3, 4});
    CHECK(result_of(ops::matmul{}, {a, next_normal({5})}).shape() == xq::shape{2, 1, 3});
    CHECK(result_of(ops::matmul{}, {next_normal({2, 4}), next_normal({4, 0})}).shape() == xq::shape{2, 0});
    check_close(result_of(ops::matmul{}, {next_normal({2, 0}), next_normal({0, 3})}), doubles(6), 0);
    CHECK(is_refused(ops::matmul{}, {a, a}, "inner dimensions"));
    CHECK(is_refused(ops::matmul{}, {next_normal({2, 1, 5}), b}, "do not broadcast"));
    CHECK(is_refused(ops::matmul{}, {next_normal({}), b}, "scalar"));
}

TEST_CASE("Gemm transposes, scales and adds any third input that broadcasts") {
    const xq::shape thirds[]{{}, {70}, {3, 1}, {3, 70}, {1, 70}};
    for (size_t round = 0; round < 10; ++round) {
        const ops::gemm op{0.5F, round < 5 ? 1 : 2.0F, round % 2 == 1, round % 4 >= 2};
        const xq::tensor a = next_normal(op.trans_a ? xq::shape{6, 3} : xq::shape{3, 6});
        const xq::tensor b = next_normal(op.trans_b ? xq::shape{70, 6} : xq::shape{6, 70}, 2);
        const xq::tensor c = next_normal(thirds[round % 5], 3);
        doubles wanted(3 * 70);
        for (size_t y = 0; y < wanted.size(); ++y) {
            wanted[y] = op.beta * at(c, c.size() == 3 ? y / 70 : y % c.size());
            for (size_t k = 0; k < 6; ++k) {
                wanted[y] += 0.5 * at(a, op.trans_a ? k * 3 + y / 70 : y / 70 * 6 + k) *
                             at(b, op.trans_b ? y % 70 * 6 + k : k * 70 + y % 70);
            }
        }
        check_close(result_of(op, {a, b, c}), wanted);
    }
    CHECK(
        is_refused(ops::gemm{}, {next_normal({1, 2}), next_normal({2, 3}), next_normal({2, 3})}, "does not broadcast"));
}

TEST_CASE("softmax runs along one axis, or over the last few as it once did") {
    const xq::tensor x = next_normal({2, 3, 70});
    for (const bool flattens : {false, true}) {
        const auto row_of = [&](size_t i) { return i / 210 * 70 + (flattens ? 0 : i % 70); };
        doubles sums(2 * 70);
        for (size_t i = 0; i < x.size(); ++i) sums[row_of(i)] += std::exp(at(x, i));
        doubles shares;
        doubles logarithms;
        for (size_t i = 0; i < x.size(); ++i) {
            shares.push_back(std::exp(at(x, i)) / sums[row_of(i)]);
            logarithms.push_back(std::log(shares.back()));
        }
        check_close(result_of(ops::softmax{1, flattens}, {x}), shares, 1e-6);
        check_close(result_of(ops::log_softmax{-2, flattens}, {x}), logarithms, 1e-5);
    }
    CHECK(is_refused(ops::softmax{3}, {x}, "no axis 3"));
}

TEST_CASE("a layer normalization broadcasts its scale and bias") {
    const xq::tensor x = next_normal({3, 2, 5});
    const xq::tensor scale = next_normal({5}, 2);
    const xq::tensor bias = next_normal({3, 1, 1}, 3);
    doubles means(3);
    doubles variances(3, 1e-5);
    doubles wanted;
    for (size_t i = 0; i < 30; ++i) means[i / 10] += at(x, i) / 10;
    for (size_t i = 0; i < 30; ++i) variances[i / 10] += std::pow(at(x, i) - means[i / 10], 2) / 10;
    for (size_t i = 0; i < 30; ++i)
        wanted.push_back((at(x, i) - means[i / 10]) / std::sqrt(variances[i / 10]) * at(scale, i % 5) +
                         at(bias, i / 10));
    const auto found = results_of(ops::layer_normalization{.axis = 1}, {x, scale, bias}, 2);
    check_close(found[0], wanted, 1e-5);
    check_close(found[1], means, 1e-6);
    CHECK(is_refused(ops::layer_normalization{}, {x, next_normal({4})}, "does not broadcast"));
}

TEST_CASE("a batch normalization in training uses the batch's statistics") {
    const xq::tensor x = next_normal({4, 2, 3});
    const xq::tensor ones = xq::tensor::copy_of(std::vector<float>{1, 1});
    doubles means(2);
    doubles variances(2);
    doubles wanted;
    for (size_t i = 0; i < 24; ++i) means[i / 3 % 2] += at(x, i) / 12;
    for (size_t i = 0; i < 24; ++i) variances[i / 3 % 2] += std::pow(at(x, i) - means[i / 3 % 2], 2) / 12;
    for (size_t i = 0; i < 24; ++i)
        wanted.push_back((at(x, i) - means[i / 3 % 2]) / std::sqrt(variances[i / 3 % 2]) + 1);
    const auto found = results_of(ops::batch_normalization{0, 0.5F, true}, {x, ones, ones, ones, ones}, 3);
    check_close(found[0], wanted, 1e-5);
    check_close(found[1], {(means[0] + 1) / 2, (means[1] + 1) / 2}, 1e-6);
    check_close(found[2], {(variances[0] + 1) / 2, (variances[1] + 1) / 2}, 1e-6);
    check_close(result_of(ops::batch_normalization{0}, {ones.reshaped({1, 2}), ones, ones, ones, ones}), {1, 1}, 0);
    CHECK(is_refused(ops::batch_normalization{}, {x, ones, ones, next_normal({3}), ones}, "input 3 needs one value"));
}

}  // namespace matrix_rows_test
