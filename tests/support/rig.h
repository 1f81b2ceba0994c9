/* A pipeline under test. Unlike a GstHarness it has a bus, may fail to start, and can restart.
 *
 * If its first element has a sink pad, the test pushes into that, on the test's own thread. What
 * reaches the sinks named `out` and `out2` is collected, unmapped. */
#pragma once

#include "tests/support/array.h"

typedef struct Rig Rig;

#define SINK(name) "fakesink sync=false async=false enable-last-sample=false name=" name

/* Appends "! SINK("out")" to the launch line. The first push, pull or finish starts the rig. */
Rig *rig_new(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* For a line that has its own sinks. */
Rig *rig_new_whole(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Pushes `input` (NULL if the line has a source) through the line, and returns all the output.
 * There must be no error or warning. */
Array *process(const Array *input, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* What one element gives with precision=double. CUDA's kernels have one source for both precisions,
 * so there the CPU must give the same. */
Array *process_in_double(const Array *input, const char *element);

/* By its name or its factory's; NULL is the first of the line. */
GstElement *rig_element(Rig *rig, const char *name);
/* Sets a property of the first element, from text. */
void rig_set(Rig *rig, const char *property, const char *value);

/* FALSE if the state change fails. After rig_stop, it forgets the last run's output and messages.
 */
gboolean rig_start(Rig *rig);
void rig_stop(Rig *rig);
/* For a line with a source, which then starts only in this way. */
GstStateChangeReturn rig_set_state(Rig *rig, GstState state);
/* Forgets the output and the messages so far, EOS among them. Nothing may be flowing. */
void rig_forget(Rig *rig);
GstElement *rig_pipeline(Rig *rig);
/* Destroys the pipeline before the case ends. What was collected can still be pulled. */
void rig_destroy(Rig *rig);

/* Sends the array's caps if they are new, then buffers of as many frames as they allow, numbered
 * on from the last push. They have timestamps if the caps have a frame rate. */
GstFlowReturn rig_try_push(Rig *rig, const Array *array);
/* The same, where it must succeed. */
void rig_push(Rig *rig, const Array *array);
/* Takes the buffer, and sends it as it is. */
GstFlowReturn rig_push_buffer(Rig *rig, GstCaps *caps, GstBuffer *buffer);
void rig_flush(Rig *rig);
/* The test's own pad. */
GstPad *rig_pad(Rig *rig);

/* Sends EOS, unless the line has a source, and waits for the end or an error. */
void rig_try_finish(Rig *rig);
/* The same, where there must be no error. */
void rig_finish(Rig *rig);

/* These wait for the next buffer, and fail if none comes. */
GstSample *rig_pull_sample(Rig *rig, const char *sink);
Array *rig_pull(Rig *rig);
/* Finishes, and joins all the frames not yet pulled. */
Array *rig_pull_all(Rig *rig, const char *sink);
/* How many buffers wait at `out`. */
int rig_waiting(Rig *rig);

int rig_count_messages(Rig *rig, GstMessageType type);
/* The texts of the errors, warnings or infos so far, a line each. */
const char *rig_messages(Rig *rig, GstMessageType type);
/* The last element message of that name, or NULL. */
const GstStructure *rig_element_message(Rig *rig, const char *name);

/* There has been just one message of the type, and it contains `part`. Errors that GStreamer's
 * sources and queues add after the cause are not counted. */
void assert_one_message(Rig *rig, GstMessageType type, const char *part);
/* No error and no warning. */
void assert_quiet(Rig *rig);

/* Fields of the `stats` of an element, named as for rig_element. */
guint64 rig_stat(Rig *rig, const char *element, const char *field);
const char *rig_stat_text(Rig *rig, const char *element, const char *field);
