/* Which dataset of a file holds the frames. */
#pragma once

#include "plugins/sciio/files/hdf5/library.h"

/* The path of one dataset, or those of a series. `wanted` is a dataset, a group to search, a
 * glob for either, or NULL. */
GPtrArray *gf_hdf5_find_frames(hid_t file, const char *wanted, GError **error);
