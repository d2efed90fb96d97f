// The longer words about a place; wording::place() has the short ones.
#pragma once

#include "analysis/model/trace.h"

namespace tlog::wording
{

// "march heat.c:71", with the whole name; or an offset where there is no line.
std::string frame(const Trace &trace, FrameId id);

// Every frame up to the call, outermost first. It begins with "…" if callers were not recorded.
std::string path(const Trace &trace, PlaceId place);

// Why the site that a place's label leads with has no line; `unknown` also if it has one.
NoLine missing_line(const Trace &trace, PlaceId place);
// The same in sentences, with the remedy; or empty.
std::string why_no_line(const Trace &trace, PlaceId place);

} // namespace tlog::wording
