// An item in words, for its tooltip and the details panel.
#pragma once

#include "viewer/model/session.h"

namespace tlog::view
{

// All of it is plain text.
struct Description {
    struct Fact {
        std::string label;
        std::string value;
        Item leads_to{};
    };

    std::string title;
    std::vector<Fact> facts;
    PlaceId place = none;
};

Description describe(const Run &run, Item item);

// The operations that a call starts or completes, each once and at most `most`.
std::vector<OperationRef> operations_of(const Trace &trace, CallRef call, std::size_t most);

} // namespace tlog::view
