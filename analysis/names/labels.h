// Gives each routine and each place a short label that no other has.
#pragma once

#include "analysis/names/own_code.h"

namespace tlog
{

struct Naming {
    OwnCode own_code;
    bool whole_names = false;
};

// Sets Routine::is_own, Routine::label and Place::label.
void name_code(Trace &trace, const Naming &naming);

// The frame that a place's label leads with: the user's own, or else a library's; or none.
FrameId leading_frame(const Trace &trace, PlaceId place);

constexpr std::string_view calls_sign = " › ";

} // namespace tlog
