#include "workload.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "scalar.hpp"
#include "value_types.hpp"

namespace bench {
namespace {

// Appends fields of any width, lowest bits first.
class bit_writer {
public:
    explicit bit_writer(std::byte* out) : out_{out} {}

    void put(std::int32_t value, int bits) {
        pending_ |= (static_cast<std::uint32_t>(value) & ((1U << bits) - 1)) << count_;
        for (count_ += bits; count_ >= 8; count_ -= 8, pending_ >>= 8) *out_++ = static_cast<std::byte>(pending_);
    }

    std::byte* finish() {
        put(0, (8 - count_) % 8);
        return out_;
    }

private:
    std::byte* out_;
    std::uint32_t pending_ = 0;
    int count_ = 0;
};

std::size_t tile_count(std::size_t extent, std::size_t tile_extent) {
    return tile_extent == tile::whole ? 1 : (extent + tile_extent - 1) / tile_extent;
}

std::size_t tile_index(std::size_t index, std::size_t tile_extent) { return tile_count(index + 1, tile_extent) - 1; }

std::size_t bytes_of_a_code(const scheme& format) { return format.bits <= 8 ? 1 : 2; }

}  // namespace

workload::buffer::buffer(std::size_t bytes) : bytes_{static_cast<std::byte*>(::operator new(bytes, page))} {
    std::ranges::fill(first(bytes), std::byte{1});
}

workload::workload(std::size_t rows, std::size_t columns)
    : rows_{rows},
      columns_{columns},
      gaussian_(rows * columns),
      values_{4 * rows * columns},
      codes_{2 * rows * columns},
      compressed_{4 * rows * columns},
      restored_{4 * rows * columns},
      output_{4 * rows * columns} {
    std::mt19937 random{static_cast<std::mt19937::result_type>(rows)};
    std::normal_distribution<float> normal;
    std::ranges::generate(gaussian_, [&] { return normal(random); });
}

// Calls visit(element, tile) in element order.
template <class Visit>
void workload::for_each_element(tile granularity, Visit visit) const {
    std::vector<std::size_t> tile_of_column(columns_);
    for (std::size_t column = 0; column < columns_; ++column) {
        tile_of_column[column] = tile_index(column, granularity.columns);
    }
    for (std::size_t row = 0; row < rows_; ++row) {
        const std::size_t first = tile_index(row, granularity.rows) * tile_count(columns_, granularity.columns);
        for (std::size_t column = 0; column < columns_; ++column) {
            visit((row * columns_) + column, first + tile_of_column[column]);
        }
    }
}

template <class Value>
void workload::choose_params(const scheme& format) {
    const auto* values = reinterpret_cast<const Value*>(values_.data());
    const std::size_t tiles =
        tile_count(rows_, format.granularity.rows) * tile_count(columns_, format.granularity.columns);
    std::vector<float> lows(tiles);
    std::vector<float> highs(tiles);
    for_each_element(format.granularity, [&](std::size_t i, std::size_t t) {
        lows[t] = std::min(lows[t], static_cast<float>(values[i]));
        highs[t] = std::max(highs[t], static_cast<float>(values[i]));
    });
    range_ = {std::ranges::min(lows), std::ranges::max(highs)};

    const auto q_max = static_cast<float>(format.q_max());
    scales_.resize(tiles);
    zero_points_.resize(format.asymmetric ? tiles : 0);
    for (std::size_t t = 0; t < tiles; ++t) {
        scales_[t] = (format.asymmetric ? highs[t] - lows[t] : std::max(highs[t], -lows[t])) / q_max;
        if (format.asymmetric) zero_points_[t] = static_cast<std::int32_t>(std::nearbyint(-lows[t] / scales_[t]));
    }
}

template <class Value>
void workload::run_reference(const scheme& format) {
    auto* values = reinterpret_cast<Value*>(values_.data());
    auto* restored = reinterpret_cast<Value*>(restored_.data());
    std::ranges::transform(gaussian_, values, [](float x) { return static_cast<Value>(x); });
    choose_params<Value>(format);

    bit_writer unpacked{codes_.data()};
    bit_writer packed{compressed_.data()};
    for_each_element(format.granularity, [&](std::size_t i, std::size_t t) {
        const std::int32_t zero_point = format.asymmetric ? zero_points_[t] : 0;
        const auto steps = static_cast<std::int32_t>(std::nearbyint(static_cast<float>(values[i]) / scales_[t]));
        const std::int32_t code = std::clamp(steps + zero_point, format.q_min(), format.q_max());
        unpacked.put(code, 8 * static_cast<int>(bytes_of_a_code(format)));
        packed.put(code, format.bits);
        restored[i] = static_cast<Value>(static_cast<float>(code - zero_point) * scales_[t]);
    });
    code_bytes_ = static_cast<std::size_t>(packed.finish() - compressed_.data());

    bit_writer zero_points{std::ranges::copy(std::as_bytes(std::span{scales_}), packed.finish()).out};
    for (const std::int32_t zero_point : zero_points_) zero_points.put(zero_point, format.bits);
    compressed_bytes_ = static_cast<std::size_t>(zero_points.finish() - compressed_.data());
}

void workload::run_scalar_xquant(const scheme& format) {
    const std::size_t size = gaussian_.size();
    std::ranges::copy(std::as_bytes(std::span{gaussian_}), values_.data());
    code_bytes_ = size * static_cast<std::size_t>(format.bits) / 8;
    compressed_bytes_ = scalar_round_trip(format.named, gaussian_, columns_, compressed_.first(4 * size),
                                          {reinterpret_cast<float*>(restored_.data()), size});
}

// At most 4096 bins, of the narrowest power of two, with an edge at zero.
void workload::count_into_bins() {
    const auto bin_of = [&](float x) { return static_cast<std::int32_t>(std::abs(x) / bin_width_) ^ (x < 0 ? -1 : 0); };
    bin_width_ = 0x1p-20F;
    while (bin_of(range_.back()) - bin_of(range_.front()) >= 4096) bin_width_ *= 2;
    bins_below_zero_ = -bin_of(range_.front());
    const auto place_of = [&](float x) { return static_cast<std::size_t>(std::int64_t{bin_of(x)} + bins_below_zero_); };
    bin_counts_.assign(place_of(range_.back()) + 1, 0);
    for (const float x : gaussian_) ++bin_counts_[place_of(x)];
}

task workload::prepare(const job& wanted) {
    if (!prepared_ || prepared_->format != wanted.format || prepared_->values != wanted.values) {
        if (wanted.format.named.empty())
            with_value_type(wanted.values, [&]<class Value>(Value) { run_reference<Value>(wanted.format); });
        else
            run_scalar_xquant(wanted.format);
        prepared_ = wanted;
    }

    const std::size_t value_bytes = gaussian_.size() * (wanted.values == value_type::f32 ? 4 : 2);
    const auto values = values_.first(value_bytes);
    const auto restored = restored_.first(value_bytes);
    const auto codes = codes_.first(gaussian_.size() * bytes_of_a_code(wanted.format));
    const auto compressed = compressed_.first(compressed_bytes_);
    const auto from_to = [&](std::span<const std::byte> input, std::span<const std::byte> expected) {
        return task{wanted,  rows_, columns_, scales_, zero_points_, code_bytes_, input, output_.first(expected.size()),
                    expected};
    };
    switch (wanted.work) {
        case operation::min_max:
            return from_to(values, std::as_bytes(std::span{range_}));
        case operation::histogram: {
            count_into_bins();
            task counting = from_to(values, std::as_bytes(std::span{bin_counts_}));
            counting.scales = {&bin_width_, 1};
            counting.zero_points = {&bins_below_zero_, 1};
            return counting;
        }
        case operation::fake_quantize:
            return from_to(values, restored);
        case operation::quantize:
            return from_to(values, codes);
        case operation::dequantize:
            return from_to(codes, restored);
        case operation::compress:
            return from_to(values, compressed);
        case operation::decompress:
            break;
    }
    return from_to(compressed, restored);
}

}  // namespace bench
