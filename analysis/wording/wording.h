// Figures and places as a reader wants them.
#pragma once

#include "analysis/model/trace.h"

#include <span>
#include <string_view>

namespace tlog::wording
{

std::string duration(double seconds);                            // "1.23 s", "45.6 ms", "789 ns"
std::string size(double bytes);                                  // "8 B", "1.50 MiB"
std::string percent(double fraction);                            // "42 %", "0.4 %"
std::string number(std::uint64_t count);                         // "1,234,567"
std::string counted(std::uint64_t count, std::string_view noun); // "1 call", "2,000 calls"

// Of sorted ranks: "rank 3", "ranks 0-2, 7", "ranks 0, 2, 4, 6 and 60 more".
std::string ranks(std::span<const RankId> sorted);
// All ranks but this one: "the others", or "rank 0" if there is no further one.
std::string others(const Trace &trace, RankId rank);
std::string listed(const std::vector<std::string> &names); // "a, b, c and 2 more"
std::string capitalized(std::string text);

// The user's own line, then the way to MPI: "heat.c:42 › KSPSolve › … › VecNorm". No two places of
// one MPI function have the same. Empty if it is unknown.
std::string place(const Trace &trace, PlaceId id);
std::string call(const Trace &trace, PlaceId id); // "MPI_Recv at halo.c:12", with all of that
// The code between two calls: "between MPI_Send at a.c:3 and MPI_Recv at a.c:9".
std::string stretch(const Trace &trace, PlaceId after, PlaceId before);
std::string communicator(const Trace &trace, CommId comm);

} // namespace tlog::wording
