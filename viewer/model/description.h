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
        bool is_part = false; // the parts of the duration add up to it
        CodeChoice code{};
    };

    std::string title;
    std::vector<Fact> facts;
    PlaceId place = none;
    FrameId frame = none; // of the code that takes most of it, in the run's CodeMap
};

// In the words of the report, which has "window", "in MPI", "alone" and "hidden".
struct PartWords {
    const char *name;
    const char *meaning;
};
PartWords words_for(index::BandPart part);

Description describe(const Run &run, Item item);

// The operations that a call starts or completes, each once and at most `most`.
std::vector<OperationRef> operations_of(const Trace &trace, CallRef call, std::size_t most);

} // namespace tlog::view
