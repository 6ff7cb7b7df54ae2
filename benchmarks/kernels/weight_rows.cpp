// The rows of the products with compressed weights, and xquant's column in them.
#include <xquant/freestanding.hpp>

#include <algorithm>
#include <memory>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

#include "kernel_rows.hpp"
#include "weight_task.hpp"

namespace bench::weight_rows {
namespace {

constexpr std::size_t depth = 4096;
constexpr std::size_t bytes_in_memory = 145'000'000;
constexpr std::size_t distinct_rows = 251;

void succeed(const xq::status& outcome) {
    if (!outcome.ok()) throw std::runtime_error{outcome.message()};
}

// Starts on a cache line.
class lines {
public:
    explicit lines(std::size_t bytes) : lines_((bytes + sizeof(line) - 1) / sizeof(line)), size_{bytes} {}

    [[nodiscard]] std::span<std::byte> bytes() { return std::as_writable_bytes(std::span{lines_}).first(size_); }

private:
    struct alignas(64) line {
        std::byte bytes[64];
    };
    std::vector<line> lines_;
    std::size_t size_;
};

std::vector<float> gaussian(std::size_t count, unsigned seed) {
    std::mt19937 random{seed};
    std::normal_distribution<float> normal;
    std::vector<float> values(count);
    std::ranges::generate(values, [&] { return normal(random); });
    return values;
}

// The same few rows come again and again, which spares the reference most of its work.
template <class Format>
struct stored_task : weight_task {
    stored_task(const weight_task& kind, std::size_t outputs)
        : weight_task{kind},
          stored{xq::compressed_bytes<Format>({outputs, depth})},
          results(x_rows * outputs),
          wanted(x_rows * outputs) {
        rows = outputs;
        columns = depth;
        operations_each = x_rows == 1 ? 1 : 2 * x_rows;
        x = gaussian(x_rows * depth, 2);
        input = stored.bytes();
        output = std::as_writable_bytes(std::span{results});
        expected = std::as_bytes(std::span{wanted});

        const xq::shape distinct{distinct_rows, depth};
        std::vector<float> w = gaussian(distinct.size(), 1);
        succeed(xq::compress_into<Format>(xq::view{w, distinct}, stored.bytes()));
        succeed(xq::decompress(xq::quantized_view<Format>{input, distinct}, w));
        for (std::size_t n = distinct_rows; n < rows; ++n)
            std::copy_n(&input[n % distinct_rows * row_bytes()], row_bytes(), &stored.bytes()[n * row_bytes()]);
        for (std::size_t i = 0; i < wanted.size(); ++i) {
            const std::size_t n = i % rows;
            const float* const row = &x[i / rows * depth];
            wanted[i] = n < distinct_rows ? static_cast<float>(std::inner_product(row, row + depth, &w[n * depth], 0.0))
                                          : wanted[i - distinct_rows];
        }
    }

    lines stored;
    std::vector<float> results;
    std::vector<float> wanted;
};

template <class Weights>
implementation multiplying(const weight_task& t, const Weights& w, const std::shared_ptr<lines>& kept) {
    const xq::shape shape{t.x_rows, t.columns};
    const auto codes = std::make_shared<lines>(xq::compressed_bytes<xq::ggml::q8_0>(shape));
    const auto scratch = std::make_shared<lines>(xq::matmul_scratch_bytes(shape));
    return t.checked([&t, w, kept, shape, codes, scratch] {
        const auto multiply = [&](const auto& x) {
            const std::span y = t.output_as<float>();
            succeed(t.x_rows == 1 ? xq::matvec(w, x, y) : xq::matmul(w, x, y, scratch->bytes()));
        };
        if (t.exact) {
            multiply(xq::view{t.x, shape});
        } else {
            succeed(xq::compress_into<xq::ggml::q8_0>(xq::view{t.x, shape}, codes->bytes()));
            multiply(xq::quantized_view<xq::ggml::q8_0>{codes->bytes(), shape});
        }
    });
}

template <class Format>
void enter(const task& given, std::vector<implementation>& field) {
    const auto& t = static_cast<const weight_task&>(given);
    const xq::quantized_view<Format> w{t.input, {t.rows, t.columns}};
    if (!t.repacked) {
        field = {multiplying(t, w, nullptr)};
        return;
    }
    const auto bytes = std::make_shared<lines>(xq::repacked_bytes<Format>(w.shape()));
    field = {multiplying(t, xq::repack(w, bytes->bytes()).value(), bytes)};
}

// Asks for memory as xquant does, which can beat the other plain loops: every line, and some of each page earlier.
std::uint64_t sum_with_pages_ahead(std::span<const std::byte> input) {
    constexpr std::size_t stretch = 2304;
    using line = std::uint64_t __attribute__((vector_size(64), may_alias));
    line sums{};
    for (std::size_t first = 0; first < input.size(); first += stretch) {
        __builtin_prefetch(&input[std::min(first + 40960, input.size() - 1)], 0, 2);
        const bool is_near_end = first + stretch + 8192 > input.size();
        for (std::size_t at = first; at < std::min(first + stretch, input.size()); at += sizeof(line)) {
            __builtin_prefetch(&input[is_near_end ? at : at + 8192]);
            sums += *reinterpret_cast<const line*>(&input[at]);
        }
    }
    return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7];
}

void enter_limits(const task& t, std::vector<implementation>& field) {
    enter_read_limit(t, field);
    const auto sum = std::make_shared<std::uint64_t>();
    const auto is_right = [&t, sum] {
        const std::span words = t.input_as<std::uint64_t>();
        return *sum == std::accumulate(words.begin(), words.end(), std::uint64_t{0});
    };
    field.push_back({[&t, sum] { *sum = sum_with_pages_ahead(t.input); }, is_right, "pg"});
}

// One row of activations meets weights from memory, and many meet a square matrix.
template <class Format>
kernel_row row_of(const std::string& format, const weight_task& kind, const std::vector<target>& targets) {
    const bool is_matvec = kind.x_rows == 1;
    const std::size_t outputs = is_matvec ? bytes_in_memory / xq::compressed_bytes<Format>({64, depth}) * 64 : depth;
    return {.name = (is_matvec ? "matvec " + format : "matmul " + format + " x" + std::to_string(kind.x_rows)) +
                    (kind.repacked ? " repacked" : "") + (kind.exact ? " f32" : ""),
            .where = is_matvec ? residence::memory : residence::cache,
            .targets = targets,
            .prepare = [kind, outputs] { return std::make_shared<stored_task<Format>>(kind, outputs); },
            .enter_xquant = enter<Format>,
            .enter_limit = is_matvec ? enter_limits : nullptr,
            .peer_entry = "enter_weight_peer"};
}

weight_task kind_of(weight_format weights, std::size_t x_rows, bool repacked, bool exact = false) {
    weight_task kind;
    kind.weights = weights;
    kind.x_rows = x_rows;
    kind.repacked = repacked;
    kind.exact = exact;
    return kind;
}

}  // namespace
}  // namespace bench::weight_rows

void bench::add_weight_rows(std::vector<kernel_row>& rows) {
    using rival::best_peer, rival::ggml, rival::limit, rival::onnxruntime, weight_rows::kind_of, weight_rows::row_of;
    using enum weight_format;
    namespace formats = xq::ggml;
    rows.insert(rows.end(), {row_of<formats::q4_0>("q4_0", kind_of(q4_0, 1, false), {{ggml, 0, 1.8}, {limit}}),
                             row_of<formats::q4_0>("q4_0", kind_of(q4_0, 1, true),
                                                   {{onnxruntime, 0, 1.5}, {ggml}, {limit, 0, 0.9}}),
                             row_of<formats::q4_0>("q4_0", kind_of(q4_0, 1, true, true), {{onnxruntime}, {limit}}),
                             row_of<formats::q8_0>("q8_0", kind_of(q8_0, 1, false), {{best_peer, 0, 1.3}, {limit}}),
                             row_of<formats::q8_0>("q8_0", kind_of(q8_0, 1, true), {{best_peer, 0, 1.3}, {limit}}),
                             row_of<formats::q4_k>("q4_k", kind_of(q4_k, 1, false), {{best_peer, 0, 1.3}, {limit}}),
                             row_of<formats::q4_k>("q4_k", kind_of(q4_k, 1, true), {{best_peer, 0, 1.3}, {limit}}),
                             row_of<formats::q4_0>("q4_0", kind_of(q4_0, 128, true), {{best_peer, 1}}),
                             row_of<formats::q4_0>("q4_0", kind_of(q4_0, 128, true, true), {{onnxruntime}})});
}
