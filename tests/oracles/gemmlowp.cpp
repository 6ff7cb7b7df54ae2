// Double rounding and a whole fully connected layer against gemmlowp. With a file's name, records cases there instead.
#include <gemmlowp/public/gemmlowp.h>

#include <cstdint>
#include <cstdio>
#include <fstream>
#include <tuple>
#include <vector>
#include <xquant/kernels/convolution.hpp>

#include "../support/values.hpp"

namespace {

using stage = gemmlowp::OutputStageScaleInt32ByFixedPointAndExponent;

struct sample {
    std::int32_t sum;
    xq::fixed_multiplier factor;

    // Ties of either rounding, the ends of int32, and sums of every size.
    explicit sample(test::random_generator& rng) {
        const std::int32_t values[]{1 << 30, INT32_MAX, 3 << 29, rng.between(1 << 30, INT32_MAX)};
        factor = {values[rng.below(2) == 0 ? 3 : rng.below(3)], rng.between(-31, rng.below(4) == 0 ? 30 : 0)};
        const std::int32_t near_tie =
            rng.between(-60, 60) * (1 << std::clamp(-factor.shift, 0, 24)) + rng.between(-2, 2);
        const std::int32_t any = rng.between(0, INT32_MAX - 1) >> rng.below(31);
        const std::int32_t sums[]{near_tie, near_tie, near_tie, any, -any, rng.below(2) == 0 ? INT32_MIN : INT32_MAX};
        sum = sums[rng.below(6)];
    }

    [[nodiscard]] std::int32_t by_gemmlowp() const {
        using buffer = gemmlowp::RegisterBuffer<std::int32_t, 1>;
        const stage scale{factor.value, factor.shift, 0};
        return gemmlowp::OutputStageEvalBufferImpl<stage, buffer>{scale}.Eval(buffer{{sum}}).reg[0];
    }
};

bool layers_agree(test::random_generator& rng) {
    const int rows = rng.between(1, 40);
    const int depth = rng.between(1, 300);
    const int outputs = rng.between(1, 100);
    const auto codes = [&rng](int count) {
        std::vector<std::uint8_t> made(static_cast<std::size_t>(count));
        for (std::uint8_t& code : made) code = static_cast<std::uint8_t>(rng.below(256));
        return made;
    };
    const std::vector<std::uint8_t> x = codes(rows * depth);
    const std::vector<std::uint8_t> w = codes(outputs * depth);
    const xq::activation input{xq::integer_type::uint8, 1, rng.between(0, 255)};
    const xq::activation output{xq::integer_type::uint8, 1, rng.between(0, 255)};
    const std::int32_t weight_zero[]{rng.between(-1, 1) * 9};
    const xq::fixed_multiplier factor[]{{rng.between(1 << 30, INT32_MAX), rng.between(-13, -7)}};

    using gemmlowp::MapOrder;
    std::vector<std::uint8_t> theirs = codes(rows * outputs);
    gemmlowp::MatrixMap<std::uint8_t, MapOrder::ColMajor> result{theirs.data(), outputs, rows};
    gemmlowp::GemmContext context;
    gemmlowp::GemmWithOutputPipeline<std::uint8_t, std::uint8_t, gemmlowp::DefaultL8R8BitDepthParams>(
        &context, gemmlowp::MatrixMap<const std::uint8_t, MapOrder::RowMajor>{w.data(), outputs, depth},
        gemmlowp::MatrixMap<const std::uint8_t, MapOrder::ColMajor>{x.data(), depth, rows}, &result,
        -128 - weight_zero[0], -input.zero_point,
        std::tuple{stage{factor[0].value, factor[0].shift, output.zero_point},
                   gemmlowp::OutputStageSaturatingCastToUint8{}});

    std::vector<std::int8_t> with_sign;
    for (const std::uint8_t code : w) with_sign.push_back(static_cast<std::int8_t>(code - 128));
    const xq::integer_weights weights{
        .codes = with_sign, .shape = {outputs, depth}, .multipliers = factor, .zero_points = weight_zero};
    auto plan = xq::plan_fully_connected<xq::double_rounding>({rows, depth}, input, weights, output).value();
    std::vector<std::uint8_t> plain(theirs.size());
    std::vector<std::uint8_t> fast(theirs.size());
    std::vector<std::byte> packed(plan.packed_bytes());
    std::vector<std::byte> scratch(plan.scratch_bytes());
    return plan.run(x, plain).ok() && plan.pack(packed).ok() && plan.run(x, fast, scratch).ok() && plain == theirs &&
           fast == theirs;
}

bool record(const char* path) {
    test::random_generator rng{1};
    std::ofstream file{path};
    file << "# Recorded by gemmlowp.cpp: a sum, a multiplier's value and shift, and gemmlowp's result.\n";
    for (int i = 0; i < 400; ++i) {
        const sample next{rng};
        file << next.sum << ' ' << next.factor.value << ' ' << next.factor.shift << ' ' << next.by_gemmlowp() << '\n';
    }
    return file.flush().good();
}

}  // namespace

int main(int argc, char** argv) {
    if (argc > 1) return record(argv[1]) ? 0 : 1;
    test::random_generator rng{2};
    int values = 0;
    int layers = 0;
    for (int i = 0; i < 20'000'000; ++i) {
        const sample next{rng};
        if (xq::requantize<xq::double_rounding>(next.sum, next.factor) != next.by_gemmlowp()) ++values;
    }
    for (int i = 0; i < 300; ++i) layers += layers_agree(rng) ? 0 : 1;
    std::printf("%d values and %d layers differ from gemmlowp's on %s\n", values, layers, xq::kernel_isa_name());
    return values + layers == 0 ? 0 : 1;
}
