// Sites and places, whatever file they came from.
#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

// Without a line, `path` is a function or a binary, with an offset.
Site make_site(const std::string &path, std::uint32_t line);

// A branching recursion has a new path for nearly every call, and no sum by path would say
// anything. This merges such places, and returns the new id of each old one.
std::vector<PlaceId> fold_recursion(Trace &trace);

// Sets Place::first_at_site, and finds frames for the places whose calls name no calling context.
void complete_places(Trace &trace);

} // namespace tlog
