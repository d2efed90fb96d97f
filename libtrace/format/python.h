/* How a call path holds the frames of Python code. */
#ifndef TLOG_FORMAT_PYTHON_H
#define TLOG_FORMAT_PYTHON_H

#include <stdint.h>

/* An address with this bit stands for a line of Python code. No real address has it. */
#define TLOG_FRAME_IS_PYTHON (UINT64_C(1) << 62)

/* The payload of TLOG_RECORD_PYTHON_FRAME, followed by the function's name and the file's path. */
struct tlog_python_frame {
    uint64_t address; /* a hash of the rest, so it means the same in every log */
    uint32_t line;
    uint32_t unused;
};

#endif
