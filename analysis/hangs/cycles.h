// Rings of ranks that each cannot go on before the next one does.
#pragma once

#include "analysis/hangs/positions.h"

namespace tlog
{

// Each cycle lists positions, from its lowest rank on, and no rank is in two cycles.
std::vector<std::vector<const Position *>> find_wait_cycles(const std::vector<Position> &positions,
                                                            std::size_t rank_count);

} // namespace tlog
