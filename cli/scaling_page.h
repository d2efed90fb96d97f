// A scaling study for a reader.
#pragma once

#include "analysis/scaling/study.h"
#include "cli/html/page.h"

namespace tlog::cli
{

// `html` is the same page if it is for a browser, and else null.
void write_study(const Study &study, Page &page, HtmlPage *html);

} // namespace tlog::cli
