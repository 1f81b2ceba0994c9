/* Sums over frames, in the device's memory. Frames are gathered there and added a batch at a time,
 * since a fill costs a pass over the sums however few frames it has. */
#pragma once

#include "gst/gpufft/element.h"

typedef struct GfTally GfTally;

/* What the sums are. Each kind has a struct that starts with the GfTally. */
typedef struct {
  /* Queues the adding of frames to `sums`. They come in order. */
  gboolean (*fill)(GfTally *tally, GfSpan frames, int count, GError **error);
  /* What is summed and what would fit, for a device with `room` bytes for a copy of the sums. */
  char *(*advise)(const GfTally *tally, gsize room);
} GfTallyKind;

struct GfTally {
  const GfTallyKind *kind;
  GfElement *element; /* lends its stream, intake and allocator */
  gsize frame_bytes, sums_bytes;
  int batch;
  double max_valid; /* a larger sample has no data */

  GfBlock *sums;  /* NULL while they are all zero */
  GfBlock *spare; /* for their next copy */
  gboolean has_had_sums;
  guint64 frames; /* in the sums, and gathered for them */
  GfPool *gather_pool;
  GfBlock *gathered;
  int gathered_frames;
};

/* Starts from zeros. Sums too large for the device are refused now, before any frame. */
gboolean gf_tally_open(GfTally *tally, const GfShape *shape, gsize sums_bytes, GError **error);
gboolean gf_tally_is_open(const GfTally *tally);
void gf_tally_close(GfTally *tally);

/* 0 chooses. */
gboolean gf_tally_set_batch(GfTally *tally, int batch, GError **error);
/* For the frames that are added from here on. */
gboolean gf_tally_set_max_valid(GfTally *tally, double max_valid, GError **error);
gboolean gf_tally_add(GfTally *tally, GfInput *input, int first, int count, GError **error);
gboolean gf_tally_fill_gathered(GfTally *tally, GError **error);

/* The sums of all frames added so far. Whoever keeps a reference keeps these values: the tally
 * then goes on in a copy. */
GfBlock *gf_tally_sums(GfTally *tally, GError **error);
/* Sets memory aside for that copy. FALSE if there is none. */
gboolean gf_tally_reserve_copy(GfTally *tally);
gboolean gf_tally_zero(GfTally *tally, GError **error);
