#include "gst/gpufft/acquisition.h"

#include <stdlib.h>

void gf_lost_frames_list(GfLostFrames *self, const guint64 *numbers, gsize count) {
  if (!self->numbers)
    self->numbers = g_array_new(FALSE, FALSE, sizeof(guint64));
  g_array_append_vals(self->numbers, numbers,
                      MIN(count, GF_MOST_LISTED_FRAMES - self->numbers->len));
}

static void add_lost_frames(GfLostFrames *total, const GfLostFrames *more) {
  total->count += more->count;
  if (more->numbers)
    gf_lost_frames_list(total, (const guint64 *)more->numbers->data, more->numbers->len);
}

void gf_losses_add(GfLosses *total, const GfLosses *more) {
  add_lost_frames(&total->missing, &more->missing);
  add_lost_frames(&total->incomplete, &more->incomplete);
}

void gf_losses_clear(GfLosses *losses) {
  g_clear_pointer(&losses->missing.numbers, g_array_unref);
  g_clear_pointer(&losses->incomplete.numbers, g_array_unref);
  *losses = (GfLosses){0};
}

static void clear_field(gpointer data) {
  GfField *field = data;
  g_free(field->path);
  g_free(field->text);
  g_free(field->units);
}

GfAcquisition *gf_acquisition_new(void) {
  static int origins;
  GfAcquisition *self = g_new0(GfAcquisition, 1);
  self->origin = g_atomic_int_add(&origins, 1);
  self->references = 1;
  self->fields = g_array_new(FALSE, FALSE, sizeof(GfField));
  g_array_set_clear_func(self->fields, clear_field);
  g_mutex_init(&self->mutex);
  return self;
}

GfAcquisition *gf_acquisition_ref(GfAcquisition *self) {
  g_atomic_int_inc(&self->references);
  return self;
}

void gf_acquisition_unref(GfAcquisition *self) {
  if (!g_atomic_int_dec_and_test(&self->references))
    return;
  g_array_unref(self->fields);
  g_free(self->scan);
  gf_losses_clear(&self->losses);
  g_mutex_clear(&self->mutex);
  g_free(self);
}

const GfField *gf_acquisition_find(const GfAcquisition *self, const char *path) {
  for (guint i = 0; i < self->fields->len; i++)
    if (g_str_equal(g_array_index(self->fields, GfField, i).path, path))
      return &g_array_index(self->fields, GfField, i);
  return NULL;
}

static void add_field(GfAcquisition *self, const char *path, const char *text, double number,
                      const char *units) {
  if (gf_acquisition_find(self, path))
    return;
  GfField field = {g_strdup(path), text ? g_utf8_make_valid(text, -1) : NULL, number,
                   units ? g_utf8_make_valid(units, -1) : NULL};
  g_array_append_val(self->fields, field);
}

void gf_acquisition_set_text(GfAcquisition *self, const char *path, const char *text) {
  if (text && *text)
    add_field(self, path, text, 0, NULL);
}

void gf_acquisition_set_number(GfAcquisition *self, const char *path, double number,
                               const char *units) {
  if (isfinite(number))
    add_field(self, path, NULL, number, units);
}

GfAcquisition *gf_acquisition_copy(const GfAcquisition *self) {
  GfAcquisition *copy = gf_acquisition_new();
  for (guint i = 0; i < self->fields->len; i++) {
    const GfField *field = &g_array_index(self->fields, GfField, i);
    add_field(copy, field->path, field->text, field->number, field->units);
  }
  copy->origin = self->origin;
  copy->scan = g_strdup(self->scan);
  copy->magnification = self->magnification;
  copy->faces_beam = self->faces_beam;
  return copy;
}

static gboolean says_the_same(const GfField *field, const GfField *other) {
  return other && g_strcmp0(field->text, other->text) == 0 && field->number == other->number &&
         g_strcmp0(field->units, other->units) == 0;
}

void gf_acquisition_keep_common(GfAcquisition *self, const GfAcquisition *later) {
  for (guint i = self->fields->len; i-- > 0;) {
    const GfField *field = &g_array_index(self->fields, GfField, i);
    if (!g_str_equal(field->path, "start_time") &&
        !says_the_same(field, gf_acquisition_find(later, field->path)))
      g_array_remove_index(self->fields, i);
  }
  if (g_strcmp0(self->scan, later->scan) != 0)
    g_clear_pointer(&self->scan, g_free);
  if (self->magnification != later->magnification)
    self->magnification = 0;
  self->faces_beam &= later->faces_beam;
}

static void list_range(GfLostFrames *frames, guint64 first, guint64 end) {
  for (guint64 number = first;
       number < end && (!frames->numbers || frames->numbers->len < GF_MOST_LISTED_FRAMES); number++)
    gf_lost_frames_list(frames, &number, 1);
}

static int compare_numbers(const void *a, const void *b) {
  guint64 first = *(const guint64 *)a, second = *(const guint64 *)b;
  return (first > second) - (first < second);
}

static gboolean fill_gap(GfAcquisition *self, guint64 number) {
  GArray *gaps = self->losses.missing.numbers;
  const guint64 *found = gaps && gaps->len > 0 ? bsearch(&number, gaps->data, gaps->len,
                                                         sizeof number, compare_numbers)
                                               : NULL;
  if (!found)
    return FALSE;
  g_array_remove_index(gaps, found - (const guint64 *)gaps->data);
  self->gaps--;
  return TRUE;
}

void gf_acquisition_note_frames(GfAcquisition *self, guint64 first, guint64 end,
                                gboolean are_incomplete) {
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&self->mutex);
  if (self->has_final_losses)
    return;
  if (!self->has_begun)
    self->next = first;
  self->has_begun = TRUE;
  for (; first < MIN(end, self->next); first++)
    if (fill_gap(self, first) && are_incomplete)
      list_range(&self->losses.incomplete, first, first + 1);
  if (first < self->next)
    return;
  list_range(&self->losses.missing, self->next, first);
  self->gaps += first - self->next;
  if (are_incomplete)
    list_range(&self->losses.incomplete, first, end);
  self->next = end;
}

void gf_acquisition_count_losses(GfAcquisition *self, guint64 missing, guint64 incomplete) {
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&self->mutex);
  if (self->has_final_losses)
    return;
  self->losses.missing.count = missing;
  self->losses.incomplete.count = incomplete;
}

void gf_acquisition_take_losses(GfAcquisition *self, GfLosses *losses) {
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&self->mutex);
  gf_losses_clear(&self->losses);
  self->losses = *losses;
  *losses = (GfLosses){0};
  self->has_final_losses = TRUE;
}

void gf_acquisition_add_losses_to(GfAcquisition *self, GfLosses *total) {
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&self->mutex);
  GfLosses own = self->losses;
  if (self->gaps > own.missing.count)
    own.missing.numbers = NULL;
  gf_losses_add(total, &own);
}
