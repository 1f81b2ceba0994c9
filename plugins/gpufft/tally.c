#include "plugins/gpufft/tally.h"

#define LEAST_BATCH_BYTES ((gsize)32 << 20)
#define MOST_BATCH_BYTES ((gsize)512 << 20)
#define MOST_BATCH_FRAMES 4096
/* Batches that may be on their way at once. */
#define BATCHES_IN_FLIGHT 3

/* The most that a copy of the sums could take, and leave memory for frames and for others. */
static gsize room_for_sums(const GfTally *tally, gsize held, int copies) {
  gsize available = gf_device_free_bytes(tally->element->device) + held;
  gsize for_frames = MIN(BATCHES_IN_FLIGHT * MOST_BATCH_BYTES, available / 2);
  return (available - for_frames) / 10 * 9 / copies;
}

static gboolean explain_shortage(const GfTally *tally, const GError *shortage, GError **error) {
  if (!gf_is_shortage(shortage))
    return gf_fail(error, shortage->code, "%s", shortage->message);
  gboolean is_copy = tally->has_had_sums;
  g_autofree char *advice = tally->kind->advise(
      tally, is_copy ? room_for_sums(tally, tally->sums_bytes, 2) : room_for_sums(tally, 0, 1));
  return gf_fail(error, GF_ERROR_MEMORY, "%s, %s%s", shortage->message,
                 is_copy ? "to go on in a second copy while the last output is still in use, " : "",
                 advice);
}

static gboolean take_spare(GfTally *tally, GError **error) {
  if (!tally->spare)
    tally->spare = gf_allocator_take(tally->element->allocator, tally->sums_bytes, error);
  return tally->spare != NULL;
}

gboolean gf_tally_reserve_copy(GfTally *tally) {
  return take_spare(tally, NULL);
}

/* Makes `sums` a block that nobody else looks at. */
static gboolean own_sums(GfTally *tally, GError **error) {
  if (tally->sums && !gf_block_is_shared(tally->sums))
    return TRUE;
  g_autoptr(GError) shortage = NULL;
  if (!take_spare(tally, &shortage))
    return explain_shortage(tally, shortage, error);
  GfStream *stream = tally->element->stream;
  GfSpan fresh = gf_span(tally->spare, 0);
  if (!(tally->sums
            ? gf_stream_copy(stream, fresh, gf_span(tally->sums, 0), tally->sums_bytes, error)
            : gf_stream_clear(stream, fresh, tally->sums_bytes, error)))
    return FALSE;
  g_clear_pointer(&tally->sums, gf_block_unref);
  tally->sums = g_steal_pointer(&tally->spare);
  tally->has_had_sums = TRUE;
  return TRUE;
}

static gboolean fill(GfTally *tally, GfSpan frames, int count, GError **error) {
  return own_sums(tally, error) && tally->kind->fill(tally, frames, count, error);
}

gboolean gf_tally_fill_gathered(GfTally *tally, GError **error) {
  if (tally->gathered_frames > 0 &&
      !fill(tally, gf_span(tally->gathered, 0), tally->gathered_frames, error))
    return FALSE;
  g_clear_pointer(&tally->gathered, gf_block_unref);
  tally->gathered_frames = 0;
  return TRUE;
}

static gboolean gather(GfTally *tally, GfInput *input, int first, int count, GError **error) {
  gsize bytes = tally->frame_bytes;
  if (!tally->gathered)
    tally->gathered = gf_pool_take(tally->gather_pool, tally->batch * bytes, error);
  if (!tally->gathered ||
      !gf_intake_copy(tally->element->intake, input, first, count,
                      gf_span(tally->gathered, tally->gathered_frames * bytes), error))
    return FALSE;
  tally->gathered_frames += count;
  return tally->gathered_frames < tally->batch || gf_tally_fill_gathered(tally, error);
}

gboolean gf_tally_add(GfTally *tally, GfInput *input, int first, int count, GError **error) {
  tally->frames += count;
  if (count > (tally->batch - 1) / 2) {
    GfSpan frames;
    return gf_tally_fill_gathered(tally, error) &&
           gf_intake_fetch(tally->element->intake, input, first, count, &frames, error) &&
           fill(tally, frames, count, error);
  }
  int fitting = MIN(count, tally->batch - tally->gathered_frames);
  return gather(tally, input, first, fitting, error) &&
         (fitting == count || gather(tally, input, first + fitting, count - fitting, error));
}

gboolean gf_tally_set_batch(GfTally *tally, int batch, GError **error) {
  /* As many bytes of frames as of sums, so that a pass over the sums is not most of it. */
  gsize bytes = CLAMP(tally->sums_bytes, LEAST_BATCH_BYTES, MOST_BATCH_BYTES);
  if (batch == 0)
    batch = (int)CLAMP(bytes / tally->frame_bytes, 1, MOST_BATCH_FRAMES);
  if (batch != tally->batch && !gf_tally_fill_gathered(tally, error))
    return FALSE;
  tally->batch = batch;
  return TRUE;
}

gboolean gf_tally_set_max_valid(GfTally *tally, double max_valid, GError **error) {
  if (max_valid != tally->max_valid && !gf_tally_fill_gathered(tally, error))
    return FALSE;
  tally->max_valid = max_valid;
  return TRUE;
}

GfBlock *gf_tally_sums(GfTally *tally, GError **error) {
  gboolean ok = gf_tally_fill_gathered(tally, error) && (tally->sums || own_sums(tally, error));
  return ok ? tally->sums : NULL;
}

gboolean gf_tally_zero(GfTally *tally, GError **error) {
  gboolean ok = gf_tally_fill_gathered(tally, error);
  g_clear_pointer(&tally->sums, gf_block_unref);
  tally->frames = 0;
  return ok;
}

gboolean gf_tally_is_open(const GfTally *tally) {
  return tally->gather_pool != NULL;
}

void gf_tally_close(GfTally *tally) {
  g_clear_pointer(&tally->sums, gf_block_unref);
  g_clear_pointer(&tally->spare, gf_block_unref);
  g_clear_pointer(&tally->gathered, gf_block_unref);
  g_clear_pointer(&tally->gather_pool, gf_pool_close);
  *tally = (GfTally){.kind = tally->kind, .element = tally->element};
}

gboolean gf_tally_open(GfTally *tally, const GfShape *shape, gsize sums_bytes, GError **error) {
  gf_tally_close(tally);
  tally->frame_bytes = gf_shape_frame_bytes(shape);
  tally->sums_bytes = sums_bytes;
  if (!own_sums(tally, error))
    return FALSE;
  tally->gather_pool = gf_pool_new(tally->element->device, GF_MEMORY_DEVICE);
  return gf_tally_set_batch(tally, 0, error);
}
