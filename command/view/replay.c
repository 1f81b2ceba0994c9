#include "command/view/replay.h"

#include "command/survey.h"

struct Replay {
  const Chain *input;
  Chain *pass;
  GfRunner *runner; /* NULL if the pass did not start */
  ProcessorListener listener;
  gpointer listener_data;
};

static void end_pass(Replay *self) {
  g_clear_pointer(&self->runner, gf_runner_free);
  g_clear_pointer(&self->pass, chain_free);
}

/* Unlike a seek, this works for every source, and shows what a file has gained since. */
gboolean replay_rewind(Replay *self, GError **error) {
  end_pass(self);
  self->pass = survey_new(self->input, "");
  self->runner = survey_start(self->pass, error);
  return self->runner != NULL;
}

GstSample *replay_next(Replay *self, GError **error) {
  if (!self->runner)
    return NULL;
  GstSample *sample = survey_pull(self->runner, error);
  for (GstMessage *warning = NULL;
       (warning = gf_runner_pop(self->runner, &self->runner->warnings));) {
    self->listener(warning, self->listener_data);
    gst_message_unref(warning);
  }
  return sample;
}

GstElement *replay_source(const Replay *self) {
  return chain_find(self->pass, "input")->element;
}

Replay *replay_new(const Chain *input, ProcessorListener listener, gpointer data, GError **error) {
  Replay *self = g_new0(Replay, 1);
  *self = (Replay){.input = input, .listener = listener, .listener_data = data};
  if (replay_rewind(self, error))
    return self;
  replay_free(self);
  return NULL;
}

void replay_free(Replay *self) {
  end_pass(self);
  g_free(self);
}
