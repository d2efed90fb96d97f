// A report as a page for a browser.
#pragma once

#include "analysis/index/rank_overview.h"
#include "cli/html/page.h"
#include "cli/report/formats.h"

namespace tlog::cli
{

struct PageOptions {
    bool every_row = false;
    bool with_source = false;
};

// Collective, but for a summary's whole run.
index::RankOverview overview_for_page(const Report &report);
void write_html(const Report &report, const index::RankOverview &overview, PageOptions options,
                Output &output);

// In widgets.cpp: the parts that scripts draw.
void write_overview(const Report &report, const index::RankOverview &overview, HtmlPage &page);
void write_flame_graphs(const Report &report, HtmlPage &page);
void write_matrices(const Report &report, HtmlPage &page);
void write_finding_links(const Report &report, const Finding &finding, HtmlPage &page);

// By the categories of a RankOverview.
std::vector<chart::Key> state_keys(const Report &report);

} // namespace tlog::cli
