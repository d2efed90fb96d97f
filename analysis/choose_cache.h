// Where the user wants the cache and the work files, for the command and the viewer alike.
#pragma once

#include "analysis/base/cache.h"

namespace tlog
{

// Applies --cache-dir and --no-cache, over TLOG_CACHE_DIR, TLOG_CACHE_SIZE and TLOG_CACHE.
// Throws std::invalid_argument.
void choose_cache(std::optional<std::string> folder, bool is_off,
                  std::function<void(const std::string &)> note);

} // namespace tlog
