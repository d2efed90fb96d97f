// Names in a trace are arbitrary bytes. These keep them text, wherever they are shown.
#pragma once

#include <string>
#include <string_view>

namespace tlog::cli
{

// For a terminal: control characters, direction overrides and bad UTF-8 become \xNN.
std::string printable(std::string_view text);

// With its quotes. Bad UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text);

// JSON that can stand in a page's <script>, and means the same.
std::string script_safe(std::string_view json);

// Printable, quoted if need be, and never a formula to a spreadsheet.
std::string csv_field(std::string_view text);

// For HTML and XML, between tags or in an attribute's quotes: printable, with no markup.
std::string markup_text(std::string_view text);

// The terminal columns that printable text takes.
size_t display_width(std::string_view text);

// The longest start of printable text that fits the columns.
std::string_view fitting_prefix(std::string_view text, size_t columns);

// Printable and at most about this long. An ellipsis replaces the middle, since a site's line
// stands at its end.
std::string abridged(std::string_view text, size_t bytes);

} // namespace tlog::cli
