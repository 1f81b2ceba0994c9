/* Any element in a whole pipeline that streams on threads of its own. Whatever the element's role,
 * known frames go in, and the bytes that come out can be held against those of an undisturbed run.
 * Whether those are right is for chains.c to say. */
#pragma once

#include "tests/contract/subjects.h"
#include "tests/support/support.h"

#define FRAMES_A_SECOND 100

typedef struct Stand Stand;

typedef struct {
  int frames;
  gboolean changes_caps; /* as many frames follow, of another size and format */
  gboolean branches;     /* a tee feeds two of the element, and a sink of its own */
  gboolean records;      /* the pipeline ends in stacksink */
  const char *last;      /* an element before the sink */
  /* On the streaming thread, as a frame leaves the source. It must not assert. */
  void (*on_frame)(Stand *stand, int index);
} Setup;

struct Stand {
  const Subject *subject;
  Setup setup;
  Rig *rig;
  GstElement *element, *source;
  const Array *frames;
  struct StandPrivate *private;
};

Stand *stand_new(const Subject *subject, Setup setup);

/* Going up from READY starts a new run, and forgets the last. FALSE if the change fails. */
gboolean stand_set_state(Stand *stand, GstState state);
/* Waits for a change that is under way. GstBin can lose a request to play that overtakes one. */
void stand_settle(Stand *stand);
/* A flushing seek; what has come out so far is forgotten, unless it is in a file. */
gboolean stand_seek(Stand *stand, int frame);
/* Where the bus may hold the EOS of a stream before a seek. */
void stand_wait_for_eos_at_the_sink(Stand *stand);
/* Plays to the end, from the start if it is stopped. There must be no error. */
void stand_finish(Stand *stand);

/* `setting` is name=value. Returns the setting that undoes it. */
const char *apply_setting(GstElement *element, const char *setting);
/* The same on any thread. */
void set_from_text(GstElement *element, const char *setting);

/* The bytes of all its buffers, or of the samples in its files. */
GBytes *stand_output(Stand *stand, int branch);
/* The bytes of each buffer that a new element makes of `frames`, with `setting` if not NULL. */
GPtrArray *undisturbed_buffers(const Stand *stand, const Array *frames, const char *setting);
GBytes *undisturbed_output(const Stand *stand, const Array *frames);

void assert_no_error(Stand *stand);
/* In every branch, with the right caps. */
void assert_whole_output(Stand *stand);
/* What came out is right as far as it goes. */
void assert_start_of_output(Stand *stand);
/* Stops the pipeline, and has it do a whole run. */
void assert_runs_again(Stand *stand);
