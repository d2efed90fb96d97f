// Which code is the user's own, and which is a library's. docs/code.md gives the rules.
#pragma once

#include "analysis/model/trace.h"

#include <string_view>

namespace tlog
{

// A pattern is a part of a module's path, a source file's path or a function's name, and may have
// the shell's wildcards.
struct OwnCode {
    std::vector<std::string> also;
    std::vector<std::string> except; // these win
};

std::vector<std::string> split_patterns(std::string_view list); // at commas

// Sets Routine::is_own, and warns of a pattern that matches nothing.
void mark_own_code(Trace &trace, const OwnCode &patterns);

// The innermost frame in the user's code, from `frame` outwards; or none.
FrameId own_frame(const Trace &trace, FrameId frame);

// The label of a place's site in the user's code, as "heat.c:42"; empty if it is unknown.
std::string_view own_site_label(const Trace &trace, PlaceId place);

// False for a function that is known only by its address.
bool has_name(const Routine &routine);
// The C library, MPI, an interpreter and their like, which say nothing about the way to a call.
bool is_runtime(const Routine &routine);

} // namespace tlog
