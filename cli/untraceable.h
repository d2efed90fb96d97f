// Tells a program into which the loader will preload nothing.
#pragma once

#include <string>

namespace tlog::cli
{

// The reason, or nothing. A name without a slash is looked up in PATH.
std::string why_untraceable(const std::string &program);

} // namespace tlog::cli
