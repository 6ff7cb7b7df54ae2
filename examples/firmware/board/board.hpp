// board.h's measurements, of any callable.
#pragma once

#include <cstddef>
#include <cstdint>

#include "board.h"

namespace board {

template <class Work>
std::uint64_t instructions(Work&& work) {
    board_start_counting();
    work();
    return board_stop_counting();
}

/// The stack that `work` takes, its own frame included.
template <class Work>
std::size_t stack_bytes(Work&& work) {
    void (*volatile const not_inlined)(Work&) = [](Work& same) { same(); };
    const std::uint32_t* mark = board_mark_stack();
    not_inlined(work);
    return board_stack_bytes_below(mark);
}

}  // namespace board
