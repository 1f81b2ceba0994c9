/* Temporary files, real data, and a .npy reader and writer that share nothing with the product. */
#pragma once

#include "tests/support/array.h"

/* A path in a folder that goes, with its files, when the case ends. */
const char *temp_path(const char *name);

/* A file under GST_GPUFFT_TEST_DATA, or else under ../shared/data as seen from the checkout, where
 * the programs run. Skips the case if it is absent. */
const char *data_path(const char *name);

/* Version 1.0, C order, little-endian, of one to three dimensions. */
Array *npy_read(const char *path);
/* The samples alone, also of four dimensions. */
GBytes *npy_read_bytes(const char *path);
void npy_write(const char *path, const Array *array);
