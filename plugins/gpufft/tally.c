#include "plugins/gpufft/tally.h"

#define LEAST_BATCH_BYTES ((gsize)32 << 20)
#define MOST_BATCH_BYTES ((gsize)512 << 20)
#define MOST_BATCH_FRAMES 4096

static gsize counts_bytes(const GfHistogramSpec *spec) {
  return gf_format_size(spec->counter) * spec->roi.width * spec->roi.height * spec->bins;
}

/* Makes `counts` a block that nobody else looks at. */
static gboolean own_counts(GfTally *tally, GError **error) {
  if (tally->counts && !gf_block_is_shared(tally->counts))
    return TRUE;
  GfStream *stream = tally->element->stream;
  gsize bytes = counts_bytes(&tally->spec);
  g_autoptr(GfBlock) fresh = gf_allocator_take(tally->element->allocator, bytes, error);
  if (!fresh) {
    g_autofree char *shortage = error ? g_strdup((*error)->message) : NULL;
    g_clear_error(error);
    return gf_fail(error, GF_ERROR_MEMORY,
                   "%s, for %d bins of %s in %dx%d pixels. Choose a roi, fewer bins or a smaller "
                   "counter",
                   shortage, tally->spec.bins, gf_format_names[tally->spec.counter],
                   tally->spec.roi.width, tally->spec.roi.height);
  }
  if (!(tally->counts
            ? gf_stream_copy(stream, gf_span(fresh, 0), gf_span(tally->counts, 0), bytes, error)
            : gf_stream_clear(stream, gf_span(fresh, 0), bytes, error)))
    return FALSE;
  g_clear_pointer(&tally->counts, gf_block_unref);
  tally->counts = g_steal_pointer(&fresh);
  return TRUE;
}

/* Moves the device's totals to the host. */
static gboolean read_totals(GfTally *tally, GError **error) {
  if (!tally->totals_are_stale)
    return TRUE;
  GfStream *stream = tally->element->stream;
  GfSpan on_device = gf_span(tally->element->task.lanes[0].work, 0);
  GfHistogramTotals more = {0};
  if (!gf_stream_read(stream, &more, on_device, sizeof more, error) ||
      !gf_stream_clear(stream, on_device, sizeof more, error))
    return FALSE;
  tally->totals.under += more.under;
  tally->totals.over += more.over;
  tally->totals.nan += more.nan;
  tally->totals.overflowed |= more.overflowed;
  tally->totals_are_stale = FALSE;
  return TRUE;
}

static gboolean fill(GfTally *tally, GfSpan frames, int count, GError **error) {
  GfHistogramParameters parameters = {tally->frames_in_counts >
                                      gf_counter_limit(tally->spec.counter)};
  /* Looking at the fill before this one, which has had time to finish, stalls nothing. */
  if ((parameters.may_overflow && !tally->totals.overflowed && !read_totals(tally, error)) ||
      !own_counts(tally, error) ||
      !gf_task_run(&tally->element->task, tally->element->stream, frames, gf_span(tally->counts, 0),
                   count, &parameters, sizeof parameters, error))
    return FALSE;
  tally->samples += (guint64)count * tally->spec.roi.width * tally->spec.roi.height;
  tally->totals_are_stale = TRUE;
  return TRUE;
}

static gboolean fill_gathered(GfTally *tally, GError **error) {
  if (tally->gathered_frames > 0 &&
      !fill(tally, gf_span(tally->gathered, 0), tally->gathered_frames, error))
    return FALSE;
  g_clear_pointer(&tally->gathered, gf_block_unref);
  tally->gathered_frames = 0;
  return TRUE;
}

static gboolean gather(GfTally *tally, GfInput *input, int first, int count, GError **error) {
  gsize frame_bytes = gf_shape_frame_bytes(&tally->spec.shape);
  if (!tally->gathered)
    tally->gathered = gf_pool_take(tally->gather_pool, tally->batch * frame_bytes, error);
  if (!tally->gathered ||
      !gf_intake_copy(tally->element->intake, input, first, count,
                      gf_span(tally->gathered, tally->gathered_frames * frame_bytes), error))
    return FALSE;
  tally->gathered_frames += count;
  return tally->gathered_frames < tally->batch || fill_gathered(tally, error);
}

gboolean gf_tally_add(GfTally *tally, GfInput *input, int first, int count, GError **error) {
  tally->frames_in_counts += count;
  if (count > (tally->batch - 1) / 2) {
    GfSpan frames;
    return gf_intake_fetch(tally->element->intake, input, first, count, &frames, error) &&
           fill(tally, frames, count, error);
  }
  int fitting = MIN(count, tally->batch - tally->gathered_frames);
  return gather(tally, input, first, fitting, error) &&
         (fitting == count || gather(tally, input, first + fitting, count - fitting, error));
}

gboolean gf_tally_set_batch(GfTally *tally, int batch, GError **error) {
  /* As many bytes of frames as of counters, so that a pass over the counters is not most of it. */
  gsize bytes = CLAMP(counts_bytes(&tally->spec), LEAST_BATCH_BYTES, MOST_BATCH_BYTES);
  if (batch == 0)
    batch = (int)CLAMP(bytes / gf_shape_frame_bytes(&tally->spec.shape), 1, MOST_BATCH_FRAMES);
  if (batch != tally->batch && !fill_gathered(tally, error))
    return FALSE;
  tally->batch = batch;
  return TRUE;
}

GfBlock *gf_tally_counts(GfTally *tally, GError **error) {
  return fill_gathered(tally, error) && (tally->counts || own_counts(tally, error)) ? tally->counts
                                                                                    : NULL;
}

gboolean gf_tally_update_totals(GfTally *tally, GError **error) {
  return fill_gathered(tally, error) && read_totals(tally, error);
}

gboolean gf_tally_zero_counts(GfTally *tally, GError **error) {
  gboolean ok = fill_gathered(tally, error);
  g_clear_pointer(&tally->counts, gf_block_unref);
  tally->frames_in_counts = 0;
  return ok;
}

gboolean gf_tally_is_open(const GfTally *tally) {
  return tally->gather_pool != NULL;
}

void gf_tally_close(GfTally *tally) {
  gf_tally_update_totals(tally, NULL);
  g_clear_pointer(&tally->counts, gf_block_unref);
  g_clear_pointer(&tally->gathered, gf_block_unref);
  g_clear_pointer(&tally->gather_pool, gf_pool_close);
  *tally = (GfTally){.element = tally->element, .samples = tally->samples, .totals = tally->totals};
}

gboolean gf_tally_open(GfTally *tally, const GfHistogramSpec *spec, GError **error) {
  GfElement *element = tally->element;
  gf_tally_close(tally);
  tally->spec = *spec;
  /* The counters come now, so that too large a histogram is refused before any frame. */
  if (!gf_task_prepare(&element->task, element->device, GF_OP_HISTOGRAM, spec, sizeof *spec,
                       error) ||
      !own_counts(tally, error))
    return FALSE;
  tally->gather_pool = gf_pool_new(element->device, GF_MEMORY_DEVICE);
  return TRUE;
}
