// One member's part in a collective, as point-to-point messages.
#pragma once

#include "analysis/model/operation.h"

namespace tlog::mesh
{

struct Transfer {
    // A signal is a send that takes no time and no packet.
    enum Kind : std::uint8_t { send, signal, receive, unanswered_send };

    Kind kind = send;
    bool ends_round = false; // what follows waits for this and all before it
    std::uint32_t peer = 0;
    std::uint32_t step = 0; // tells apart the messages from one member to another
    std::uint64_t bytes = 0;
};

using Schedule = std::vector<Transfer>;

struct Part {
    CollectiveKind kind = CollectiveKind::barrier;
    std::uint32_t size = 1;
    std::uint32_t member = 0;
    std::uint32_t root = 0;
    std::uint64_t block =
        0; // the bytes for one member, or of the whole of a broadcast or reduction
};

// A round in which a member sends to one peer and awaits another's message.
void add_exchange(Schedule &schedule, std::uint32_t to, std::uint32_t from, std::uint32_t step,
                  std::uint64_t bytes);

// Its steps lie below `part.size`.
Schedule schedule_of(const Part &part);

} // namespace tlog::mesh
