// Sites and places, whatever file they came from.
#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

// Without a line, `path` is a function or a binary, with an offset.
Site make_site(const std::string &path, std::uint32_t line);

// Sets Place::first_at_site, and finds frames for the places whose calls name no calling context.
void complete_places(Trace &trace);

} // namespace tlog
