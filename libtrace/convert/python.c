#include "libtrace/convert/python.h"

#include "libtrace/format/python.h"

bool python_define_frame(struct sites *sites, struct cursor payload)
{
    struct tlog_python_frame frame;
    cursor_read(&payload, &frame, sizeof frame);
    const char *function = cursor_text(&payload);
    const char *file = cursor_text(&payload);
    if (payload.failed || !(frame.address & TLOG_FRAME_IS_PYTHON))
        return false;
    sites_define_script_frame(sites, frame.address, function, file, frame.line);
    return true;
}
