/* The frames of several files, one after another. */
#pragma once

#include "plugins/sciio/files/location.h"
#include "plugins/sciio/files/reader.h"

/* `name` is for messages. */
GfReader *gf_sequence_reader_open(const char *name, const GfLocation *location,
                                  const GfReadRequest *request, GError **error);
