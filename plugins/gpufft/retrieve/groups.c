#include "plugins/gpufft/retrieve/groups.h"

static void drop(Groups *groups, GfElement *element, int frames, guint64 first) {
  if (element->frames_left_out == 0)
    gf_post_warning(element,
                    "Dropped %d frame%s from frame %" G_GUINT64_FORMAT " on, since a result needs "
                    "one for each of the %d distances, and the rest did not come. Further ones "
                    "are only counted, in stats",
                    frames, frames == 1 ? "" : "s", first, groups->size);
  element->frames_left_out += frames;
  groups->follows_a_loss = TRUE;
}

static void drop_what_is_held(Groups *groups, GfElement *element) {
  if (groups->held > 0)
    drop(groups, element, groups->held, GST_BUFFER_OFFSET(groups->label));
  groups->held = 0;
  gst_clear_buffer(&groups->label);
  g_clear_pointer(&groups->block, gf_block_unref);
  element->held_since = GST_CLOCK_TIME_NONE;
}

void groups_end(Groups *groups, GfElement *element) {
  drop_what_is_held(groups, element);
  if (groups->has_origin)
    groups->results += (groups->next - groups->origin) / groups->size;
  groups->has_origin = FALSE;
}

void groups_expect_jump(Groups *groups, GfElement *element) {
  drop_what_is_held(groups, element);
  groups->expects_jump = TRUE;
}

/* Numbers that go back with no seek belong to a new acquisition. */
static void follow_numbers(Groups *groups, GfElement *element, guint64 number) {
  if (groups->has_origin && number < (groups->expects_jump ? groups->origin : groups->next))
    groups_end(groups, element);
  groups->expects_jump = FALSE;
  if (!groups->has_origin)
    groups->origin = groups->next = number;
  groups->has_origin = TRUE;
  if (number != groups->next)
    drop_what_is_held(groups, element);
}

static gboolean append(Groups *groups, GfElement *element, GfInput *input, int first, int count,
                       GError **error) {
  gsize frame_bytes = gf_frame_bytes(&element->in.frame);
  if (!groups->block)
    groups->block =
        gf_block_new(element->device, GF_MEMORY_DEVICE, groups->size * frame_bytes, error);
  return groups->block && gf_intake_copy(element->intake, input, first, count,
                                         gf_span(groups->block, groups->held * frame_bytes), error);
}

static GstBuffer *finish_label(Groups *groups, GstClockTime end) {
  GstBuffer *label = g_steal_pointer(&groups->label);
  gf_set_times(label, GST_BUFFER_PTS(label), end);
  GST_BUFFER_OFFSET(label) =
      groups->results + (GST_BUFFER_OFFSET(label) - groups->origin) / groups->size;
  GST_BUFFER_OFFSET_END(label) = GST_BUFFER_OFFSET(label) + 1;
  if (groups->follows_a_loss)
    GST_BUFFER_FLAG_SET(label, GST_BUFFER_FLAG_DISCONT);
  groups->follows_a_loss = FALSE;
  groups->held = 0;
  return label;
}

gboolean groups_take(Groups *groups, GfElement *element, GfInput *input, int *done, GfSpan *frames,
                     GstBuffer **label, GError **error) {
  int first = *done;
  guint64 number = input->first_frame + first;
  follow_numbers(groups, element, number);
  int place = (int)((number - groups->origin) % groups->size);
  int count = MIN(groups->size - place, input->packing.frames - first);
  *done += count;
  groups->next = number + count;
  if (place != groups->held) {
    drop(groups, element, count, number);
    return TRUE;
  }
  if (count < groups->size && !append(groups, element, input, first, count, error))
    return FALSE;
  if (place == 0) {
    groups->label = gst_buffer_new();
    gf_stamp(groups->label, input, &element->in.frame, first, 1);
  }
  if (GST_BUFFER_FLAG_IS_SET(input->buffer, GST_BUFFER_FLAG_CORRUPTED))
    GST_BUFFER_FLAG_SET(groups->label, GST_BUFFER_FLAG_CORRUPTED);
  groups->held += count;
  gboolean is_whole = groups->held == groups->size;
  element->held_since = is_whole ? GST_CLOCK_TIME_NONE : GST_BUFFER_PTS(groups->label);
  if (is_whole && count < groups->size)
    *frames = gf_span(groups->block, 0);
  if (is_whole)
    *label = finish_label(groups, gf_input_time(input, &element->in.frame, first + count));
  return TRUE;
}
