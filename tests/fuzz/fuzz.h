/* What the libFuzzer programs share. scripts/fuzz builds and runs them, and seeds.py makes their
 * first inputs. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* NOLINTBEGIN(readability-identifier-naming): libFuzzer names them. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* NOLINTEND(readability-identifier-naming) */

/* Cuts an input at each "\n--\n". A mark survives mutations, as a length would not. Each piece is
 * a GBytes of its own, so that AddressSanitizer guards its ends. */
GPtrArray *split_input(const uint8_t *data, size_t size);

/* Writes into a folder that lasts as long as the process, and returns the path. */
char *write_file(const char *name, const void *data, gsize size);

/* Opens a file as stacksrc does, and reads its first frames and its last. Each step must succeed or
 * give an error, and never both. */
void read_stack(const char *path, const char *channel, gboolean keeps_incomplete);
