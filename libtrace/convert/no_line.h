/* Why code has no source lines: the values of the property tlog:no_line. */
#ifndef TLOG_CONVERT_NO_LINE_H
#define TLOG_CONVERT_NO_LINE_H

enum no_line {
    HAS_LINES,
    NO_LINE_WITHOUT_G,
    NO_LINE_STRIPPED,
    NO_LINE_FILE_CHANGED,
    NO_LINE_FILE_GONE,
    NO_LINE_NO_FILE,
    NO_LINE_C_LIBRARY,
    NO_LINE_REASONS
};

static const char *const no_line_names[NO_LINE_REASONS] = {
    "", "no_debug_info", "stripped", "file_changed", "file_gone", "no_file", "c_library"};

#endif
