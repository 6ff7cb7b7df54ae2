// The memory limit: plain vector loops that move a task's bytes and compute next to nothing.
#if defined(__SSE2__)
#include <immintrin.h>
#endif

#include <algorithm>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "task.hpp"

namespace bench {
namespace {

#if defined(__AVX512F__)
constexpr std::size_t vector_bytes = 64;
#elif defined(__AVX2__)
constexpr std::size_t vector_bytes = 32;
#else
constexpr std::size_t vector_bytes = 16;
#endif
constexpr std::size_t line_bytes = 64;
constexpr std::size_t prefetch_distance = 2048;

using word = std::uint64_t;
using lanes = word __attribute__((vector_size(vector_bytes), may_alias));
using bytes_in = std::span<const std::byte>;
using bytes_out = std::span<std::byte>;

struct habits {
    bool prefetch_input = false;
    bool prefetch_output = false;
    bool non_temporal = false;
    std::size_t streams = 1;  // distant parts that are walked side by side, to keep more requests in flight
};

lanes load(const std::byte* from) { return *reinterpret_cast<const lanes*>(from); }

template <bool NonTemporal>
void store(std::byte* to, lanes value) {
    if constexpr (NonTemporal) {
#if defined(__AVX512F__)
        _mm512_stream_si512(reinterpret_cast<__m512i*>(to), reinterpret_cast<__m512i>(value));
#elif defined(__AVX2__)
        _mm256_stream_si256(reinterpret_cast<__m256i*>(to), reinterpret_cast<__m256i>(value));
#elif defined(__SSE2__)
        _mm_stream_si128(reinterpret_cast<__m128i*>(to), reinterpret_cast<__m128i>(value));
#elif __has_builtin(__builtin_nontemporal_store)
        __builtin_nontemporal_store(value, reinterpret_cast<lanes*>(to));
#else
        *reinterpret_cast<lanes*>(to) = value;
#endif
    } else {
        *reinterpret_cast<lanes*>(to) = value;
    }
    asm volatile("" ::: "memory");  // keeps the stores in order, and the loop from becoming a call to memcpy
}

void finish_non_temporal_stores() {
#if defined(__SSE2__)
    _mm_sfence();
#endif
}

template <std::size_t Lines>
void prefetch(const std::byte* from) {
#pragma GCC unroll 32
    for (std::size_t line = 0; line < Lines; ++line) __builtin_prefetch(from + prefetch_distance + (line * line_bytes));
}

template <std::size_t Streams>
std::size_t step_at(std::size_t turn, std::size_t steps) {
    return (turn % Streams * (steps / Streams)) + (turn / Streams);
}

// Reads In cache lines for every Out that it writes. Narrowing adds neighbouring vectors, widening repeats them; both
// sides are walked in order.
template <std::size_t In, std::size_t Out, habits Habits>
void move(bytes_in input, bytes_out output) {
    constexpr std::size_t in_vectors = In * line_bytes / vector_bytes;
    constexpr std::size_t out_vectors = Out * line_bytes / vector_bytes;
    const std::size_t steps = output.size() / (Out * line_bytes);
    for (std::size_t turn = 0; turn < steps; ++turn) {
        const std::size_t step = step_at<Habits.streams>(turn, steps);
        const std::byte* from = input.data() + (step * In * line_bytes);
        std::byte* to = output.data() + (step * Out * line_bytes);
        if constexpr (Habits.prefetch_input) prefetch<In>(from);
        if constexpr (Habits.prefetch_output) prefetch<Out>(to);
#pragma GCC unroll 128
        for (std::size_t o = 0; o < out_vectors; ++o) {
            const std::size_t first = o * in_vectors / out_vectors;
            const std::size_t last = (o + 1) * in_vectors / out_vectors;
            lanes sum = load(from + (first * vector_bytes));
#pragma GCC unroll 32
            for (std::size_t i = first + 1; i < last; ++i) sum += load(from + (i * vector_bytes));
            store<Habits.non_temporal>(to + (o * vector_bytes), sum);
        }
    }
    if constexpr (Habits.non_temporal) finish_non_temporal_stores();
}

word plain_sum(bytes_in input) {
    word sum = 0;
    for (std::size_t i = 0; i + sizeof(word) <= input.size(); i += sizeof(word)) {
        word next = 0;
        std::memcpy(&next, &input[i], sizeof next);
        sum += next;
    }
    return sum;
}

template <bool Prefetch, std::size_t Streams = 1>
word read(bytes_in input) {
    constexpr std::size_t step = 4 * line_bytes;
    lanes even{};
    lanes odd{};
    const std::size_t steps = input.size() / (step * Streams) * Streams;
    for (std::size_t turn = 0; turn < steps; ++turn) {
        const std::byte* from = input.data() + (step_at<Streams>(turn, steps) * step);
        if constexpr (Prefetch) prefetch<step / line_bytes>(from);
        for (std::size_t i = 0; i < step; i += 2 * vector_bytes) {
            lanes a{};
            lanes b{};
            std::memcpy(&a, from + i, vector_bytes);  // parameters need not be aligned
            std::memcpy(&b, from + i + vector_bytes, vector_bytes);
            even += a;
            odd += b;
        }
    }
    word total = plain_sum(input.subspan(steps * step));
    for (std::size_t i = 0; i < vector_bytes / sizeof(word); ++i) total += even[i] + odd[i];
    return total;
}

// The values and the codes, which stream, and the parameters beside them.
struct traffic {
    bytes_in input;
    bytes_out output;
    bytes_in scales_read;
    bytes_in zero_points_read;
    bytes_out params_written;
};

traffic traffic_of(const task& t) {
    if (t.work == operation::compress) {
        return {t.input, t.output.first(t.code_bytes), {}, {}, t.output.subspan(t.code_bytes)};
    }
    if (t.work == operation::decompress)
        return {t.input.first(t.code_bytes), t.output, t.input.subspan(t.code_bytes), {}, {}};
    return {t.input, t.output, std::as_bytes(t.scales), std::as_bytes(t.zero_points), {}};
}

// Whether `move` left its output: narrowing keeps the sum, and widening repeats vectors.
bool was_moved(bytes_in input, bytes_in output) {
    if (input.size() >= output.size()) return plain_sum(input) == plain_sum(output);
    for (std::size_t o = 0; o < output.size() / vector_bytes; ++o) {
        const std::size_t i = o * input.size() / output.size();
        if (std::memcmp(&output[o * vector_bytes], &input[i * vector_bytes], vector_bytes) != 0) return false;
    }
    return true;
}

implementation mover(const traffic& bytes, void (*loop)(bytes_in, bytes_out), const char* variant) {
    const auto params_sum = std::make_shared<word>();
    return {[=] {
                *params_sum = read<false>(bytes.scales_read) + read<false>(bytes.zero_points_read);
                loop(bytes.input, bytes.output);
                std::ranges::fill(bytes.params_written, std::byte{1});
            },
            [=] {
                return was_moved(bytes.input, bytes.output) &&
                       *params_sum == plain_sum(bytes.scales_read) + plain_sum(bytes.zero_points_read) &&
                       std::ranges::all_of(bytes.params_written, [](std::byte b) { return b == std::byte{1}; });
            },
            variant};
}

template <std::size_t In, std::size_t Out>
bool enter_if_ratio(const traffic& bytes, std::vector<implementation>& field) {
    if (bytes.input.size() * Out != bytes.output.size() * In || bytes.input.size() % (4 * In * line_bytes) != 0) {
        return false;
    }
    field = {mover(bytes, move<In, Out, habits{}>, ""),
             mover(bytes, move<In, Out, habits{.prefetch_input = true}>, "p"),
             mover(bytes, move<In, Out, habits{.prefetch_input = true, .prefetch_output = true}>, "pp"),
             mover(bytes, move<In, Out, habits{.non_temporal = true}>, "n"),
             mover(bytes, move<In, Out, habits{.prefetch_input = true, .non_temporal = true}>, "pn"),
             mover(bytes, move<In, Out, habits{.non_temporal = true, .streams = 4}>, "n4")};
    return true;
}

template <std::size_t Wide, std::size_t... Narrow>
bool enter_if_any_ratio(const traffic& bytes, std::vector<implementation>& field) {
    return (... || (enter_if_ratio<Wide, Narrow>(bytes, field) || enter_if_ratio<Narrow, Wide>(bytes, field)));
}

implementation reader(bytes_in input, word (*loop)(bytes_in), const char* variant) {
    const auto sum = std::make_shared<word>();
    return {[=] { *sum = loop(input); }, [=] { return *sum == plain_sum(input); }, variant};
}

}  // namespace

void enter_read_limit(const task& t, std::vector<implementation>& field) {
    field = {reader(t.input, read<false>, ""), reader(t.input, read<true>, "p"), reader(t.input, read<false, 4>, "4")};
}

void enter_limit(const task& t, std::vector<implementation>& field) {
    if (t.work == operation::min_max || t.work == operation::histogram) {
        enter_read_limit(t, field);
        return;
    }
    const traffic bytes = traffic_of(t);
    if (!enter_if_any_ratio<4, 1, 2, 4>(bytes, field) && !enter_if_any_ratio<8, 1, 3>(bytes, field) &&
        !enter_if_any_ratio<16, 1, 3>(bytes, field) && !enter_if_any_ratio<32, 3, 5, 7>(bytes, field)) {
        throw std::logic_error{"limits.cpp lists no loop for this ratio of bytes read to bytes written"};
    }
}

}  // namespace bench
