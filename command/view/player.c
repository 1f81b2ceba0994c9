#include "command/view/player.h"

#include "command/view/samples.h"

/* Starting an element may mean reading its darks, which is too slow to try for every frame. */
#define WAIT_AFTER_FAILURE (2 * G_TIME_SPAN_SECOND)

static void on_message(GstMessage *message, gpointer data) {
  Player *self = data;
  self->has_found_focus |= gst_message_has_name(message, "gpufresnel-focus");
  if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_WARNING)
    return;
  g_autoptr(GError) warning = NULL;
  gst_message_parse_warning(message, &warning, NULL);
  board_post_notice(self->board, warning->message, TRUE);
}

gboolean player_init(Player *self, const Chain *file, const GPtrArray *recipe, GstElement *render,
                     GError **error) {
  if (!scene_init(&self->scene, recipe, render, error))
    return FALSE;
  processor_listen(self->scene.recipe, on_message, self);
  if (file)
    self->replay = replay_new(file, on_message, self, error);
  else
    inbox_keep_all(self->inbox, scene_remembers(&self->scene));
  return !file || self->replay;
}

void player_clear(Player *self) {
  g_clear_pointer(&self->replay, replay_free);
  scene_clear(&self->scene);
  g_clear_error(&self->failure);
}

/* Takes `failure`, which may be NULL. */
static void note_outcome(Player *self, GError *failure) {
  g_clear_error(&self->failure);
  self->failure = failure;
  self->retry_time = failure ? g_get_monotonic_time() + WAIT_AFTER_FAILURE : 0;
}

/* Or the next change of a wavelength would search again, and undo the focus that was set by hand.
 */
static void stop_searching(Player *self) {
  GstElement *fresnel = processor_find(self->scene.recipe, "gpufresnel");
  int interval = 0;
  g_object_get(fresnel, "focus-interval", &interval, NULL);
  if (interval == 0)
    gst_util_set_object_arg(G_OBJECT(fresnel), "autofocus", "off");
  self->has_found_focus = FALSE;
}

/* Gives the error of a change that has been taken back. Any other becomes `failure`. */
static gboolean show(Player *self, GstSample *input, GError **error) {
  g_autoptr(GstSample) held = gst_sample_ref(input);
  guint64 results = self->scene.results;
  gboolean is_trial = processor_has_changes_on_trial(self->scene.recipe);
  GError *failure = NULL;
  gboolean is_refused = !scene_take(&self->scene, held, &failure) && is_trial;
  if (is_refused) {
    g_propagate_error(error, g_steal_pointer(&failure));
    if (!scene_remembers(&self->scene))
      scene_take(&self->scene, held, &failure);
  }
  note_outcome(self, failure);
  if (self->has_found_focus)
    stop_searching(self);
  self->edition += self->scene.results != results;
  return !is_refused;
}

static gboolean reads_once(const Player *self) {
  return self->scene.collector || self->scene.has_pixel;
}

static void start_over(Player *self) {
  GError *failure = NULL;
  if (scene_remembers(&self->scene))
    processor_restart(self->scene.recipe, NULL);
  values_forget_history(self->scene.values);
  self->results_before_pass = self->scene.results;
  self->has_ended = !replay_rewind(self->replay, &failure);
  note_outcome(self, failure);
}

static void end_pass(Player *self) {
  guint64 results = self->scene.results - self->results_before_pass;
  self->has_ended = TRUE;
  if (results == 0)
    note_outcome(self, g_error_new(GF_ERROR, GF_ERROR_INPUT,
                                   "The input has too few frames to give a picture with these "
                                   "settings"));
  else if (results > 1 && !reads_once(self))
    start_over(self);
}

static GstSample *read_file(Player *self) {
  GError *failure = NULL;
  GstSample *sample = replay_next(self->replay, &failure);
  if (failure) {
    self->has_ended = TRUE;
    note_outcome(self, failure);
  } else if (!sample) {
    end_pass(self);
  }
  return sample;
}

static gboolean wants_every_frame(const Player *self) {
  return reads_once(self) || (self->inbox && scene_remembers(&self->scene));
}

gboolean player_advance(Player *self, gboolean picture_is_wanted) {
  gboolean may_take =
      !self->is_paused && !self->has_ended &&
      (!self->failure || (self->inbox && g_get_monotonic_time() > self->retry_time));
  if (self->inbox)
    inbox_keep_all(self->inbox, may_take && wants_every_frame(self));
  /* The first picture waits for no viewer, so that wrong settings show at once. */
  if (!may_take || !(picture_is_wanted || wants_every_frame(self) || self->scene.results == 0))
    return FALSE;
  g_autoptr(GstSample) input = self->inbox ? inbox_take(self->inbox) : read_file(self);
  if (!input)
    return self->replay != NULL;
  self->frames_taken += sample_count_frames(input);
  g_autoptr(GError) refusal = NULL;
  if (!show(self, input, &refusal)) {
    g_autofree char *text = g_strconcat("The change was taken back. ", refusal->message, NULL);
    board_post_notice(self->board, text, FALSE);
    if (self->replay)
      start_over(self);
  }
  return TRUE;
}

static gboolean show_change(Player *self, GError **error) {
  Scene *scene = &self->scene;
  gboolean remembers = scene_remembers(scene), was_stuck = self->failure != NULL;
  note_outcome(self, NULL);
  values_forget_history(scene->values);
  /* A second showing of one frame is no step through the file. */
  guint64 results = scene->results;
  gboolean ok = remembers || !scene->input || show(self, scene->input, error);
  self->results_before_pass += scene->results - results;
  if (self->replay && (reads_once(self) || was_stuck || (remembers && self->has_ended)))
    start_over(self);
  else if (scene->collector)
    g_signal_emit_by_name(scene->collector, "reset");
  return ok;
}

gboolean player_change(Player *self, GstElement *element, const char *name, const GValue *value,
                       GError **error) {
  processor_change(self->scene.recipe, element, name, value);
  return show_change(self, error);
}

gboolean player_focus(Player *self, const char *criterion, GError **error) {
  GstElement *fresnel = processor_find(self->scene.recipe, "gpufresnel");
  if (!fresnel)
    return gf_fail(error, GF_ERROR_SETTINGS, "This recipe has nothing to focus");
  if (g_strcmp0(criterion, "amplitude") != 0 && g_strcmp0(criterion, "phase") != 0)
    return gf_fail(error, GF_ERROR_SETTINGS, "Autofocus goes by amplitude or by phase");
  g_auto(GValue) value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(fresnel), "autofocus", &value);
  gst_value_deserialize(&value, criterion);
  /* An element that has found its focus would not look again. */
  processor_restart(self->scene.recipe, fresnel);
  return player_change(self, fresnel, "autofocus", &value, error);
}

void player_pick_pixel(Player *self, int x, int y) {
  Scene *scene = &self->scene;
  scene->has_pixel = x >= 0;
  scene->pixel_x = x;
  scene->pixel_y = y;
  values_forget_history(scene->values);
  self->edition++;
  if (self->replay && !processor_find(scene->recipe, "pixelhist"))
    start_over(self);
}

void player_start_afresh(Player *self) {
  values_forget_history(self->scene.values);
  self->edition++;
  if (self->replay)
    start_over(self);
  else if (self->scene.collector)
    g_signal_emit_by_name(self->scene.collector, "reset");
}
