#include "plugins/sciio/playhead.h"

#include "core/parallel.h"
#include "formats/common/packed-buffer.h"
#include "formats/open.h"
#include "gst/gpufft/acquisition-meta.h"
#include "gst/gpufft/mask-meta.h"
#include "plugins/sciio/selection.h"

/* Anything smaller is read in less time than it takes to hand it to another thread. */
#define LEAST_FRAME_BYTES_AHEAD ((gsize)64 << 10)
#define LEAST_BUFFER_BYTES_AHEAD ((gsize)256 << 10)

static gboolean has_same_start(const GfPlayhead *self, const char *location,
                               const GfReadRequest *request) {
  return self->reader && g_str_equal(self->location, location) &&
         self->reader->request.first == request->first;
}

gboolean gf_playhead_has_open(const GfPlayhead *self, const char *location,
                              const GfReadRequest *request) {
  if (!has_same_start(self, location, request))
    return FALSE;
  const GfReadRequest *open = &self->reader->request;
  return g_strcmp0(self->channel, request->channel) == 0 &&
         open->keeps_incomplete == request->keeps_incomplete &&
         open->ignores_mask == request->ignores_mask &&
         open->fills_unwritten == request->fills_unwritten;
}

gboolean gf_playhead_open(GfPlayhead *self, const char *location, const GfReadRequest *request,
                          GError **error) {
  GfReadRequest with_keeper = *request;
  with_keeper.keeper = &self->keeper;
  GfReader *reader = gf_reader_open(location, &with_keeper, error);
  if (!reader)
    return FALSE;
  if (!has_same_start(self, location, request)) {
    self->cursor = 0;
    self->next_number = GST_BUFFER_OFFSET_NONE;
  }
  gf_read_ahead_clear(&self->ahead);
  g_clear_pointer(&self->reader, gf_reader_free);
  self->reader = reader;
  self->unwritten = self->incomplete = 0;
  g_free(self->location);
  self->location = g_strdup(location);
  g_free(self->channel);
  self->channel = g_strdup(request->channel);
  return TRUE;
}

gboolean gf_playhead_select(GfPlayhead *self, int count, int step, gboolean loop,
                            int frames_per_buffer, GError **error) {
  gf_read_ahead_clear(&self->ahead);
  self->spans_many_files = FALSE;
  self->step = step;
  self->loops = loop;
  self->frames_per_buffer = frames_per_buffer;
  self->dropped_in_a_row = 0;
  return gf_count_selected_frames(self->reader, count, step, &self->selected, error);
}

void gf_playhead_clear(GfPlayhead *self) {
  gf_read_ahead_clear(&self->ahead);
  g_clear_pointer(&self->reader, gf_reader_free);
  gst_clear_object(&self->allocator);
  gst_clear_object(&self->chunk_store.allocator);
  g_clear_pointer(&self->read_mask, gf_pixel_mask_unref);
  g_clear_pointer(&self->mask, gf_pixel_mask_unref);
  g_free(self->location);
  g_free(self->channel);
  *self = (GfPlayhead){0};
}

guint64 gf_playhead_seek(GfPlayhead *self, guint64 frame) {
  gf_read_ahead_clear(&self->ahead);
  self->cursor = self->loops ? frame % self->selected : MIN(frame, self->selected);
  self->next_number = GST_BUFFER_OFFSET_NONE;
  self->dropped_in_a_row = 0;
  return self->loops ? frame : self->cursor;
}

/* Whether the frames carry the file's own numbers. Those of a loop, or of every nth frame, would
 * break all the time. */
static gboolean has_numbers(const GfPlayhead *self) {
  return self->reader->has_numbers && self->step == 1 && !self->loops;
}

/* A loop starts again after its last frame, and after a count that was lowered under the cursor. */
static guint64 cursor_ahead(const GfPlayhead *self, guint64 frames) {
  guint64 cursor = self->cursor < self->selected ? self->cursor : 0;
  return (cursor + frames) % self->selected;
}

static guint64 index_ahead(const GfPlayhead *self, guint64 frames) {
  return self->reader->request.first + cursor_ahead(self, frames) * self->step;
}

static gboolean ref_mask_ahead(GfPlayhead *self, guint64 frames, GfPixelMask **mask,
                               GError **error) {
  g_autoptr(GfPixelMask) read = NULL;
  if (!gf_reader_ref_mask(self->reader, index_ahead(self, frames), &read, error))
    return FALSE;
  if (!read)
    return TRUE;
  if (read != self->read_mask) {
    if (!gf_pixel_masks_are_equal(read, self->mask)) {
      g_clear_pointer(&self->mask, gf_pixel_mask_unref);
      self->mask = gf_pixel_mask_ref(read);
    }
    g_clear_pointer(&self->read_mask, gf_pixel_mask_unref);
    self->read_mask = g_steal_pointer(&read);
  }
  *mask = gf_pixel_mask_ref(self->mask);
  return TRUE;
}

/* Returns how many frames, up to `most`, go in one buffer with the first, and extends its label
 * over them. An error comes when its frame is the first, after those before it have gone out. */
static guint64 gather_alike(GfPlayhead *self, guint64 most, GfRecordLabel *label,
                            const GfPixelMask *mask) {
  GfReader *reader = self->reader;
  for (guint64 i = 1; (reader->has_labels || reader->has_masks) && i < most; i++) {
    GfRecordLabel next;
    g_autoptr(GfPixelMask) next_mask = NULL;
    gboolean is_alike =
        gf_reader_label(reader, index_ahead(self, i), &next, NULL) &&
        gf_reader_gives(self->reader, &next) &&
        gf_frame_is_incomplete(next.status) == gf_frame_is_incomplete(label->status) &&
        (next.number == label->end || !has_numbers(self));
    if (!is_alike || !ref_mask_ahead(self, i, &next_mask, NULL) || next_mask != mask)
      return i;
    label->end = next.end;
  }
  return most;
}

static gboolean read_frames(const GfPlayhead *self, guint64 frames, guint8 *to, GError **error) {
  for (guint64 done = 0, run; done < frames; done += run) {
    guint64 left_in_pass = self->selected - cursor_ahead(self, done);
    run = self->step == 1 ? MIN(frames - done, left_in_pass) : 1;
    if (!gf_reader_read(self->reader, index_ahead(self, done), run,
                        to + done * gf_frame_bytes(&self->reader->info), error))
      return FALSE;
  }
  return TRUE;
}

static guint64 frames_per_buffer(const GfPlayhead *self) {
  return gf_record_traits(&self->reader->info)->spans_frames ? 1 : self->frames_per_buffer;
}

static gsize capacity_for(const GfPlayhead *self, guint64 frames) {
  return MAX(frames, MIN(frames_per_buffer(self), self->selected)) *
         gf_frame_bytes(&self->reader->info);
}

static guint8 *new_buffer(GfPlayhead *self, guint64 frames, GstBuffer **buffer, GError **error) {
  return gf_allocator_new_buffer(self->allocator, capacity_for(self, frames),
                                 frames * gf_frame_bytes(&self->reader->info), buffer, error);
}

/* Starts on the buffer that is `lead` frames away, if the files hold its bytes as they are. */
static gboolean start_reading(GfPlayhead *self, guint64 lead, guint64 frames) {
  gsize frame_bytes = gf_frame_bytes(&self->reader->info);
  g_auto(GfExtents) extents = {0};
  g_autoptr(GstBuffer) buffer = NULL;
  guint8 *data = NULL;
  for (guint64 i = 0; i < frames; i++) {
    if (!gf_reader_locate(self->reader, index_ahead(self, lead + i), i * frame_bytes, &extents)) {
      self->spans_many_files = extents.file_count == GF_MOST_EXTENT_FILES;
      return FALSE;
    }
    /* Before the other frames, of which a loop may ask for more than any memory holds. */
    if (i == 0)
      data = new_buffer(self, frames, &buffer, NULL);
    if (!data)
      return FALSE;
  }
  gf_read_ahead_start(&self->ahead, cursor_ahead(self, lead), frames, &extents,
                      g_steal_pointer(&buffer), data);
  return TRUE;
}

/* NULL if the reader has to fill it. `most` frames are left in all. */
static GstBuffer *read_on_threads(GfPlayhead *self, guint64 frames, guint64 most) {
  GfReadAhead *ahead = &self->ahead;
  gsize frame_bytes = gf_frame_bytes(&self->reader->info);
  gboolean pays = frame_bytes >= LEAST_FRAME_BYTES_AHEAD &&
                  frames * frame_bytes >= LEAST_BUFFER_BYTES_AHEAD && !self->spans_many_files &&
                  gf_parallel_workers() > 1;
  if (!gf_read_ahead_skip_to(ahead, cursor_ahead(self, 0), frames) &&
      !(pays && start_reading(self, 0, frames)))
    return NULL;
  /* The guess is that full buffers follow a full one. */
  for (guint64 lead = ahead->readings.length * frames;
       frames == frames_per_buffer(self) && lead < most; lead += frames)
    if (!gf_read_ahead_has_room(ahead, frames * frame_bytes) ||
        !start_reading(self, lead, MIN(frames, most - lead)))
      break;
  return gf_read_ahead_take(ahead);
}

/* Fills `buffer`, whose bytes are at `data`, and returns a reference to it. Where all the frames
 * can stay packed, it returns one of their chunks instead. */
static GstBuffer *fill_buffer(GfPlayhead *self, GstBuffer *buffer, guint8 *data, guint64 frames,
                              GError **error) {
  const GfFrameInfo *info = &self->reader->info;
  g_autoptr(GfPackedFrames) packed =
      gf_chunks_are_wanted(&self->chunk_takers, frames * gf_frame_bytes(info))
          ? gf_packed_frames_new(frames, gf_frame_bytes(info), gf_format_size(info->format))
          : NULL;
  self->keeper = (GfChunkKeeper){data, packed, &self->chunk_store};
  gboolean ok = read_frames(self, frames, data, error);
  self->keeper = (GfChunkKeeper){0};
  if (!ok || !packed || !gf_packed_frames_have_a_chunk(packed))
    return ok ? gst_buffer_ref(buffer) : NULL;
  if (gf_packed_frames_are_walked(packed))
    return gf_buffer_new_packed(self->allocator, capacity_for(self, frames), packed);
  if (!gf_packed_frames_decode(packed, data, error))
    return NULL;
  gf_buffer_set_packed_frames(buffer, packed);
  return gst_buffer_ref(buffer);
}

static GstBuffer *read_buffer(GfPlayhead *self, guint64 frames, guint64 most, GError **error) {
  g_autoptr(GstBuffer) buffer = read_on_threads(self, frames, most);
  if (buffer)
    return g_steal_pointer(&buffer);
  guint8 *data = new_buffer(self, frames, &buffer, error);
  if (!data && error && gf_is_shortage(*error))
    g_prefix_error(error, "With frames-per-buffer=%d: ", self->frames_per_buffer);
  return data ? fill_buffer(self, buffer, data, frames, error) : NULL;
}

static void label_buffer(GfPlayhead *self, GstBuffer *buffer, const GfRecordLabel *label) {
  if (has_numbers(self)) {
    GST_BUFFER_OFFSET(buffer) = label->number;
    GST_BUFFER_OFFSET_END(buffer) = label->end;
  }
  /* Cumulative histograms all start at the same frame. */
  gboolean follows = gf_record_traits(&self->reader->info)->spans_frames
                         ? self->next_number != GST_BUFFER_OFFSET_NONE
                         : self->next_number == GST_BUFFER_OFFSET(buffer);
  if (!follows)
    GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
  if (gf_frame_is_incomplete(label->status))
    GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_CORRUPTED);
  self->next_number = GST_BUFFER_OFFSET_END(buffer);
}

static void describe_buffer(const GfPlayhead *self, GstBuffer *buffer, guint64 frames) {
  GfReader *reader = self->reader;
  g_autofree GfFrameFacts *facts = reader->has_facts ? g_new(GfFrameFacts, frames) : NULL;
  for (guint64 i = 0; facts && i < frames; i++)
    facts[i] = reader->format->facts(reader, index_ahead(self, i));
  gf_buffer_set_acquisition(buffer, reader->acquisition, facts, frames);
}

static void note_frames(GfPlayhead *self, const GfTakenFrames *taken) {
  GfAcquisition *acquisition = self->reader->acquisition;
  if (!acquisition)
    return;
  self->unwritten += taken->label.status == GF_FRAME_UNWRITTEN ? taken->frames : 0;
  self->incomplete += gf_frame_is_incomplete(taken->label.status) ? taken->frames : 0;
  gf_acquisition_count_losses(acquisition, self->reader->missing + self->unwritten,
                              self->incomplete);
  if (self->step != 1 || self->loops)
    return;
  guint64 first = taken->label.number, end = first + taken->frames;
  if (taken->label.status == GF_FRAME_UNWRITTEN) {
    gf_acquisition_note_frames(acquisition, first, first, FALSE);
    first = end;
  }
  gf_acquisition_note_frames(acquisition, first, end, gf_frame_is_incomplete(taken->label.status));
}

gboolean gf_playhead_take(GfPlayhead *self, const GfTimeline *timeline, guint64 most,
                          GfTakenFrames *taken, GError **error) {
  *taken = (GfTakenFrames){.frames = MIN(most, frames_per_buffer(self))};
  if (!gf_reader_label(self->reader, index_ahead(self, 0), &taken->label, error))
    return FALSE;
  if (taken->label.status == GF_FRAME_UNWRITTEN) {
    guint64 left_in_pass = self->selected - cursor_ahead(self, 0);
    taken->frames = MIN(MIN(most, left_in_pass), (taken->label.run - 1) / self->step + 1);
  } else if (!gf_reader_gives(self->reader, &taken->label)) {
    taken->frames = 1;
  } else {
    g_autoptr(GfPixelMask) mask = NULL;
    if (!ref_mask_ahead(self, 0, &mask, error))
      return FALSE;
    taken->frames = gather_alike(self, taken->frames, &taken->label, mask);
    taken->buffer = read_buffer(self, taken->frames, most, error);
    if (!taken->buffer)
      return FALSE;
    gf_buffer_add_pixel_mask(taken->buffer, mask);
    describe_buffer(self, taken->buffer, taken->frames);
    gf_timeline_stamp(timeline, taken->buffer, taken->frames);
    label_buffer(self, taken->buffer, &taken->label);
  }
  note_frames(self, taken);
  self->cursor = cursor_ahead(self, taken->frames - 1) + 1;
  self->dropped_in_a_row = taken->buffer ? 0 : self->dropped_in_a_row + taken->frames;
  return TRUE;
}
