#include "race.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>
#include <vector>

namespace bench {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;
using seconds = std::chrono::duration<double>;

bool gives_correct_output(const implementation& runner, const task& t) {
    std::ranges::fill(t.output, std::byte{0xA5});  // or the last contender's output would pass for this one's
    runner.run();
    return runner.correct();
}

// Seconds a call, in the best of the batches of about 1 ms that fit in a turn.
double take_turn(const implementation& runner) {
    runner.run();  // so that it pays for its own traffic, and not for what the last contender left in the caches
    double best = std::numeric_limits<double>::infinity();
    for (const auto end = clock::now() + 8ms; clock::now() < end;) {
        const auto start = clock::now();
        int calls = 0;
        seconds elapsed{};
        for (; elapsed < 1ms; elapsed = clock::now() - start, ++calls) runner.run();
        best = std::min(best, elapsed.count() / calls);
    }
    return best;
}

}  // namespace

scores race(const task& t, std::span<const column> columns, int rounds) {
    scores results;
    std::vector<std::pair<score*, implementation>> field;
    for (const column& next : columns) {
        std::vector<implementation> entered;
        if (next.enter != nullptr) next.enter(t, entered);
        for (implementation& runner : entered) {
            score& result = results[next.name];
            result.correct = result.correct && gives_correct_output(runner, t);
            field.emplace_back(&result, std::move(runner));
        }
    }
    for (int round = 0; round < rounds; ++round) {
        for (const auto& [result, runner] : field) {
            if (!result->correct) continue;
            const double speed = static_cast<double>(t.size() * t.operations_each) / take_turn(runner) / 1e9;
            if (speed > result->speed) *result = {speed, runner.variant};
        }
    }
    return results;
}

void keep_best(scores& kept, const scores& found) {
    for (const auto& [name, result] : found) {
        score& best = kept[name];
        if (best.correct && (!result.correct || result.speed > best.speed)) best = result;
    }
}

}  // namespace bench
