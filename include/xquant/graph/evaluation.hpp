// What an operator sees as it computes. The results have the shapes that it inferred, and are not initialised.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <span>

#include "xquant/codec/walk/walk.hpp"
#include "xquant/graph/inference.hpp"
#include "xquant/host/job_options.hpp"

namespace xq {

class evaluation {
public:
    evaluation(const evaluation&) = delete;
    evaluation& operator=(const evaluation&) = delete;

    [[nodiscard]] std::size_t input_count() const { return inputs_.size(); }
    [[nodiscard]] bool has(std::size_t index) const { return index < inputs_.size() && inputs_[index] != nullptr; }
    // Not `defined()` for one that is left out.
    [[nodiscard]] const tensor& input(std::size_t index) const { return has(index) ? inputs_[index]->values : absent_; }
    template <class T>
    [[nodiscard]] view<const T> input(std::size_t index) const {
        return input(index).values<T>();
    }
    [[nodiscard]] integer_list integers(std::size_t index) const {
        return has(index) ? integer_list{*inputs_[index]} : integer_list{};
    }
    // Whether the input is the same in every run, so that what is made from it may be kept in `state`.
    [[nodiscard]] virtual bool is_constant(std::size_t index) const = 0;

    [[nodiscard]] std::size_t output_count() const { return outputs_.size(); }
    [[nodiscard]] const tensor& output(std::size_t index = 0) const { return outputs_[index]->values; }
    template <class T>
    [[nodiscard]] view<T> output(std::size_t index = 0) const {
        return output(index).writable<T>();
    }
    // Gives a result the shape that only its values could tell, and then its room.
    virtual void resize(std::size_t index, element_type type, const shape& extents) = 0;

    // Says how large the node's state is about to be, where the bytes of its inputs do not bound that. Past the run's
    // limit it fails as an allocation does.
    virtual void will_hold(std::size_t bytes) const = 0;

    // The node's own, made at its first run and kept with the session.
    template <class State>
    [[nodiscard]] State& state() {
        // One type of deleter serves every State, where make_shared would compile a control block for each.
        if (!*state_)
            state_->reset(static_cast<void*>(new State()), +[](void* held) { delete static_cast<State*>(held); });
        return *static_cast<State*>(state_->get());
    }
    // Aligned to 64 bytes, and good until the next call or a body's run.
    template <class T = std::byte>
    [[nodiscard]] std::span<T> scratch(std::size_t count) {
        std::size_t bytes = 0;
        if (__builtin_mul_overflow(count, sizeof(T), &bytes)) bytes = detail::too_many_bytes;
        return {reinterpret_cast<T*>(scratch_bytes(bytes)), count};
    }

    // How many parts a job of about so many simple operations is worth.
    [[nodiscard]] std::size_t parts_for(std::size_t operations) const {
        constexpr std::size_t worth_a_thread = std::size_t{1} << 16U;
        const std::size_t threads = job_->run_on_threads ? job_->threads : 1;
        return std::max<std::size_t>(1, std::min(threads, operations / worth_a_thread));
    }
    // Calls work(part{i, parts}) for each i, on the caller's threads. It must not allocate.
    template <class Work>
    void in_parts(std::size_t parts, const Work& work) const {
        spread(parts, &work, [](const void* erased, part share) { (*static_cast<const Work*>(erased))(share); });
    }

    // A body's outputs are good until it runs again, and may be the very tensors that it was given.
    virtual error run_body(std::size_t body, std::span<const tensor> inputs) = 0;
    [[nodiscard]] virtual tensor body_output(std::size_t body, std::size_t index) const = 0;
    [[nodiscard]] virtual inference::body_types body_types(std::size_t body) const = 0;

protected:
    evaluation(std::span<const detail::operand* const> inputs, std::span<detail::operand* const> outputs,
               std::shared_ptr<void>& state, const job_options& job)
        : inputs_{inputs}, outputs_{outputs}, state_{&state}, job_{&job} {}
    ~evaluation() = default;

    virtual std::byte* scratch_bytes(std::size_t count) = 0;

private:
    void spread(std::size_t parts, const void* work, void (*call)(const void*, part)) const {
        std::atomic<std::size_t> next{0};
        const auto take_parts = [&] {
            for (std::size_t index = next++; index < parts; index = next++) call(work, {index, parts});
        };
        if (parts > 1 && job_->run_on_threads) {
            job_->run_on_threads(std::min(parts, job_->threads), std::cref(take_parts));
        } else {
            take_parts();
        }
    }

    std::span<const detail::operand* const> inputs_;
    std::span<detail::operand* const> outputs_;
    std::shared_ptr<void>* state_;
    const job_options* job_;
    tensor absent_;
};

}  // namespace xq
