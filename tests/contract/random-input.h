/* Frames of a random size and format, in buffers as awkward as a camera or an application may make
 * them: short, unaligned, in several pieces of memory, or stock video with padded rows. */
#pragma once

#include "tests/support/support.h"

typedef struct {
  GstCaps *caps;
  GPtrArray *buffers;
  GPtrArray *arrays; /* the frames of each buffer */
} Input;

Input roll_input(void);
